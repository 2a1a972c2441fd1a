"""Requests of every kind, each with the check of its reply. llama.cpp gives the right answers beforehand."""

import json
import socket
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from random import Random
from urllib.parse import urlsplit

import llama_cpp
import numpy as np
import pytest
from serving import CHAT, COMPLETIONS, EMBEDDINGS, user
from support import log_softmax, write_tiny
from talkers import KEYS, SIZES, TOKENS

from tools import oracle

CONTEXT = 8192
PARALLEL = 8
LONG = 3000  # tokens, which take several steps to read
MIB = 1 << 20
WORDS = [token for token in TOKENS if token.startswith("[")]
# Rounding moves a logit by less than this. An answer is asked for only as far as each word leads by twice as much.
ROUNDING = 0.05


def write_model(path):
    """A random model that says only the numbered words, unless a grammar makes it spell something else."""
    output = np.random.default_rng(2).standard_normal((SIZES.vocabulary, SIZES.width), np.float32) / 6
    output[[token not in WORDS for token in TOKENS]] /= 100
    return write_tiny(path, KEYS, {"output.weight": output}, replace(SIZES, context=CONTEXT))


@dataclass
class Answer:
    prompt_tokens: int = 0
    words: list[str] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)


class Reference:
    """llama.cpp, on one prompt at a time."""

    def __init__(self, path, model, context):
        self.path, self.model, self.context = path, model, context

    def tokens(self, text):
        return oracle.tokenize(self.model, text.encode())

    def answer(self, prompt, most_words):
        """The greedy one, up to its first near tie."""
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(self.context), False)
        tokens = self.tokens(prompt)
        answer = Answer(prompt_tokens=len(tokens))
        while len(answer.words) < most_words:
            row = log_softmax(oracle.decode(self.context, tokens, len(TOKENS))[-1:])[0]
            second, best = np.argsort(row)[-2:]
            if row[best] - row[second] < 2 * ROUNDING:
                break
            answer.words.append(TOKENS[best])
            answer.logprobs.append(row[best])
            tokens = [best]
        return answer

    def embedding(self, text):
        vector = oracle.embeddings(self.path, self.tokens(text), "MEAN").ravel()
        return vector / np.linalg.norm(vector)


@contextmanager
def reference(path):
    params = oracle.context_params(range(512), 512)
    params.n_threads = params.n_threads_batch = 1
    with oracle.load(path) as model, oracle.new_context(model, params) as context:
        yield Reference(path, model, context)


# ---- Reading replies ----


@dataclass
class Choice:
    text: str = ""
    logprobs: list[float] = field(default_factory=list)
    calls: list[dict] = field(default_factory=list)
    finish_reason: str | None = None

    def add(self, part):
        """The whole of it or a chunk, from either endpoint."""
        assert not self.finish_reason
        message = part.get("message") or part.get("delta") or {}
        logprobs = part["logprobs"] or {}
        self.text += part.get("text") or message.get("content") or ""
        self.logprobs += logprobs.get("token_logprobs") or [token["logprob"] for token in logprobs.get("content", [])]
        self.calls += [call["function"] for call in message.get("tool_calls", [])]
        self.finish_reason = part["finish_reason"]


def choices_and_usage(server, path, body):
    with closing(server.send(path, body)) as connection:
        reply = connection.getresponse()
        content = reply.read().decode()
    assert reply.status == 200, content
    if body.get("stream"):
        *events, last = (event.removeprefix("data: ") for event in content.split("\n\n")[:-1])
        assert last == "[DONE]"
        objects = [json.loads(event) for event in events]
    else:
        objects = [json.loads(content)]
    assert len({each["id"] for each in objects}) == 1
    choices = {}
    for part in (part for each in objects for part in each["choices"]):
        choices.setdefault(part["index"], Choice()).add(part)
    return [choices[index] for index in range(len(choices))], objects[-1]["usage"]


# ---- The checks. Each takes the server last ----


def check_answers(path, body, answers, server):
    choices, usage = choices_and_usage(server, path, body)
    expected = [answer for answer in answers for _ in range(body.get("n", 1))]
    assert [choice.text for choice in choices] == ["".join(answer.words) for answer in expected]
    assert {choice.finish_reason for choice in choices} == {"stop" if "stop" in body else "length"}
    assert usage["prompt_tokens"] == sum(answer.prompt_tokens for answer in answers)
    if "logprobs" in body:
        for choice, answer in zip(choices, expected, strict=True):
            assert choice.logprobs == pytest.approx(answer.logprobs, abs=ROUNDING)


def check_json(body, value, server):
    (choice,), _ = choices_and_usage(server, CHAT, body)
    assert choice.finish_reason == "stop"
    assert json.loads(choice.text) == value


