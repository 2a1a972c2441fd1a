"""A model that is loaded to generate, and the making of its jobs. `Chat` and the server both stand on it."""

import json
import math
import operator
from array import array
from collections.abc import Mapping, Sequence
from ctypes import c_int32, c_size_t
from functools import cached_property
from typing import Any, Literal, cast

from decant import _native
from decant._grammar import Constraint, Grammars
from decant._images import Message, Projector, has_own_projector, projector_name, take_images
from decant._job import Job, Plan
from decant._native import (
    DecantError,
    Handle,
    call,
    checked_tokens,
    create,
    given_options,
    handle_array,
    number,
    reword,
    too_long,
    utf8,
)
from decant._opening import collect_notices, native_options, open_model
from decant._scheduler import Scheduler
from decant.options import Name, Options, Sampling, Settings
from decant.tokens import Prompt, Tokenizer, grammar_vocabulary

DEFAULT_PARALLEL = 8
RANDOM_SEED = 2**32 - 1
TEXT_CONSTRAINTS = ("schema", "regex", "grammar")
CALL_CONSTRAINTS = ("tool_choice", "parallel_tool_calls")

Conversation = str | Sequence[Message]  # a plain string is a user's message


def _count(given: Mapping[str, Any], name: str) -> int:
    count = operator.index(given.get(name, 0))
    if not 0 <= count < 2**63:
        raise ValueError(f"option '{name}' cannot be {count}")
    return count


def _stops(given: Mapping[str, Any]) -> list[bytes]:
    stop = given.get("stop", [])
    stops = [utf8(text) for text in ([stop] if isinstance(stop, str) else stop)]
    if any(b"\0" in text for text in stops):
        raise DecantError("a stop string cannot hold the character U+0000", "bad_argument")
    return stops


def _constraint(given: Mapping[str, Any]) -> Constraint:
    held_to = [name for name in TEXT_CONSTRAINTS if name in given]
    if len(held_to) > 1:
        raise DecantError(f"an answer is held to one thing at most, so not to {' and '.join(held_to)}", "bad_argument")
    if not isinstance(given.get("schema", {}), Mapping):
        raise TypeError("option 'schema' is a dict, as json.loads or a pydantic model's model_json_schema() gives")
    return Constraint(**{name: given[name] for name in (*TEXT_CONSTRAINTS, *CALL_CONSTRAINTS) if name in given})


def _conversation_json(messages: list[Message], given: Mapping[str, Any]) -> bytes:
    variables = {**given.get("variables", {}), "messages": messages}
    if "tools" in given:
        variables["tools"] = given["tools"]
    return json.dumps(variables).encode()


