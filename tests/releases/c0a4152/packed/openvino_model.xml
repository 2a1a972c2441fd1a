<?xml version="1.0"?>
<net name="decant" version="11">
	<layers>
		<layer id="0" name="input_ids" type="Parameter" version="opset1">
			<data element_type="i64" shape="?,?"/>
			<output><port id="0" precision="I64" names="input_ids"><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="1" name="attention_mask" type="Parameter" version="opset1">
			<data element_type="i64" shape="?,?"/>
			<output><port id="0" precision="I64" names="attention_mask"><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="2" name="position_ids" type="Parameter" version="opset1">
			<data element_type="i64" shape="?,?"/>
			<output><port id="0" precision="I64" names="position_ids"><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="3" name="beam_idx" type="Parameter" version="opset1">
			<data element_type="i32" shape="?"/>
			<output><port id="0" precision="I32" names="beam_idx"><dim>-1</dim></port></output>
		</layer>
		<layer id="4" name="SET_ROWS/Const_4" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8"/>
			<output><port id="0" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="5" name="lower-sizes/ShapeOf_5" type="ShapeOf" version="opset3">
			<data output_type="i64"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I64"><dim>2</dim></port></output>
		</layer>
		<layer id="6" name="SET_ROWS/Const_6" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="64" size="8"/>
			<output><port id="0" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="7" name="GET_ROWS/Const_7" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="128" size="8"/>
			<output><port id="0" precision="I64"></port></output>
		</layer>
		<layer id="8" name="lower-sizes/Gather_8" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="9" name="lower-sizes/Gather_9" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="10" name="lower-sizes/Concat_10" type="Concat" version="opset1">
			<data axis="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/></input>
			<output><port id="4" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="11" name="adapt-to-genai/Reshape_11" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="12" name="adapt-to-genai/Convert_12" type="Convert" version="opset1">
			<data destination_type="i32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="13" name="RESHAPE/Const_13" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="192" size="8"/>
			<output><port id="0" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="14" name="RESHAPE/Reshape_14" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="15" name="embedding/Const_15" type="Const" version="opset1">
			<data element_type="u8" shape="275,34" offset="256" size="9350"/>
			<output><port id="0" precision="U8"><dim>275</dim><dim>34</dim></port></output>
		</layer>
		<layer id="16" name="embedding/Const_16" type="Const" version="opset1">
			<data element_type="f32" shape="32" offset="9664" size="128"/>
			<output><port id="0" precision="FP32"><dim>32</dim></port></output>
		</layer>
		<layer id="17" name="embedding/Const_17" type="Const" version="opset1">
			<data element_type="u8" shape="48,18" offset="9792" size="864"/>
			<output><port id="0" precision="U8"><dim>48</dim><dim>18</dim></port></output>
		</layer>
		<layer id="18" name="embedding/Const_18" type="Const" version="opset1">
			<data element_type="u8" shape="24,18" offset="10688" size="432"/>
			<output><port id="0" precision="U8"><dim>24</dim><dim>18</dim></port></output>
		</layer>
		<layer id="19" name="embedding/Const_19" type="Const" version="opset1">
			<data element_type="u8" shape="24,18" offset="11136" size="432"/>
			<output><port id="0" precision="U8"><dim>24</dim><dim>18</dim></port></output>
		</layer>
		<layer id="20" name="embedding/Const_20" type="Const" version="opset1">
			<data element_type="f32" shape="24" offset="11584" size="96"/>
			<output><port id="0" precision="FP32"><dim>24</dim></port></output>
		</layer>
		<layer id="21" name="adapt-to-genai/Reshape_21" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="22" name="adapt-to-genai/Convert_22" type="Convert" version="opset1">
			<data destination_type="i32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="23" name="RESHAPE/Const_23" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="11712" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="24" name="RESHAPE/Reshape_24" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>1</dim><dim>1</dim><dim>1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="25" name="embedding/Convert_25" type="Convert" version="opset1">
			<data destination_type="f32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>1</dim><dim>1</dim><dim>1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="26" name="embedding/Const_26" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="11776" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="27" name="embedding/Reshape_27" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="28" name="embedding/Const_28" type="Const" version="opset1">
			<data element_type="f32" shape="1,1,1,12" offset="11840" size="48"/>
			<output><port id="0" precision="FP32"><dim>1</dim><dim>1</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="29" name="embedding/Multiply_29" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="30" name="embedding/Cos_30" type="Cos" version="opset1">
			<data/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="31" name="embedding/Const_31" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="11904" size="16"/>
			<output><port id="0" precision="I64"><dim>2</dim></port></output>
		</layer>
		<layer id="32" name="embedding/Reshape_32" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="33" name="embedding/Sin_33" type="Sin" version="opset1">
			<data/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="34" name="embedding/Reshape_34" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="35" name="embedding/Const_35" type="Const" version="opset1">
			<data element_type="f32" shape="24" offset="11968" size="96"/>
			<output><port id="0" precision="FP32"><dim>24</dim></port></output>
		</layer>
		<layer id="36" name="embedding/DecantWeight_36" type="DecantWeight" version="decant">
			<data format="1" program="ids; weight 32 275 8; get_rows %1 %0; rms_norm %2 32 981668463; vector 32; mul %3 %4; weight 32 48 2; product %6 %5 0; weight 32 24 2; product %8 %5 0; weight 32 24 2; product %10 %5 0; rms_norm %9 24 981668463; vector 24; mul %12 %13; load 12; load 12; rope %14 %15 %16 24 1; rms_norm %7 24 981668463; vector 24; mul %18 %19; rope %20 %15 %16 24 1; store %2; store %21; store %17; store %11"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/><port id="5"/><port id="6"/><port id="7"/><port id="8"/><port id="9"/></input>
			<output><port id="10" precision="FP32"><dim>-1</dim><dim>32</dim></port><port id="11" precision="FP32"><dim>-1</dim><dim>48</dim></port><port id="12" precision="FP32"><dim>-1</dim><dim>24</dim></port><port id="13" precision="FP32"><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="37" name="ids-0/Const_37" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="12096" size="8"/>
			<output><port id="0" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="38" name="lower-sizes/Const_38" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="12160" size="8"/>
			<output><port id="0" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="39" name="lower-sizes/Concat_39" type="Concat" version="opset1">
			<data axis="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/></input>
			<output><port id="4" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="40" name="PERMUTE/Reshape_40" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>-1</dim><dim>2</dim><dim>24</dim></port></output>
		</layer>
		<layer id="41" name="PERMUTE/Const_41" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="12224" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="42" name="PERMUTE/Transpose_42" type="Transpose" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>2</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="43" name="make-stateful/Const_43" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="12288" size="4"/>
			<output><port id="0" precision="FP32"></port></output>
		</layer>
		<layer id="44" name="lower-sizes/Concat_44" type="Concat" version="opset1">
			<data axis="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/></input>
			<output><port id="4" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="45" name="make-stateful/Broadcast_45" type="Broadcast" version="opset3">
			<data mode="bidirectional"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>0</dim><dim>24</dim></port></output>
		</layer>
		<layer id="46" name="cache_k.0/ReadValue_46" type="ReadValue" version="opset6">
			<data variable_type="f32" variable_shape="?,1,?,24" variable_id="cache_k.0"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="47" name="make-stateful/Gather_47" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="48" name="lower-sizes/Concat_48" type="Concat" version="opset1">
			<data axis="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/></input>
			<output><port id="4" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="49" name="make-stateful/Reshape_49" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="50" name="make-stateful/Concat_50" type="Concat" version="opset1">
			<data axis="2"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="51" name="attention-0/Const_51" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="12352" size="8"/>
			<output><port id="0" precision="I64"></port></output>
		</layer>
		<layer id="52" name="attention-0/Unsqueeze_52" type="Unsqueeze" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="53" name="attention-0/Const_53" type="Const" version="opset1">
			<data element_type="i64" shape="5" offset="12416" size="40"/>
			<output><port id="0" precision="I64"><dim>5</dim></port></output>
		</layer>
		<layer id="54" name="attention-0/Broadcast_54" type="Broadcast" version="opset3">
			<data mode="bidirectional"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>2</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="55" name="attention-0/Const_55" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="12480" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="56" name="attention-0/Reshape_56" type="Reshape" version="opset1">
			<data special_zero="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>2</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="57" name="cache_v.0/ReadValue_57" type="ReadValue" version="opset6">
			<data variable_type="f32" variable_shape="?,1,?,24" variable_id="cache_v.0"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="58" name="make-stateful/Gather_58" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="59" name="make-stateful/Reshape_59" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="60" name="make-stateful/Concat_60" type="Concat" version="opset1">
			<data axis="2"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="61" name="attention-0/Unsqueeze_61" type="Unsqueeze" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="62" name="attention-0/Broadcast_62" type="Broadcast" version="opset3">
			<data mode="bidirectional"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>2</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="63" name="attention-0/Reshape_63" type="Reshape" version="opset1">
			<data special_zero="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>2</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="64" name="lower-sizes/ShapeOf_64" type="ShapeOf" version="opset3">
			<data output_type="i64"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I64"><dim>2</dim></port></output>
		</layer>
		<layer id="65" name="lower-sizes/Gather_65" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="66" name="adapt-to-genai/Const_66" type="Const" version="opset1">
			<data element_type="i64" shape="0" offset="12544" size="0"/>
			<output><port id="0" precision="I64"><dim>0</dim></port></output>
		</layer>
		<layer id="67" name="adapt-to-genai/Reshape_67" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"></port></output>
		</layer>
		<layer id="68" name="adapt-to-genai/Const_68" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="12544" size="8"/>
			<output><port id="0" precision="I64"></port></output>
		</layer>
		<layer id="69" name="adapt-to-genai/Range_69" type="Range" version="opset4">
			<data output_type="i64"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I64"><dim>-1</dim></port></output>
		</layer>
		<layer id="70" name="adapt-to-genai/Reshape_70" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"><dim>1</dim><dim>1</dim><dim>1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="71" name="lower-sizes/Multiply_71" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="72" name="lower-sizes/Add_72" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="73" name="adapt-to-genai/Reshape_73" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"></port></output>
		</layer>
		<layer id="74" name="adapt-to-genai/Range_74" type="Range" version="opset4">
			<data output_type="i64"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I64"><dim>-1</dim></port></output>
		</layer>
		<layer id="75" name="adapt-to-genai/Const_75" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="12608" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="76" name="adapt-to-genai/Reshape_76" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="77" name="adapt-to-genai/LessEqual_77" type="LessEqual" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="78" name="adapt-to-genai/Convert_78" type="Convert" version="opset1">
			<data destination_type="boolean"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="BOOL"><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="79" name="lower-sizes/Concat_79" type="Concat" version="opset1">
			<data axis="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/></input>
			<output><port id="4" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="80" name="adapt-to-genai/Reshape_80" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="81" name="adapt-to-genai/BitwiseAnd_81" type="BitwiseAnd" version="opset13">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="82" name="adapt-to-genai/Const_82" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="12672" size="4"/>
			<output><port id="0" precision="FP32"></port></output>
		</layer>
		<layer id="83" name="adapt-to-genai/Select_83" type="Select" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="84" name="attention-0/Const_84" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="12736" size="4"/>
			<output><port id="0" precision="FP32"></port></output>
		</layer>
		<layer id="85" name="attention-0/ScaledDotProductAttention_85" type="ScaledDotProductAttention" version="opset13">
			<data causal="false"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/></input>
			<output><port id="5" precision="FP32"><dim>-1</dim><dim>2</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="86" name="attention-0/Transpose_86" type="Transpose" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>-1</dim><dim>2</dim><dim>24</dim></port></output>
		</layer>
		<layer id="87" name="GET_ROWS/Const_87" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="12800" size="16"/>
			<output><port id="0" precision="I64"><dim>2</dim></port></output>
		</layer>
		<layer id="88" name="GET_ROWS/Reshape_88" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>48</dim></port></output>
		</layer>
		<layer id="89" name="attn_output-0/Const_89" type="Const" version="opset1">
			<data element_type="u8" shape="32,96" offset="12864" size="3072"/>
			<output><port id="0" precision="U8"><dim>32</dim><dim>96</dim></port></output>
		</layer>
		<layer id="90" name="attn_output-0/Const_90" type="Const" version="opset1">
			<data element_type="f32" shape="32" offset="15936" size="128"/>
			<output><port id="0" precision="FP32"><dim>32</dim></port></output>
		</layer>
		<layer id="91" name="attn_output-0/Const_91" type="Const" version="opset1">
			<data element_type="u8" shape="4,128" offset="16064" size="512"/>
			<output><port id="0" precision="U8"><dim>4</dim><dim>128</dim></port></output>
		</layer>
		<layer id="92" name="attn_output-0/DecantWeight_92" type="DecantWeight" version="decant">
			<data format="1" program="load 48; weight 48 32 1; product %1 %0 0; load 32; add %2 %3; rms_norm %4 32 981668463; vector 32; mul %5 %6; weight 32 4 0; product %8 %7 0; store %4; store %9; store %7"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/></input>
			<output><port id="5" precision="FP32"><dim>-1</dim><dim>32</dim></port><port id="6" precision="FP32"><dim>-1</dim><dim>4</dim></port><port id="7" precision="FP32"><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="93" name="attn_output-0/Const_93" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="16576" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="94" name="attn_output-0/Reshape_94" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>4</dim></port></output>
		</layer>
		<layer id="95" name="SOFT_MAX/Softmax_95" type="Softmax" version="opset8">
			<data axis="-1"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>4</dim></port></output>
		</layer>
		<layer id="96" name="RESHAPE/Const_96" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="16640" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="97" name="RESHAPE/Reshape_97" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>4</dim><dim>1</dim></port></output>
		</layer>
		<layer id="98" name="ids-0/TopK_98" type="TopK" version="opset11">
			<data axis="-1" mode="max" sort="value" stable="true" index_element_type="i32"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>2</dim></port><port id="3" precision="I32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>2</dim></port></output>
		</layer>
		<layer id="99" name="GET_ROWS/Const_99" type="Const" version="opset1">
			<data element_type="i64" shape="3" offset="16704" size="24"/>
			<output><port id="0" precision="I64"><dim>3</dim></port></output>
		</layer>
		<layer id="100" name="GET_ROWS/Reshape_100" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>1</dim><dim>-1</dim><dim>2</dim></port></output>
		</layer>
		<layer id="101" name="GET_ROWS/Gather_101" type="Gather" version="opset8">
			<data batch_dims="2"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>1</dim></port></output>
		</layer>
		<layer id="102" name="RESHAPE/Const_102" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="16768" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="103" name="RESHAPE/Reshape_103" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>2</dim></port></output>
		</layer>
		<layer id="104" name="SUM_ROWS/ReduceSum_104" type="ReduceSum" version="opset1">
			<data keep_dims="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="105" name="CLAMP/Const_105" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="16832" size="4"/>
			<output><port id="0" precision="FP32"></port></output>
		</layer>
		<layer id="106" name="CLAMP/Minimum_106" type="Minimum" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="107" name="CLAMP/Const_107" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="16896" size="4"/>
			<output><port id="0" precision="FP32"></port></output>
		</layer>
		<layer id="108" name="CLAMP/Maximum_108" type="Maximum" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="109" name="DIV/Divide_109" type="Divide" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>2</dim></port></output>
		</layer>
		<layer id="110" name="RESHAPE/Const_110" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="16960" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="111" name="RESHAPE/Reshape_111" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>1</dim></port></output>
		</layer>
		<layer id="112" name="attn_output-0/Const_112" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="17024" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="113" name="attn_output-0/Reshape_113" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="114" name="ffn_gate_exps-0/Unsqueeze_114" type="Unsqueeze" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>1</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="115" name="ffn_gate_exps-0/Broadcast_115" type="Broadcast" version="opset3">
			<data mode="bidirectional"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="116" name="ffn_gate_exps-0/Const_116" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="17088" size="16"/>
			<output><port id="0" precision="I64"><dim>2</dim></port></output>
		</layer>
		<layer id="117" name="ffn_gate_exps-0/Reshape_117" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="118" name="ffn_gate_exps-0/Reshape_118" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="119" name="ffn_gate_exps-0/Const_119" type="Const" version="opset1">
			<data element_type="u8" shape="128,18" offset="17152" size="2304"/>
			<output><port id="0" precision="U8"><dim>128</dim><dim>18</dim></port></output>
		</layer>
		<layer id="120" name="ffn_gate_exps-0/Const_120" type="Const" version="opset1">
			<data element_type="u8" shape="128,18" offset="19456" size="2304"/>
			<output><port id="0" precision="U8"><dim>128</dim><dim>18</dim></port></output>
		</layer>
		<layer id="121" name="ffn_gate_exps-0/Const_121" type="Const" version="opset1">
			<data element_type="u8" shape="128,18" offset="21760" size="2304"/>
			<output><port id="0" precision="U8"><dim>128</dim><dim>18</dim></port></output>
		</layer>
		<layer id="122" name="ffn_gate_exps-0/DecantWeight_122" type="DecantWeight" version="decant">
			<data format="1" program="load 32; ids; weight 32 128 2; experts %2 %0 %1 0 4; weight 32 128 2; experts %4 %0 %1 0 4; swiglu %3 %5; weight 32 128 2; experts %7 %6 %1 0 4; store %8"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/></input>
			<output><port id="5" precision="FP32"><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="123" name="ffn_gate_exps-0/Const_123" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="24064" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="124" name="ffn_gate_exps-0/Reshape_124" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>32</dim></port></output>
		</layer>
		<layer id="125" name="OUT_PROD/MatMul_125" type="MatMul" version="opset1">
			<data transpose_a="true" transpose_b="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="126" name="embedding/Const_126" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="24128" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="127" name="RESHAPE/Reshape_127" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="128" name="attn_output-0/Reshape_128" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="129" name="layer-0/Add_129" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="130" name="RMS_NORM/Const_130" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="24192" size="4"/>
			<output><port id="0" precision="FP32"></port></output>
		</layer>
		<layer id="131" name="RMS_NORM/Power_131" type="Power" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="132" name="RMS_NORM/ReduceMean_132" type="ReduceMean" version="opset1">
			<data keep_dims="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="133" name="RMS_NORM/Const_133" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="24256" size="4"/>
			<output><port id="0" precision="FP32"></port></output>
		</layer>
		<layer id="134" name="RMS_NORM/Add_134" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="135" name="RMS_NORM/Sqrt_135" type="Sqrt" version="opset1">
			<data/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="136" name="RMS_NORM/Const_136" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="24320" size="4"/>
			<output><port id="0" precision="FP32"></port></output>
		</layer>
		<layer id="137" name="RMS_NORM/Power_137" type="Power" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="138" name="RMS_NORM/Multiply_138" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="139" name="output_norm.weight/Const_139" type="Const" version="opset1">
			<data element_type="f32" shape="1,1,1,32" offset="24384" size="128"/>
			<output><port id="0" precision="FP32"><dim>1</dim><dim>1</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="140" name="output_norm/Multiply_140" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="141" name="lower-sizes/Const_141" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="24512" size="8"/>
			<output><port id="0" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="142" name="lower-sizes/Concat_142" type="Concat" version="opset1">
			<data axis="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I64"><dim>3</dim></port></output>
		</layer>
		<layer id="143" name="adapt-to-genai/Reshape_143" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="144" name="token_embd.weight/Const_144" type="Const" version="opset1">
			<data element_type="i8" shape="275,1,32" offset="24576" size="8800"/>
			<output><port id="0" precision="I8"><dim>275</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="145" name="token_embd.weight/Convert_145" type="Convert" version="opset1">
			<data destination_type="f32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>275</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="146" name="token_embd.weight/Const_146" type="Const" version="opset1">
			<data element_type="f32" shape="275,1,1" offset="33408" size="1100"/>
			<output><port id="0" precision="FP32"><dim>275</dim><dim>1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="147" name="token_embd.weight/Multiply_147" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>275</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="148" name="token_embd.weight/Const_148" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="34560" size="16"/>
			<output><port id="0" precision="I64"><dim>2</dim></port></output>
		</layer>
		<layer id="149" name="token_embd.weight/Reshape_149" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>275</dim><dim>32</dim></port></output>
		</layer>
		<layer id="150" name="adapt-to-genai/MatMul_150" type="MatMul" version="opset1">
			<data transpose_a="false" transpose_b="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32" names="logits"><dim>-1</dim><dim>-1</dim><dim>275</dim></port></output>
		</layer>
		<layer id="151" name="logits/Result_151" type="Result" version="opset1">
			<data/>
			<input><port id="0"/></input>
		</layer>
		<layer id="152" name="cache_k.0/Assign_152" type="Assign" version="opset6">
			<data variable_id="cache_k.0"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="153" name="cache_v.0/Assign_153" type="Assign" version="opset6">
			<data variable_id="cache_v.0"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
	</layers>
	<edges>
		<edge from-layer="0" from-port="0" to-layer="5" to-port="0"/>
		<edge from-layer="5" from-port="1" to-layer="8" to-port="0"/>
		<edge from-layer="6" from-port="0" to-layer="8" to-port="1"/>
		<edge from-layer="7" from-port="0" to-layer="8" to-port="2"/>
		<edge from-layer="5" from-port="1" to-layer="9" to-port="0"/>
		<edge from-layer="4" from-port="0" to-layer="9" to-port="1"/>
		<edge from-layer="7" from-port="0" to-layer="9" to-port="2"/>
		<edge from-layer="4" from-port="0" to-layer="10" to-port="0"/>
		<edge from-layer="4" from-port="0" to-layer="10" to-port="1"/>
		<edge from-layer="8" from-port="3" to-layer="10" to-port="2"/>
		<edge from-layer="9" from-port="3" to-layer="10" to-port="3"/>
		<edge from-layer="0" from-port="0" to-layer="11" to-port="0"/>
		<edge from-layer="10" from-port="4" to-layer="11" to-port="1"/>
		<edge from-layer="11" from-port="2" to-layer="12" to-port="0"/>
		<edge from-layer="12" from-port="1" to-layer="14" to-port="0"/>
		<edge from-layer="13" from-port="0" to-layer="14" to-port="1"/>
		<edge from-layer="2" from-port="0" to-layer="21" to-port="0"/>
		<edge from-layer="10" from-port="4" to-layer="21" to-port="1"/>
		<edge from-layer="21" from-port="2" to-layer="22" to-port="0"/>
		<edge from-layer="22" from-port="1" to-layer="24" to-port="0"/>
		<edge from-layer="23" from-port="0" to-layer="24" to-port="1"/>
		<edge from-layer="24" from-port="2" to-layer="25" to-port="0"/>
		<edge from-layer="25" from-port="1" to-layer="27" to-port="0"/>
		<edge from-layer="26" from-port="0" to-layer="27" to-port="1"/>
		<edge from-layer="27" from-port="2" to-layer="29" to-port="0"/>
		<edge from-layer="28" from-port="0" to-layer="29" to-port="1"/>
		<edge from-layer="29" from-port="2" to-layer="30" to-port="0"/>
		<edge from-layer="30" from-port="1" to-layer="32" to-port="0"/>
		<edge from-layer="31" from-port="0" to-layer="32" to-port="1"/>
		<edge from-layer="29" from-port="2" to-layer="33" to-port="0"/>
		<edge from-layer="33" from-port="1" to-layer="34" to-port="0"/>
		<edge from-layer="31" from-port="0" to-layer="34" to-port="1"/>
		<edge from-layer="14" from-port="2" to-layer="36" to-port="0"/>
		<edge from-layer="15" from-port="0" to-layer="36" to-port="1"/>
		<edge from-layer="16" from-port="0" to-layer="36" to-port="2"/>
		<edge from-layer="17" from-port="0" to-layer="36" to-port="3"/>
		<edge from-layer="18" from-port="0" to-layer="36" to-port="4"/>
		<edge from-layer="19" from-port="0" to-layer="36" to-port="5"/>
		<edge from-layer="20" from-port="0" to-layer="36" to-port="6"/>
		<edge from-layer="32" from-port="2" to-layer="36" to-port="7"/>
		<edge from-layer="34" from-port="2" to-layer="36" to-port="8"/>
		<edge from-layer="35" from-port="0" to-layer="36" to-port="9"/>
		<edge from-layer="8" from-port="3" to-layer="39" to-port="0"/>
		<edge from-layer="9" from-port="3" to-layer="39" to-port="1"/>
		<edge from-layer="37" from-port="0" to-layer="39" to-port="2"/>
		<edge from-layer="38" from-port="0" to-layer="39" to-port="3"/>
		<edge from-layer="36" from-port="11" to-layer="40" to-port="0"/>
		<edge from-layer="39" from-port="4" to-layer="40" to-port="1"/>
		<edge from-layer="40" from-port="2" to-layer="42" to-port="0"/>
		<edge from-layer="41" from-port="0" to-layer="42" to-port="1"/>
		<edge from-layer="8" from-port="3" to-layer="44" to-port="0"/>
		<edge from-layer="4" from-port="0" to-layer="44" to-port="1"/>
		<edge from-layer="6" from-port="0" to-layer="44" to-port="2"/>
		<edge from-layer="38" from-port="0" to-layer="44" to-port="3"/>
		<edge from-layer="43" from-port="0" to-layer="45" to-port="0"/>
		<edge from-layer="44" from-port="4" to-layer="45" to-port="1"/>
		<edge from-layer="45" from-port="2" to-layer="46" to-port="0"/>
		<edge from-layer="46" from-port="1" to-layer="47" to-port="0"/>
		<edge from-layer="3" from-port="0" to-layer="47" to-port="1"/>
		<edge from-layer="7" from-port="0" to-layer="47" to-port="2"/>
		<edge from-layer="8" from-port="3" to-layer="48" to-port="0"/>
		<edge from-layer="4" from-port="0" to-layer="48" to-port="1"/>
		<edge from-layer="9" from-port="3" to-layer="48" to-port="2"/>
		<edge from-layer="38" from-port="0" to-layer="48" to-port="3"/>
		<edge from-layer="36" from-port="12" to-layer="49" to-port="0"/>
		<edge from-layer="48" from-port="4" to-layer="49" to-port="1"/>
		<edge from-layer="47" from-port="3" to-layer="50" to-port="0"/>
		<edge from-layer="49" from-port="2" to-layer="50" to-port="1"/>
		<edge from-layer="50" from-port="2" to-layer="52" to-port="0"/>
		<edge from-layer="51" from-port="0" to-layer="52" to-port="1"/>
		<edge from-layer="52" from-port="2" to-layer="54" to-port="0"/>
		<edge from-layer="53" from-port="0" to-layer="54" to-port="1"/>
		<edge from-layer="54" from-port="2" to-layer="56" to-port="0"/>
		<edge from-layer="55" from-port="0" to-layer="56" to-port="1"/>
		<edge from-layer="45" from-port="2" to-layer="57" to-port="0"/>
		<edge from-layer="57" from-port="1" to-layer="58" to-port="0"/>
		<edge from-layer="3" from-port="0" to-layer="58" to-port="1"/>
		<edge from-layer="7" from-port="0" to-layer="58" to-port="2"/>
		<edge from-layer="36" from-port="13" to-layer="59" to-port="0"/>
		<edge from-layer="48" from-port="4" to-layer="59" to-port="1"/>
		<edge from-layer="58" from-port="3" to-layer="60" to-port="0"/>
		<edge from-layer="59" from-port="2" to-layer="60" to-port="1"/>
		<edge from-layer="60" from-port="2" to-layer="61" to-port="0"/>
		<edge from-layer="51" from-port="0" to-layer="61" to-port="1"/>
		<edge from-layer="61" from-port="2" to-layer="62" to-port="0"/>
		<edge from-layer="53" from-port="0" to-layer="62" to-port="1"/>
		<edge from-layer="62" from-port="2" to-layer="63" to-port="0"/>
		<edge from-layer="55" from-port="0" to-layer="63" to-port="1"/>
		<edge from-layer="1" from-port="0" to-layer="64" to-port="0"/>
		<edge from-layer="64" from-port="1" to-layer="65" to-port="0"/>
		<edge from-layer="4" from-port="0" to-layer="65" to-port="1"/>
		<edge from-layer="7" from-port="0" to-layer="65" to-port="2"/>
		<edge from-layer="65" from-port="3" to-layer="67" to-port="0"/>
		<edge from-layer="66" from-port="0" to-layer="67" to-port="1"/>
		<edge from-layer="7" from-port="0" to-layer="69" to-port="0"/>
		<edge from-layer="67" from-port="2" to-layer="69" to-port="1"/>
		<edge from-layer="68" from-port="0" to-layer="69" to-port="2"/>
		<edge from-layer="69" from-port="3" to-layer="70" to-port="0"/>
		<edge from-layer="23" from-port="0" to-layer="70" to-port="1"/>
		<edge from-layer="9" from-port="3" to-layer="71" to-port="0"/>
		<edge from-layer="13" from-port="0" to-layer="71" to-port="1"/>
		<edge from-layer="65" from-port="3" to-layer="72" to-port="0"/>
		<edge from-layer="71" from-port="2" to-layer="72" to-port="1"/>
		<edge from-layer="72" from-port="2" to-layer="73" to-port="0"/>
		<edge from-layer="66" from-port="0" to-layer="73" to-port="1"/>
		<edge from-layer="73" from-port="2" to-layer="74" to-port="0"/>
		<edge from-layer="67" from-port="2" to-layer="74" to-port="1"/>
		<edge from-layer="68" from-port="0" to-layer="74" to-port="2"/>
		<edge from-layer="74" from-port="3" to-layer="76" to-port="0"/>
		<edge from-layer="75" from-port="0" to-layer="76" to-port="1"/>
		<edge from-layer="70" from-port="2" to-layer="77" to-port="0"/>
		<edge from-layer="76" from-port="2" to-layer="77" to-port="1"/>
		<edge from-layer="1" from-port="0" to-layer="78" to-port="0"/>
		<edge from-layer="8" from-port="3" to-layer="79" to-port="0"/>
		<edge from-layer="4" from-port="0" to-layer="79" to-port="1"/>
		<edge from-layer="4" from-port="0" to-layer="79" to-port="2"/>
		<edge from-layer="65" from-port="3" to-layer="79" to-port="3"/>
		<edge from-layer="78" from-port="1" to-layer="80" to-port="0"/>
		<edge from-layer="79" from-port="4" to-layer="80" to-port="1"/>
		<edge from-layer="77" from-port="2" to-layer="81" to-port="0"/>
		<edge from-layer="80" from-port="2" to-layer="81" to-port="1"/>
		<edge from-layer="81" from-port="2" to-layer="83" to-port="0"/>
		<edge from-layer="43" from-port="0" to-layer="83" to-port="1"/>
		<edge from-layer="82" from-port="0" to-layer="83" to-port="2"/>
		<edge from-layer="42" from-port="2" to-layer="85" to-port="0"/>
		<edge from-layer="56" from-port="2" to-layer="85" to-port="1"/>
		<edge from-layer="63" from-port="2" to-layer="85" to-port="2"/>
		<edge from-layer="83" from-port="3" to-layer="85" to-port="3"/>
		<edge from-layer="84" from-port="0" to-layer="85" to-port="4"/>
		<edge from-layer="85" from-port="5" to-layer="86" to-port="0"/>
		<edge from-layer="41" from-port="0" to-layer="86" to-port="1"/>
		<edge from-layer="86" from-port="2" to-layer="88" to-port="0"/>
		<edge from-layer="87" from-port="0" to-layer="88" to-port="1"/>
		<edge from-layer="88" from-port="2" to-layer="92" to-port="0"/>
		<edge from-layer="89" from-port="0" to-layer="92" to-port="1"/>
		<edge from-layer="36" from-port="10" to-layer="92" to-port="2"/>
		<edge from-layer="90" from-port="0" to-layer="92" to-port="3"/>
		<edge from-layer="91" from-port="0" to-layer="92" to-port="4"/>
		<edge from-layer="92" from-port="6" to-layer="94" to-port="0"/>
		<edge from-layer="93" from-port="0" to-layer="94" to-port="1"/>
		<edge from-layer="94" from-port="2" to-layer="95" to-port="0"/>
		<edge from-layer="95" from-port="1" to-layer="97" to-port="0"/>
		<edge from-layer="96" from-port="0" to-layer="97" to-port="1"/>
		<edge from-layer="94" from-port="2" to-layer="98" to-port="0"/>
		<edge from-layer="51" from-port="0" to-layer="98" to-port="1"/>
		<edge from-layer="98" from-port="3" to-layer="100" to-port="0"/>
		<edge from-layer="99" from-port="0" to-layer="100" to-port="1"/>
		<edge from-layer="97" from-port="2" to-layer="101" to-port="0"/>
		<edge from-layer="100" from-port="2" to-layer="101" to-port="1"/>
		<edge from-layer="51" from-port="0" to-layer="101" to-port="2"/>
		<edge from-layer="101" from-port="3" to-layer="103" to-port="0"/>
		<edge from-layer="102" from-port="0" to-layer="103" to-port="1"/>
		<edge from-layer="103" from-port="2" to-layer="104" to-port="0"/>
		<edge from-layer="13" from-port="0" to-layer="104" to-port="1"/>
		<edge from-layer="104" from-port="2" to-layer="106" to-port="0"/>
		<edge from-layer="105" from-port="0" to-layer="106" to-port="1"/>
		<edge from-layer="106" from-port="2" to-layer="108" to-port="0"/>
		<edge from-layer="107" from-port="0" to-layer="108" to-port="1"/>
		<edge from-layer="103" from-port="2" to-layer="109" to-port="0"/>
		<edge from-layer="108" from-port="2" to-layer="109" to-port="1"/>
		<edge from-layer="109" from-port="2" to-layer="111" to-port="0"/>
		<edge from-layer="110" from-port="0" to-layer="111" to-port="1"/>
		<edge from-layer="92" from-port="7" to-layer="113" to-port="0"/>
		<edge from-layer="112" from-port="0" to-layer="113" to-port="1"/>
		<edge from-layer="113" from-port="2" to-layer="114" to-port="0"/>
		<edge from-layer="51" from-port="0" to-layer="114" to-port="1"/>
		<edge from-layer="114" from-port="2" to-layer="115" to-port="0"/>
		<edge from-layer="53" from-port="0" to-layer="115" to-port="1"/>
		<edge from-layer="115" from-port="2" to-layer="117" to-port="0"/>
		<edge from-layer="116" from-port="0" to-layer="117" to-port="1"/>
		<edge from-layer="98" from-port="3" to-layer="118" to-port="0"/>
		<edge from-layer="13" from-port="0" to-layer="118" to-port="1"/>
		<edge from-layer="117" from-port="2" to-layer="122" to-port="0"/>
		<edge from-layer="118" from-port="2" to-layer="122" to-port="1"/>
		<edge from-layer="119" from-port="0" to-layer="122" to-port="2"/>
		<edge from-layer="120" from-port="0" to-layer="122" to-port="3"/>
		<edge from-layer="121" from-port="0" to-layer="122" to-port="4"/>
		<edge from-layer="122" from-port="5" to-layer="124" to-port="0"/>
		<edge from-layer="123" from-port="0" to-layer="124" to-port="1"/>
		<edge from-layer="111" from-port="2" to-layer="125" to-port="0"/>
		<edge from-layer="124" from-port="2" to-layer="125" to-port="1"/>
		<edge from-layer="125" from-port="2" to-layer="127" to-port="0"/>
		<edge from-layer="126" from-port="0" to-layer="127" to-port="1"/>
		<edge from-layer="92" from-port="5" to-layer="128" to-port="0"/>
		<edge from-layer="126" from-port="0" to-layer="128" to-port="1"/>
		<edge from-layer="127" from-port="2" to-layer="129" to-port="0"/>
		<edge from-layer="128" from-port="2" to-layer="129" to-port="1"/>
		<edge from-layer="129" from-port="2" to-layer="131" to-port="0"/>
		<edge from-layer="130" from-port="0" to-layer="131" to-port="1"/>
		<edge from-layer="131" from-port="2" to-layer="132" to-port="0"/>
		<edge from-layer="13" from-port="0" to-layer="132" to-port="1"/>
		<edge from-layer="132" from-port="2" to-layer="134" to-port="0"/>
		<edge from-layer="133" from-port="0" to-layer="134" to-port="1"/>
		<edge from-layer="134" from-port="2" to-layer="135" to-port="0"/>
		<edge from-layer="135" from-port="1" to-layer="137" to-port="0"/>
		<edge from-layer="136" from-port="0" to-layer="137" to-port="1"/>
		<edge from-layer="129" from-port="2" to-layer="138" to-port="0"/>
		<edge from-layer="137" from-port="2" to-layer="138" to-port="1"/>
		<edge from-layer="138" from-port="2" to-layer="140" to-port="0"/>
		<edge from-layer="139" from-port="0" to-layer="140" to-port="1"/>
		<edge from-layer="8" from-port="3" to-layer="142" to-port="0"/>
		<edge from-layer="9" from-port="3" to-layer="142" to-port="1"/>
		<edge from-layer="141" from-port="0" to-layer="142" to-port="2"/>
		<edge from-layer="140" from-port="2" to-layer="143" to-port="0"/>
		<edge from-layer="142" from-port="3" to-layer="143" to-port="1"/>
		<edge from-layer="144" from-port="0" to-layer="145" to-port="0"/>
		<edge from-layer="145" from-port="1" to-layer="147" to-port="0"/>
		<edge from-layer="146" from-port="0" to-layer="147" to-port="1"/>
		<edge from-layer="147" from-port="2" to-layer="149" to-port="0"/>
		<edge from-layer="148" from-port="0" to-layer="149" to-port="1"/>
		<edge from-layer="143" from-port="2" to-layer="150" to-port="0"/>
		<edge from-layer="149" from-port="2" to-layer="150" to-port="1"/>
		<edge from-layer="150" from-port="2" to-layer="151" to-port="0"/>
		<edge from-layer="50" from-port="2" to-layer="152" to-port="0"/>
		<edge from-layer="60" from-port="2" to-layer="153" to-port="0"/>
	</edges>
	<rt_info>
		<decant_tokenizer value="{&#34;tokenizer.ggml.model&#34;:&#34;llama&#34;,&#34;tokenizer.ggml.tokens&#34;:[&#34;&#60;unk&#62;&#34;,&#34;&#60;s&#62;&#34;,&#34;&#60;/s&#62;&#34;,&#34;&#60;|im_start|&#62;&#34;,&#34;&#60;|im_end|&#62;&#34;,&#34;&#60;mask&#62;&#34;,&#34;&#60;think&#62;&#34;,&#34;-&#62;&#34;,&#34;-&#62;-&#62;&#34;,&#34;\t\t&#34;,&#34;&#60;0x00&#62;&#34;,&#34;&#60;0x01&#62;&#34;,&#34;&#60;0x02&#62;&#34;,&#34;&#60;0x03&#62;&#34;,&#34;&#60;0x04&#62;&#34;,&#34;&#60;0x05&#62;&#34;,&#34;&#60;0x06&#62;&#34;,&#34;&#60;0x07&#62;&#34;,&#34;&#60;0x08&#62;&#34;,&#34;&#60;0x09&#62;&#34;,&#34;&#60;0x0A&#62;&#34;,&#34;&#60;0x0B&#62;&#34;,&#34;&#60;0x0C&#62;&#34;,&#34;&#60;0x0D&#62;&#34;,&#34;&#60;0x0E&#62;&#34;,&#34;&#60;0x0F&#62;&#34;,&#34;&#60;0x10&#62;&#34;,&#34;&#60;0x11&#62;&#34;,&#34;&#60;0x12&#62;&#34;,&#34;&#60;0x13&#62;&#34;,&#34;&#60;0x14&#62;&#34;,&#34;&#60;0x15&#62;&#34;,&#34;&#60;0x16&#62;&#34;,&#34;&#60;0x17&#62;&#34;,&#34;&#60;0x18&#62;&#34;,&#34;&#60;0x19&#62;&#34;,&#34;&#60;0x1A&#62;&#34;,&#34;&#60;0x1B&#62;&#34;,&#34;&#60;0x1C&#62;&#34;,&#34;&#60;0x1D&#62;&#34;,&#34;&#60;0x1E&#62;&#34;,&#34;&#60;0x1F&#62;&#34;,&#34;&#60;0x20&#62;&#34;,&#34;&#60;0x21&#62;&#34;,&#34;&#60;0x22&#62;&#34;,&#34;&#60;0x23&#62;&#34;,&#34;&#60;0x24&#62;&#34;,&#34;&#60;0x25&#62;&#34;,&#34;&#60;0x26&#62;&#34;,&#34;&#60;0x27&#62;&#34;,&#34;&#60;0x28&#62;&#34;,&#34;&#60;0x29&#62;&#34;,&#34;&#60;0x2A&#62;&#34;,&#34;&#60;0x2B&#62;&#34;,&#34;&#60;0x2C&#62;&#34;,&#34;&#60;0x2D&#62;&#34;,&#34;&#60;0x2E&#62;&#34;,&#34;&#60;0x2F&#62;&#34;,&#34;&#60;0x30&#62;&#34;,&#34;&#60;0x31&#62;&#34;,&#34;&#60;0x32&#62;&#34;,&#34;&#60;0x33&#62;&#34;,&#34;&#60;0x34&#62;&#34;,&#34;&#60;0x35&#62;&#34;,&#34;&#60;0x36&#62;&#34;,&#34;&#60;0x37&#62;&#34;,&#34;&#60;0x38&#62;&#34;,&#34;&#60;0x39&#62;&#34;,&#34;&#60;0x3A&#62;&#34;,&#34;&#60;0x3B&#62;&#34;,&#34;&#60;0x3C&#62;&#34;,&#34;&#60;0x3D&#62;&#34;,&#34;&#60;0x3E&#62;&#34;,&#34;&#60;0x3F&#62;&#34;,&#34;&#60;0x40&#62;&#34;,&#34;&#60;0x41&#62;&#34;,&#34;&#60;0x42&#62;&#34;,&#34;&#60;0x43&#62;&#34;,&#34;&#60;0x44&#62;&#34;,&#34;&#60;0x45&#62;&#34;,&#34;&#60;0x46&#62;&#34;,&#34;&#60;0x47&#62;&#34;,&#34;&#60;0x48&#62;&#34;,&#34;&#60;0x49&#62;&#34;,&#34;&#60;0x4A&#62;&#34;,&#34;&#60;0x4B&#62;&#34;,&#34;&#60;0x4C&#62;&#34;,&#34;&#60;0x4D&#62;&#34;,&#34;&#60;0x4E&#62;&#34;,&#34;&#60;0x4F&#62;&#34;,&#34;&#60;0x50&#62;&#34;,&#34;&#60;0x51&#62;&#34;,&#34;&#60;0x52&#62;&#34;,&#34;&#60;0x53&#62;&#34;,&#34;&#60;0x54&#62;&#34;,&#34;&#60;0x55&#62;&#34;,&#34;&#60;0x56&#62;&#34;,&#34;&#60;0x57&#62;&#34;,&#34;&#60;0x58&#62;&#34;,&#34;&#60;0x59&#62;&#34;,&#34;&#60;0x5A&#62;&#34;,&#34;&#60;0x5B&#62;&#34;,&#34;&#60;0x5C&#62;&#34;,&#34;&#60;0x5D&#62;&#34;,&#34;&#60;0x5E&#62;&#34;,&#34;&#60;0x5F&#62;&#34;,&#34;&#60;0x60&#62;&#34;,&#34;&#60;0x61&#62;&#34;,&#34;&#60;0x62&#62;&#34;,&#34;&#60;0x63&#62;&#34;,&#34;&#60;0x64&#62;&#34;,&#34;&#60;0x65&#62;&#34;,&#34;&#60;0x66&#62;&#34;,&#34;&#60;0x67&#62;&#34;,&#34;&#60;0x68&#62;&#34;,&#34;&#60;0x69&#62;&#34;,&#34;&#60;0x6A&#62;&#34;,&#34;&#60;0x6B&#62;&#34;,&#34;&#60;0x6C&#62;&#34;,&#34;&#60;0x6D&#62;&#34;,&#34;&#60;0x6E&#62;&#34;,&#34;&#60;0x6F&#62;&#34;,&#34;&#60;0x70&#62;&#34;,&#34;&#60;0x71&#62;&#34;,&#34;&#60;0x72&#62;&#34;,&#34;&#60;0x73&#62;&#34;,&#34;&#60;0x74&#62;&#34;,&#34;&#60;0x75&#62;&#34;,&#34;&#60;0x76&#62;&#34;,&#34;&#60;0x77&#62;&#34;,&#34;&#60;0x78&#62;&#34;,&#34;&#60;0x79&#62;&#34;,&#34;&#60;0x7A&#62;&#34;,&#34;&#60;0x7B&#62;&#34;,&#34;&#60;0x7C&#62;&#34;,&#34;&#60;0x7D&#62;&#34;,&#34;&#60;0x7E&#62;&#34;,&#34;&#60;0x7F&#62;&#34;,&#34;&#60;0x80&#62;&#34;,&#34;&#60;0x81&#62;&#34;,&#34;&#60;0x82&#62;&#34;,&#34;&#60;0x83&#62;&#34;,&#34;&#60;0x84&#62;&#34;,&#34;&#60;0x85&#62;&#34;,&#34;&#60;0x86&#62;&#34;,&#34;&#60;0x87&#62;&#34;,&#34;&#60;0x88&#62;&#34;,&#34;&#60;0x89&#62;&#34;,&#34;&#60;0x8A&#62;&#34;,&#34;&#60;0x8B&#62;&#34;,&#34;&#60;0x8C&#62;&#34;,&#34;&#60;0x8D&#62;&#34;,&#34;&#60;0x8E&#62;&#34;,&#34;&#60;0x8F&#62;&#34;,&#34;&#60;0x90&#62;&#34;,&#34;&#60;0x91&#62;&#34;,&#34;&#60;0x92&#62;&#34;,&#34;&#60;0x93&#62;&#34;,&#34;&#60;0x94&#62;&#34;,&#34;&#60;0x95&#62;&#34;,&#34;&#60;0x96&#62;&#34;,&#34;&#60;0x97&#62;&#34;,&#34;&#60;0x98&#62;&#34;,&#34;&#60;0x99&#62;&#34;,&#34;&#60;0x9A&#62;&#34;,&#34;&#60;0x9B&#62;&#34;,&#34;&#60;0x9C&#62;&#34;,&#34;&#60;0x9D&#62;&#34;,&#34;&#60;0x9E&#62;&#34;,&#34;&#60;0x9F&#62;&#34;,&#34;&#60;0xA0&#62;&#34;,&#34;&#60;0xA1&#62;&#34;,&#34;&#60;0xA2&#62;&#34;,&#34;&#60;0xA3&#62;&#34;,&#34;&#60;0xA4&#62;&#34;,&#34;&#60;0xA5&#62;&#34;,&#34;&#60;0xA6&#62;&#34;,&#34;&#60;0xA7&#62;&#34;,&#34;&#60;0xA8&#62;&#34;,&#34;&#60;0xA9&#62;&#34;,&#34;&#60;0xAA&#62;&#34;,&#34;&#60;0xAB&#62;&#34;,&#34;&#60;0xAC&#62;&#34;,&#34;&#60;0xAD&#62;&#34;,&#34;&#60;0xAE&#62;&#34;,&#34;&#60;0xAF&#62;&#34;,&#34;&#60;0xB0&#62;&#34;,&#34;&#60;0xB1&#62;&#34;,&#34;&#60;0xB2&#62;&#34;,&#34;&#60;0xB3&#62;&#34;,&#34;&#60;0xB4&#62;&#34;,&#34;&#60;0xB5&#62;&#34;,&#34;&#60;0xB6&#62;&#34;,&#34;&#60;0xB7&#62;&#34;,&#34;&#60;0xB8&#62;&#34;,&#34;&#60;0xB9&#62;&#34;,&#34;&#60;0xBA&#62;&#34;,&#34;&#60;0xBB&#62;&#34;,&#34;&#60;0xBC&#62;&#34;,&#34;&#60;0xBD&#62;&#34;,&#34;&#60;0xBE&#62;&#34;,&#34;&#60;0xBF&#62;&#34;,&#34;&#60;0xC0&#62;&#34;,&#34;&#60;0xC1&#62;&#34;,&#34;&#60;0xC2&#62;&#34;,&#34;&#60;0xC3&#62;&#34;,&#34;&#60;0xC4&#62;&#34;,&#34;&#60;0xC5&#62;&#34;,&#34;&#60;0xC6&#62;&#34;,&#34;&#60;0xC7&#62;&#34;,&#34;&#60;0xC8&#62;&#34;,&#34;&#60;0xC9&#62;&#34;,&#34;&#60;0xCA&#62;&#34;,&#34;&#60;0xCB&#62;&#34;,&#34;&#60;0xCC&#62;&#34;,&#34;&#60;0xCD&#62;&#34;,&#34;&#60;0xCE&#62;&#34;,&#34;&#60;0xCF&#62;&#34;,&#34;&#60;0xD0&#62;&#34;,&#34;&#60;0xD1&#62;&#34;,&#34;&#60;0xD2&#62;&#34;,&#34;&#60;0xD3&#62;&#34;,&#34;&#60;0xD4&#62;&#34;,&#34;&#60;0xD5&#62;&#34;,&#34;&#60;0xD6&#62;&#34;,&#34;&#60;0xD7&#62;&#34;,&#34;&#60;0xD8&#62;&#34;,&#34;&#60;0xD9&#62;&#34;,&#34;&#60;0xDA&#62;&#34;,&#34;&#60;0xDB&#62;&#34;,&#34;&#60;0xDC&#62;&#34;,&#34;&#60;0xDD&#62;&#34;,&#34;&#60;0xDE&#62;&#34;,&#34;&#60;0xDF&#62;&#34;,&#34;&#60;0xE0&#62;&#34;,&#34;&#60;0xE1&#62;&#34;,&#34;&#60;0xE2&#62;&#34;,&#34;&#60;0xE3&#62;&#34;,&#34;&#60;0xE4&#62;&#34;,&#34;&#60;0xE5&#62;&#34;,&#34;&#60;0xE6&#62;&#34;,&#34;&#60;0xE7&#62;&#34;,&#34;&#60;0xE8&#62;&#34;,&#34;&#60;0xE9&#62;&#34;,&#34;&#60;0xEA&#62;&#34;,&#34;&#60;0xEB&#62;&#34;,&#34;&#60;0xEC&#62;&#34;,&#34;&#60;0xED&#62;&#34;,&#34;&#60;0xEE&#62;&#34;,&#34;&#60;0xEF&#62;&#34;,&#34;&#60;0xF0&#62;&#34;,&#34;&#60;0xF1&#62;&#34;,&#34;&#60;0xF2&#62;&#34;,&#34;&#60;0xF3&#62;&#34;,&#34;&#60;0xF4&#62;&#34;,&#34;&#60;0xF5&#62;&#34;,&#34;&#60;0xF6&#62;&#34;,&#34;&#60;0xF7&#62;&#34;,&#34;&#60;0xF8&#62;&#34;,&#34;&#60;0xF9&#62;&#34;,&#34;&#60;0xFA&#62;&#34;,&#34;&#60;0xFB&#62;&#34;,&#34;&#60;0xFC&#62;&#34;,&#34;&#60;0xFD&#62;&#34;,&#34;&#60;0xFE&#62;&#34;,&#34;&#60;0xFF&#62;&#34;,&#34;\u2581&#34;,&#34;a&#34;,&#34;b&#34;,&#34;c&#34;,&#34;d&#34;,&#34;e&#34;,&#34;f&#34;,&#34;g&#34;,&#34;h&#34;],&#34;tokenizer.ggml.token_type&#34;:[2,3,3,3,3,3,4,4,4,4,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,1,1,1,1,1,1,1,1,1],&#34;tokenizer.ggml.unknown_token_id&#34;:0,&#34;tokenizer.ggml.bos_token_id&#34;:1,&#34;tokenizer.ggml.eos_token_id&#34;:2,&#34;tokenizer.chat_template&#34;:&#34;{% for message in messages %}{{ message.role }}: {{ message.content }}&#60;|im_end|&#62;{% endfor %}assistant:&#34;}"/>
		<runtime_options>
			<KV_CACHE_PRECISION value="f16"/>
		</runtime_options>
	</rt_info>
</net>
