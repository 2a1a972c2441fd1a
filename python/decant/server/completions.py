"""/v1/completions"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from starlette.responses import Response

from decant._job import Job
from decant.answers import Logprob, Part, Result, Text
from decant.options import Settings
from decant.server import limits
from decant.server.answering import Answerer, Json, with_logprobs
from decant.server.bodies import CompletionBody, each_text
from decant.server.errors import bad_request
from decant.server.settings import settings_of
from decant.tokens import Prompt

DEFAULT_MAX_TOKENS = 16  # OpenAI's


def _token_name(token: Logprob) -> str:
    """As OpenAI spells a part of a character."""
    try:
        return token.piece.decode()
    except UnicodeDecodeError:
        return "bytes:" + "".join(f"\\x{byte:02x}" for byte in token.piece)


def _character_count(piece: bytes) -> int:
    """Of those that start in it."""
    return sum(byte & 0xC0 != 0x80 for byte in piece)


class CompletionWriter:
    id_prefix = "cmpl-"
    whole_object = "text_completion"
    chunk_object = "text_completion"

    def __init__(self, wants_logprobs: bool) -> None:
        self.echoes: dict[int, str] = {}  # the prompts that are still to be sent, by choice
        self._wants_logprobs = wants_logprobs
        self._offsets: Counter[int] = Counter()

    def whole(self, index: int, result: Result) -> Json:
        return self._choice(index, result.text, result.logprobs, result)

    def chunks(self, index: int, parts: Sequence[Part], result: Result | None) -> list[Json]:
        chunks = [
            self._choice(index, part.text if isinstance(part, Text) else "", tokens, None)
            for part, tokens in with_logprobs(parts)
        ]
        if result:
            chunks.append(self._choice(index, "", [], result))
        return chunks

    def _choice(self, index: int, text: str, tokens: Sequence[Logprob], result: Result | None) -> Json:
        return {
            "index": index,
            "text": self.echoes.pop(index, "") + text,
            "logprobs": self._logprobs(index, tokens) if self._wants_logprobs else None,
            "finish_reason": result.finish_reason if result else None,
        }

    def _logprobs(self, index: int, tokens: Sequence[Logprob]) -> Json:
        offsets = []
        for token in tokens:
            offsets.append(self._offsets[index])
            self._offsets[index] += _character_count(token.piece)
        return {
            "tokens": [_token_name(token) for token in tokens],
            "token_logprobs": [token.logprob for token in tokens],
            "top_logprobs": [_by_name([*token.top, token]) for token in tokens],
            "text_offset": offsets,
        }


def _by_name(tokens: Sequence[Logprob]) -> dict[str, float]:
    """Of tokens with the same text, the first stands for all."""
    logprobs: dict[str, float] = {}
    for token in tokens:
        logprobs.setdefault(_token_name(token), token.logprob)
    return logprobs


def _check(body: CompletionBody, prompt_count: int) -> None:
    count = body.n or 1
    if prompt_count * count > limits.CHOICES:
        raise bad_request("prompt", f"that makes {prompt_count * count} choices, and the most is {limits.CHOICES}")
    if body.best_of not in (None, count):
        raise bad_request("best_of", "Decant does not rank answers; ask for `n` with `logprobs`, and choose")
    if body.echo and body.logprobs is not None:
        raise bad_request("echo", "Decant gives no log-probabilities of a prompt; leave out `echo` or `logprobs`")


@dataclass(frozen=True)
class CompletionEndpoint:
    answerer: Answerer
    defaults: Settings

    async def respond(self, body: CompletionBody) -> Response:
        prompts = each_text(body.prompt)
        _check(body, len(prompts))
        writer = CompletionWriter(wants_logprobs=body.logprobs is not None)
        return await self.answerer.respond(body, len(prompts), lambda: self._jobs(body, prompts, writer), writer)

    def _jobs(self, body: CompletionBody, prompts: Sequence[Prompt], writer: CompletionWriter) -> list[Job]:
        engine = self.answerer.engine
        is_limit_given = "max_tokens" in body.model_fields_set or self.defaults.get("max_tokens")
        settings = settings_of(body, body.max_tokens if is_limit_given else DEFAULT_MAX_TOKENS, self.defaults, engine)
        settings.update({"variables": None, "logprobs": body.logprobs is not None, "top_logprobs": body.logprobs})
        jobs: list[Job] = []
        for prompt in prompts:
            first = len(jobs)
            jobs += engine.completion_jobs(prompt, settings, count=body.n or 1)
            if body.echo:
                text = prompt if isinstance(prompt, str) else engine.tokenizer.decode(prompt)
                writer.echoes |= dict.fromkeys(range(first, len(jobs)), text)
        return jobs
