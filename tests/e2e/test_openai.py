"""The official client against `decant serve`: three everyday jobs on real models, and then each field of the API."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
import openai
import pydantic
import pytest
from answer_cases import SAMPLES, SIGNS
from serving import CHAT, COMPLETIONS, served, user
from support import decant
from talkers import TOKENS, write_babbler, write_reciter, write_scripted

from tools import oracle, published, smollm2

pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")  # what the client says of completions

FACTS = [
    "The office's printer is on the third floor.",
    "Mara's cat is called Biscuit.",
    "Invoices are paid on the last Friday of each month.",
]
WEATHER = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "Gives the temperature in a city",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    },
}


def client_fixture(make_model, *flags, strict=True):
    @pytest.fixture(scope="module")
    def fixture(tmp_path_factory):
        with served(make_model(tmp_path_factory.mktemp("served") / "model.gguf"), "-t", 1, *flags) as server:
            yield server.client(strict=strict)

    return fixture


smol = client_fixture(lambda path: smollm2.model("Q8_0"))
minilm = client_fixture(lambda path: published.minilm(), strict=False)
scripted = client_fixture(write_scripted, "--temp", 0, "-c", 64)


@pytest.fixture(scope="module")
def babbler_file(tmp_path_factory):
    return write_babbler(tmp_path_factory.mktemp("babbler") / "babbler.gguf")


@pytest.fixture(scope="module")
def babbler(babbler_file):
    with served(babbler_file, "--exact", "-t", 1) as server:
        yield server


def whole_and_streamed(client, **fields):
    """The same request both ways. The client puts the stream's chunks together."""
    whole = client.chat.completions.create(model="any", **fields)
    with client.chat.completions.stream(model="any", stream_options={"include_usage": True}, **fields) as stream:
        stream.until_done()
        return whole, stream.current_completion_snapshot


def texts(completion):
    return [choice.message.content for choice in completion.choices]


# ---- The three jobs ----


def test_retrieval(smol, minilm):
    question = "What is the name of Mara's pet?"
    documents = np.array([item.embedding for item in minilm.embeddings.create(model="any", input=FACTS).data])
    (query,) = minilm.embeddings.create(model="any", input=question).data
    found = FACTS[np.argmax(documents @ query.embedding)]
    assert found == FACTS[1]
    answer = smol.chat.completions.create(
        model="any", messages=user(f"{found} {question}"), temperature=0, max_tokens=30
    )
    assert "Biscuit" in answer.choices[0].message.content


def test_extraction(smol):
    class Person(pydantic.BaseModel):
        name: str
        age: int
        city: Literal["Bern", "Oslo", "Lima"]

    messages = user("Give the name, age and city as JSON: Anna is 31 years old and lives in Oslo.")
    answer = smol.chat.completions.parse(model="any", messages=messages, response_format=Person, temperature=0)
    assert answer.choices[0].message.parsed == Person(name="Anna", age=31, city="Oslo")


def test_an_agent(smol):
    messages = user("How warm is it in Paris?")
    fields = {"model": "any", "tools": [WEATHER], "temperature": 0, "max_tokens": 60}
    (choice,) = smol.chat.completions.create(
        messages=messages, tool_choice="required", parallel_tool_calls=False, **fields
    ).choices
    (call,) = choice.message.tool_calls
    assert (choice.finish_reason, call.function.name) == ("tool_calls", "get_weather")
    assert json.loads(call.function.arguments)["city"] == "Paris"

    messages += [choice.message, {"role": "tool", "tool_call_id": call.id, "content": "It is 23 degrees in Paris."}]
    schema = {"type": "object", "properties": {"degrees": {"type": "integer"}}, "required": ["degrees"]}
    form = {"type": "json_schema", "json_schema": {"name": "report", "schema": schema}}
    answer = smol.chat.completions.create(messages=messages, tool_choice="none", response_format=form, **fields)
    assert json.loads(answer.choices[0].message.content)["degrees"] == 23
    assert answer.usage.prompt_tokens_details.cached_tokens > 50


# ---- Tool calls and thoughts ----