class Engine:
    """Any thread may make jobs. `scheduler` runs them."""

    def __init__(
        self,
        model: Name,
        template: str | None,
        draft_model: Name | None,
        mmproj: Name | Literal[False] | None,
        options: Options,
    ) -> None:
        """With `mmproj` false, it takes no images even if the model has a projector."""
        native = native_options(options)
        self.notices = collect_notices(native)
        self._model = open_model(model, native)
        if draft_model is not None:
            native.use_draft_model(open_model(draft_model, _native.Options()))
        self.adapter_count: int = native.adapter_count
        self.tokenizer = Tokenizer._of(self._model, native)
        self._template = None if template is None else create("template", self._model, utf8(template))
        _native.load_openvino()
        self.projector = None
        if mmproj is not False:
            name = projector_name(model, mmproj, options)
            if name or has_own_projector(self._model, options):
                self.projector = Projector(self._model, name, native)
        native.takes_images = self.projector is not None
        context = create("context", self._model, native)
        self.scheduler = Scheduler(context, native.parallel or DEFAULT_PARALLEL)
        self.context_length = number("context_capacity", c_int32, context)
        self.vocabulary_size = number("context_vocabulary_size", c_int32, context)
        self.grammars = Grammars(self.tokenizer.handle, self.vocabulary_size)

    @property
    def template(self) -> Handle:
        """The model's own is parsed only for a conversation, so that one without any can still continue a text."""
        if not self._template:
            self._template = create("template", self._model, None)
        return self._template

    def encode(self, conversation: bytes, images: Sequence[Handle] = ()) -> "array[int]":
        arguments = self.template, self.tokenizer.handle, conversation, handle_array(images), c_size_t(len(images))
        return checked_tokens("template_encode_images", *arguments)

    def chat_jobs(
        self, messages: Conversation, settings: Settings, *, count: int = 1, in_parts: bool = True
    ) -> list[Job]:
        """So many answers to a conversation."""
        given = given_options(settings, Settings.__optional_keys__)
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        bare_messages, image_parts = take_images(messages)
        conversation = _conversation_json(bare_messages, given)
        images = self._encode_images(image_parts)
        return self._jobs(self.encode(conversation, images), images, given, count, conversation, in_parts)

    def completion_jobs(self, prompt: Prompt, settings: Settings, *, count: int = 1) -> list[Job]:
        """So many continuations of a text."""
        given = given_options(settings, Settings.__optional_keys__)
        for name in given.keys() & {"variables", "tools", *CALL_CONSTRAINTS}:
            raise TypeError(f"option '{name}' is for a conversation, and a completion uses no chat template")
        return self._jobs(self.tokenizer._tokens_of(prompt), [], given, count, conversation=None, in_parts=False)

    def _encode_images(self, parts: list[Mapping[str, Any]]) -> list[Handle]:
        if not parts:
            return []
        if not self.projector:
            way_out = "name the model's own with the option mmproj, or give only text"
            raise DecantError(reword(f"a message has an image, and there is no projector; {way_out}"), "unsupported")
        return self.projector.encode(parts, self.context_length)

    def _jobs(
        self,
        prompt: "array[int]",
        images: list[Handle],
        given: Mapping[str, Any],
        count: int,
        conversation: bytes | None,
        in_parts: bool,
    ) -> list[Job]:
        if len(prompt) > self.context_length:
            raise too_long(
                "the prompt", len(prompt), self.context_length, "shorten it, or see the option context_length"
            )
        template = self.template if conversation else None
        wants_logprobs = given.get("logprobs") or given.get("top_logprobs")
        plan = Plan(
            tokenizer=self.tokenizer,
            prompt=prompt,
            images=images,
            max_tokens=_count(given, "max_tokens"),
            stops=_stops(given),
            top_logprobs=_count(given, "top_logprobs") if wants_logprobs else None,
            matcher=self.grammars.compile(_constraint(given), template, conversation),
            template=template if in_parts else None,
            conversation=conversation,
            adapter_scales=self._adapter_scales(given),
        )
        return [Job(plan, self._sampling(given, index)) for index in range(count)]

    def _adapter_scales(self, given: Mapping[str, Any]) -> "array[float] | None":
        if "lora_scales" not in given:
            return None
        scales = array("f", given["lora_scales"])
        if len(scales) != self.adapter_count:
            raise ValueError(f"option 'lora_scales' needs one for each adapter, and there are {self.adapter_count}")
        return scales

    def _sampling(self, given: Mapping[str, Any], index: int) -> _native.Sampling:
        """Answers to one prompt get seeds in a row."""
        chosen = cast(Sampling, {name: value for name, value in given.items() if name in Sampling.__optional_keys__})
        if given.get("ignore_eos"):
            chosen["logit_bias"] = {**given.get("logit_bias", {}), **dict.fromkeys(self._end_tokens, -math.inf)}
        sampling = _native.Sampling()
        call("sampling_defaults", self._model, sampling)
        sampling.update(chosen, Sampling.__optional_keys__)
        if sampling.seed != RANDOM_SEED:
            sampling.seed = (sampling.seed + index) % RANDOM_SEED
        return sampling

    @cached_property
    def _end_tokens(self) -> list[int]:
        return grammar_vocabulary(self.tokenizer.handle, self.vocabulary_size)[1]
