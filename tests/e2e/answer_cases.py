"""A tool call in each format, for the tests and as seeds for the fuzzer."""

# The call f(n=1) in each format.
DSML = '<｜DSML｜invoke name="f"><｜DSML｜parameter name="n" string="false">1</｜DSML｜parameter></｜DSML｜invoke>'
SAMPLES = {
    "hermes": '<tool_call>{"name": "f", "arguments": {"n": 1}}</tool_call>',
    "qwen": "<tool_call><function=f><parameter=n>1</parameter></function></tool_call>",
    "llama": '<|python_tag|>{"name": "f", "parameters": {"n": 1}}',
    "nemo": '[TOOL_CALLS][{"name": "f", "arguments": {"n": 1}}]',
    "mistral": '[TOOL_CALLS]f[ARGS]{"n": 1}',
    "gemma": "<|tool_call>call:f{n:1}<tool_call|>",
    "harmony": '<|channel|>commentary to=functions.f <|constrain|>json<|message|>{"n": 1}',
    "r1": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>f\n"
    '```json\n{"n": 1}\n```<｜tool▁call▁end｜>',
    "v3.1": '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>f<｜tool▁sep｜>{"n": 1}<｜tool▁call▁end｜>',
    "v3.2": "<｜DSML｜function_calls>" + DSML,
    "v4": "<｜DSML｜tool_calls>" + DSML,
    "glm": "<tool_call>f<arg_key>n</arg_key><arg_value>1</arg_value></tool_call>",
    "lfm2": "<|tool_call_start|>[f(n=1)]<|tool_call_end|>",
}

# What a template must mention to be taken for one of a format.
SIGNS = SAMPLES | {
    "llama": 'Environment: ipython "parameters": ',
    "harmony": "<|channel|><|message|><|call|>",
    "none": "",
}