def distinct_pieces(text):
    pieces = [""]
    for character in text:
        if len(pieces[-1]) >= 4 and pieces[-1] not in pieces[:-1]:
            pieces.append("")
        pieces[-1] += character
    if len(pieces[-1]) < 4 or pieces[-1] in pieces[:-1]:
        pieces[-2:] = ["".join(pieces[-2:])]
    return pieces


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_of_call_arrives_parsed(tmp_path, module, name):
    """In this process, since starting a server for each would take long."""
    from decant.server import create_app
    from fastapi.testclient import TestClient

    template = (
        "{# " + SIGNS[name] + " #}{{ tools | tojson if tools }}{% for m in messages %}{{ m.content }}{% endfor %}:"
    )
    thought = (
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant" if name == "harmony" else "<think>Hm.</think>"
    )
    controls = re.findall("<｜tool▁.*?｜>", SAMPLES[name])  # as in a word, SentencePiece takes ▁ for a space
    script = []
    for part in filter(None, re.split("(<｜tool▁.*?｜>)", thought + SAMPLES[name])):
        script += [part] if part in controls else distinct_pieces(part)
    model = write_reciter(tmp_path / "caller.gguf", script, controls, template)
    tool = {"name": "f", "parameters": {"type": "object", "properties": {"n": {"type": "integer"}}}}
    with TestClient(create_app(model, threads=1)) as transport:
        client = openai.OpenAI(
            base_url="http://localhost/v1", api_key="none", http_client=transport, _strict_response_validation=True
        )
        both = whole_and_streamed(
            client, messages=user("a"), tools=[{"type": "function", "function": tool}], temperature=0
        )
    for completion in both:
        (choice,) = completion.choices
        (call,) = choice.message.tool_calls
        assert (call.function.name, json.loads(call.function.arguments)) == ("f", {"n": 1})
        assert (choice.finish_reason, choice.message.reasoning_content) == ("tool_calls", "Hm.")
        assert call.id and not choice.message.content


def test_two_calls_have_their_places_in_a_stream(tmp_path):
    calls = [SAMPLES["hermes"], SAMPLES["hermes"].replace("1", "2")]
    template = "{# <tool_call></tool_call> #}{{ tools | tojson if tools }}{{ messages[-1].content }}:"
    tools = [{"type": "function", "function": {"name": name}} for name in "fg"]
    with served(write_reciter(tmp_path / "caller.gguf", ["Wait.", *calls], [], template), "--temp", 0) as server:
        for completion in whole_and_streamed(server.client(), messages=user("a"), tools=tools):
            message = completion.choices[0].message
            assert message.content == "Wait."
            assert [call.function.arguments for call in message.tool_calls] == ['{"n": 1}', '{"n": 2}']
            assert len({call.id for call in message.tool_calls}) == 2


def test_a_choice_among_tools_is_kept(smol):
    clock = {"type": "function", "function": {"name": "get_time", "parameters": {"type": "object", "properties": {}}}}
    named = {"type": "function", "function": {"name": "get_time"}}
    allowed = {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [named]}}
    for choice in named, allowed:
        answer = smol.chat.completions.create(
            model="any",
            messages=user("How warm is it in Paris?"),
            tools=[WEATHER, clock],
            tool_choice=choice,
            parallel_tool_calls=False,
            temperature=0,
            max_tokens=80,
        )
        assert [call.function.name for call in answer.choices[0].message.tool_calls] == ["get_time"]


def test_effort_goes_to_a_template_that_has_a_use_for_it(tmp_path):
    template = "{{ messages[-1].content }}{{ {'low': 'count', 'high': 'price'}.get(reasoning_effort, '') }}"
    with served(write_scripted(tmp_path / "model.gguf"), "--temp", 0, "--chat-template", template) as server:
        answer = server.client().chat.completions.create(model="any", messages=user("a"), reasoning_effort="low")
        assert texts(answer) == [" one two three"]


# ---- Chat completions ----


def test_an_answer_is_the_commands(babbler, babbler_file):
    flags = ["--seed", 7, "--temp", 1.5, "--top-p", 0.9, "--presence-penalty", 0.5, "-l", f"{TOKENS.index('[3]')}+2"]
    expected = json.loads(decant("run", babbler_file, "-p", "[1]", "-n", 20, "--exact", "--json", *flags).stdout)
    fields = {"seed": 7, "temperature": 1.5, "top_p": 0.9, "presence_penalty": 0.5}
    bias = {str(TOKENS.index("[3]")): 2}
    for ours in whole_and_streamed(babbler.client(), messages=user("[1]"), max_tokens=20, logit_bias=bias, **fields):
        assert texts(ours) == [expected["choices"][0]["message"]["content"]]
        assert ours.usage.model_dump(include=set(expected["usage"])) == expected["usage"]
        assert (ours.model, ours.choices[0].finish_reason) == ("babbler", "length")


def test_n_answers_are_those_of_seeds_in_a_row(babbler):
    client, fields = babbler.client(), {"messages": user("[2][5]"), "max_completion_tokens": 9, "temperature": 2}
    alone = [client.chat.completions.create(model="any", seed=2**40 + index, **fields) for index in range(3)]
    expected = [text for completion in alone for text in texts(completion)]
    assert len(set(expected)) == 3
    for completion in whole_and_streamed(client, n=3, seed=2**40, **fields):
        assert texts(completion) == expected
        assert (completion.usage.prompt_tokens, completion.usage.completion_tokens) == (
            alone[0].usage.prompt_tokens,
            27,
        )


