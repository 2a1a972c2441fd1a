<?xml version="1.0"?>
<net name="decant" version="11">
	<layers>
		<layer id="0" name="input_ids" type="Parameter" version="opset1">
			<data element_type="i64" shape="?,?"/>
			<output><port id="0" precision="I64" names="input_ids"><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="1" name="/Convert_1" type="Convert" version="opset1">
			<data destination_type="i32"/>
			<input><port id="0"/></input>
			<output><port id="1" precision="I32"><dim>-1</dim><dim>-1</dim></port></output>
		</layer>
		<layer id="2" name="/Const_2" type="Const" version="opset1">
			<data element_type="i32" shape="275" offset="0" size="1100"/>
			<output><port id="0" precision="I32"><dim>275</dim></port></output>
		</layer>
		<layer id="3" name="/Const_3" type="Const" version="opset1">
			<data element_type="i32" shape="275" offset="1152" size="1100"/>
			<output><port id="0" precision="I32"><dim>275</dim></port></output>
		</layer>
		<layer id="4" name="/Const_4" type="Const" version="opset1">
			<data element_type="u8" shape="320" offset="2304" size="320"/>
			<output><port id="0" precision="U8"><dim>320</dim></port></output>
		</layer>
		<layer id="5" name="/Const_5" type="Const" version="opset1">
			<data element_type="i32" shape="7" offset="2624" size="28"/>
			<output><port id="0" precision="I32"><dim>7</dim></port></output>
		</layer>
		<layer id="6" name="/VocabDecoder_6" type="VocabDecoder" version="extension">
			<data skip_tokens=""/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/></input>
			<output><port id="5" precision="I32"><dim>-1</dim></port><port id="6" precision="I32"><dim>-1</dim></port><port id="7" precision="I32"><dim>-1</dim></port><port id="8" precision="I32"><dim>-1</dim></port><port id="9" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="7" name="/FuzeRagged_7" type="FuzeRagged" version="extension">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/><port id="3"/></input>
			<output><port id="4" precision="I32"><dim>-1</dim></port><port id="5" precision="I32"><dim>-1</dim></port></output>
		</layer>
		<layer id="8" name="/UTF8Validate_8" type="UTF8Validate" version="extension">
			<data replace_mode="true"/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="I32"><dim>-1</dim></port><port id="4" precision="I32"><dim>-1</dim></port><port id="5" precision="U8"><dim>-1</dim></port></output>
		</layer>
		<layer id="9" name="/StringTensorPack_9" type="StringTensorPack" version="opset15">
			<data/>
			<input><port id="0"/><port id="1"/><port id="2"/></input>
			<output><port id="3" precision="STRING" names="string_output"><dim>-1</dim></port></output>
		</layer>
		<layer id="10" name="string_output/Result_10" type="Result" version="opset1">
			<data/>
			<input><port id="0"/></input>
		</layer>
	</layers>
	<edges>
		<edge from-layer="0" from-port="0" to-layer="1" to-port="0"/>
		<edge from-layer="1" from-port="1" to-layer="6" to-port="0"/>
		<edge from-layer="2" from-port="0" to-layer="6" to-port="1"/>
		<edge from-layer="3" from-port="0" to-layer="6" to-port="2"/>
		<edge from-layer="4" from-port="0" to-layer="6" to-port="3"/>
		<edge from-layer="5" from-port="0" to-layer="6" to-port="4"/>
		<edge from-layer="6" from-port="5" to-layer="7" to-port="0"/>
		<edge from-layer="6" from-port="6" to-layer="7" to-port="1"/>
		<edge from-layer="6" from-port="7" to-layer="7" to-port="2"/>
		<edge from-layer="6" from-port="8" to-layer="7" to-port="3"/>
		<edge from-layer="7" from-port="4" to-layer="8" to-port="0"/>
		<edge from-layer="7" from-port="5" to-layer="8" to-port="1"/>
		<edge from-layer="6" from-port="9" to-layer="8" to-port="2"/>
		<edge from-layer="8" from-port="3" to-layer="9" to-port="0"/>
		<edge from-layer="8" from-port="4" to-layer="9" to-port="1"/>
		<edge from-layer="8" from-port="5" to-layer="9" to-port="2"/>
		<edge from-layer="9" from-port="3" to-layer="10" to-port="0"/>
	</edges>
	<rt_info>
		<openvino_tokenizers_version value="2026.4.1"/>
		<bos_token_id value="1"/>
		<eos_token_id value="2"/>
		<pad_token_id value="2"/>
	</rt_info>
</net>
