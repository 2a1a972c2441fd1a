"""A tool call in each format, for the tests and as seeds for the fuzzer."""

# The public templates that are in each format.
FORMATS = {
    "hermes": """Bielik-11B-v3.0-Instruct MiMo-VL NousResearch-Hermes-2-Pro-Llama-3-8B-tool_use Qwen-QwQ-32B Reka-Edge
        NousResearch-Hermes-3-Llama-3.1-8B-tool_use Qwen-Qwen2.5-7B-Instruct Qwen-Qwen3-0.6B""",
    "qwen": "NVIDIA-Nemotron-3-Nano-30B-A3B-BF16 Qwen3-Coder Qwen3.5-4B StepFun3.5-Flash stepfun-ai-Step-3.5-Flash",
    "llama": "meta-llama-Llama-3.1-8B-Instruct meta-llama-Llama-3.2-3B-Instruct meta-llama-Llama-3.3-70B-Instruct",
    "nemo": "mistralai-Mistral-Nemo-Instruct-2407",
    "mistral": """mistralai-Ministral-3-14B-Reasoning-2512 Mistral-Small-3.2-24B-Instruct-2506
        unsloth-mistral-Devstral-Small-2507""",
    "gemma": "google-gemma-4-31B-it google-gemma-4-31B-it-interleaved",
    "harmony": "openai-gpt-oss-120b",
    "r1": "deepseek-ai-DeepSeek-R1-Distill-Qwen-32B deepseek-ai-DeepSeek-R1-Distill-Llama-8B llama-cpp-deepseek-r1",
    "v3.1": "deepseek-ai-DeepSeek-V3.1",
    "v3.2": "deepseek-ai-DeepSeek-V3.2",
    "v4": "deepseek-ai-DeepSeek-V4",
    "glm": "GLM-4.6 GLM-4.7-Flash GLM-5.2",
    "lfm2": "LFM2-8B-A1B LFM2.5-Instruct",
}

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