def test_clients_at_once_get_their_own_answers(babbler):
    client = babbler.client()

    def answer(index):
        fields = {"messages": user(f"[{index}]"), "max_tokens": 30, "seed": index}
        return texts(client.chat.completions.create(model="any", **fields))[0]

    alone = [answer(index) for index in range(12)]
    assert len(set(alone)) == 12
    with ThreadPoolExecutor(12) as threads:
        assert list(threads.map(answer, range(12))) == alone


@pytest.mark.parametrize(
    ("word", "fields", "text", "reason"),
    [
        ("count", {}, " one two three", "stop"),
        ("count", {"stop": "wo"}, " one t", "stop"),
        ("count", {"stop": ["", "x", "e t"]}, " on", "stop"),
        ("count", {"max_tokens": 2}, " one two", "length"),
        ("count", {"max_tokens": -1, "n": None, "tools": [], "extra_body": {"audio": None}}, " one two three", "stop"),
        ("price", {}, "€\ufffdfive", "stop"),
        ("sing", {}, " la" * 57, "length"),
    ],
)
def test_where_an_answer_ends(scripted, word, fields, text, reason):
    for completion in whole_and_streamed(scripted, messages=user(word), **fields):
        assert (texts(completion), completion.choices[0].finish_reason) == ([text], reason)


def test_ignore_eos_goes_on(scripted):
    fields = {"model": "any", "messages": user("count"), "max_tokens": 9, "extra_body": {"ignore_eos": True}}
    assert scripted.chat.completions.create(**fields).usage.completion_tokens == 9


def test_logprobs_are_llama_cpps(babbler, babbler_file):
    prompt = json.loads(decant("tokenize", babbler_file, "-p", "<|im_start|>user:[4]").stdout)
    fields = {"max_tokens": 5, "seed": 1, "logprobs": True, "top_logprobs": 3}
    for completion in whole_and_streamed(babbler.client(), messages=user("[4]"), **fields):
        tokens = completion.choices[0].logprobs.content
        assert ["".join(token.token for token in tokens)] == texts(completion)
        ids = [TOKENS.index(bytes(token.bytes).decode()) for token in tokens]
        logits = oracle.logits(babbler_file, prompt + ids)[len(prompt) - 1 : -1]
        expected = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        for token, id, row in zip(tokens, ids, expected, strict=True):
            assert token.logprob == pytest.approx(row[id], abs=1e-3)
            assert [top.logprob for top in token.top_logprobs] == pytest.approx(np.sort(row)[:-4:-1], abs=1e-3)


def test_a_stream_is_server_sent_events(babbler):
    body = {"messages": user("[1]"), "max_tokens": 3, "stream": True, "stream_options": {"include_usage": True}}
    reply = babbler.send(CHAT, body).getresponse()
    assert reply.headers["Content-Type"].startswith("text/event-stream")
    *events, done, rest = reply.read().decode().split("\n\n")
    assert (done, rest) == ("data: [DONE]", "")
    *chunks, last = (json.loads(event.removeprefix("data: ")) for event in events)
    assert chunks[0]["choices"][0]["delta"] == {"role": "assistant", "content": ""}
    assert [chunk["choices"][0]["finish_reason"] for chunk in chunks] == [None] * (len(chunks) - 1) + ["length"]
    assert all(chunk["usage"] is None and chunk["id"] == last["id"] for chunk in chunks)
    assert (last["choices"], last["usage"]["completion_tokens"]) == ([], 3)


@pytest.mark.parametrize(
    ("fields", "pattern"),
    [
        ({"regex": r"(\[7\]|\[8\]){3}"}, r"(\[7\]|\[8\]){3}"),
        ({"grammar": 'root ::= "yes" | "no"'}, "yes|no"),
        ({"json_schema": {"enum": [11, 12]}}, "11|12"),
        ({"response_format": {"type": "json_object", "schema": {"const": {}}}, "grammar": ""}, r"\{\s*\}"),
        ({"response_format": {"type": "json_object"}}, r"(?s)\{.*"),
    ],
)
def test_each_way_to_hold_a_text(smol, fields, pattern):
    chat = smol.chat.completions.create(model="any", messages=user("Hi"), max_tokens=12, seed=1, extra_body=fields)
    plain = smol.completions.create(model="any", prompt="Hi", max_tokens=12, seed=1, extra_body=fields)
    assert re.fullmatch(pattern, texts(chat)[0]) and re.fullmatch(pattern, plain.choices[0].text)


# ---- Completions ----


def test_a_completion_is_the_commands(babbler, babbler_file):
    expected = decant("run", babbler_file, "-p", "[1][2]", "--raw", "-n", 16, "--exact", "-s", 3).stdout.strip()
    ids = json.loads(decant("tokenize", babbler_file, "-p", "[1][2]").stdout)
    client = babbler.client()
    for prompt in "[1][2]", ids, ["[1][2]"], [ids]:
        (choice,) = client.completions.create(model="any", prompt=prompt, seed=3).choices
        assert (choice.text, choice.finish_reason) == (expected, "length")
    assert client.completions.create(model="any", prompt=ids, seed=3, echo=True).choices[0].text == "[1][2]" + expected


