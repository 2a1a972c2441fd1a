<?xml version="1.0"?>
<net name="decant" version="11">
	<layers>
		<layer id="0" name="string_input" type="Parameter" version="opset1">
			<data element_type="string" shape="?"/>
			<output><port id="0" precision="STRING" names="string_input"><dim>-1</dim></port></output>
		</layer>
		<layer id="1" name="/Const_1" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="0" size="4"/>
			<output><port id="0" precision="I32"></port></output>
		</layer>
		<layer id="2" name="/Const_2" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="64" size="4"/>
			<output><port id="0" precision="I32"></port></output>
		</layer>
		<layer id="3" name="/Const_3" type="Const" version="opset1">
			<data element_type="i32" shape="1" offset="128" size="4"/>
			<output><port id="0" precision="I32"><dim>1</dim></port></output>
		</layer>
		<layer id="4" name="/StringTensorUnpack_4" type="StringTensorUnpack" version="opset15">
			<data/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I32"><dim>-1</dim></port><port id="2" precision="I32"><dim>-1</dim></port><port id="3" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="5" name="/ShapeOf_5" type="ShapeOf" version="opset3">
			<data output_type="i32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I32"><dim>1</dim></port></output>
		</layer>
		<layer id="6" name="/Concat_6" type="Concat" version="opset1">
			<data axis="0"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="7" name="/Add_7" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>1</dim></port></output>
		</layer>
		<layer id="8" name="/Concat_8" type="Concat" version="opset1">
			<data axis="0"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="9" name="/Const_9" type="Const" version="opset1">
			<data element_type="u8" shape="1" offset="192" size="1"/>
			<output><port id="0" precision="U8"><dim>1</dim></port></output>
		</layer>
		<layer id="10" name="/Concat_10" type="Concat" version="opset1">
			<data axis="0"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="11" name="/UTF8Validate_11" type="UTF8Validate" version="extension">
			<data replace_mode="true"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I32"><dim>-1</dim></port><port id="4" precision="I32"><dim>-1</dim></port><port id="5" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="12" name="/ShapeOf_12" type="ShapeOf" version="opset3">
			<data output_type="i32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I32"><dim>1</dim></port></output>
		</layer>
		<layer id="13" name="/Const_13" type="Const" version="opset1">
			<data element_type="i64" shape="0" offset="256" size="0"/>
			<output><port id="0" precision="I64"><dim>0</dim></port></output>
		</layer>
		<layer id="14" name="/Reshape_14" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"></port></output>
		</layer>
		<layer id="15" name="/Range_15" type="Range" version="opset4">
			<data output_type="i32"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="16" name="/Add_16" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="17" name="/Greater_17" type="Greater" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>-1</dim></port></output>
		</layer>
		<layer id="18" name="/Convert_18" type="Convert" version="opset1">
			<data destination_type="u8"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="19" name="/Const_19" type="Const" version="opset1">
			<data element_type="u8" shape="6" offset="256" size="6"/>
			<output><port id="0" precision="U8"><dim>6</dim></port></output>
		</layer>
		<layer id="20" name="/RegexSplit_20" type="RegexSplit" version="extension">
			<data behaviour="isolate" invert="false" max_splits="-1"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/></input>
			<output><port id="7" precision="I32"><dim>-1</dim></port><port id="8" precision="I32"><dim>-1</dim></port><port id="9" precision="I32"><dim>-1</dim></port><port id="10" precision="I32"><dim>-1</dim></port><port id="11" precision="U8"><dim>-1</dim></port><port id="12" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="21" name="/Const_21" type="Const" version="opset1">
			<data element_type="u8" shape="37" offset="320" size="37"/>
			<output><port id="0" precision="U8"><dim>37</dim></port></output>
		</layer>
		<layer id="22" name="/RegexSplit_22" type="RegexSplit" version="extension">
			<data behaviour="isolate" invert="false" max_splits="-1"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/></input>
			<output><port id="7" precision="I32"><dim>-1</dim></port><port id="8" precision="I32"><dim>-1</dim></port><port id="9" precision="I32"><dim>-1</dim></port><port id="10" precision="I32"><dim>-1</dim></port><port id="11" precision="U8"><dim>-1</dim></port><port id="12" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="23" name="/Const_23" type="Const" version="opset1">
			<data element_type="i32" shape="1" offset="384" size="4"/>
			<output><port id="0" precision="I32"><dim>1</dim></port></output>
		</layer>
		<layer id="24" name="/Const_24" type="Const" version="opset1">
			<data element_type="i32" shape="1" offset="448" size="4"/>
			<output><port id="0" precision="I32"><dim>1</dim></port></output>
		</layer>
		<layer id="25" name="/Const_25" type="Const" version="opset1">
			<data element_type="u8" shape="12" offset="512" size="12"/>
			<output><port id="0" precision="U8"><dim>12</dim></port></output>
		</layer>
		<layer id="26" name="/Const_26" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="576" size="4"/>
			<output><port id="0" precision="I32"></port></output>
		</layer>
		<layer id="27" name="/VocabEncoder_27" type="VocabEncoder" version="extension">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/><port id="7"/></input>
			<output><port id="8" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="28" name="/Greater_28" type="Greater" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>-1</dim></port></output>
		</layer>
		<layer id="29" name="/Convert_29" type="Convert" version="opset1">
			<data destination_type="u8"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="30" name="/Maximum_30" type="Maximum" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="31" name="/Const_31" type="Const" version="opset1">
			<data element_type="u8" shape="35" offset="640" size="35"/>
			<output><port id="0" precision="U8"><dim>35</dim></port></output>
		</layer>
		<layer id="32" name="/RegexSplit_32" type="RegexSplit" version="extension">
			<data behaviour="isolate" invert="false" max_splits="-1"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/></input>
			<output><port id="7" precision="I32"><dim>-1</dim></port><port id="8" precision="I32"><dim>-1</dim></port><port id="9" precision="I32"><dim>-1</dim></port><port id="10" precision="I32"><dim>-1</dim></port><port id="11" precision="U8"><dim>-1</dim></port><port id="12" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="33" name="/Const_33" type="Const" version="opset1">
			<data element_type="i32" shape="1" offset="704" size="4"/>
			<output><port id="0" precision="I32"><dim>1</dim></port></output>
		</layer>
		<layer id="34" name="/Const_34" type="Const" version="opset1">
			<data element_type="u8" shape="10" offset="768" size="10"/>
			<output><port id="0" precision="U8"><dim>10</dim></port></output>
		</layer>
		<layer id="35" name="/VocabEncoder_35" type="VocabEncoder" version="extension">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/><port id="7"/></input>
			<output><port id="8" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="36" name="/Greater_36" type="Greater" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>-1</dim></port></output>
		</layer>
		<layer id="37" name="/Convert_37" type="Convert" version="opset1">
			<data destination_type="u8"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="38" name="/Maximum_38" type="Maximum" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="39" name="/Const_39" type="Const" version="opset1">
			<data element_type="u8" shape="17" offset="832" size="17"/>
			<output><port id="0" precision="U8"><dim>17</dim></port></output>
		</layer>
		<layer id="40" name="/RegexSplit_40" type="RegexSplit" version="extension">
			<data behaviour="isolate" invert="false" max_splits="-1"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/></input>
			<output><port id="7" precision="I32"><dim>-1</dim></port><port id="8" precision="I32"><dim>-1</dim></port><port id="9" precision="I32"><dim>-1</dim></port><port id="10" precision="I32"><dim>-1</dim></port><port id="11" precision="U8"><dim>-1</dim></port><port id="12" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="41" name="/Const_41" type="Const" version="opset1">
			<data element_type="i32" shape="1" offset="896" size="4"/>
			<output><port id="0" precision="I32"><dim>1</dim></port></output>
		</layer>
		<layer id="42" name="/Const_42" type="Const" version="opset1">
			<data element_type="u8" shape="7" offset="960" size="7"/>
			<output><port id="0" precision="U8"><dim>7</dim></port></output>
		</layer>
		<layer id="43" name="/VocabEncoder_43" type="VocabEncoder" version="extension">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/><port id="7"/></input>
			<output><port id="8" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="44" name="/Greater_44" type="Greater" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>-1</dim></port></output>
		</layer>
		<layer id="45" name="/Convert_45" type="Convert" version="opset1">
			<data destination_type="u8"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="46" name="/Maximum_46" type="Maximum" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="47" name="/Const_47" type="Const" version="opset1">
			<data element_type="u8" shape="16" offset="1024" size="16"/>
			<output><port id="0" precision="U8"><dim>16</dim></port></output>
		</layer>
		<layer id="48" name="/RegexSplit_48" type="RegexSplit" version="extension">
			<data behaviour="isolate" invert="false" max_splits="-1"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/></input>
			<output><port id="7" precision="I32"><dim>-1</dim></port><port id="8" precision="I32"><dim>-1</dim></port><port id="9" precision="I32"><dim>-1</dim></port><port id="10" precision="I32"><dim>-1</dim></port><port id="11" precision="U8"><dim>-1</dim></port><port id="12" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="49" name="/Const_49" type="Const" version="opset1">
			<data element_type="i32" shape="1" offset="1088" size="4"/>
			<output><port id="0" precision="I32"><dim>1</dim></port></output>
		</layer>
		<layer id="50" name="/Const_50" type="Const" version="opset1">
			<data element_type="u8" shape="6" offset="1152" size="6"/>
			<output><port id="0" precision="U8"><dim>6</dim></port></output>
		</layer>
		<layer id="51" name="/VocabEncoder_51" type="VocabEncoder" version="extension">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/><port id="7"/></input>
			<output><port id="8" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="52" name="/Greater_52" type="Greater" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>-1</dim></port></output>
		</layer>
		<layer id="53" name="/Convert_53" type="Convert" version="opset1">
			<data destination_type="u8"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="54" name="/Maximum_54" type="Maximum" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="55" name="/Const_55" type="Const" version="opset1">
			<data element_type="u8" shape="15" offset="1216" size="15"/>
			<output><port id="0" precision="U8"><dim>15</dim></port></output>
		</layer>
		<layer id="56" name="/RegexSplit_56" type="RegexSplit" version="extension">
			<data behaviour="isolate" invert="false" max_splits="-1"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/></input>
			<output><port id="7" precision="I32"><dim>-1</dim></port><port id="8" precision="I32"><dim>-1</dim></port><port id="9" precision="I32"><dim>-1</dim></port><port id="10" precision="I32"><dim>-1</dim></port><port id="11" precision="U8"><dim>-1</dim></port><port id="12" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="57" name="/Const_57" type="Const" version="opset1">
			<data element_type="i32" shape="1" offset="1280" size="4"/>
			<output><port id="0" precision="I32"><dim>1</dim></port></output>
		</layer>
		<layer id="58" name="/Const_58" type="Const" version="opset1">
			<data element_type="u8" shape="5" offset="1344" size="5"/>
			<output><port id="0" precision="U8"><dim>5</dim></port></output>
		</layer>
		<layer id="59" name="/VocabEncoder_59" type="VocabEncoder" version="extension">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/><port id="7"/></input>
			<output><port id="8" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="60" name="/Greater_60" type="Greater" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>-1</dim></port></output>
		</layer>
		<layer id="61" name="/Convert_61" type="Convert" version="opset1">
			<data destination_type="u8"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="62" name="/Maximum_62" type="Maximum" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="63" name="/Const_63" type="Const" version="opset1">
			<data element_type="u8" shape="44" offset="1408" size="44"/>
			<output><port id="0" precision="U8"><dim>44</dim></port></output>
		</layer>
		<layer id="64" name="/RegexSplit_64" type="RegexSplit" version="extension">
			<data behaviour="isolate" invert="false" max_splits="-1"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/></input>
			<output><port id="7" precision="I32"><dim>-1</dim></port><port id="8" precision="I32"><dim>-1</dim></port><port id="9" precision="I32"><dim>-1</dim></port><port id="10" precision="I32"><dim>-1</dim></port><port id="11" precision="U8"><dim>-1</dim></port><port id="12" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="65" name="/Const_65" type="Const" version="opset1">
			<data element_type="i32" shape="2" offset="1472" size="8"/>
			<output><port id="0" precision="I32"><dim>2</dim></port></output>
		</layer>
		<layer id="66" name="/Const_66" type="Const" version="opset1">
			<data element_type="i32" shape="2" offset="1536" size="8"/>
			<output><port id="0" precision="I32"><dim>2</dim></port></output>
		</layer>
		<layer id="67" name="/Const_67" type="Const" version="opset1">
			<data element_type="u8" shape="8" offset="1600" size="8"/>
			<output><port id="0" precision="U8"><dim>8</dim></port></output>
		</layer>
		<layer id="68" name="/Const_68" type="Const" version="opset1">
			<data element_type="i32" shape="2" offset="1664" size="8"/>
			<output><port id="0" precision="I32"><dim>2</dim></port></output>
		</layer>
		<layer id="69" name="/VocabEncoder_69" type="VocabEncoder" version="extension">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/><port id="7"/></input>
			<output><port id="8" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="70" name="/Greater_70" type="Greater" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>-1</dim></port></output>
		</layer>
		<layer id="71" name="/Convert_71" type="Convert" version="opset1">
			<data destination_type="u8"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="72" name="/Maximum_72" type="Maximum" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="73" name="/Const_73" type="Const" version="opset1">
			<data element_type="u8" shape="13" offset="1728" size="13"/>
			<output><port id="0" precision="U8"><dim>13</dim></port></output>
		</layer>
		<layer id="74" name="/RegexSplit_74" type="RegexSplit" version="extension">
			<data behaviour="isolate" invert="false" max_splits="-1"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/></input>
			<output><port id="7" precision="I32"><dim>-1</dim></port><port id="8" precision="I32"><dim>-1</dim></port><port id="9" precision="I32"><dim>-1</dim></port><port id="10" precision="I32"><dim>-1</dim></port><port id="11" precision="U8"><dim>-1</dim></port><port id="12" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="75" name="/Const_75" type="Const" version="opset1">
			<data element_type="i32" shape="1" offset="1792" size="4"/>
			<output><port id="0" precision="I32"><dim>1</dim></port></output>
		</layer>
		<layer id="76" name="/Const_76" type="Const" version="opset1">
			<data element_type="u8" shape="3" offset="1856" size="3"/>
			<output><port id="0" precision="U8"><dim>3</dim></port></output>
		</layer>
		<layer id="77" name="/VocabEncoder_77" type="VocabEncoder" version="extension">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/><port id="7"/></input>
			<output><port id="8" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="78" name="/Greater_78" type="Greater" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>-1</dim></port></output>
		</layer>
		<layer id="79" name="/Convert_79" type="Convert" version="opset1">
			<data destination_type="u8"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="80" name="/Maximum_80" type="Maximum" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="81" name="/Const_81" type="Const" version="opset1">
			<data element_type="u8" shape="23" offset="1920" size="23"/>
			<output><port id="0" precision="U8"><dim>23</dim></port></output>
		</layer>
		<layer id="82" name="/RegexSplit_82" type="RegexSplit" version="extension">
			<data behaviour="isolate" invert="false" max_splits="-1"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/></input>
			<output><port id="7" precision="I32"><dim>-1</dim></port><port id="8" precision="I32"><dim>-1</dim></port><port id="9" precision="I32"><dim>-1</dim></port><port id="10" precision="I32"><dim>-1</dim></port><port id="11" precision="U8"><dim>-1</dim></port><port id="12" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="83" name="/Const_83" type="Const" version="opset1">
			<data element_type="i32" shape="2" offset="1984" size="8"/>
			<output><port id="0" precision="I32"><dim>2</dim></port></output>
		</layer>
		<layer id="84" name="/Const_84" type="Const" version="opset1">
			<data element_type="i32" shape="2" offset="2048" size="8"/>
			<output><port id="0" precision="I32"><dim>2</dim></port></output>
		</layer>
		<layer id="85" name="/Const_85" type="Const" version="opset1">
			<data element_type="u8" shape="4" offset="2112" size="4"/>
			<output><port id="0" precision="U8"><dim>4</dim></port></output>
		</layer>
		<layer id="86" name="/VocabEncoder_86" type="VocabEncoder" version="extension">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/><port id="7"/></input>
			<output><port id="8" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="87" name="/Greater_87" type="Greater" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>-1</dim></port></output>
		</layer>
		<layer id="88" name="/Convert_88" type="Convert" version="opset1">
			<data destination_type="u8"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="89" name="/Maximum_89" type="Maximum" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="90" name="/Const_90" type="Const" version="opset1">
			<data element_type="u8" shape="" offset="2176" size="1"/>
			<output><port id="0" precision="U8"></port></output>
		</layer>
		<layer id="91" name="/Greater_91" type="Greater" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>-1</dim></port></output>
		</layer>
		<layer id="92" name="/Const_92" type="Const" version="opset1">
			<data element_type="u8" shape="2" offset="2240" size="2"/>
			<output><port id="0" precision="U8"><dim>2</dim></port></output>
		</layer>
		<layer id="93" name="/Const_93" type="Const" version="opset1">
			<data element_type="u8" shape="1" offset="2304" size="1"/>
			<output><port id="0" precision="U8"><dim>1</dim></port></output>
		</layer>
		<layer id="94" name="/RegexNormalization_94" type="RegexNormalization" version="extension">
			<data global_replace="true"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/></input>
			<output><port id="6" precision="I32"><dim>-1</dim></port><port id="7" precision="I32"><dim>-1</dim></port><port id="8" precision="U8"><dim>-1</dim></port><port id="9" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="95" name="/Const_95" type="Const" version="opset1">
			<data element_type="u8" shape="3" offset="2368" size="3"/>
			<output><port id="0" precision="U8"><dim>3</dim></port></output>
		</layer>
		<layer id="96" name="/RegexNormalization_96" type="RegexNormalization" version="extension">
			<data global_replace="true"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/></input>
			<output><port id="6" precision="I32"><dim>-1</dim></port><port id="7" precision="I32"><dim>-1</dim></port><port id="8" precision="U8"><dim>-1</dim></port><port id="9" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="97" name="/Const_97" type="Const" version="opset1">
			<data element_type="i32" shape="10" offset="2432" size="40"/>
			<output><port id="0" precision="I32"><dim>10</dim></port></output>
		</layer>
		<layer id="98" name="/Const_98" type="Const" version="opset1">
			<data element_type="i32" shape="10" offset="2496" size="40"/>
			<output><port id="0" precision="I32"><dim>10</dim></port></output>
		</layer>
		<layer id="99" name="/Const_99" type="Const" version="opset1">
			<data element_type="u8" shape="55" offset="2560" size="55"/>
			<output><port id="0" precision="U8"><dim>55</dim></port></output>
		</layer>
		<layer id="100" name="/Const_100" type="Const" version="opset1">
			<data element_type="i32" shape="10" offset="2624" size="40"/>
			<output><port id="0" precision="I32"><dim>10</dim></port></output>
		</layer>
		<layer id="101" name="/VocabEncoder_101" type="VocabEncoder" version="extension">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/><port id="7"/></input>
			<output><port id="8" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="102" name="/Minimum_102" type="Minimum" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="103" name="/Select_103" type="Select" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="104" name="/ShapeOf_104" type="ShapeOf" version="opset3">
			<data output_type="i32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I32"><dim>1</dim></port></output>
		</layer>
		<layer id="105" name="/Reshape_105" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"></port></output>
		</layer>
		<layer id="106" name="/Range_106" type="Range" version="opset4">
			<data output_type="i32"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="107" name="/Greater_107" type="Greater" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>-1</dim></port></output>
		</layer>
		<layer id="108" name="/Add_108" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="109" name="/Select_109" type="Select" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="110" name="/Const_110" type="Const" version="opset1">
			<data element_type="i32" shape="524" offset="2688" size="2096"/>
			<output><port id="0" precision="I32"><dim>524</dim></port></output>
		</layer>
		<layer id="111" name="/Const_111" type="Const" version="opset1">
			<data element_type="i32" shape="524" offset="4800" size="2096"/>
			<output><port id="0" precision="I32"><dim>524</dim></port></output>
		</layer>
		<layer id="112" name="/Const_112" type="Const" version="opset1">
			<data element_type="u8" shape="1850" offset="6912" size="1850"/>
			<output><port id="0" precision="U8"><dim>1850</dim></port></output>
		</layer>
		<layer id="113" name="/Const_113" type="Const" version="opset1">
			<data element_type="i32" shape="267" offset="8768" size="1068"/>
			<output><port id="0" precision="I32"><dim>267</dim></port></output>
		</layer>
		<layer id="114" name="/Const_114" type="Const" version="opset1">
			<data element_type="i32" shape="267" offset="9856" size="1068"/>
			<output><port id="0" precision="I32"><dim>267</dim></port></output>
		</layer>
		<layer id="115" name="/Const_115" type="Const" version="opset1">
			<data element_type="u8" shape="4" offset="10944" size="4"/>
			<output><port id="0" precision="U8"><dim>4</dim></port></output>
		</layer>
		<layer id="116" name="/Const_116" type="Const" version="opset1">
			<data element_type="i32" shape="267" offset="11008" size="1068"/>
			<output><port id="0" precision="I32"><dim>267</dim></port></output>
		</layer>
		<layer id="117" name="/Const_117" type="Const" version="opset1">
			<data element_type="i32" shape="267" offset="12096" size="1068"/>
			<output><port id="0" precision="I32"><dim>267</dim></port></output>
		</layer>
		<layer id="118" name="/Const_118" type="Const" version="opset1">
			<data element_type="u8" shape="1587" offset="13184" size="1587"/>
			<output><port id="0" precision="U8"><dim>1587</dim></port></output>
		</layer>
		<layer id="119" name="/BPETokenizer_119" type="BPETokenizer" version="extension">
			<data unk_token="" fuse_unk="false" suffix_indicator="" end_suffix="" byte_fallback="false" cache_capacity="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/><port id="7"/><port id="8"/><port id="9"/><port id="10"/><port id="11"/><port id="12"/><port id="13"/></input>
			<output><port id="14" precision="I32"><dim>-1</dim></port><port id="15" precision="I32"><dim>-1</dim></port><port id="16" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="120" name="/Const_120" type="Const" version="opset1">
			<data element_type="i32" shape="524" offset="14784" size="2096"/>
			<output><port id="0" precision="I32"><dim>524</dim></port></output>
		</layer>
		<layer id="121" name="/Const_121" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="16896" size="8"/>
			<output><port id="0" precision="I64"></port></output>
		</layer>
		<layer id="122" name="/Gather_122" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="123" name="/Select_123" type="Select" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="124" name="/CombineSegments_124" type="CombineSegments" version="extension">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/></input>
			<output><port id="7" precision="I32"><dim>-1</dim></port><port id="8" precision="I32"><dim>-1</dim></port><port id="9" precision="I32"><dim>-1</dim></port><port id="10" precision="I32"><dim>-1</dim></port><port id="11" precision="I32"><dim>-1</dim></port><port id="12" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="125" name="/Greater_125" type="Greater" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>-1</dim></port></output>
		</layer>
		<layer id="126" name="/Convert_126" type="Convert" version="opset1">
			<data destination_type="i32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="127" name="/CumSum_127" type="CumSum" version="opset3">
			<data exclusive="true" reverse="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="128" name="/Gather_128" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="129" name="/Gather_129" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="130" name="/Const_130" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16960" size="8"/>
			<output><port id="0" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="131" name="/Const_131" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="17024" size="8"/>
			<output><port id="0" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="132" name="/Const_132" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="17088" size="8"/>
			<output><port id="0" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="133" name="/Slice_133" type="Slice" version="opset8">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/></input>
			<output><port id="4" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="134" name="/Const_134" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="17152" size="8"/>
			<output><port id="0" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="135" name="/Slice_135" type="Slice" version="opset8">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/></input>
			<output><port id="4" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="136" name="/NonZero_136" type="NonZero" version="opset3">
			<data output_type="i32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I32"><dim>1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="137" name="/Squeeze_137" type="Squeeze" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="138" name="/Gather_138" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="139" name="limit/Const_139" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="17216" size="4"/>
			<output><port id="0" precision="I32"></port></output>
		</layer>
		<layer id="140" name="/Const_140" type="Const" version="opset1">
			<data element_type="u8" shape="5" offset="17280" size="5"/>
			<output><port id="0" precision="U8"><dim>5</dim></port></output>
		</layer>
		<layer id="141" name="/Const_141" type="Const" version="opset1">
			<data element_type="u8" shape="13" offset="17344" size="13"/>
			<output><port id="0" precision="U8"><dim>13</dim></port></output>
		</layer>
		<layer id="142" name="/Truncate_142" type="Truncate" version="extension">
			<data m_num_inputs="1"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/></input>
			<output><port id="6" precision="I32"><dim>-1</dim></port><port id="7" precision="I32"><dim>-1</dim></port><port id="8" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="143" name="/CombineSegments_143" type="CombineSegments" version="extension">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/></input>
			<output><port id="7" precision="I32"><dim>-1</dim></port><port id="8" precision="I32"><dim>-1</dim></port><port id="9" precision="I32"><dim>-1</dim></port><port id="10" precision="I32"><dim>-1</dim></port><port id="11" precision="I32"><dim>-1</dim></port><port id="12" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="144" name="/Subtract_144" type="Subtract" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="145" name="/ReduceMax_145" type="ReduceMax" version="opset1">
			<data keep_dims="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>1</dim></port></output>
		</layer>
		<layer id="146" name="/Const_146" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="17408" size="4"/>
			<output><port id="0" precision="I32"></port></output>
		</layer>
		<layer id="147" name="/RaggedToDense_147" type="RaggedToDense" version="extension">
			<data pad_right="false" m_pad_max_length="false"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/></input>
			<output><port id="5" precision="I32"><dim>-1</dim><dim>-1</dim></port><port id="6" precision="BOOL"><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="148" name="/Convert_148" type="Convert" version="opset1">
			<data destination_type="i64"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I64" names="input_ids"><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="149" name="input_ids/Result_149" type="Result" version="opset1">
			<data/>
			<input><port id="0"/></input>
		</layer>
		<layer id="150" name="/Convert_150" type="Convert" version="opset1">
			<data destination_type="i64"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I64" names="attention_mask"><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="151" name="attention_mask/Result_151" type="Result" version="opset1">
			<data/>
			<input><port id="0"/></input>
		</layer>
	</layers>
	<edges>
		<edge from-layer="0" from-port="0" to-layer="4" to-port="0"/>
		<edge from-layer="4" from-port="3" to-layer="5" to-port="0"/>
		<edge from-layer="4" from-port="1" to-layer="6" to-port="0"/>
		<edge from-layer="5" from-port="1" to-layer="6" to-port="1"/>
		<edge from-layer="5" from-port="1" to-layer="7" to-port="0"/>
		<edge from-layer="2" from-port="0" to-layer="7" to-port="1"/>
		<edge from-layer="4" from-port="2" to-layer="8" to-port="0"/>
		<edge from-layer="7" from-port="2" to-layer="8" to-port="1"/>
		<edge from-layer="4" from-port="3" to-layer="10" to-port="0"/>
		<edge from-layer="9" from-port="0" to-layer="10" to-port="1"/>
		<edge from-layer="6" from-port="2" to-layer="11" to-port="0"/>
		<edge from-layer="8" from-port="2" to-layer="11" to-port="1"/>
		<edge from-layer="10" from-port="2" to-layer="11" to-port="2"/>
		<edge from-layer="11" from-port="3" to-layer="12" to-port="0"/>
		<edge from-layer="12" from-port="1" to-layer="14" to-port="0"/>
		<edge from-layer="13" from-port="0" to-layer="14" to-port="1"/>
		<edge from-layer="1" from-port="0" to-layer="15" to-port="0"/>
		<edge from-layer="14" from-port="2" to-layer="15" to-port="1"/>
		<edge from-layer="2" from-port="0" to-layer="15" to-port="2"/>
		<edge from-layer="15" from-port="3" to-layer="16" to-port="0"/>
		<edge from-layer="2" from-port="0" to-layer="16" to-port="1"/>
		<edge from-layer="11" from-port="3" to-layer="17" to-port="0"/>
		<edge from-layer="11" from-port="4" to-layer="17" to-port="1"/>
		<edge from-layer="17" from-port="2" to-layer="18" to-port="0"/>
		<edge from-layer="15" from-port="3" to-layer="20" to-port="0"/>
		<edge from-layer="16" from-port="2" to-layer="20" to-port="1"/>
		<edge from-layer="11" from-port="3" to-layer="20" to-port="2"/>
		<edge from-layer="11" from-port="4" to-layer="20" to-port="3"/>
		<edge from-layer="11" from-port="5" to-layer="20" to-port="4"/>
		<edge from-layer="18" from-port="1" to-layer="20" to-port="5"/>
		<edge from-layer="19" from-port="0" to-layer="20" to-port="6"/>
		<edge from-layer="20" from-port="7" to-layer="22" to-port="0"/>
		<edge from-layer="20" from-port="8" to-layer="22" to-port="1"/>
		<edge from-layer="20" from-port="9" to-layer="22" to-port="2"/>
		<edge from-layer="20" from-port="10" to-layer="22" to-port="3"/>
		<edge from-layer="20" from-port="11" to-layer="22" to-port="4"/>
		<edge from-layer="20" from-port="12" to-layer="22" to-port="5"/>
		<edge from-layer="21" from-port="0" to-layer="22" to-port="6"/>
		<edge from-layer="22" from-port="9" to-layer="27" to-port="0"/>
		<edge from-layer="22" from-port="10" to-layer="27" to-port="1"/>
		<edge from-layer="22" from-port="11" to-layer="27" to-port="2"/>
		<edge from-layer="23" from-port="0" to-layer="27" to-port="3"/>
		<edge from-layer="24" from-port="0" to-layer="27" to-port="4"/>
		<edge from-layer="25" from-port="0" to-layer="27" to-port="5"/>
		<edge from-layer="23" from-port="0" to-layer="27" to-port="6"/>
		<edge from-layer="26" from-port="0" to-layer="27" to-port="7"/>
		<edge from-layer="27" from-port="8" to-layer="28" to-port="0"/>
		<edge from-layer="26" from-port="0" to-layer="28" to-port="1"/>
		<edge from-layer="28" from-port="2" to-layer="29" to-port="0"/>
		<edge from-layer="22" from-port="12" to-layer="30" to-port="0"/>
		<edge from-layer="29" from-port="1" to-layer="30" to-port="1"/>
		<edge from-layer="22" from-port="7" to-layer="32" to-port="0"/>
		<edge from-layer="22" from-port="8" to-layer="32" to-port="1"/>
		<edge from-layer="22" from-port="9" to-layer="32" to-port="2"/>
		<edge from-layer="22" from-port="10" to-layer="32" to-port="3"/>
		<edge from-layer="22" from-port="11" to-layer="32" to-port="4"/>
		<edge from-layer="30" from-port="2" to-layer="32" to-port="5"/>
		<edge from-layer="31" from-port="0" to-layer="32" to-port="6"/>
		<edge from-layer="32" from-port="9" to-layer="35" to-port="0"/>
		<edge from-layer="32" from-port="10" to-layer="35" to-port="1"/>
		<edge from-layer="32" from-port="11" to-layer="35" to-port="2"/>
		<edge from-layer="23" from-port="0" to-layer="35" to-port="3"/>
		<edge from-layer="33" from-port="0" to-layer="35" to-port="4"/>
		<edge from-layer="34" from-port="0" to-layer="35" to-port="5"/>
		<edge from-layer="23" from-port="0" to-layer="35" to-port="6"/>
		<edge from-layer="26" from-port="0" to-layer="35" to-port="7"/>
		<edge from-layer="35" from-port="8" to-layer="36" to-port="0"/>
		<edge from-layer="26" from-port="0" to-layer="36" to-port="1"/>
		<edge from-layer="36" from-port="2" to-layer="37" to-port="0"/>
		<edge from-layer="32" from-port="12" to-layer="38" to-port="0"/>
		<edge from-layer="37" from-port="1" to-layer="38" to-port="1"/>
		<edge from-layer="32" from-port="7" to-layer="40" to-port="0"/>
		<edge from-layer="32" from-port="8" to-layer="40" to-port="1"/>
		<edge from-layer="32" from-port="9" to-layer="40" to-port="2"/>
		<edge from-layer="32" from-port="10" to-layer="40" to-port="3"/>
		<edge from-layer="32" from-port="11" to-layer="40" to-port="4"/>
		<edge from-layer="38" from-port="2" to-layer="40" to-port="5"/>
		<edge from-layer="39" from-port="0" to-layer="40" to-port="6"/>
		<edge from-layer="40" from-port="9" to-layer="43" to-port="0"/>
		<edge from-layer="40" from-port="10" to-layer="43" to-port="1"/>
		<edge from-layer="40" from-port="11" to-layer="43" to-port="2"/>
		<edge from-layer="23" from-port="0" to-layer="43" to-port="3"/>
		<edge from-layer="41" from-port="0" to-layer="43" to-port="4"/>
		<edge from-layer="42" from-port="0" to-layer="43" to-port="5"/>
		<edge from-layer="23" from-port="0" to-layer="43" to-port="6"/>
		<edge from-layer="26" from-port="0" to-layer="43" to-port="7"/>
		<edge from-layer="43" from-port="8" to-layer="44" to-port="0"/>
		<edge from-layer="26" from-port="0" to-layer="44" to-port="1"/>
		<edge from-layer="44" from-port="2" to-layer="45" to-port="0"/>
		<edge from-layer="40" from-port="12" to-layer="46" to-port="0"/>
		<edge from-layer="45" from-port="1" to-layer="46" to-port="1"/>
		<edge from-layer="40" from-port="7" to-layer="48" to-port="0"/>
		<edge from-layer="40" from-port="8" to-layer="48" to-port="1"/>
		<edge from-layer="40" from-port="9" to-layer="48" to-port="2"/>
		<edge from-layer="40" from-port="10" to-layer="48" to-port="3"/>
		<edge from-layer="40" from-port="11" to-layer="48" to-port="4"/>
		<edge from-layer="46" from-port="2" to-layer="48" to-port="5"/>
		<edge from-layer="47" from-port="0" to-layer="48" to-port="6"/>
		<edge from-layer="48" from-port="9" to-layer="51" to-port="0"/>
		<edge from-layer="48" from-port="10" to-layer="51" to-port="1"/>
		<edge from-layer="48" from-port="11" to-layer="51" to-port="2"/>
		<edge from-layer="23" from-port="0" to-layer="51" to-port="3"/>
		<edge from-layer="49" from-port="0" to-layer="51" to-port="4"/>
		<edge from-layer="50" from-port="0" to-layer="51" to-port="5"/>
		<edge from-layer="23" from-port="0" to-layer="51" to-port="6"/>
		<edge from-layer="26" from-port="0" to-layer="51" to-port="7"/>
		<edge from-layer="51" from-port="8" to-layer="52" to-port="0"/>
		<edge from-layer="26" from-port="0" to-layer="52" to-port="1"/>
		<edge from-layer="52" from-port="2" to-layer="53" to-port="0"/>
		<edge from-layer="48" from-port="12" to-layer="54" to-port="0"/>
		<edge from-layer="53" from-port="1" to-layer="54" to-port="1"/>
		<edge from-layer="48" from-port="7" to-layer="56" to-port="0"/>
		<edge from-layer="48" from-port="8" to-layer="56" to-port="1"/>
		<edge from-layer="48" from-port="9" to-layer="56" to-port="2"/>
		<edge from-layer="48" from-port="10" to-layer="56" to-port="3"/>
		<edge from-layer="48" from-port="11" to-layer="56" to-port="4"/>
		<edge from-layer="54" from-port="2" to-layer="56" to-port="5"/>
		<edge from-layer="55" from-port="0" to-layer="56" to-port="6"/>
		<edge from-layer="56" from-port="9" to-layer="59" to-port="0"/>
		<edge from-layer="56" from-port="10" to-layer="59" to-port="1"/>
		<edge from-layer="56" from-port="11" to-layer="59" to-port="2"/>
		<edge from-layer="23" from-port="0" to-layer="59" to-port="3"/>
		<edge from-layer="57" from-port="0" to-layer="59" to-port="4"/>
		<edge from-layer="58" from-port="0" to-layer="59" to-port="5"/>
		<edge from-layer="23" from-port="0" to-layer="59" to-port="6"/>
		<edge from-layer="26" from-port="0" to-layer="59" to-port="7"/>
		<edge from-layer="59" from-port="8" to-layer="60" to-port="0"/>
		<edge from-layer="26" from-port="0" to-layer="60" to-port="1"/>
		<edge from-layer="60" from-port="2" to-layer="61" to-port="0"/>
		<edge from-layer="56" from-port="12" to-layer="62" to-port="0"/>
		<edge from-layer="61" from-port="1" to-layer="62" to-port="1"/>
		<edge from-layer="56" from-port="7" to-layer="64" to-port="0"/>
		<edge from-layer="56" from-port="8" to-layer="64" to-port="1"/>
		<edge from-layer="56" from-port="9" to-layer="64" to-port="2"/>
		<edge from-layer="56" from-port="10" to-layer="64" to-port="3"/>
		<edge from-layer="56" from-port="11" to-layer="64" to-port="4"/>
		<edge from-layer="62" from-port="2" to-layer="64" to-port="5"/>
		<edge from-layer="63" from-port="0" to-layer="64" to-port="6"/>
		<edge from-layer="64" from-port="9" to-layer="69" to-port="0"/>
		<edge from-layer="64" from-port="10" to-layer="69" to-port="1"/>
		<edge from-layer="64" from-port="11" to-layer="69" to-port="2"/>
		<edge from-layer="65" from-port="0" to-layer="69" to-port="3"/>
		<edge from-layer="66" from-port="0" to-layer="69" to-port="4"/>
		<edge from-layer="67" from-port="0" to-layer="69" to-port="5"/>
		<edge from-layer="68" from-port="0" to-layer="69" to-port="6"/>
		<edge from-layer="26" from-port="0" to-layer="69" to-port="7"/>
		<edge from-layer="69" from-port="8" to-layer="70" to-port="0"/>
		<edge from-layer="26" from-port="0" to-layer="70" to-port="1"/>
		<edge from-layer="70" from-port="2" to-layer="71" to-port="0"/>
		<edge from-layer="64" from-port="12" to-layer="72" to-port="0"/>
		<edge from-layer="71" from-port="1" to-layer="72" to-port="1"/>
		<edge from-layer="64" from-port="7" to-layer="74" to-port="0"/>
		<edge from-layer="64" from-port="8" to-layer="74" to-port="1"/>
		<edge from-layer="64" from-port="9" to-layer="74" to-port="2"/>
		<edge from-layer="64" from-port="10" to-layer="74" to-port="3"/>
		<edge from-layer="64" from-port="11" to-layer="74" to-port="4"/>
		<edge from-layer="72" from-port="2" to-layer="74" to-port="5"/>
		<edge from-layer="73" from-port="0" to-layer="74" to-port="6"/>
		<edge from-layer="74" from-port="9" to-layer="77" to-port="0"/>
		<edge from-layer="74" from-port="10" to-layer="77" to-port="1"/>
		<edge from-layer="74" from-port="11" to-layer="77" to-port="2"/>
		<edge from-layer="23" from-port="0" to-layer="77" to-port="3"/>
		<edge from-layer="75" from-port="0" to-layer="77" to-port="4"/>
		<edge from-layer="76" from-port="0" to-layer="77" to-port="5"/>
		<edge from-layer="23" from-port="0" to-layer="77" to-port="6"/>
		<edge from-layer="26" from-port="0" to-layer="77" to-port="7"/>
		<edge from-layer="77" from-port="8" to-layer="78" to-port="0"/>
		<edge from-layer="26" from-port="0" to-layer="78" to-port="1"/>
		<edge from-layer="78" from-port="2" to-layer="79" to-port="0"/>
		<edge from-layer="74" from-port="12" to-layer="80" to-port="0"/>
		<edge from-layer="79" from-port="1" to-layer="80" to-port="1"/>
		<edge from-layer="74" from-port="7" to-layer="82" to-port="0"/>
		<edge from-layer="74" from-port="8" to-layer="82" to-port="1"/>
		<edge from-layer="74" from-port="9" to-layer="82" to-port="2"/>
		<edge from-layer="74" from-port="10" to-layer="82" to-port="3"/>
		<edge from-layer="74" from-port="11" to-layer="82" to-port="4"/>
		<edge from-layer="80" from-port="2" to-layer="82" to-port="5"/>
		<edge from-layer="81" from-port="0" to-layer="82" to-port="6"/>
		<edge from-layer="82" from-port="9" to-layer="86" to-port="0"/>
		<edge from-layer="82" from-port="10" to-layer="86" to-port="1"/>
		<edge from-layer="82" from-port="11" to-layer="86" to-port="2"/>
		<edge from-layer="83" from-port="0" to-layer="86" to-port="3"/>
		<edge from-layer="84" from-port="0" to-layer="86" to-port="4"/>
		<edge from-layer="85" from-port="0" to-layer="86" to-port="5"/>
		<edge from-layer="68" from-port="0" to-layer="86" to-port="6"/>
		<edge from-layer="26" from-port="0" to-layer="86" to-port="7"/>
		<edge from-layer="86" from-port="8" to-layer="87" to-port="0"/>
		<edge from-layer="26" from-port="0" to-layer="87" to-port="1"/>
		<edge from-layer="87" from-port="2" to-layer="88" to-port="0"/>
		<edge from-layer="82" from-port="12" to-layer="89" to-port="0"/>
		<edge from-layer="88" from-port="1" to-layer="89" to-port="1"/>
		<edge from-layer="89" from-port="2" to-layer="91" to-port="0"/>
		<edge from-layer="90" from-port="0" to-layer="91" to-port="1"/>
		<edge from-layer="82" from-port="9" to-layer="94" to-port="0"/>
		<edge from-layer="82" from-port="10" to-layer="94" to-port="1"/>
		<edge from-layer="82" from-port="11" to-layer="94" to-port="2"/>
		<edge from-layer="89" from-port="2" to-layer="94" to-port="3"/>
		<edge from-layer="92" from-port="0" to-layer="94" to-port="4"/>
		<edge from-layer="93" from-port="0" to-layer="94" to-port="5"/>
		<edge from-layer="94" from-port="6" to-layer="96" to-port="0"/>
		<edge from-layer="94" from-port="7" to-layer="96" to-port="1"/>
		<edge from-layer="94" from-port="8" to-layer="96" to-port="2"/>
		<edge from-layer="89" from-port="2" to-layer="96" to-port="3"/>
		<edge from-layer="93" from-port="0" to-layer="96" to-port="4"/>
		<edge from-layer="95" from-port="0" to-layer="96" to-port="5"/>
		<edge from-layer="96" from-port="6" to-layer="101" to-port="0"/>
		<edge from-layer="96" from-port="7" to-layer="101" to-port="1"/>
		<edge from-layer="96" from-port="8" to-layer="101" to-port="2"/>
		<edge from-layer="97" from-port="0" to-layer="101" to-port="3"/>
		<edge from-layer="98" from-port="0" to-layer="101" to-port="4"/>
		<edge from-layer="99" from-port="0" to-layer="101" to-port="5"/>
		<edge from-layer="100" from-port="0" to-layer="101" to-port="6"/>
		<edge from-layer="26" from-port="0" to-layer="101" to-port="7"/>
		<edge from-layer="96" from-port="6" to-layer="102" to-port="0"/>
		<edge from-layer="26" from-port="0" to-layer="102" to-port="1"/>
		<edge from-layer="91" from-port="2" to-layer="103" to-port="0"/>
		<edge from-layer="101" from-port="8" to-layer="103" to-port="1"/>
		<edge from-layer="102" from-port="2" to-layer="103" to-port="2"/>
		<edge from-layer="103" from-port="3" to-layer="104" to-port="0"/>
		<edge from-layer="104" from-port="1" to-layer="105" to-port="0"/>
		<edge from-layer="13" from-port="0" to-layer="105" to-port="1"/>
		<edge from-layer="1" from-port="0" to-layer="106" to-port="0"/>
		<edge from-layer="105" from-port="2" to-layer="106" to-port="1"/>
		<edge from-layer="2" from-port="0" to-layer="106" to-port="2"/>
		<edge from-layer="103" from-port="3" to-layer="107" to-port="0"/>
		<edge from-layer="26" from-port="0" to-layer="107" to-port="1"/>
		<edge from-layer="106" from-port="3" to-layer="108" to-port="0"/>
		<edge from-layer="2" from-port="0" to-layer="108" to-port="1"/>
		<edge from-layer="107" from-port="2" to-layer="109" to-port="0"/>
		<edge from-layer="106" from-port="3" to-layer="109" to-port="1"/>
		<edge from-layer="108" from-port="2" to-layer="109" to-port="2"/>
		<edge from-layer="106" from-port="3" to-layer="119" to-port="0"/>
		<edge from-layer="109" from-port="3" to-layer="119" to-port="1"/>
		<edge from-layer="96" from-port="6" to-layer="119" to-port="2"/>
		<edge from-layer="96" from-port="7" to-layer="119" to-port="3"/>
		<edge from-layer="96" from-port="8" to-layer="119" to-port="4"/>
		<edge from-layer="110" from-port="0" to-layer="119" to-port="5"/>
		<edge from-layer="111" from-port="0" to-layer="119" to-port="6"/>
		<edge from-layer="112" from-port="0" to-layer="119" to-port="7"/>
		<edge from-layer="113" from-port="0" to-layer="119" to-port="8"/>
		<edge from-layer="114" from-port="0" to-layer="119" to-port="9"/>
		<edge from-layer="115" from-port="0" to-layer="119" to-port="10"/>
		<edge from-layer="116" from-port="0" to-layer="119" to-port="11"/>
		<edge from-layer="117" from-port="0" to-layer="119" to-port="12"/>
		<edge from-layer="118" from-port="0" to-layer="119" to-port="13"/>
		<edge from-layer="120" from-port="0" to-layer="122" to-port="0"/>
		<edge from-layer="119" from-port="16" to-layer="122" to-port="1"/>
		<edge from-layer="121" from-port="0" to-layer="122" to-port="2"/>
		<edge from-layer="107" from-port="2" to-layer="123" to-port="0"/>
		<edge from-layer="108" from-port="2" to-layer="123" to-port="1"/>
		<edge from-layer="106" from-port="3" to-layer="123" to-port="2"/>
		<edge from-layer="119" from-port="14" to-layer="124" to-port="0"/>
		<edge from-layer="119" from-port="15" to-layer="124" to-port="1"/>
		<edge from-layer="122" from-port="3" to-layer="124" to-port="2"/>
		<edge from-layer="106" from-port="3" to-layer="124" to-port="3"/>
		<edge from-layer="123" from-port="3" to-layer="124" to-port="4"/>
		<edge from-layer="103" from-port="3" to-layer="124" to-port="5"/>
		<edge from-layer="68" from-port="0" to-layer="124" to-port="6"/>
		<edge from-layer="124" from-port="9" to-layer="125" to-port="0"/>
		<edge from-layer="26" from-port="0" to-layer="125" to-port="1"/>
		<edge from-layer="125" from-port="2" to-layer="126" to-port="0"/>
		<edge from-layer="126" from-port="1" to-layer="127" to-port="0"/>
		<edge from-layer="121" from-port="0" to-layer="127" to-port="1"/>
		<edge from-layer="124" from-port="7" to-layer="128" to-port="0"/>
		<edge from-layer="82" from-port="7" to-layer="128" to-port="1"/>
		<edge from-layer="121" from-port="0" to-layer="128" to-port="2"/>
		<edge from-layer="127" from-port="2" to-layer="129" to-port="0"/>
		<edge from-layer="128" from-port="3" to-layer="129" to-port="1"/>
		<edge from-layer="121" from-port="0" to-layer="129" to-port="2"/>
		<edge from-layer="129" from-port="3" to-layer="133" to-port="0"/>
		<edge from-layer="130" from-port="0" to-layer="133" to-port="1"/>
		<edge from-layer="131" from-port="0" to-layer="133" to-port="2"/>
		<edge from-layer="132" from-port="0" to-layer="133" to-port="3"/>
		<edge from-layer="129" from-port="3" to-layer="135" to-port="0"/>
		<edge from-layer="132" from-port="0" to-layer="135" to-port="1"/>
		<edge from-layer="134" from-port="0" to-layer="135" to-port="2"/>
		<edge from-layer="132" from-port="0" to-layer="135" to-port="3"/>
		<edge from-layer="125" from-port="2" to-layer="136" to-port="0"/>
		<edge from-layer="136" from-port="1" to-layer="137" to-port="0"/>
		<edge from-layer="121" from-port="0" to-layer="137" to-port="1"/>
		<edge from-layer="124" from-port="9" to-layer="138" to-port="0"/>
		<edge from-layer="137" from-port="2" to-layer="138" to-port="1"/>
		<edge from-layer="121" from-port="0" to-layer="138" to-port="2"/>
		<edge from-layer="133" from-port="4" to-layer="142" to-port="0"/>
		<edge from-layer="135" from-port="4" to-layer="142" to-port="1"/>
		<edge from-layer="138" from-port="3" to-layer="142" to-port="2"/>
		<edge from-layer="139" from-port="0" to-layer="142" to-port="3"/>
		<edge from-layer="140" from-port="0" to-layer="142" to-port="4"/>
		<edge from-layer="141" from-port="0" to-layer="142" to-port="5"/>
		<edge from-layer="1" from-port="0" to-layer="143" to-port="0"/>
		<edge from-layer="2" from-port="0" to-layer="143" to-port="1"/>
		<edge from-layer="3" from-port="0" to-layer="143" to-port="2"/>
		<edge from-layer="142" from-port="6" to-layer="143" to-port="3"/>
		<edge from-layer="142" from-port="7" to-layer="143" to-port="4"/>
		<edge from-layer="142" from-port="8" to-layer="143" to-port="5"/>
		<edge from-layer="68" from-port="0" to-layer="143" to-port="6"/>
		<edge from-layer="143" from-port="8" to-layer="144" to-port="0"/>
		<edge from-layer="143" from-port="7" to-layer="144" to-port="1"/>
		<edge from-layer="144" from-port="2" to-layer="145" to-port="0"/>
		<edge from-layer="130" from-port="0" to-layer="145" to-port="1"/>
		<edge from-layer="143" from-port="7" to-layer="147" to-port="0"/>
		<edge from-layer="143" from-port="8" to-layer="147" to-port="1"/>
		<edge from-layer="143" from-port="9" to-layer="147" to-port="2"/>
		<edge from-layer="145" from-port="2" to-layer="147" to-port="3"/>
		<edge from-layer="146" from-port="0" to-layer="147" to-port="4"/>
		<edge from-layer="147" from-port="5" to-layer="148" to-port="0"/>
		<edge from-layer="148" from-port="1" to-layer="149" to-port="0"/>
		<edge from-layer="147" from-port="6" to-layer="150" to-port="0"/>
		<edge from-layer="150" from-port="1" to-layer="151" to-port="0"/>
	</edges>
	<rt_info>
		<openvino_tokenizers_version value="2026.4.1"/>
		<bos_token_id value="1"/>
		<eos_token_id value="2"/>
		<pad_token_id value="2"/>
	</rt_info>
</net>
