"""The requests of OpenAI's API. A field that is not here is refused by name."""

import json
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from decant.server import limits

Item = TypeVar("Item")


def either(description: str) -> WrapValidator:
    """For a union: one message, in place of one for each of its members."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"must be {description}") from None

    return WrapValidator(validate)


def within(most_bytes: int) -> AfterValidator:
    def validate(value: Any) -> Any:
        size = len(json.dumps(value, separators=(",", ":"), default=BaseModel.model_dump))
        if size > most_bytes:
            raise ValueError(f"has {size} bytes, and the most is {most_bytes}")
        return value

    return AfterValidator(validate)


def _refuse_zero(count: int) -> int:
    if count == 0:
        raise ValueError("must be at least 1, or -1 for no limit")
    return count


def _limit_biases(biases: Any) -> Any:
    """Before each is checked, since each could give an error of its own."""
    if isinstance(biases, dict) and len(biases) > limits.LOGIT_BIASES:
        raise ValueError(f"has {len(biases)} entries, and the most is {limits.LOGIT_BIASES}")
    return biases


Many = Annotated[list[Item], Field(min_length=1, fail_fast=True)]
TokenId = Annotated[int, Field(ge=0, lt=2**31)]
TokenIds = Many[Annotated[StrictInt, Field(ge=0, lt=2**31)]]
Texts = Annotated[
    str | Many[str] | TokenIds | Many[TokenIds],
    either("a text, a list of token ids, or a list of either that is not empty"),
]
StopText = Annotated[str, Field(max_length=limits.STOP_CHARACTERS)]
Stops = Annotated[
    StopText | Annotated[list[StopText], Field(max_length=limits.STOPS, fail_fast=True)],
    either(f"a text or a list of up to {limits.STOPS}, each of up to {limits.STOP_CHARACTERS} characters"),
]
MaxTokens = Annotated[int, Field(ge=-1, lt=2**63), AfterValidator(_refuse_zero)]
Probability = Annotated[float, Field(ge=0, le=1)]
Penalty = Annotated[float, Field(ge=-2, le=2)]
Biases = Annotated[dict[TokenId, Annotated[float, Field(ge=-100, le=100)]], BeforeValidator(_limit_biases)]
TopCount = Annotated[int, Field(ge=0, le=limits.TOP_LOGPROBS)]
Schema = Annotated[dict[str, Any], within(limits.SCHEMA_BYTES)]
GrammarText = Annotated[str, Field(max_length=limits.SCHEMA_BYTES)]


class Body(BaseModel):
    """Null means the default, and so also a field that we lack may be null."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _keep_one_unknown(cls, fields: Any) -> Any:
        """Of those that are not null. Each would get an error of its own, and a refusal names only the first."""
        if not isinstance(fields, dict):
            return fields
        names = {field.alias or name for name, field in cls.model_fields.items()}
        unknown = [name for name, value in fields.items() if name not in names and value is not None]
        names.update(unknown[:1])
        return {name: value for name, value in fields.items() if name in names}


class StreamOptions(Body):
    include_usage: bool | None = None
    include_obfuscation: bool | None = None  # padding, which no answer depends on


class JsonSchema(Body):
    name: str | None = None
    description: str | None = None
    strict: bool | None = None  # we always are
    json_schema: Schema = Field(alias="schema")


class ResponseFormat(Body):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: JsonSchema | None = None
    llama_schema: Schema | None = Field(None, alias="schema")  # where llama.cpp's clients put it

    @model_validator(mode="after")
    def _check_schema(self) -> Self:
        count = sum(schema is not None for schema in (self.json_schema, self.llama_schema))
        allowed = {"text": [0], "json_object": [0, 1], "json_schema": [1]}[self.type]
        if count not in allowed:
            raise ValueError("the type json_schema takes one schema, as json_schema.schema, and the type text none")
        return self


class Function(Body):
    name: Annotated[str, Field(min_length=1)]
    description: str | None = None
    parameters: Schema | None = None
    strict: bool | None = None


class Tool(Body):
    type: Literal["function"] = "function"
    function: Function


class FunctionName(Body):
    name: str


class NamedTool(Body):
    type: Literal["function"] = "function"
    function: FunctionName