def test_many_prompts_with_n_answers_each(scripted):
    fields = {"model": "any", "prompt": ["count", "price"], "n": 2, "max_tokens": None, "echo": True}
    expected = ["count one two three"] * 2 + ["price€\ufffdfive"] * 2
    whole = scripted.completions.create(**fields)
    assert [(choice.index, choice.text) for choice in whole.choices] == list(enumerate(expected))
    assert whole.usage.prompt_tokens == 4

    lenient = openai.OpenAI(base_url=scripted.base_url, api_key="none")
    streamed = [""] * 4
    for chunk in lenient.completions.create(stream=True, **fields):
        streamed[chunk.choices[0].index] += chunk.choices[0].text
    assert streamed == expected


def test_a_completions_logprobs(scripted):
    logprobs = scripted.completions.create(model="any", prompt="count", logprobs=2).choices[0].logprobs
    assert (logprobs.tokens, logprobs.text_offset) == ([" one", " two", " three"], [0, 4, 8])
    assert [max(top, key=top.get) for top in logprobs.top_logprobs] == logprobs.tokens
    assert [max(top.values()) for top in logprobs.top_logprobs] == logprobs.token_logprobs
    logprobs = scripted.completions.create(model="any", prompt="price", logprobs=0, max_tokens=3).choices[0].logprobs
    assert logprobs.tokens == ["bytes:\\xe2", "bytes:\\x82", "bytes:\\xac"]


def test_half_a_surrogate_pair_is_a_replacement_character(babbler):
    broken, clean = (babbler.ask(COMPLETIONS, {"prompt": text, "seed": 1})[1] for text in ("a\ud83d", "a\ufffd"))
    assert broken["choices"] == clean["choices"]


# ---- Embeddings and models ----


def test_embeddings_are_the_commands(minilm):
    lines = decant("embed", published.minilm(), "-p", "\n".join(FACTS)).stdout.splitlines()
    expected = np.array([json.loads(line) for line in lines])
    ids = [json.loads(decant("tokenize", published.minilm(), "-p", fact).stdout) for fact in FACTS]
    for fields in {"input": FACTS}, {"input": FACTS, "encoding_format": "float"}, {"input": ids}:
        reply = minilm.embeddings.create(model="any", **fields)
        openai.types.CreateEmbeddingResponse.model_validate(reply.model_dump(), strict=True)
        assert np.allclose([item.embedding for item in reply.data], expected, atol=1e-4)
        assert reply.usage.prompt_tokens == sum(map(len, ids))

    (short,) = minilm.embeddings.create(model="any", input=FACTS[0], dimensions=8, encoding_format="float").data
    assert np.allclose(short.embedding, expected[0, :8] / np.linalg.norm(expected[0, :8]), atol=1e-3)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"input": ["a", "word " * 600]}, "index 1 has 602 tokens, which do not fit a context of 512; .* --truncate"),
        ({"input": "a", "dimensions": 385}, "dimensions: .* 384"),
        ({"input": ["a"] * 2049}, "input: .* 2048"),
        ({"input": []}, "input: must be"),
        ({"input": [[9906, 1917]]}, r"input: .* \[101, 102\].* send text"),
        ({"input": [101, 10**6, 102]}, "token 1000000 is outside the vocabulary"),
    ],
)
def test_what_cannot_be_embedded(minilm, fields, message):
    with pytest.raises(openai.BadRequestError, match=message):
        minilm.embeddings.create(model="any", **fields)


def test_a_server_of_the_other_kind_says_so(scripted, minilm):
    with pytest.raises(openai.BadRequestError, match="--embeddings"):
        scripted.embeddings.create(model="any", input="a")
    with pytest.raises(openai.BadRequestError, match="makes embeddings"):
        minilm.chat.completions.create(model="any", messages=user("a"))


def test_a_model_for_text_can_make_embeddings(talker):
    long_text = "a " * 100
    flags = ["--pooling", "last", "--truncate", "-c", 32]
    with served(talker, *flags) as server:
        (item,) = server.client().embeddings.create(model="any", input=long_text, encoding_format="float").data
    assert np.allclose(item.embedding, json.loads(decant("embed", talker, "-p", long_text, *flags).stdout), atol=1e-6)


def test_the_model_is_listed(scripted):
    (model,) = scripted.models.list()
    assert (model.id, model.max_model_len) == ("model", 64)
    assert scripted.models.retrieve("model") == model
    with pytest.raises(openai.NotFoundError, match="only the model 'model'"):
        scripted.models.retrieve("another/one")
