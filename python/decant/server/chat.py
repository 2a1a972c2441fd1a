"""/v1/chat/completions"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from starlette.responses import Response

from decant._engine import Engine
from decant._images import has_images
from decant._job import Job
from decant.answers import Logprob, Part, Result, Text, Thoughts, ToolCall
from decant.options import Settings
from decant.server.answering import Answerer, Json, with_logprobs
from decant.server.bodies import AllowedToolsChoice, ChatBody, NamedTool
from decant.server.errors import bad_request
from decant.server.settings import settings_of

# The library takes these from the template's variables. A request has fields of their own for them.
OWN_FIELDS = ("messages", "tools")


def _token_json(token: Logprob) -> Json:
    return {"token": token.text, "logprob": token.logprob, "bytes": list(token.piece)}


class ChatWriter:
    id_prefix = "chatcmpl-"
    whole_object = "chat.completion"
    chunk_object = "chat.completion.chunk"

    def __init__(self, wants_logprobs: bool) -> None:
        self._wants_logprobs = wants_logprobs
        self._begun: set[int] = set()
        self._call_counts: Counter[int] = Counter()

    def whole(self, index: int, result: Result) -> Json:
        return {
            "index": index,
            "message": {**result.message, "refusal": None},
            "logprobs": self._logprobs(result.logprobs) if self._wants_logprobs else None,
            "finish_reason": result.finish_reason,
        }

    def chunks(self, index: int, parts: Sequence[Part], result: Result | None) -> list[Json]:
        chunks = []
        if index not in self._begun:
            self._begun.add(index)
            chunks.append(_chunk(index, {"role": "assistant", "content": ""}))
        for part, tokens in with_logprobs(parts):
            chunks.append(_chunk(index, self._delta(index, part), self._logprobs(tokens) if tokens else None))
        if result:
            chunks.append(_chunk(index, {}) | {"finish_reason": result.finish_reason})
        return chunks

    def _delta(self, index: int, part: Text | Thoughts | ToolCall | None) -> Json:
        match part:
            case Text(text):
                return {"content": text}
            case Thoughts(text):
                return {"reasoning_content": text}
            case ToolCall():
                return {"tool_calls": [self._call(index, part)]}
        return {}

    def _call(self, index: int, call: ToolCall) -> Json:
        position = self._call_counts[index]
        self._call_counts[index] += 1
        function = {"name": call.name, "arguments": call.arguments}
        return {"index": position, "id": call.id, "type": "function", "function": function}

    @staticmethod
    def _logprobs(tokens: Sequence[Logprob]) -> Json:
        content = [_token_json(token) | {"top_logprobs": [*map(_token_json, token.top)]} for token in tokens]
        return {"content": content, "refusal": None}


def _chunk(index: int, delta: Json, logprobs: Json | None = None) -> Json:
    return {"index": index, "delta": delta, "logprobs": logprobs, "finish_reason": None}


def _tool_settings(body: ChatBody) -> Settings:
    tools = {tool.function.name: tool.model_dump(exclude_none=True) for tool in body.tools or []}
    if len(tools) < len(body.tools or []):
        raise bad_request("tools", "two have the same name")
    choice: Any = body.tool_choice
    named: list[NamedTool] = []
    if isinstance(choice, NamedTool):
        named = [choice]
        choice = choice.model_dump()
    elif isinstance(choice, AllowedToolsChoice):
        named = choice.allowed_tools.tools
        choice = choice.allowed_tools.mode
    for tool in named:
        if tool.function.name not in tools:
            raise bad_request("tool_choice", f"`tools` has none with the name '{tool.function.name}'")
    if isinstance(body.tool_choice, AllowedToolsChoice):
        tools = {tool.function.name: tools[tool.function.name] for tool in named}
    if not tools and choice == "required":
        raise bad_request("tool_choice", "a call is required, but there are no `tools`")
    if not tools:
        return {}
    return {"tools": list(tools.values()), "tool_choice": choice, "parallel_tool_calls": body.parallel_tool_calls}


def _changes_prompt(engine: Engine, name: str, values: Sequence[object]) -> bool:
    conversations = ({"messages": [{"role": "user", "content": "Hi"}], name: value} for value in values)
    return len({engine.encode(json.dumps(conversation).encode()).tobytes() for conversation in conversations}) > 1


def _reasoning_variables(engine: Engine, effort: str | None) -> Json:
    """Only a template can ask a model for more or less thought, and one that lacks the variable would ignore it."""
    if effort is None:
        return {}
    can_switch = _changes_prompt(engine, "enable_thinking", [True, False])
    if effort == "none" and can_switch:
        return {"enable_thinking": False}
    if _changes_prompt(engine, "reasoning_effort", ["low", "high"]):
        return {"reasoning_effort": effort}
    way_out = 'leave it out, or give "none" for no thoughts' if can_switch else "leave it out"
    raise bad_request("reasoning_effort", f"this model's chat template has no levels of effort; {way_out}")


@dataclass(frozen=True)
class ChatEndpoint:
    answerer: Answerer
    defaults: Settings
    system_prompt: str | None

    async def respond(self, body: ChatBody) -> Response:
        if body.top_logprobs and not body.logprobs:
            raise bad_request("top_logprobs", "needs `logprobs` to be true")
        writer = ChatWriter(wants_logprobs=bool(body.logprobs))
        with_images = has_images(self._messages(body))
        return await self.answerer.respond(body, 1, lambda: self._jobs(body), writer, with_images=with_images)

    def _jobs(self, body: ChatBody) -> list[Job]:
        settings = settings_of(body, body.max_completion_tokens or body.max_tokens, self.defaults, self.answerer.engine)
        settings.update(_tool_settings(body))
        settings.update({"logprobs": body.logprobs, "top_logprobs": body.top_logprobs})
        settings["variables"] = self._variables(body)
        return self.answerer.engine.chat_jobs(self._messages(body), settings, count=body.n or 1)

    def _messages(self, body: ChatBody) -> list[Json]:
        messages = [{"role": message.role, **(message.model_extra or {})} for message in body.messages]
        if self.system_prompt is None or messages[0]["role"] in ("system", "developer"):
            return messages
        return [{"role": "system", "content": self.system_prompt}, *messages]

    def _variables(self, body: ChatBody) -> Json:
        asked = body.chat_template_kwargs or {}
        for name in asked.keys() & OWN_FIELDS:
            raise bad_request("chat_template_kwargs", f"cannot set `{name}`, which is a field of the request")
        reasoning = _reasoning_variables(self.answerer.engine, body.reasoning_effort)
        return {**(self.defaults.get("variables") or {}), **reasoning, **asked}