def check_call(body, name, arguments, server):
    (choice,), _ = choices_and_usage(server, CHAT, body)
    assert choice.finish_reason == "tool_calls"
    assert [(call["name"], json.loads(call["arguments"])) for call in choice.calls] == [(name, arguments)]


def check_embeddings(texts, vectors, server):
    status, reply = server.ask(EMBEDDINGS, {"input": texts})
    assert status == 200, reply
    np.testing.assert_allclose([item["embedding"] for item in reply["data"]], vectors, atol=2e-3)


def check_refusal(path, body, status, words, server):
    """A tuple goes in chunks, with no length ahead of it."""
    actual, reply = server.ask(path, body)
    assert actual == status, reply
    assert reply["error"].keys() == {"message", "type", "param", "code"}
    assert words in reply["error"]["message"], reply


def leave_in_body(path, server):
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as connection:
        connection.sendall(f'POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\n{{"n": '.encode())


def leave_after(seconds, path, body, server):
    with closing(server.send(path, body)):
        time.sleep(seconds)


def leave_in_stream(path, body, server):
    with closing(server.send(path, body | {"stream": True})) as connection, connection.getresponse() as reply:
        assert reply.status == 200
        assert reply.readline().startswith(b"data: ")


# ---- Making the cases ----

TOO_LARGE = b" " * (8 * MIB + 1)
HI = {"messages": user("[1]")}
BAD_FOR_TEXT = [
    (CHAT, b'{"messages": [', 400, "not JSON"),
    (CHAT, b'{"messages": "\xff"}', 400, "not JSON"),
    (CHAT, b"[]", 400, "JSON object"),
    (CHAT, {"messages": []}, 400, "messages"),
    (CHAT, {"messages": user([{"type": "image_url", "image_url": {"url": "data:,"}}])}, 400, "no projector"),
    (CHAT, HI | {"temperature": "warm"}, 400, "temperature"),
    (CHAT, HI | {"best_of": 2}, 400, "best_of"),
    (CHAT, HI | {"tool_choice": "required"}, 400, "tools"),
    (CHAT, HI | {"json_schema": {"type": "array", "uniqueItems": True}}, 400, "uniqueItems"),
    (CHAT, HI | {"logit_bias": {"99999": 1}, "stream": True}, 400, "99999"),
    (COMPLETIONS, {"prompt": [1, 99999]}, 400, "99999"),
    (EMBEDDINGS, {"input": "[1]"}, 400, "makes text"),
    ("/v1/nothing", {}, 404, "/v1"),
]
OVERSIZED_FOR_TEXT = [
    (CHAT, TOO_LARGE, 413, "larger than"),
    (CHAT, (b" " * MIB,) * 9, 413, "larger than"),
    (CHAT, b"[" * 100_000, 400, "deep"),
    (CHAT, {"messages": user("[1]" * 100_000)}, 400, f"context of {CONTEXT}"),
    (CHAT, HI | {"json_schema": {"description": "a" * MIB}}, 400, "json_schema"),
    (COMPLETIONS, {"prompt": [5] * (CONTEXT + 1), "stream": True}, 400, f"{CONTEXT + 1} tokens"),
    (COMPLETIONS, {"prompt": "[1]", "n": 1000}, 400, "128"),
]
BAD_FOR_EMBEDDINGS = [
    (EMBEDDINGS, b"{", 400, "not JSON"),
    (EMBEDDINGS, {"input": []}, 400, "input"),
    (EMBEDDINGS, {"input": [[1], [1, 99999]]}, 400, "99999"),
    (EMBEDDINGS, {"input": ["[1]", "[1]" * CONTEXT]}, 400, "index 1"),
    (EMBEDDINGS, {"input": ["[1]"] * 3000}, 400, "3000 texts"),
    (EMBEDDINGS, TOO_LARGE, 413, "larger than"),
    (CHAT, HI, 400, "makes embeddings"),
]