class AllowedTools(Body):
    mode: Literal["auto", "required"]
    tools: Annotated[Many[NamedTool], Field(max_length=limits.TOOLS)]


class AllowedToolsChoice(Body):
    type: Literal["allowed_tools"]
    allowed_tools: AllowedTools


ToolChoice = Annotated[
    Literal["none", "auto", "required"] | NamedTool | AllowedToolsChoice,
    either('"none", "auto", "required", {"type": "function", "function": {"name": NAME}}, or allowed_tools'),
]


class ChatMessage(BaseModel):
    """The library fits it to the template, and refuses what that would lose."""

    model_config = ConfigDict(extra="allow")

    role: str


class AdapterScale(Body):
    id: Annotated[int, Field(ge=0)]
    scale: Annotated[float, Field(ge=-1000, le=1000)]
    path: str | None = None  # as in an item of GET /lora-adapters, which a client may send back


class ModelBody(Body):
    model: str | None = None  # there is only one
    user: str | None = None


class GenerationBody(ModelBody):
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: Annotated[int, Field(ge=1, le=limits.CHOICES)] | None = None
    max_tokens: MaxTokens | None = None
    stop: Stops | None = None
    seed: Annotated[int, Field(ge=-(2**63), lt=2**64)] | None = None
    temperature: Annotated[float, Field(ge=0, le=100)] | None = None
    top_p: Probability | None = None
    presence_penalty: Penalty | None = None
    frequency_penalty: Penalty | None = None
    logit_bias: Biases | None = None
    response_format: ResponseFormat | None = None

    # As llama.cpp has them, and `regex`
    top_k: Annotated[int, Field(ge=-1, lt=2**31)] | None = None
    min_p: Probability | None = None
    repeat_penalty: Annotated[float, Field(ge=0.001, le=1000)] | None = None
    repeat_last_n: Annotated[int, Field(ge=-1, lt=2**31)] | None = None
    ignore_eos: bool | None = None
    json_schema: Schema | None = None
    grammar: GrammarText | None = None
    regex: GrammarText | None = None
    lora: Annotated[list[AdapterScale], Field(max_length=limits.ADAPTERS, fail_fast=True)] | None = None
    cache_prompt: Literal[True] | None = None  # we always do


class ChatBody(GenerationBody):
    messages: Many[ChatMessage]
    max_completion_tokens: MaxTokens | None = None
    logprobs: bool | None = None
    top_logprobs: TopCount | None = None
    tools: Annotated[list[Tool], Field(max_length=limits.TOOLS, fail_fast=True), within(limits.TOOL_BYTES)] | None = (
        None
    )
    tool_choice: ToolChoice | None = None
    parallel_tool_calls: bool | None = None
    reasoning_effort: str | None = None
    chat_template_kwargs: dict[str, Any] | None = None
    modalities: Many[Literal["text"]] | None = None

    # These change no answer.
    metadata: Any = None
    prediction: Any = None
    prompt_cache_key: Any = None
    prompt_cache_options: Any = None
    prompt_cache_retention: Any = None
    safety_identifier: Any = None
    service_tier: Any = None
    store: Any = None


class CompletionBody(GenerationBody):
    prompt: Texts
    echo: bool | None = None
    logprobs: TopCount | None = None
    best_of: int | None = None


class EmbeddingBody(ModelBody):
    input: Texts
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: Annotated[int, Field(ge=1)] | None = None


class Passage(Body):
    text: str


TextOrPassage = Annotated[str | Passage, either('a text, or {"text": TEXT}')]
Documents = Annotated[Many[TextOrPassage], Field(max_length=limits.EMBEDDING_INPUTS)]


class RerankBody(ModelBody):
    query: TextOrPassage
    documents: Documents | None = None
    top_n: Annotated[int, Field(ge=0)] | None = None
    return_documents: bool | None = None

    # Those of Text Embeddings Inference.
    texts: Documents | None = None
    return_text: bool | None = None
    truncate: bool | None = None


def each_text(texts: str | list[str] | list[int] | list[list[int]]) -> list[Any]:
    if isinstance(texts, str) or isinstance(texts[0], int):
        return [texts]
    return list(texts)
