"""The keywords that the module takes. For each of them, None means the default."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

Name = str | os.PathLike[str]
Form = Literal["stateless", "stateful", "genai"]
Weights = Literal["packed", "portable"]
Pooling = Literal["none", "mean", "cls", "last", "rank"]
Adapters = Name | Sequence[Name | tuple[Name, float]]  # each alone, or with a scale in place of 1
Overrides = str | Mapping[str, bool | int | float | str]


class Rope(TypedDict, total=False):
    """The options of RoPE and YaRN, as in llama.cpp. One that is left out comes from the file."""

    rope_scaling: Literal["none", "linear", "yarn"] | None
    rope_freq_base: float | None
    rope_freq_scale: float | None
    rope_scale: float | None
    yarn_orig_ctx: int | None
    yarn_ext_factor: float | None
    yarn_attn_factor: float | None
    yarn_beta_fast: float | None
    yarn_beta_slow: float | None


class Options(Rope, total=False):
    """The fields of decant_options. One that is left out has its default."""

    weights: Weights | None
    context_length: int | None
    exact: bool | None
    no_fusion: bool | None
    overwrite: bool | None
    form: Form | None
    keep_caches: str | None
    pooling: Pooling | None
    zero_point: Literal["exact", "integer"] | None
    pretokenizer: str | None
    attention: Literal["paged", "sdpa", "packed"] | None
    cache_type_k: Literal["f16", "q8_0", "q4_0"] | None
    cache_type_v: Literal["f16", "q8_0", "q4_0"] | None
    spec_type: Literal["none", "ngram", "draft", "mtp"] | None
    spec_draft_n_max: int | None
    threads: int | None
    device: str | None
    cpu: str | None
    override_kv: Overrides | None
    parallel: int | None
    cache_limit: int | None
    lora: Adapters | None


class Sampling(TypedDict, total=False):
    """The fields of decant_sampling. One that is left out is as the file recommends, or else as in llama.cpp."""

    repeat_penalty: float | None
    presence_penalty: float | None
    frequency_penalty: float | None
    repeat_last_n: int | None
    logit_bias: Mapping[int, float] | None  # by token id; -math.inf bans a token
    top_k: int | None
    top_p: float | None
    min_p: float | None
    temperature: float | None
    seed: int | None


class Settings(Sampling, total=False):
    """All that can be asked of one answer."""

    max_tokens: int | None  # 0 for no limit
    stop: str | Sequence[str] | None
    ignore_eos: bool | None  # bans the tokens that end an answer
    logprobs: bool | None
    top_logprobs: int | None  # how many of the likeliest tokens to give beside each
    lora_scales: Sequence[float] | None  # one for each of the model's adapters, in place of its own

    # What the text is held to: one at most
    schema: Mapping[str, Any] | None
    regex: str | None
    grammar: str | None  # GBNF

    # Only for the answer to a conversation
    variables: Mapping[str, Any] | None  # the template's others
    tools: Sequence[Mapping[str, Any]] | None
    tool_choice: Literal["auto", "none", "required"] | Mapping[str, Any] | None
    parallel_tool_calls: bool | None