class Cases:
    """A case is a check with all its arguments but the server. No two prompts are alike, but many start alike."""

    def __init__(self, reference, seed):
        self.reference = reference
        self.random = Random(seed)
        self.starts = ["", "", *(self.words(30, 150) for _ in range(6))]
        self.answers = []  # all that are expected
        texts = [self.words(1, 200) for _ in range(100)]
        self.vectors = {text: reference.embedding(text) for text in texts}

    def for_text(self, count):
        shares = {
            self.chat: 25,
            self.completion: 15,
            self.stopped: 8,
            self.schema: 8,
            self.tool_call: 6,
            self.cancelled: 15,
            partial(self.refused, BAD_FOR_TEXT): 10,
            partial(self.refused, OVERSIZED_FOR_TEXT): 5,
        }
        return self.mixed(shares, count)

    def for_embeddings(self, count):
        shares = {self.embedding: 6, self.cancelled_embedding: 1, partial(self.refused, BAD_FOR_EMBEDDINGS): 2}
        return self.mixed(shares, count)

    def mixed(self, shares, count):
        return [make() for make in self.random.choices(list(shares), list(shares.values()), k=count)]

    def words(self, fewest, most):
        return "".join(self.random.choices(WORDS, k=self.random.randint(fewest, most)))

    def question(self, length, written="{}"):
        """A text, and the answer of so many words to the prompt that is `written` with it."""
        while True:
            text = self.random.choice(self.starts) + self.words(4, 40)
            answer = self.reference.answer(written.format(text), length)
            if len(answer.words) == length:
                self.answers.append(answer)
                return text, answer

    def some_of(self, *choices):
        """Each set of fields has a chance of one in three."""
        return {name: value for fields in choices if self.random.random() < 1 / 3 for name, value in fields.items()}

    def greedy(self, length, *more):
        stream = {"stream": True, "stream_options": {"include_usage": True}}
        sampled = {"temperature": 1, "top_k": 1}
        return {"max_tokens": length, "temperature": 0} | self.some_of(stream, sampled, *more)

    def chat(self):
        length = self.random.randint(3, 10)
        text, answer = self.question(length, "<|im_start|>user:{}")
        fields = self.greedy(length, {"n": 3}, {"logprobs": True, "top_logprobs": 5})
        return partial(check_answers, CHAT, {"messages": user(text), **fields}, [answer])

    def completion(self):
        length = self.random.randint(3, 10)
        texts, answers = zip(*(self.question(length) for _ in range(self.random.randint(1, 3))), strict=True)
        tokens = {"prompt": [self.reference.tokens(text) for text in texts]}
        fields = self.greedy(length, {"n": 2}, {"logprobs": 2}, tokens)
        return partial(check_answers, COMPLETIONS, {"prompt": texts, **fields}, answers)

    def stopped(self):
        text, answer = self.question(8)
        said = "".join(answer.words)
        stop = "".join(answer.words[5:7])[1:-1]  # from inside one token to inside the next
        cut = replace(answer, words=[said[: said.index(stop)]])
        return partial(check_answers, COMPLETIONS, {"prompt": text, "stop": ["never", stop], **self.greedy(99)}, [cut])

    def only_value(self):
        """A schema that allows one value, and that value."""
        key, number = f"key{self.random.randrange(10**6)}", self.random.randrange(10**6)
        properties = {key: {"type": "integer", "minimum": number, "maximum": number}}
        schema = {"type": "object", "properties": properties, "required": [key], "additionalProperties": False}
        return schema, {key: number}

    def schema(self):
        schema, value = self.only_value()
        response_format = {"type": "json_schema", "json_schema": {"name": "one", "schema": schema}}
        body = {"messages": user(self.words(4, 40)), "response_format": response_format, **self.greedy(500)}
        return partial(check_json, body, value)

    def tool_call(self):
        schema, arguments = self.only_value()
        name = f"tool{self.random.randrange(10**6)}"
        tools = [{"type": "function", "function": {"name": name, "parameters": schema}}]
        choice = self.random.choice(["required", {"type": "function", "function": {"name": name}}])
        body = {"messages": user(self.words(4, 40)), "tools": tools, "tool_choice": choice, **self.greedy(500)}
        return partial(check_call, body | {"parallel_tool_calls": False}, name, arguments)

    def cancelled(self):
        """None of these answers would end before the context is full."""
        endless = {"max_tokens": -1, "temperature": 0}
        chat = {"messages": user(self.words(4, 40)), **endless}
        short_and_long = {"prompt": [self.words(1, 4), self.starts[-1] + self.words(LONG, LONG)], **endless}
        stages = [
            partial(leave_in_body, CHAT),
            partial(leave_after, 0, CHAT, chat),
            partial(leave_after, self.random.random() / 4, CHAT, chat),
            partial(leave_in_stream, CHAT, chat | {"regex": r"(\[\d+\])+", "logprobs": True}),
            partial(leave_in_stream, CHAT, chat | {"n": PARALLEL + 2}),  # while some are queued
            partial(leave_in_stream, COMPLETIONS, short_and_long),  # while the long one is read
        ]
        return self.random.choice(stages)

    def refused(self, refusals):
        return partial(check_refusal, *self.random.choice(refusals))

    def embedding(self):
        texts = self.random.sample(list(self.vectors), self.random.randint(1, 8))
        return partial(check_embeddings, texts, [self.vectors[text] for text in texts])

    def cancelled_embedding(self):
        many = {"input": list(self.vectors) * 4}
        stages = [partial(leave_in_body, EMBEDDINGS), partial(leave_after, self.random.random() / 20, EMBEDDINGS, many)]
        return self.random.choice(stages)
