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
		<layer id="4" name="token_embd.weight/Const_4" type="Const" version="opset1">
			<data element_type="i8" shape="275,1,32" offset="0" size="8800"/>
			<output><port id="0" precision="I8"><dim>275</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="5" name="token_embd.weight/Convert_5" type="Convert" version="opset1">
			<data destination_type="f32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>275</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="6" name="token_embd.weight/Const_6" type="Const" version="opset1">
			<data element_type="f32" shape="275,1,1" offset="8832" size="1100"/>
			<output><port id="0" precision="FP32"><dim>275</dim><dim>1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="7" name="token_embd.weight/Multiply_7" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>275</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="8" name="token_embd.weight/Const_8" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="9984" size="16"/>
			<output><port id="0" precision="I64"><dim>2</dim></port></output>
		</layer>
		<layer id="9" name="token_embd.weight/Reshape_9" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>275</dim><dim>32</dim></port></output>
		</layer>
		<layer id="10" name="ROPE/Const_10" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="10048" size="8"/>
			<output><port id="0" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="11" name="lower-sizes/ShapeOf_11" type="ShapeOf" version="opset3">
			<data output_type="i64"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I64"><dim>2</dim></port></output>
		</layer>
		<layer id="12" name="ROPE/Const_12" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="10112" size="8"/>
			<output><port id="0" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="13" name="embedding/Const_13" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="10176" size="8"/>
			<output><port id="0" precision="I64"></port></output>
		</layer>
		<layer id="14" name="lower-sizes/Gather_14" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="15" name="lower-sizes/Gather_15" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="16" name="lower-sizes/Concat_16" type="Concat" version="opset1">
			<data axis="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/></input>
			<output><port id="4" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="17" name="adapt-to-genai/Reshape_17" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="18" name="adapt-to-genai/Convert_18" type="Convert" version="opset1">
			<data destination_type="i32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="19" name="RESHAPE/Const_19" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="10240" size="8"/>
			<output><port id="0" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="20" name="RESHAPE/Reshape_20" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="21" name="embedding/Gather_21" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="22" name="embedding/Const_22" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="10304" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="23" name="embedding/Reshape_23" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="24" name="RMS_NORM/Const_24" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="10368" size="4"/>
			<output><port id="0" precision="FP32"></port></output>
		</layer>
		<layer id="25" name="RMS_NORM/Power_25" type="Power" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="26" name="RMS_NORM/ReduceMean_26" type="ReduceMean" version="opset1">
			<data keep_dims="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="27" name="RMS_NORM/Const_27" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="10432" size="4"/>
			<output><port id="0" precision="FP32"></port></output>
		</layer>
		<layer id="28" name="RMS_NORM/Add_28" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="29" name="RMS_NORM/Sqrt_29" type="Sqrt" version="opset1">
			<data/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="30" name="RMS_NORM/Const_30" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="10496" size="4"/>
			<output><port id="0" precision="FP32"></port></output>
		</layer>
		<layer id="31" name="RMS_NORM/Power_31" type="Power" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="32" name="RMS_NORM/Multiply_32" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="33" name="blk.0.attn_norm.weight/Const_33" type="Const" version="opset1">
			<data element_type="f32" shape="1,1,1,32" offset="10560" size="128"/>
			<output><port id="0" precision="FP32"><dim>1</dim><dim>1</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="34" name="attn_norm-0/Multiply_34" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="35" name="blk.0.attn_qkv.weight/Const_35" type="Const" version="opset1">
			<data element_type="i4" shape="48,1,32" offset="10688" size="768"/>
			<output><port id="0" precision="I4"><dim>48</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="36" name="blk.0.attn_qkv.weight/Convert_36" type="Convert" version="opset1">
			<data destination_type="f32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>48</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="37" name="blk.0.attn_qkv.weight/Const_37" type="Const" version="opset1">
			<data element_type="f32" shape="48,1,1" offset="11456" size="192"/>
			<output><port id="0" precision="FP32"><dim>48</dim><dim>1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="38" name="blk.0.attn_qkv.weight/Multiply_38" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>48</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="39" name="blk.0.attn_qkv.weight/Const_39" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="11648" size="16"/>
			<output><port id="0" precision="I64"><dim>2</dim></port></output>
		</layer>
		<layer id="40" name="blk.0.attn_qkv.weight/Reshape_40" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>48</dim><dim>32</dim></port></output>
		</layer>
		<layer id="41" name="attn_qkv-0/MatMul_41" type="MatMul" version="opset1">
			<data transpose_a="false" transpose_b="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>48</dim></port></output>
		</layer>
		<layer id="42" name="RESHAPE/Const_42" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="11712" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="43" name="RESHAPE/Reshape_43" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>24</dim></port></output>
		</layer>
		<layer id="44" name="RMS_NORM/Power_44" type="Power" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>24</dim></port></output>
		</layer>
		<layer id="45" name="RMS_NORM/ReduceMean_45" type="ReduceMean" version="opset1">
			<data keep_dims="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>1</dim></port></output>
		</layer>
		<layer id="46" name="RMS_NORM/Add_46" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>1</dim></port></output>
		</layer>
		<layer id="47" name="RMS_NORM/Sqrt_47" type="Sqrt" version="opset1">
			<data/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>1</dim></port></output>
		</layer>
		<layer id="48" name="RMS_NORM/Power_48" type="Power" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>1</dim></port></output>
		</layer>
		<layer id="49" name="RMS_NORM/Multiply_49" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>24</dim></port></output>
		</layer>
		<layer id="50" name="blk.0.attn_q_norm.weight/Const_50" type="Const" version="opset1">
			<data element_type="f32" shape="1,1,1,24" offset="11776" size="96"/>
			<output><port id="0" precision="FP32"><dim>1</dim><dim>1</dim><dim>1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="51" name="attn_q_norm-0/Multiply_51" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>24</dim></port></output>
		</layer>
		<layer id="52" name="ROPE/Const_52" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="11904" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="53" name="ROPE/Reshape_53" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>2</dim><dim>1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="54" name="ROPE/Const_54" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="11968" size="8"/>
			<output><port id="0" precision="I64"></port></output>
		</layer>
		<layer id="55" name="ROPE/Const_55" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="12032" size="16"/>
			<output><port id="0" precision="I64"><dim>2</dim></port></output>
		</layer>
		<layer id="56" name="ROPE/VariadicSplit_56" type="VariadicSplit" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>2</dim><dim>1</dim><dim>12</dim></port><port id="4" precision="FP32"><dim>-1</dim><dim>2</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="57" name="adapt-to-genai/Reshape_57" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="58" name="adapt-to-genai/Convert_58" type="Convert" version="opset1">
			<data destination_type="i32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="59" name="RESHAPE/Const_59" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="12096" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="60" name="RESHAPE/Reshape_60" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>1</dim><dim>1</dim><dim>1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="61" name="ROPE/Convert_61" type="Convert" version="opset1">
			<data destination_type="f32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>1</dim><dim>1</dim><dim>1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="62" name="ROPE/Const_62" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="12160" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="63" name="ROPE/Reshape_63" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="64" name="ROPE/Const_64" type="Const" version="opset1">
			<data element_type="f32" shape="1,1,1,12" offset="12224" size="48"/>
			<output><port id="0" precision="FP32"><dim>1</dim><dim>1</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="65" name="ROPE/Multiply_65" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="66" name="ROPE/Cos_66" type="Cos" version="opset1">
			<data/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="67" name="ROPE/Multiply_67" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>2</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="68" name="ROPE/Sin_68" type="Sin" version="opset1">
			<data/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="69" name="ROPE/Multiply_69" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>2</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="70" name="ROPE/Multiply_70" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>2</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="71" name="ROPE/Add_71" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>2</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="72" name="ROPE/Multiply_72" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>2</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="73" name="ROPE/Multiply_73" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>2</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="74" name="ROPE/Add_74" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>2</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="75" name="ROPE/Concat_75" type="Concat" version="opset1">
			<data axis="-1"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>2</dim><dim>1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="76" name="ids-0/Const_76" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="12288" size="8"/>
			<output><port id="0" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="77" name="ROPE/Const_77" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="12352" size="8"/>
			<output><port id="0" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="78" name="lower-sizes/Concat_78" type="Concat" version="opset1">
			<data axis="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/></input>
			<output><port id="4" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="79" name="PERMUTE/Reshape_79" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>-1</dim><dim>2</dim><dim>24</dim></port></output>
		</layer>
		<layer id="80" name="PERMUTE/Const_80" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="12416" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="81" name="PERMUTE/Transpose_81" type="Transpose" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>2</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="82" name="ffn_gate_exps-0/Const_82" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="12480" size="4"/>
			<output><port id="0" precision="FP32"></port></output>
		</layer>
		<layer id="83" name="lower-sizes/Concat_83" type="Concat" version="opset1">
			<data axis="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/></input>
			<output><port id="4" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="84" name="make-stateful/Broadcast_84" type="Broadcast" version="opset3">
			<data mode="bidirectional"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>0</dim><dim>24</dim></port></output>
		</layer>
		<layer id="85" name="cache_k.0/ReadValue_85" type="ReadValue" version="opset6">
			<data variable_type="f32" variable_shape="?,1,?,24" variable_id="cache_k.0"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="86" name="make-stateful/Gather_86" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="87" name="blk.0.attn_qkv.weight/Const_87" type="Const" version="opset1">
			<data element_type="i4" shape="24,1,32" offset="12544" size="384"/>
			<output><port id="0" precision="I4"><dim>24</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="88" name="blk.0.attn_qkv.weight/Convert_88" type="Convert" version="opset1">
			<data destination_type="f32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>24</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="89" name="blk.0.attn_qkv.weight/Const_89" type="Const" version="opset1">
			<data element_type="f32" shape="24,1,1" offset="12928" size="96"/>
			<output><port id="0" precision="FP32"><dim>24</dim><dim>1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="90" name="blk.0.attn_qkv.weight/Multiply_90" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>24</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="91" name="blk.0.attn_qkv.weight/Const_91" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="13056" size="16"/>
			<output><port id="0" precision="I64"><dim>2</dim></port></output>
		</layer>
		<layer id="92" name="blk.0.attn_qkv.weight/Reshape_92" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>24</dim><dim>32</dim></port></output>
		</layer>
		<layer id="93" name="attn_qkv-0/MatMul_93" type="MatMul" version="opset1">
			<data transpose_a="false" transpose_b="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="94" name="RMS_NORM/Power_94" type="Power" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="95" name="RMS_NORM/ReduceMean_95" type="ReduceMean" version="opset1">
			<data keep_dims="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="96" name="RMS_NORM/Add_96" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="97" name="RMS_NORM/Sqrt_97" type="Sqrt" version="opset1">
			<data/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="98" name="RMS_NORM/Power_98" type="Power" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="99" name="RMS_NORM/Multiply_99" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="100" name="blk.0.attn_k_norm.weight/Const_100" type="Const" version="opset1">
			<data element_type="f32" shape="1,1,1,24" offset="13120" size="96"/>
			<output><port id="0" precision="FP32"><dim>1</dim><dim>1</dim><dim>1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="101" name="attn_k_norm-0/Multiply_101" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="102" name="ROPE/Const_102" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="13248" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="103" name="ROPE/Reshape_103" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="104" name="ROPE/VariadicSplit_104" type="VariadicSplit" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>12</dim></port><port id="4" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="105" name="ROPE/Multiply_105" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="106" name="ROPE/Multiply_106" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="107" name="ROPE/Multiply_107" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="108" name="ROPE/Add_108" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="109" name="ROPE/Multiply_109" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="110" name="ROPE/Multiply_110" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="111" name="ROPE/Add_111" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>12</dim></port></output>
		</layer>
		<layer id="112" name="ROPE/Concat_112" type="Concat" version="opset1">
			<data axis="-1"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="113" name="lower-sizes/Concat_113" type="Concat" version="opset1">
			<data axis="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/></input>
			<output><port id="4" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="114" name="make-stateful/Reshape_114" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="115" name="make-stateful/Concat_115" type="Concat" version="opset1">
			<data axis="2"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="116" name="attention-0/Const_116" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="13312" size="8"/>
			<output><port id="0" precision="I64"></port></output>
		</layer>
		<layer id="117" name="attention-0/Unsqueeze_117" type="Unsqueeze" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="118" name="attention-0/Const_118" type="Const" version="opset1">
			<data element_type="i64" shape="5" offset="13376" size="40"/>
			<output><port id="0" precision="I64"><dim>5</dim></port></output>
		</layer>
		<layer id="119" name="attention-0/Broadcast_119" type="Broadcast" version="opset3">
			<data mode="bidirectional"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>2</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="120" name="attention-0/Const_120" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="13440" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="121" name="attention-0/Reshape_121" type="Reshape" version="opset1">
			<data special_zero="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>2</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="122" name="cache_v.0/ReadValue_122" type="ReadValue" version="opset6">
			<data variable_type="f32" variable_shape="?,1,?,24" variable_id="cache_v.0"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="123" name="make-stateful/Gather_123" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="124" name="blk.0.attn_qkv.weight/Const_124" type="Const" version="opset1">
			<data element_type="i4" shape="24,1,32" offset="13504" size="384"/>
			<output><port id="0" precision="I4"><dim>24</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="125" name="blk.0.attn_qkv.weight/Convert_125" type="Convert" version="opset1">
			<data destination_type="f32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>24</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="126" name="blk.0.attn_qkv.weight/Const_126" type="Const" version="opset1">
			<data element_type="f32" shape="24,1,1" offset="13888" size="96"/>
			<output><port id="0" precision="FP32"><dim>24</dim><dim>1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="127" name="blk.0.attn_qkv.weight/Multiply_127" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>24</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="128" name="blk.0.attn_qkv.weight/Reshape_128" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>24</dim><dim>32</dim></port></output>
		</layer>
		<layer id="129" name="attn_qkv-0/MatMul_129" type="MatMul" version="opset1">
			<data transpose_a="false" transpose_b="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="130" name="make-stateful/Reshape_130" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="131" name="make-stateful/Concat_131" type="Concat" version="opset1">
			<data axis="2"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="132" name="attention-0/Unsqueeze_132" type="Unsqueeze" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="133" name="attention-0/Broadcast_133" type="Broadcast" version="opset3">
			<data mode="bidirectional"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>1</dim><dim>2</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="134" name="attention-0/Reshape_134" type="Reshape" version="opset1">
			<data special_zero="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>2</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="135" name="lower-sizes/ShapeOf_135" type="ShapeOf" version="opset3">
			<data output_type="i64"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I64"><dim>2</dim></port></output>
		</layer>
		<layer id="136" name="lower-sizes/Gather_136" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="137" name="adapt-to-genai/Const_137" type="Const" version="opset1">
			<data element_type="i64" shape="0" offset="14016" size="0"/>
			<output><port id="0" precision="I64"><dim>0</dim></port></output>
		</layer>
		<layer id="138" name="adapt-to-genai/Reshape_138" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"></port></output>
		</layer>
		<layer id="139" name="ffn_gate_exps-0/Const_139" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="14016" size="8"/>
			<output><port id="0" precision="I64"></port></output>
		</layer>
		<layer id="140" name="adapt-to-genai/Range_140" type="Range" version="opset4">
			<data output_type="i64"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I64"><dim>-1</dim></port></output>
		</layer>
		<layer id="141" name="adapt-to-genai/Reshape_141" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"><dim>1</dim><dim>1</dim><dim>1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="142" name="lower-sizes/Multiply_142" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="143" name="lower-sizes/Add_143" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="144" name="adapt-to-genai/Reshape_144" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"></port></output>
		</layer>
		<layer id="145" name="adapt-to-genai/Range_145" type="Range" version="opset4">
			<data output_type="i64"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I64"><dim>-1</dim></port></output>
		</layer>
		<layer id="146" name="adapt-to-genai/Const_146" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="14080" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="147" name="adapt-to-genai/Reshape_147" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="148" name="adapt-to-genai/LessEqual_148" type="LessEqual" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="149" name="adapt-to-genai/Convert_149" type="Convert" version="opset1">
			<data destination_type="boolean"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="BOOL"><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="150" name="lower-sizes/Concat_150" type="Concat" version="opset1">
			<data axis="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/></input>
			<output><port id="4" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="151" name="adapt-to-genai/Reshape_151" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>-1</dim><dim>1</dim><dim>1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="152" name="adapt-to-genai/BitwiseAnd_152" type="BitwiseAnd" version="opset13">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="153" name="adapt-to-genai/Const_153" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="14144" size="4"/>
			<output><port id="0" precision="FP32"></port></output>
		</layer>
		<layer id="154" name="adapt-to-genai/Select_154" type="Select" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="155" name="attention-0/Const_155" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="14208" size="4"/>
			<output><port id="0" precision="FP32"></port></output>
		</layer>
		<layer id="156" name="attention-0/ScaledDotProductAttention_156" type="ScaledDotProductAttention" version="opset13">
			<data causal="false"/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/></input>
			<output><port id="5" precision="FP32"><dim>-1</dim><dim>2</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="157" name="attention-0/Transpose_157" type="Transpose" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>-1</dim><dim>2</dim><dim>24</dim></port></output>
		</layer>
		<layer id="158" name="GET_ROWS/Const_158" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="14272" size="16"/>
			<output><port id="0" precision="I64"><dim>2</dim></port></output>
		</layer>
		<layer id="159" name="GET_ROWS/Reshape_159" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>48</dim></port></output>
		</layer>
		<layer id="160" name="RESHAPE/Const_160" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="14336" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="161" name="GET_ROWS/Reshape_161" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>48</dim></port></output>
		</layer>
		<layer id="162" name="blk.0.attn_output.weight/Const_162" type="Const" version="opset1">
			<data element_type="f16" shape="32,48" offset="14400" size="3072"/>
			<output><port id="0" precision="FP16"><dim>32</dim><dim>48</dim></port></output>
		</layer>
		<layer id="163" name="blk.0.attn_output.weight/Convert_163" type="Convert" version="opset1">
			<data destination_type="f32"/>
			<rt_info><attribute name="decompression" version="0"/></rt_info>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>32</dim><dim>48</dim></port></output>
		</layer>
		<layer id="164" name="attn_output-0/MatMul_164" type="MatMul" version="opset1">
			<data transpose_a="false" transpose_b="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="165" name="GET_ROWS/Reshape_165" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="166" name="ADD/Add_166" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="167" name="RMS_NORM/Power_167" type="Power" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="168" name="RMS_NORM/ReduceMean_168" type="ReduceMean" version="opset1">
			<data keep_dims="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="169" name="RMS_NORM/Add_169" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="170" name="RMS_NORM/Sqrt_170" type="Sqrt" version="opset1">
			<data/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="171" name="RMS_NORM/Power_171" type="Power" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="172" name="RMS_NORM/Multiply_172" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="173" name="blk.0.ffn_norm.weight/Const_173" type="Const" version="opset1">
			<data element_type="f32" shape="1,1,1,32" offset="17472" size="128"/>
			<output><port id="0" precision="FP32"><dim>1</dim><dim>1</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="174" name="ffn_norm-0/Multiply_174" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="175" name="blk.0.ffn_gate_inp.weight/Const_175" type="Const" version="opset1">
			<data element_type="f32" shape="4,32" offset="17600" size="512"/>
			<output><port id="0" precision="FP32"><dim>4</dim><dim>32</dim></port></output>
		</layer>
		<layer id="176" name="ffn_gate_inp-0/MatMul_176" type="MatMul" version="opset1">
			<data transpose_a="false" transpose_b="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>4</dim></port></output>
		</layer>
		<layer id="177" name="SOFT_MAX/Softmax_177" type="Softmax" version="opset8">
			<data axis="-1"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>4</dim></port></output>
		</layer>
		<layer id="178" name="RESHAPE/Const_178" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="18112" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="179" name="RESHAPE/Reshape_179" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>4</dim><dim>1</dim></port></output>
		</layer>
		<layer id="180" name="ids-0/TopK_180" type="TopK" version="opset11">
			<data axis="-1" mode="max" sort="value" stable="true" index_element_type="i32"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>2</dim></port><port id="3" precision="I32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>2</dim></port></output>
		</layer>
		<layer id="181" name="GET_ROWS/Const_181" type="Const" version="opset1">
			<data element_type="i64" shape="3" offset="18176" size="24"/>
			<output><port id="0" precision="I64"><dim>3</dim></port></output>
		</layer>
		<layer id="182" name="GET_ROWS/Reshape_182" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>1</dim><dim>-1</dim><dim>2</dim></port></output>
		</layer>
		<layer id="183" name="GET_ROWS/Gather_183" type="Gather" version="opset8">
			<data batch_dims="2"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>1</dim></port></output>
		</layer>
		<layer id="184" name="RESHAPE/Const_184" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="18240" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="185" name="RESHAPE/Reshape_185" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>2</dim></port></output>
		</layer>
		<layer id="186" name="SUM_ROWS/ReduceSum_186" type="ReduceSum" version="opset1">
			<data keep_dims="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="187" name="CLAMP/Const_187" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="18304" size="4"/>
			<output><port id="0" precision="FP32"></port></output>
		</layer>
		<layer id="188" name="CLAMP/Minimum_188" type="Minimum" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="189" name="CLAMP/Const_189" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="18368" size="4"/>
			<output><port id="0" precision="FP32"></port></output>
		</layer>
		<layer id="190" name="CLAMP/Maximum_190" type="Maximum" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="191" name="DIV/Divide_191" type="Divide" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>2</dim></port></output>
		</layer>
		<layer id="192" name="RESHAPE/Const_192" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="18432" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="193" name="RESHAPE/Reshape_193" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>1</dim></port></output>
		</layer>
		<layer id="194" name="ffn_gate_exps-0/Convert_194" type="Convert" version="opset1">
			<data destination_type="i64"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I64"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>2</dim></port></output>
		</layer>
		<layer id="195" name="ffn_gate_exps-0/Const_195" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="18496" size="16"/>
			<output><port id="0" precision="I64"><dim>2</dim></port></output>
		</layer>
		<layer id="196" name="ffn_gate_exps-0/Reshape_196" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="197" name="ffn_gate_exps-0/Greater_197" type="Greater" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="198" name="RESHAPE/Const_198" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="18560" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="199" name="RESHAPE/Reshape_199" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="200" name="ffn_gate_exps-0/Unsqueeze_200" type="Unsqueeze" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>1</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="201" name="ffn_gate_exps-0/Broadcast_201" type="Broadcast" version="opset3">
			<data mode="bidirectional"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="202" name="ffn_gate_exps-0/Const_202" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="18624" size="16"/>
			<output><port id="0" precision="I64"><dim>2</dim></port></output>
		</layer>
		<layer id="203" name="ffn_gate_exps-0/Reshape_203" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="204" name="ffn_gate_exps-0/Maximum_204" type="Maximum" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>2</dim></port></output>
		</layer>
		<layer id="205" name="ffn_gate_exps-0/Reshape_205" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"><dim>-1</dim></port></output>
		</layer>
		<layer id="206" name="ffn_gate_exps-0/Const_206" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="18688" size="8"/>
			<output><port id="0" precision="I64"></port></output>
		</layer>
		<layer id="207" name="ffn_gate_exps-0/Range_207" type="Range" version="opset4">
			<data output_type="i64"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="208" name="ffn_gate_exps-0/Const_208" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="18752" size="16"/>
			<output><port id="0" precision="I64"><dim>2</dim></port></output>
		</layer>
		<layer id="209" name="ffn_gate_exps-0/Reshape_209" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"><dim>4</dim><dim>1</dim></port></output>
		</layer>
		<layer id="210" name="ffn_gate_exps-0/Equal_210" type="Equal" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="BOOL"><dim>4</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="211" name="ffn_gate_exps-0/Convert_211" type="Convert" version="opset1">
			<data destination_type="i32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I32"><dim>4</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="212" name="ffn_gate_exps-0/Reshape_212" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="213" name="ffn_gate_exps-0/CumSum_213" type="CumSum" version="opset3">
			<data exclusive="false" reverse="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="214" name="ffn_gate_exps-0/Const_214" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="18816" size="16"/>
			<output><port id="0" precision="I64"><dim>2</dim></port></output>
		</layer>
		<layer id="215" name="ffn_gate_exps-0/Reshape_215" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>4</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="216" name="ffn_gate_exps-0/Multiply_216" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>4</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="217" name="ffn_gate_exps-0/ReduceSum_217" type="ReduceSum" version="opset1">
			<data keep_dims="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="218" name="ffn_gate_exps-0/Reshape_218" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="219" name="ffn_gate_exps-0/Convert_219" type="Convert" version="opset1">
			<data destination_type="i64"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I64"><dim>-1</dim></port></output>
		</layer>
		<layer id="220" name="ffn_gate_exps-0/Subtract_220" type="Subtract" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="I64"><dim>-1</dim></port></output>
		</layer>
		<layer id="221" name="ffn_gate_exps-0/ScatterUpdate_221" type="ScatterUpdate" version="opset3">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/></input>
			<output><port id="4" precision="FP32"><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="222" name="ffn_gate_exps-0/Const_222" type="Const" version="opset1">
			<data element_type="i4" shape="4,32,1,32" offset="18880" size="2048"/>
			<output><port id="0" precision="I4"><dim>4</dim><dim>32</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="223" name="ffn_gate_exps-0/Convert_223" type="Convert" version="opset1">
			<data destination_type="f32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>4</dim><dim>32</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="224" name="ffn_gate_exps-0/Const_224" type="Const" version="opset1">
			<data element_type="f32" shape="4,32,1,1" offset="20928" size="512"/>
			<output><port id="0" precision="FP32"><dim>4</dim><dim>32</dim><dim>1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="225" name="ffn_gate_exps-0/Multiply_225" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>4</dim><dim>32</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="226" name="ffn_gate_exps-0/Const_226" type="Const" version="opset1">
			<data element_type="i64" shape="3" offset="21440" size="24"/>
			<output><port id="0" precision="I64"><dim>3</dim></port></output>
		</layer>
		<layer id="227" name="ffn_gate_exps-0/Reshape_227" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>4</dim><dim>32</dim><dim>32</dim></port></output>
		</layer>
		<layer id="228" name="ffn_gate_exps-0/Gather_228" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I32"><dim>4</dim></port></output>
		</layer>
		<layer id="229" name="ffn_gate_exps-0/GroupedMatMul_229" type="GroupedMatMul" version="opset17">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="230" name="ffn_gate_exps-0/Gather_230" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="231" name="ffn_gate_exps-0/Select_231" type="Select" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="232" name="ffn_gate_exps-0/Const_232" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="21504" size="32"/>
			<output><port id="0" precision="I64"><dim>4</dim></port></output>
		</layer>
		<layer id="233" name="ffn_gate_exps-0/Reshape_233" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>32</dim></port></output>
		</layer>
		<layer id="234" name="SWIGLU/Swish_234" type="Swish" version="opset4">
			<data/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>32</dim></port></output>
		</layer>
		<layer id="235" name="ffn_up_exps-0/Const_235" type="Const" version="opset1">
			<data element_type="i4" shape="4,32,1,32" offset="21568" size="2048"/>
			<output><port id="0" precision="I4"><dim>4</dim><dim>32</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="236" name="ffn_up_exps-0/Convert_236" type="Convert" version="opset1">
			<data destination_type="f32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>4</dim><dim>32</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="237" name="ffn_up_exps-0/Const_237" type="Const" version="opset1">
			<data element_type="f32" shape="4,32,1,1" offset="23616" size="512"/>
			<output><port id="0" precision="FP32"><dim>4</dim><dim>32</dim><dim>1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="238" name="ffn_up_exps-0/Multiply_238" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>4</dim><dim>32</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="239" name="ffn_up_exps-0/Reshape_239" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>4</dim><dim>32</dim><dim>32</dim></port></output>
		</layer>
		<layer id="240" name="ffn_up_exps-0/GroupedMatMul_240" type="GroupedMatMul" version="opset17">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="241" name="ffn_up_exps-0/Gather_241" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="242" name="ffn_up_exps-0/Select_242" type="Select" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="243" name="ffn_up_exps-0/Reshape_243" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>32</dim></port></output>
		</layer>
		<layer id="244" name="SWIGLU/Multiply_244" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>32</dim></port></output>
		</layer>
		<layer id="245" name="ffn_down_exps-0/Reshape_245" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="246" name="ffn_down_exps-0/ScatterUpdate_246" type="ScatterUpdate" version="opset3">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/></input>
			<output><port id="4" precision="FP32"><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="247" name="ffn_down_exps-0/Const_247" type="Const" version="opset1">
			<data element_type="i4" shape="4,32,1,32" offset="24128" size="2048"/>
			<output><port id="0" precision="I4"><dim>4</dim><dim>32</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="248" name="ffn_down_exps-0/Convert_248" type="Convert" version="opset1">
			<data destination_type="f32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>4</dim><dim>32</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="249" name="ffn_down_exps-0/Const_249" type="Const" version="opset1">
			<data element_type="f32" shape="4,32,1,1" offset="26176" size="512"/>
			<output><port id="0" precision="FP32"><dim>4</dim><dim>32</dim><dim>1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="250" name="ffn_down_exps-0/Multiply_250" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>4</dim><dim>32</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="251" name="ffn_down_exps-0/Reshape_251" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>4</dim><dim>32</dim><dim>32</dim></port></output>
		</layer>
		<layer id="252" name="ffn_down_exps-0/GroupedMatMul_252" type="GroupedMatMul" version="opset17">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="253" name="ffn_down_exps-0/Gather_253" type="Gather" version="opset8">
			<data batch_dims="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="254" name="ffn_down_exps-0/Select_254" type="Select" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="FP32"><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="255" name="ffn_down_exps-0/Reshape_255" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>2</dim><dim>32</dim></port></output>
		</layer>
		<layer id="256" name="OUT_PROD/MatMul_256" type="MatMul" version="opset1">
			<data transpose_a="true" transpose_b="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>-1</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="257" name="RESHAPE/Reshape_257" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="258" name="layer-0/Add_258" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="259" name="RMS_NORM/Power_259" type="Power" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="260" name="RMS_NORM/ReduceMean_260" type="ReduceMean" version="opset1">
			<data keep_dims="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="261" name="RMS_NORM/Add_261" type="Add" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="262" name="RMS_NORM/Sqrt_262" type="Sqrt" version="opset1">
			<data/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="263" name="RMS_NORM/Power_263" type="Power" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>1</dim></port></output>
		</layer>
		<layer id="264" name="RMS_NORM/Multiply_264" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="265" name="output_norm.weight/Const_265" type="Const" version="opset1">
			<data element_type="f32" shape="1,1,1,32" offset="26688" size="128"/>
			<output><port id="0" precision="FP32"><dim>1</dim><dim>1</dim><dim>1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="266" name="output_norm/Multiply_266" type="Multiply" version="opset1">
			<data/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>1</dim><dim>1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="267" name="lower-sizes/Const_267" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="26816" size="8"/>
			<output><port id="0" precision="I64"><dim>1</dim></port></output>
		</layer>
		<layer id="268" name="lower-sizes/Concat_268" type="Concat" version="opset1">
			<data axis="0"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I64"><dim>3</dim></port></output>
		</layer>
		<layer id="269" name="adapt-to-genai/Reshape_269" type="Reshape" version="opset1">
			<data special_zero="false"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32"><dim>-1</dim><dim>-1</dim><dim>32</dim></port></output>
		</layer>
		<layer id="270" name="adapt-to-genai/MatMul_270" type="MatMul" version="opset1">
			<data transpose_a="false" transpose_b="true"/>
			<input><port id="0"/><port id="1"/></input>
			<output><port id="2" precision="FP32" names="logits"><dim>-1</dim><dim>-1</dim><dim>275</dim></port></output>
		</layer>
		<layer id="271" name="logits/Result_271" type="Result" version="opset1">
			<data/>
			<input><port id="0"/></input>
		</layer>
		<layer id="272" name="cache_k.0/Assign_272" type="Assign" version="opset6">
			<data variable_id="cache_k.0"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
		<layer id="273" name="cache_v.0/Assign_273" type="Assign" version="opset6">
			<data variable_id="cache_v.0"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="FP32"><dim>-1</dim><dim>1</dim><dim>-1</dim><dim>24</dim></port></output>
		</layer>
	</layers>
	<edges>
		<edge from-layer="4" from-port="0" to-layer="5" to-port="0"/>
		<edge from-layer="5" from-port="1" to-layer="7" to-port="0"/>
		<edge from-layer="6" from-port="0" to-layer="7" to-port="1"/>
		<edge from-layer="7" from-port="2" to-layer="9" to-port="0"/>
		<edge from-layer="8" from-port="0" to-layer="9" to-port="1"/>
		<edge from-layer="0" from-port="0" to-layer="11" to-port="0"/>
		<edge from-layer="11" from-port="1" to-layer="14" to-port="0"/>
		<edge from-layer="12" from-port="0" to-layer="14" to-port="1"/>
		<edge from-layer="13" from-port="0" to-layer="14" to-port="2"/>
		<edge from-layer="11" from-port="1" to-layer="15" to-port="0"/>
		<edge from-layer="10" from-port="0" to-layer="15" to-port="1"/>
		<edge from-layer="13" from-port="0" to-layer="15" to-port="2"/>
		<edge from-layer="10" from-port="0" to-layer="16" to-port="0"/>
		<edge from-layer="10" from-port="0" to-layer="16" to-port="1"/>
		<edge from-layer="14" from-port="3" to-layer="16" to-port="2"/>
		<edge from-layer="15" from-port="3" to-layer="16" to-port="3"/>
		<edge from-layer="0" from-port="0" to-layer="17" to-port="0"/>
		<edge from-layer="16" from-port="4" to-layer="17" to-port="1"/>
		<edge from-layer="17" from-port="2" to-layer="18" to-port="0"/>
		<edge from-layer="18" from-port="1" to-layer="20" to-port="0"/>
		<edge from-layer="19" from-port="0" to-layer="20" to-port="1"/>
		<edge from-layer="9" from-port="2" to-layer="21" to-port="0"/>
		<edge from-layer="20" from-port="2" to-layer="21" to-port="1"/>
		<edge from-layer="13" from-port="0" to-layer="21" to-port="2"/>
		<edge from-layer="21" from-port="3" to-layer="23" to-port="0"/>
		<edge from-layer="22" from-port="0" to-layer="23" to-port="1"/>
		<edge from-layer="23" from-port="2" to-layer="25" to-port="0"/>
		<edge from-layer="24" from-port="0" to-layer="25" to-port="1"/>
		<edge from-layer="25" from-port="2" to-layer="26" to-port="0"/>
		<edge from-layer="19" from-port="0" to-layer="26" to-port="1"/>
		<edge from-layer="26" from-port="2" to-layer="28" to-port="0"/>
		<edge from-layer="27" from-port="0" to-layer="28" to-port="1"/>
		<edge from-layer="28" from-port="2" to-layer="29" to-port="0"/>
		<edge from-layer="29" from-port="1" to-layer="31" to-port="0"/>
		<edge from-layer="30" from-port="0" to-layer="31" to-port="1"/>
		<edge from-layer="23" from-port="2" to-layer="32" to-port="0"/>
		<edge from-layer="31" from-port="2" to-layer="32" to-port="1"/>
		<edge from-layer="32" from-port="2" to-layer="34" to-port="0"/>
		<edge from-layer="33" from-port="0" to-layer="34" to-port="1"/>
		<edge from-layer="35" from-port="0" to-layer="36" to-port="0"/>
		<edge from-layer="36" from-port="1" to-layer="38" to-port="0"/>
		<edge from-layer="37" from-port="0" to-layer="38" to-port="1"/>
		<edge from-layer="38" from-port="2" to-layer="40" to-port="0"/>
		<edge from-layer="39" from-port="0" to-layer="40" to-port="1"/>
		<edge from-layer="34" from-port="2" to-layer="41" to-port="0"/>
		<edge from-layer="40" from-port="2" to-layer="41" to-port="1"/>
		<edge from-layer="41" from-port="2" to-layer="43" to-port="0"/>
		<edge from-layer="42" from-port="0" to-layer="43" to-port="1"/>
		<edge from-layer="43" from-port="2" to-layer="44" to-port="0"/>
		<edge from-layer="24" from-port="0" to-layer="44" to-port="1"/>
		<edge from-layer="44" from-port="2" to-layer="45" to-port="0"/>
		<edge from-layer="19" from-port="0" to-layer="45" to-port="1"/>
		<edge from-layer="45" from-port="2" to-layer="46" to-port="0"/>
		<edge from-layer="27" from-port="0" to-layer="46" to-port="1"/>
		<edge from-layer="46" from-port="2" to-layer="47" to-port="0"/>
		<edge from-layer="47" from-port="1" to-layer="48" to-port="0"/>
		<edge from-layer="30" from-port="0" to-layer="48" to-port="1"/>
		<edge from-layer="43" from-port="2" to-layer="49" to-port="0"/>
		<edge from-layer="48" from-port="2" to-layer="49" to-port="1"/>
		<edge from-layer="49" from-port="2" to-layer="51" to-port="0"/>
		<edge from-layer="50" from-port="0" to-layer="51" to-port="1"/>
		<edge from-layer="51" from-port="2" to-layer="53" to-port="0"/>
		<edge from-layer="52" from-port="0" to-layer="53" to-port="1"/>
		<edge from-layer="53" from-port="2" to-layer="56" to-port="0"/>
		<edge from-layer="54" from-port="0" to-layer="56" to-port="1"/>
		<edge from-layer="55" from-port="0" to-layer="56" to-port="2"/>
		<edge from-layer="2" from-port="0" to-layer="57" to-port="0"/>
		<edge from-layer="16" from-port="4" to-layer="57" to-port="1"/>
		<edge from-layer="57" from-port="2" to-layer="58" to-port="0"/>
		<edge from-layer="58" from-port="1" to-layer="60" to-port="0"/>
		<edge from-layer="59" from-port="0" to-layer="60" to-port="1"/>
		<edge from-layer="60" from-port="2" to-layer="61" to-port="0"/>
		<edge from-layer="61" from-port="1" to-layer="63" to-port="0"/>
		<edge from-layer="62" from-port="0" to-layer="63" to-port="1"/>
		<edge from-layer="63" from-port="2" to-layer="65" to-port="0"/>
		<edge from-layer="64" from-port="0" to-layer="65" to-port="1"/>
		<edge from-layer="65" from-port="2" to-layer="66" to-port="0"/>
		<edge from-layer="56" from-port="3" to-layer="67" to-port="0"/>
		<edge from-layer="66" from-port="1" to-layer="67" to-port="1"/>
		<edge from-layer="65" from-port="2" to-layer="68" to-port="0"/>
		<edge from-layer="56" from-port="4" to-layer="69" to-port="0"/>
		<edge from-layer="68" from-port="1" to-layer="69" to-port="1"/>
		<edge from-layer="69" from-port="2" to-layer="70" to-port="0"/>
		<edge from-layer="30" from-port="0" to-layer="70" to-port="1"/>
		<edge from-layer="67" from-port="2" to-layer="71" to-port="0"/>
		<edge from-layer="70" from-port="2" to-layer="71" to-port="1"/>
		<edge from-layer="56" from-port="4" to-layer="72" to-port="0"/>
		<edge from-layer="66" from-port="1" to-layer="72" to-port="1"/>
		<edge from-layer="56" from-port="3" to-layer="73" to-port="0"/>
		<edge from-layer="68" from-port="1" to-layer="73" to-port="1"/>
		<edge from-layer="72" from-port="2" to-layer="74" to-port="0"/>
		<edge from-layer="73" from-port="2" to-layer="74" to-port="1"/>
		<edge from-layer="71" from-port="2" to-layer="75" to-port="0"/>
		<edge from-layer="74" from-port="2" to-layer="75" to-port="1"/>
		<edge from-layer="14" from-port="3" to-layer="78" to-port="0"/>
		<edge from-layer="15" from-port="3" to-layer="78" to-port="1"/>
		<edge from-layer="76" from-port="0" to-layer="78" to-port="2"/>
		<edge from-layer="77" from-port="0" to-layer="78" to-port="3"/>
		<edge from-layer="75" from-port="2" to-layer="79" to-port="0"/>
		<edge from-layer="78" from-port="4" to-layer="79" to-port="1"/>
		<edge from-layer="79" from-port="2" to-layer="81" to-port="0"/>
		<edge from-layer="80" from-port="0" to-layer="81" to-port="1"/>
		<edge from-layer="14" from-port="3" to-layer="83" to-port="0"/>
		<edge from-layer="10" from-port="0" to-layer="83" to-port="1"/>
		<edge from-layer="12" from-port="0" to-layer="83" to-port="2"/>
		<edge from-layer="77" from-port="0" to-layer="83" to-port="3"/>
		<edge from-layer="82" from-port="0" to-layer="84" to-port="0"/>
		<edge from-layer="83" from-port="4" to-layer="84" to-port="1"/>
		<edge from-layer="84" from-port="2" to-layer="85" to-port="0"/>
		<edge from-layer="85" from-port="1" to-layer="86" to-port="0"/>
		<edge from-layer="3" from-port="0" to-layer="86" to-port="1"/>
		<edge from-layer="13" from-port="0" to-layer="86" to-port="2"/>
		<edge from-layer="87" from-port="0" to-layer="88" to-port="0"/>
		<edge from-layer="88" from-port="1" to-layer="90" to-port="0"/>
		<edge from-layer="89" from-port="0" to-layer="90" to-port="1"/>
		<edge from-layer="90" from-port="2" to-layer="92" to-port="0"/>
		<edge from-layer="91" from-port="0" to-layer="92" to-port="1"/>
		<edge from-layer="34" from-port="2" to-layer="93" to-port="0"/>
		<edge from-layer="92" from-port="2" to-layer="93" to-port="1"/>
		<edge from-layer="93" from-port="2" to-layer="94" to-port="0"/>
		<edge from-layer="24" from-port="0" to-layer="94" to-port="1"/>
		<edge from-layer="94" from-port="2" to-layer="95" to-port="0"/>
		<edge from-layer="19" from-port="0" to-layer="95" to-port="1"/>
		<edge from-layer="95" from-port="2" to-layer="96" to-port="0"/>
		<edge from-layer="27" from-port="0" to-layer="96" to-port="1"/>
		<edge from-layer="96" from-port="2" to-layer="97" to-port="0"/>
		<edge from-layer="97" from-port="1" to-layer="98" to-port="0"/>
		<edge from-layer="30" from-port="0" to-layer="98" to-port="1"/>
		<edge from-layer="93" from-port="2" to-layer="99" to-port="0"/>
		<edge from-layer="98" from-port="2" to-layer="99" to-port="1"/>
		<edge from-layer="99" from-port="2" to-layer="101" to-port="0"/>
		<edge from-layer="100" from-port="0" to-layer="101" to-port="1"/>
		<edge from-layer="101" from-port="2" to-layer="103" to-port="0"/>
		<edge from-layer="102" from-port="0" to-layer="103" to-port="1"/>
		<edge from-layer="103" from-port="2" to-layer="104" to-port="0"/>
		<edge from-layer="54" from-port="0" to-layer="104" to-port="1"/>
		<edge from-layer="55" from-port="0" to-layer="104" to-port="2"/>
		<edge from-layer="104" from-port="3" to-layer="105" to-port="0"/>
		<edge from-layer="66" from-port="1" to-layer="105" to-port="1"/>
		<edge from-layer="104" from-port="4" to-layer="106" to-port="0"/>
		<edge from-layer="68" from-port="1" to-layer="106" to-port="1"/>
		<edge from-layer="106" from-port="2" to-layer="107" to-port="0"/>
		<edge from-layer="30" from-port="0" to-layer="107" to-port="1"/>
		<edge from-layer="105" from-port="2" to-layer="108" to-port="0"/>
		<edge from-layer="107" from-port="2" to-layer="108" to-port="1"/>
		<edge from-layer="104" from-port="4" to-layer="109" to-port="0"/>
		<edge from-layer="66" from-port="1" to-layer="109" to-port="1"/>
		<edge from-layer="104" from-port="3" to-layer="110" to-port="0"/>
		<edge from-layer="68" from-port="1" to-layer="110" to-port="1"/>
		<edge from-layer="109" from-port="2" to-layer="111" to-port="0"/>
		<edge from-layer="110" from-port="2" to-layer="111" to-port="1"/>
		<edge from-layer="108" from-port="2" to-layer="112" to-port="0"/>
		<edge from-layer="111" from-port="2" to-layer="112" to-port="1"/>
		<edge from-layer="14" from-port="3" to-layer="113" to-port="0"/>
		<edge from-layer="10" from-port="0" to-layer="113" to-port="1"/>
		<edge from-layer="15" from-port="3" to-layer="113" to-port="2"/>
		<edge from-layer="77" from-port="0" to-layer="113" to-port="3"/>
		<edge from-layer="112" from-port="2" to-layer="114" to-port="0"/>
		<edge from-layer="113" from-port="4" to-layer="114" to-port="1"/>
		<edge from-layer="86" from-port="3" to-layer="115" to-port="0"/>
		<edge from-layer="114" from-port="2" to-layer="115" to-port="1"/>
		<edge from-layer="115" from-port="2" to-layer="117" to-port="0"/>
		<edge from-layer="116" from-port="0" to-layer="117" to-port="1"/>
		<edge from-layer="117" from-port="2" to-layer="119" to-port="0"/>
		<edge from-layer="118" from-port="0" to-layer="119" to-port="1"/>
		<edge from-layer="119" from-port="2" to-layer="121" to-port="0"/>
		<edge from-layer="120" from-port="0" to-layer="121" to-port="1"/>
		<edge from-layer="84" from-port="2" to-layer="122" to-port="0"/>
		<edge from-layer="122" from-port="1" to-layer="123" to-port="0"/>
		<edge from-layer="3" from-port="0" to-layer="123" to-port="1"/>
		<edge from-layer="13" from-port="0" to-layer="123" to-port="2"/>
		<edge from-layer="124" from-port="0" to-layer="125" to-port="0"/>
		<edge from-layer="125" from-port="1" to-layer="127" to-port="0"/>
		<edge from-layer="126" from-port="0" to-layer="127" to-port="1"/>
		<edge from-layer="127" from-port="2" to-layer="128" to-port="0"/>
		<edge from-layer="91" from-port="0" to-layer="128" to-port="1"/>
		<edge from-layer="34" from-port="2" to-layer="129" to-port="0"/>
		<edge from-layer="128" from-port="2" to-layer="129" to-port="1"/>
		<edge from-layer="129" from-port="2" to-layer="130" to-port="0"/>
		<edge from-layer="113" from-port="4" to-layer="130" to-port="1"/>
		<edge from-layer="123" from-port="3" to-layer="131" to-port="0"/>
		<edge from-layer="130" from-port="2" to-layer="131" to-port="1"/>
		<edge from-layer="131" from-port="2" to-layer="132" to-port="0"/>
		<edge from-layer="116" from-port="0" to-layer="132" to-port="1"/>
		<edge from-layer="132" from-port="2" to-layer="133" to-port="0"/>
		<edge from-layer="118" from-port="0" to-layer="133" to-port="1"/>
		<edge from-layer="133" from-port="2" to-layer="134" to-port="0"/>
		<edge from-layer="120" from-port="0" to-layer="134" to-port="1"/>
		<edge from-layer="1" from-port="0" to-layer="135" to-port="0"/>
		<edge from-layer="135" from-port="1" to-layer="136" to-port="0"/>
		<edge from-layer="10" from-port="0" to-layer="136" to-port="1"/>
		<edge from-layer="13" from-port="0" to-layer="136" to-port="2"/>
		<edge from-layer="136" from-port="3" to-layer="138" to-port="0"/>
		<edge from-layer="137" from-port="0" to-layer="138" to-port="1"/>
		<edge from-layer="13" from-port="0" to-layer="140" to-port="0"/>
		<edge from-layer="138" from-port="2" to-layer="140" to-port="1"/>
		<edge from-layer="139" from-port="0" to-layer="140" to-port="2"/>
		<edge from-layer="140" from-port="3" to-layer="141" to-port="0"/>
		<edge from-layer="59" from-port="0" to-layer="141" to-port="1"/>
		<edge from-layer="15" from-port="3" to-layer="142" to-port="0"/>
		<edge from-layer="19" from-port="0" to-layer="142" to-port="1"/>
		<edge from-layer="136" from-port="3" to-layer="143" to-port="0"/>
		<edge from-layer="142" from-port="2" to-layer="143" to-port="1"/>
		<edge from-layer="143" from-port="2" to-layer="144" to-port="0"/>
		<edge from-layer="137" from-port="0" to-layer="144" to-port="1"/>
		<edge from-layer="144" from-port="2" to-layer="145" to-port="0"/>
		<edge from-layer="138" from-port="2" to-layer="145" to-port="1"/>
		<edge from-layer="139" from-port="0" to-layer="145" to-port="2"/>
		<edge from-layer="145" from-port="3" to-layer="147" to-port="0"/>
		<edge from-layer="146" from-port="0" to-layer="147" to-port="1"/>
		<edge from-layer="141" from-port="2" to-layer="148" to-port="0"/>
		<edge from-layer="147" from-port="2" to-layer="148" to-port="1"/>
		<edge from-layer="1" from-port="0" to-layer="149" to-port="0"/>
		<edge from-layer="14" from-port="3" to-layer="150" to-port="0"/>
		<edge from-layer="10" from-port="0" to-layer="150" to-port="1"/>
		<edge from-layer="10" from-port="0" to-layer="150" to-port="2"/>
		<edge from-layer="136" from-port="3" to-layer="150" to-port="3"/>
		<edge from-layer="149" from-port="1" to-layer="151" to-port="0"/>
		<edge from-layer="150" from-port="4" to-layer="151" to-port="1"/>
		<edge from-layer="148" from-port="2" to-layer="152" to-port="0"/>
		<edge from-layer="151" from-port="2" to-layer="152" to-port="1"/>
		<edge from-layer="152" from-port="2" to-layer="154" to-port="0"/>
		<edge from-layer="82" from-port="0" to-layer="154" to-port="1"/>
		<edge from-layer="153" from-port="0" to-layer="154" to-port="2"/>
		<edge from-layer="81" from-port="2" to-layer="156" to-port="0"/>
		<edge from-layer="121" from-port="2" to-layer="156" to-port="1"/>
		<edge from-layer="134" from-port="2" to-layer="156" to-port="2"/>
		<edge from-layer="154" from-port="3" to-layer="156" to-port="3"/>
		<edge from-layer="155" from-port="0" to-layer="156" to-port="4"/>
		<edge from-layer="156" from-port="5" to-layer="157" to-port="0"/>
		<edge from-layer="80" from-port="0" to-layer="157" to-port="1"/>
		<edge from-layer="157" from-port="2" to-layer="159" to-port="0"/>
		<edge from-layer="158" from-port="0" to-layer="159" to-port="1"/>
		<edge from-layer="159" from-port="2" to-layer="161" to-port="0"/>
		<edge from-layer="160" from-port="0" to-layer="161" to-port="1"/>
		<edge from-layer="162" from-port="0" to-layer="163" to-port="0"/>
		<edge from-layer="161" from-port="2" to-layer="164" to-port="0"/>
		<edge from-layer="163" from-port="1" to-layer="164" to-port="1"/>
		<edge from-layer="21" from-port="3" to-layer="165" to-port="0"/>
		<edge from-layer="22" from-port="0" to-layer="165" to-port="1"/>
		<edge from-layer="164" from-port="2" to-layer="166" to-port="0"/>
		<edge from-layer="165" from-port="2" to-layer="166" to-port="1"/>
		<edge from-layer="166" from-port="2" to-layer="167" to-port="0"/>
		<edge from-layer="24" from-port="0" to-layer="167" to-port="1"/>
		<edge from-layer="167" from-port="2" to-layer="168" to-port="0"/>
		<edge from-layer="19" from-port="0" to-layer="168" to-port="1"/>
		<edge from-layer="168" from-port="2" to-layer="169" to-port="0"/>
		<edge from-layer="27" from-port="0" to-layer="169" to-port="1"/>
		<edge from-layer="169" from-port="2" to-layer="170" to-port="0"/>
		<edge from-layer="170" from-port="1" to-layer="171" to-port="0"/>
		<edge from-layer="30" from-port="0" to-layer="171" to-port="1"/>
		<edge from-layer="166" from-port="2" to-layer="172" to-port="0"/>
		<edge from-layer="171" from-port="2" to-layer="172" to-port="1"/>
		<edge from-layer="172" from-port="2" to-layer="174" to-port="0"/>
		<edge from-layer="173" from-port="0" to-layer="174" to-port="1"/>
		<edge from-layer="174" from-port="2" to-layer="176" to-port="0"/>
		<edge from-layer="175" from-port="0" to-layer="176" to-port="1"/>
		<edge from-layer="176" from-port="2" to-layer="177" to-port="0"/>
		<edge from-layer="177" from-port="1" to-layer="179" to-port="0"/>
		<edge from-layer="178" from-port="0" to-layer="179" to-port="1"/>
		<edge from-layer="176" from-port="2" to-layer="180" to-port="0"/>
		<edge from-layer="116" from-port="0" to-layer="180" to-port="1"/>
		<edge from-layer="180" from-port="3" to-layer="182" to-port="0"/>
		<edge from-layer="181" from-port="0" to-layer="182" to-port="1"/>
		<edge from-layer="179" from-port="2" to-layer="183" to-port="0"/>
		<edge from-layer="182" from-port="2" to-layer="183" to-port="1"/>
		<edge from-layer="116" from-port="0" to-layer="183" to-port="2"/>
		<edge from-layer="183" from-port="3" to-layer="185" to-port="0"/>
		<edge from-layer="184" from-port="0" to-layer="185" to-port="1"/>
		<edge from-layer="185" from-port="2" to-layer="186" to-port="0"/>
		<edge from-layer="19" from-port="0" to-layer="186" to-port="1"/>
		<edge from-layer="186" from-port="2" to-layer="188" to-port="0"/>
		<edge from-layer="187" from-port="0" to-layer="188" to-port="1"/>
		<edge from-layer="188" from-port="2" to-layer="190" to-port="0"/>
		<edge from-layer="189" from-port="0" to-layer="190" to-port="1"/>
		<edge from-layer="185" from-port="2" to-layer="191" to-port="0"/>
		<edge from-layer="190" from-port="2" to-layer="191" to-port="1"/>
		<edge from-layer="191" from-port="2" to-layer="193" to-port="0"/>
		<edge from-layer="192" from-port="0" to-layer="193" to-port="1"/>
		<edge from-layer="180" from-port="3" to-layer="194" to-port="0"/>
		<edge from-layer="194" from-port="1" to-layer="196" to-port="0"/>
		<edge from-layer="195" from-port="0" to-layer="196" to-port="1"/>
		<edge from-layer="196" from-port="2" to-layer="197" to-port="0"/>
		<edge from-layer="54" from-port="0" to-layer="197" to-port="1"/>
		<edge from-layer="174" from-port="2" to-layer="199" to-port="0"/>
		<edge from-layer="198" from-port="0" to-layer="199" to-port="1"/>
		<edge from-layer="199" from-port="2" to-layer="200" to-port="0"/>
		<edge from-layer="116" from-port="0" to-layer="200" to-port="1"/>
		<edge from-layer="200" from-port="2" to-layer="201" to-port="0"/>
		<edge from-layer="118" from-port="0" to-layer="201" to-port="1"/>
		<edge from-layer="201" from-port="2" to-layer="203" to-port="0"/>
		<edge from-layer="202" from-port="0" to-layer="203" to-port="1"/>
		<edge from-layer="194" from-port="1" to-layer="204" to-port="0"/>
		<edge from-layer="13" from-port="0" to-layer="204" to-port="1"/>
		<edge from-layer="204" from-port="2" to-layer="205" to-port="0"/>
		<edge from-layer="19" from-port="0" to-layer="205" to-port="1"/>
		<edge from-layer="13" from-port="0" to-layer="207" to-port="0"/>
		<edge from-layer="206" from-port="0" to-layer="207" to-port="1"/>
		<edge from-layer="139" from-port="0" to-layer="207" to-port="2"/>
		<edge from-layer="207" from-port="3" to-layer="209" to-port="0"/>
		<edge from-layer="208" from-port="0" to-layer="209" to-port="1"/>
		<edge from-layer="205" from-port="2" to-layer="210" to-port="0"/>
		<edge from-layer="209" from-port="2" to-layer="210" to-port="1"/>
		<edge from-layer="210" from-port="2" to-layer="211" to-port="0"/>
		<edge from-layer="211" from-port="1" to-layer="212" to-port="0"/>
		<edge from-layer="19" from-port="0" to-layer="212" to-port="1"/>
		<edge from-layer="212" from-port="2" to-layer="213" to-port="0"/>
		<edge from-layer="13" from-port="0" to-layer="213" to-port="1"/>
		<edge from-layer="213" from-port="2" to-layer="215" to-port="0"/>
		<edge from-layer="214" from-port="0" to-layer="215" to-port="1"/>
		<edge from-layer="215" from-port="2" to-layer="216" to-port="0"/>
		<edge from-layer="211" from-port="1" to-layer="216" to-port="1"/>
		<edge from-layer="216" from-port="2" to-layer="217" to-port="0"/>
		<edge from-layer="12" from-port="0" to-layer="217" to-port="1"/>
		<edge from-layer="217" from-port="2" to-layer="218" to-port="0"/>
		<edge from-layer="19" from-port="0" to-layer="218" to-port="1"/>
		<edge from-layer="218" from-port="2" to-layer="219" to-port="0"/>
		<edge from-layer="219" from-port="1" to-layer="220" to-port="0"/>
		<edge from-layer="139" from-port="0" to-layer="220" to-port="1"/>
		<edge from-layer="203" from-port="2" to-layer="221" to-port="0"/>
		<edge from-layer="220" from-port="2" to-layer="221" to-port="1"/>
		<edge from-layer="203" from-port="2" to-layer="221" to-port="2"/>
		<edge from-layer="13" from-port="0" to-layer="221" to-port="3"/>
		<edge from-layer="222" from-port="0" to-layer="223" to-port="0"/>
		<edge from-layer="223" from-port="1" to-layer="225" to-port="0"/>
		<edge from-layer="224" from-port="0" to-layer="225" to-port="1"/>
		<edge from-layer="225" from-port="2" to-layer="227" to-port="0"/>
		<edge from-layer="226" from-port="0" to-layer="227" to-port="1"/>
		<edge from-layer="215" from-port="2" to-layer="228" to-port="0"/>
		<edge from-layer="54" from-port="0" to-layer="228" to-port="1"/>
		<edge from-layer="139" from-port="0" to-layer="228" to-port="2"/>
		<edge from-layer="221" from-port="4" to-layer="229" to-port="0"/>
		<edge from-layer="227" from-port="2" to-layer="229" to-port="1"/>
		<edge from-layer="228" from-port="3" to-layer="229" to-port="2"/>
		<edge from-layer="229" from-port="3" to-layer="230" to-port="0"/>
		<edge from-layer="220" from-port="2" to-layer="230" to-port="1"/>
		<edge from-layer="13" from-port="0" to-layer="230" to-port="2"/>
		<edge from-layer="197" from-port="2" to-layer="231" to-port="0"/>
		<edge from-layer="230" from-port="3" to-layer="231" to-port="1"/>
		<edge from-layer="82" from-port="0" to-layer="231" to-port="2"/>
		<edge from-layer="231" from-port="3" to-layer="233" to-port="0"/>
		<edge from-layer="232" from-port="0" to-layer="233" to-port="1"/>
		<edge from-layer="233" from-port="2" to-layer="234" to-port="0"/>
		<edge from-layer="235" from-port="0" to-layer="236" to-port="0"/>
		<edge from-layer="236" from-port="1" to-layer="238" to-port="0"/>
		<edge from-layer="237" from-port="0" to-layer="238" to-port="1"/>
		<edge from-layer="238" from-port="2" to-layer="239" to-port="0"/>
		<edge from-layer="226" from-port="0" to-layer="239" to-port="1"/>
		<edge from-layer="221" from-port="4" to-layer="240" to-port="0"/>
		<edge from-layer="239" from-port="2" to-layer="240" to-port="1"/>
		<edge from-layer="228" from-port="3" to-layer="240" to-port="2"/>
		<edge from-layer="240" from-port="3" to-layer="241" to-port="0"/>
		<edge from-layer="220" from-port="2" to-layer="241" to-port="1"/>
		<edge from-layer="13" from-port="0" to-layer="241" to-port="2"/>
		<edge from-layer="197" from-port="2" to-layer="242" to-port="0"/>
		<edge from-layer="241" from-port="3" to-layer="242" to-port="1"/>
		<edge from-layer="82" from-port="0" to-layer="242" to-port="2"/>
		<edge from-layer="242" from-port="3" to-layer="243" to-port="0"/>
		<edge from-layer="232" from-port="0" to-layer="243" to-port="1"/>
		<edge from-layer="234" from-port="1" to-layer="244" to-port="0"/>
		<edge from-layer="243" from-port="2" to-layer="244" to-port="1"/>
		<edge from-layer="244" from-port="2" to-layer="245" to-port="0"/>
		<edge from-layer="202" from-port="0" to-layer="245" to-port="1"/>
		<edge from-layer="245" from-port="2" to-layer="246" to-port="0"/>
		<edge from-layer="220" from-port="2" to-layer="246" to-port="1"/>
		<edge from-layer="245" from-port="2" to-layer="246" to-port="2"/>
		<edge from-layer="13" from-port="0" to-layer="246" to-port="3"/>
		<edge from-layer="247" from-port="0" to-layer="248" to-port="0"/>
		<edge from-layer="248" from-port="1" to-layer="250" to-port="0"/>
		<edge from-layer="249" from-port="0" to-layer="250" to-port="1"/>
		<edge from-layer="250" from-port="2" to-layer="251" to-port="0"/>
		<edge from-layer="226" from-port="0" to-layer="251" to-port="1"/>
		<edge from-layer="246" from-port="4" to-layer="252" to-port="0"/>
		<edge from-layer="251" from-port="2" to-layer="252" to-port="1"/>
		<edge from-layer="228" from-port="3" to-layer="252" to-port="2"/>
		<edge from-layer="252" from-port="3" to-layer="253" to-port="0"/>
		<edge from-layer="220" from-port="2" to-layer="253" to-port="1"/>
		<edge from-layer="13" from-port="0" to-layer="253" to-port="2"/>
		<edge from-layer="197" from-port="2" to-layer="254" to-port="0"/>
		<edge from-layer="253" from-port="3" to-layer="254" to-port="1"/>
		<edge from-layer="82" from-port="0" to-layer="254" to-port="2"/>
		<edge from-layer="254" from-port="3" to-layer="255" to-port="0"/>
		<edge from-layer="232" from-port="0" to-layer="255" to-port="1"/>
		<edge from-layer="193" from-port="2" to-layer="256" to-port="0"/>
		<edge from-layer="255" from-port="2" to-layer="256" to-port="1"/>
		<edge from-layer="256" from-port="2" to-layer="257" to-port="0"/>
		<edge from-layer="22" from-port="0" to-layer="257" to-port="1"/>
		<edge from-layer="257" from-port="2" to-layer="258" to-port="0"/>
		<edge from-layer="166" from-port="2" to-layer="258" to-port="1"/>
		<edge from-layer="258" from-port="2" to-layer="259" to-port="0"/>
		<edge from-layer="24" from-port="0" to-layer="259" to-port="1"/>
		<edge from-layer="259" from-port="2" to-layer="260" to-port="0"/>
		<edge from-layer="19" from-port="0" to-layer="260" to-port="1"/>
		<edge from-layer="260" from-port="2" to-layer="261" to-port="0"/>
		<edge from-layer="27" from-port="0" to-layer="261" to-port="1"/>
		<edge from-layer="261" from-port="2" to-layer="262" to-port="0"/>
		<edge from-layer="262" from-port="1" to-layer="263" to-port="0"/>
		<edge from-layer="30" from-port="0" to-layer="263" to-port="1"/>
		<edge from-layer="258" from-port="2" to-layer="264" to-port="0"/>
		<edge from-layer="263" from-port="2" to-layer="264" to-port="1"/>
		<edge from-layer="264" from-port="2" to-layer="266" to-port="0"/>
		<edge from-layer="265" from-port="0" to-layer="266" to-port="1"/>
		<edge from-layer="14" from-port="3" to-layer="268" to-port="0"/>
		<edge from-layer="15" from-port="3" to-layer="268" to-port="1"/>
		<edge from-layer="267" from-port="0" to-layer="268" to-port="2"/>
		<edge from-layer="266" from-port="2" to-layer="269" to-port="0"/>
		<edge from-layer="268" from-port="3" to-layer="269" to-port="1"/>
		<edge from-layer="269" from-port="2" to-layer="270" to-port="0"/>
		<edge from-layer="9" from-port="2" to-layer="270" to-port="1"/>
		<edge from-layer="270" from-port="2" to-layer="271" to-port="0"/>
		<edge from-layer="115" from-port="2" to-layer="272" to-port="0"/>
		<edge from-layer="131" from-port="2" to-layer="273" to-port="0"/>
	</edges>
	<rt_info>
		<decant_tokenizer value="{&#34;tokenizer.ggml.model&#34;:&#34;llama&#34;,&#34;tokenizer.ggml.tokens&#34;:[&#34;&#60;unk&#62;&#34;,&#34;&#60;s&#62;&#34;,&#34;&#60;/s&#62;&#34;,&#34;&#60;|im_start|&#62;&#34;,&#34;&#60;|im_end|&#62;&#34;,&#34;&#60;mask&#62;&#34;,&#34;&#60;think&#62;&#34;,&#34;-&#62;&#34;,&#34;-&#62;-&#62;&#34;,&#34;\t\t&#34;,&#34;&#60;0x00&#62;&#34;,&#34;&#60;0x01&#62;&#34;,&#34;&#60;0x02&#62;&#34;,&#34;&#60;0x03&#62;&#34;,&#34;&#60;0x04&#62;&#34;,&#34;&#60;0x05&#62;&#34;,&#34;&#60;0x06&#62;&#34;,&#34;&#60;0x07&#62;&#34;,&#34;&#60;0x08&#62;&#34;,&#34;&#60;0x09&#62;&#34;,&#34;&#60;0x0A&#62;&#34;,&#34;&#60;0x0B&#62;&#34;,&#34;&#60;0x0C&#62;&#34;,&#34;&#60;0x0D&#62;&#34;,&#34;&#60;0x0E&#62;&#34;,&#34;&#60;0x0F&#62;&#34;,&#34;&#60;0x10&#62;&#34;,&#34;&#60;0x11&#62;&#34;,&#34;&#60;0x12&#62;&#34;,&#34;&#60;0x13&#62;&#34;,&#34;&#60;0x14&#62;&#34;,&#34;&#60;0x15&#62;&#34;,&#34;&#60;0x16&#62;&#34;,&#34;&#60;0x17&#62;&#34;,&#34;&#60;0x18&#62;&#34;,&#34;&#60;0x19&#62;&#34;,&#34;&#60;0x1A&#62;&#34;,&#34;&#60;0x1B&#62;&#34;,&#34;&#60;0x1C&#62;&#34;,&#34;&#60;0x1D&#62;&#34;,&#34;&#60;0x1E&#62;&#34;,&#34;&#60;0x1F&#62;&#34;,&#34;&#60;0x20&#62;&#34;,&#34;&#60;0x21&#62;&#34;,&#34;&#60;0x22&#62;&#34;,&#34;&#60;0x23&#62;&#34;,&#34;&#60;0x24&#62;&#34;,&#34;&#60;0x25&#62;&#34;,&#34;&#60;0x26&#62;&#34;,&#34;&#60;0x27&#62;&#34;,&#34;&#60;0x28&#62;&#34;,&#34;&#60;0x29&#62;&#34;,&#34;&#60;0x2A&#62;&#34;,&#34;&#60;0x2B&#62;&#34;,&#34;&#60;0x2C&#62;&#34;,&#34;&#60;0x2D&#62;&#34;,&#34;&#60;0x2E&#62;&#34;,&#34;&#60;0x2F&#62;&#34;,&#34;&#60;0x30&#62;&#34;,&#34;&#60;0x31&#62;&#34;,&#34;&#60;0x32&#62;&#34;,&#34;&#60;0x33&#62;&#34;,&#34;&#60;0x34&#62;&#34;,&#34;&#60;0x35&#62;&#34;,&#34;&#60;0x36&#62;&#34;,&#34;&#60;0x37&#62;&#34;,&#34;&#60;0x38&#62;&#34;,&#34;&#60;0x39&#62;&#34;,&#34;&#60;0x3A&#62;&#34;,&#34;&#60;0x3B&#62;&#34;,&#34;&#60;0x3C&#62;&#34;,&#34;&#60;0x3D&#62;&#34;,&#34;&#60;0x3E&#62;&#34;,&#34;&#60;0x3F&#62;&#34;,&#34;&#60;0x40&#62;&#34;,&#34;&#60;0x41&#62;&#34;,&#34;&#60;0x42&#62;&#34;,&#34;&#60;0x43&#62;&#34;,&#34;&#60;0x44&#62;&#34;,&#34;&#60;0x45&#62;&#34;,&#34;&#60;0x46&#62;&#34;,&#34;&#60;0x47&#62;&#34;,&#34;&#60;0x48&#62;&#34;,&#34;&#60;0x49&#62;&#34;,&#34;&#60;0x4A&#62;&#34;,&#34;&#60;0x4B&#62;&#34;,&#34;&#60;0x4C&#62;&#34;,&#34;&#60;0x4D&#62;&#34;,&#34;&#60;0x4E&#62;&#34;,&#34;&#60;0x4F&#62;&#34;,&#34;&#60;0x50&#62;&#34;,&#34;&#60;0x51&#62;&#34;,&#34;&#60;0x52&#62;&#34;,&#34;&#60;0x53&#62;&#34;,&#34;&#60;0x54&#62;&#34;,&#34;&#60;0x55&#62;&#34;,&#34;&#60;0x56&#62;&#34;,&#34;&#60;0x57&#62;&#34;,&#34;&#60;0x58&#62;&#34;,&#34;&#60;0x59&#62;&#34;,&#34;&#60;0x5A&#62;&#34;,&#34;&#60;0x5B&#62;&#34;,&#34;&#60;0x5C&#62;&#34;,&#34;&#60;0x5D&#62;&#34;,&#34;&#60;0x5E&#62;&#34;,&#34;&#60;0x5F&#62;&#34;,&#34;&#60;0x60&#62;&#34;,&#34;&#60;0x61&#62;&#34;,&#34;&#60;0x62&#62;&#34;,&#34;&#60;0x63&#62;&#34;,&#34;&#60;0x64&#62;&#34;,&#34;&#60;0x65&#62;&#34;,&#34;&#60;0x66&#62;&#34;,&#34;&#60;0x67&#62;&#34;,&#34;&#60;0x68&#62;&#34;,&#34;&#60;0x69&#62;&#34;,&#34;&#60;0x6A&#62;&#34;,&#34;&#60;0x6B&#62;&#34;,&#34;&#60;0x6C&#62;&#34;,&#34;&#60;0x6D&#62;&#34;,&#34;&#60;0x6E&#62;&#34;,&#34;&#60;0x6F&#62;&#34;,&#34;&#60;0x70&#62;&#34;,&#34;&#60;0x71&#62;&#34;,&#34;&#60;0x72&#62;&#34;,&#34;&#60;0x73&#62;&#34;,&#34;&#60;0x74&#62;&#34;,&#34;&#60;0x75&#62;&#34;,&#34;&#60;0x76&#62;&#34;,&#34;&#60;0x77&#62;&#34;,&#34;&#60;0x78&#62;&#34;,&#34;&#60;0x79&#62;&#34;,&#34;&#60;0x7A&#62;&#34;,&#34;&#60;0x7B&#62;&#34;,&#34;&#60;0x7C&#62;&#34;,&#34;&#60;0x7D&#62;&#34;,&#34;&#60;0x7E&#62;&#34;,&#34;&#60;0x7F&#62;&#34;,&#34;&#60;0x80&#62;&#34;,&#34;&#60;0x81&#62;&#34;,&#34;&#60;0x82&#62;&#34;,&#34;&#60;0x83&#62;&#34;,&#34;&#60;0x84&#62;&#34;,&#34;&#60;0x85&#62;&#34;,&#34;&#60;0x86&#62;&#34;,&#34;&#60;0x87&#62;&#34;,&#34;&#60;0x88&#62;&#34;,&#34;&#60;0x89&#62;&#34;,&#34;&#60;0x8A&#62;&#34;,&#34;&#60;0x8B&#62;&#34;,&#34;&#60;0x8C&#62;&#34;,&#34;&#60;0x8D&#62;&#34;,&#34;&#60;0x8E&#62;&#34;,&#34;&#60;0x8F&#62;&#34;,&#34;&#60;0x90&#62;&#34;,&#34;&#60;0x91&#62;&#34;,&#34;&#60;0x92&#62;&#34;,&#34;&#60;0x93&#62;&#34;,&#34;&#60;0x94&#62;&#34;,&#34;&#60;0x95&#62;&#34;,&#34;&#60;0x96&#62;&#34;,&#34;&#60;0x97&#62;&#34;,&#34;&#60;0x98&#62;&#34;,&#34;&#60;0x99&#62;&#34;,&#34;&#60;0x9A&#62;&#34;,&#34;&#60;0x9B&#62;&#34;,&#34;&#60;0x9C&#62;&#34;,&#34;&#60;0x9D&#62;&#34;,&#34;&#60;0x9E&#62;&#34;,&#34;&#60;0x9F&#62;&#34;,&#34;&#60;0xA0&#62;&#34;,&#34;&#60;0xA1&#62;&#34;,&#34;&#60;0xA2&#62;&#34;,&#34;&#60;0xA3&#62;&#34;,&#34;&#60;0xA4&#62;&#34;,&#34;&#60;0xA5&#62;&#34;,&#34;&#60;0xA6&#62;&#34;,&#34;&#60;0xA7&#62;&#34;,&#34;&#60;0xA8&#62;&#34;,&#34;&#60;0xA9&#62;&#34;,&#34;&#60;0xAA&#62;&#34;,&#34;&#60;0xAB&#62;&#34;,&#34;&#60;0xAC&#62;&#34;,&#34;&#60;0xAD&#62;&#34;,&#34;&#60;0xAE&#62;&#34;,&#34;&#60;0xAF&#62;&#34;,&#34;&#60;0xB0&#62;&#34;,&#34;&#60;0xB1&#62;&#34;,&#34;&#60;0xB2&#62;&#34;,&#34;&#60;0xB3&#62;&#34;,&#34;&#60;0xB4&#62;&#34;,&#34;&#60;0xB5&#62;&#34;,&#34;&#60;0xB6&#62;&#34;,&#34;&#60;0xB7&#62;&#34;,&#34;&#60;0xB8&#62;&#34;,&#34;&#60;0xB9&#62;&#34;,&#34;&#60;0xBA&#62;&#34;,&#34;&#60;0xBB&#62;&#34;,&#34;&#60;0xBC&#62;&#34;,&#34;&#60;0xBD&#62;&#34;,&#34;&#60;0xBE&#62;&#34;,&#34;&#60;0xBF&#62;&#34;,&#34;&#60;0xC0&#62;&#34;,&#34;&#60;0xC1&#62;&#34;,&#34;&#60;0xC2&#62;&#34;,&#34;&#60;0xC3&#62;&#34;,&#34;&#60;0xC4&#62;&#34;,&#34;&#60;0xC5&#62;&#34;,&#34;&#60;0xC6&#62;&#34;,&#34;&#60;0xC7&#62;&#34;,&#34;&#60;0xC8&#62;&#34;,&#34;&#60;0xC9&#62;&#34;,&#34;&#60;0xCA&#62;&#34;,&#34;&#60;0xCB&#62;&#34;,&#34;&#60;0xCC&#62;&#34;,&#34;&#60;0xCD&#62;&#34;,&#34;&#60;0xCE&#62;&#34;,&#34;&#60;0xCF&#62;&#34;,&#34;&#60;0xD0&#62;&#34;,&#34;&#60;0xD1&#62;&#34;,&#34;&#60;0xD2&#62;&#34;,&#34;&#60;0xD3&#62;&#34;,&#34;&#60;0xD4&#62;&#34;,&#34;&#60;0xD5&#62;&#34;,&#34;&#60;0xD6&#62;&#34;,&#34;&#60;0xD7&#62;&#34;,&#34;&#60;0xD8&#62;&#34;,&#34;&#60;0xD9&#62;&#34;,&#34;&#60;0xDA&#62;&#34;,&#34;&#60;0xDB&#62;&#34;,&#34;&#60;0xDC&#62;&#34;,&#34;&#60;0xDD&#62;&#34;,&#34;&#60;0xDE&#62;&#34;,&#34;&#60;0xDF&#62;&#34;,&#34;&#60;0xE0&#62;&#34;,&#34;&#60;0xE1&#62;&#34;,&#34;&#60;0xE2&#62;&#34;,&#34;&#60;0xE3&#62;&#34;,&#34;&#60;0xE4&#62;&#34;,&#34;&#60;0xE5&#62;&#34;,&#34;&#60;0xE6&#62;&#34;,&#34;&#60;0xE7&#62;&#34;,&#34;&#60;0xE8&#62;&#34;,&#34;&#60;0xE9&#62;&#34;,&#34;&#60;0xEA&#62;&#34;,&#34;&#60;0xEB&#62;&#34;,&#34;&#60;0xEC&#62;&#34;,&#34;&#60;0xED&#62;&#34;,&#34;&#60;0xEE&#62;&#34;,&#34;&#60;0xEF&#62;&#34;,&#34;&#60;0xF0&#62;&#34;,&#34;&#60;0xF1&#62;&#34;,&#34;&#60;0xF2&#62;&#34;,&#34;&#60;0xF3&#62;&#34;,&#34;&#60;0xF4&#62;&#34;,&#34;&#60;0xF5&#62;&#34;,&#34;&#60;0xF6&#62;&#34;,&#34;&#60;0xF7&#62;&#34;,&#34;&#60;0xF8&#62;&#34;,&#34;&#60;0xF9&#62;&#34;,&#34;&#60;0xFA&#62;&#34;,&#34;&#60;0xFB&#62;&#34;,&#34;&#60;0xFC&#62;&#34;,&#34;&#60;0xFD&#62;&#34;,&#34;&#60;0xFE&#62;&#34;,&#34;&#60;0xFF&#62;&#34;,&#34;\u2581&#34;,&#34;a&#34;,&#34;b&#34;,&#34;c&#34;,&#34;d&#34;,&#34;e&#34;,&#34;f&#34;,&#34;g&#34;,&#34;h&#34;],&#34;tokenizer.ggml.token_type&#34;:[2,3,3,3,3,3,4,4,4,4,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,1,1,1,1,1,1,1,1,1],&#34;tokenizer.ggml.unknown_token_id&#34;:0,&#34;tokenizer.ggml.bos_token_id&#34;:1,&#34;tokenizer.ggml.eos_token_id&#34;:2,&#34;tokenizer.chat_template&#34;:&#34;{% for message in messages %}{{ message.role }}: {{ message.content }}&#60;|im_end|&#62;{% endfor %}assistant:&#34;}"/>
		<runtime_options>
			<KV_CACHE_PRECISION value="f16"/>
		</runtime_options>
	</rt_info>
</net>
