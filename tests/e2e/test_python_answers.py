"""What the Python module gives beside a stream: results, batches, completions, tokens and embeddings."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from support import decant
from talkers import TOKENS, write_babbler, write_scripted

from tools import oracle, published


@pytest.fixture(scope="module")
def babbler_file(tmp_path_factory):
    return write_babbler(tmp_path_factory.mktemp("babbler") / "babbler.gguf")


@pytest.fixture(scope="module")
def babbler(module, babbler_file):
    with module.Chat(babbler_file, threads=1, exact=True, parallel=3) as chat:
        yield chat


@pytest.fixture(scope="module")
def scripted_file(tmp_path_factory):
    return write_scripted(tmp_path_factory.mktemp("scripted") / "scripted.gguf")


@pytest.fixture(scope="module")
def scripted(module, scripted_file):
    with module.Chat(scripted_file, threads=1, context_length=64) as chat:
        yield chat


def test_a_result_has_what_the_command_prints(babbler, babbler_file):
    result = babbler.reply("[1][2]", max_tokens=12).result
    flags = ["-p", "[1][2]", "-n", 12, "--exact", "--seed", result.seed, "--json"]
    expected = json.loads(decant("run", babbler_file, *flags).stdout)
    assert result.message == expected["choices"][0]["message"]
    assert (result.text, result.thoughts, result.tool_calls) == (result.message["content"], "", [])
    assert (result.prompt_tokens, result.completion_tokens) == (expected["usage"]["prompt_tokens"], 12)
    assert babbler.reply("[1][2]", max_tokens=1).result.cached_tokens == result.prompt_tokens - 1


def test_a_seed_repeats_an_answer_whose_prompt_is_then_cached(module, smol_q4):
    with module.Chat(smol_q4, threads=1) as chat:
        first, again = (chat.reply("Tell me a story.", seed=1, max_tokens=8, logprobs=True).result for _ in range(2))
    assert (first.cached_tokens, again.cached_tokens) == (0, first.prompt_tokens - 1)
    assert first.logprobs == again.logprobs


@pytest.mark.parametrize(
    ("settings", "text", "stop", "reason"),
    [
        ({}, " one two three", "end", "stop"),
        ({"stop": "three"}, " one two ", "stop_text", "stop"),
        ({"max_tokens": 1}, " one", "max_tokens", "length"),
    ],
)
def test_a_result_says_why_it_ended(scripted, settings, text, stop, reason):
    for reply in scripted.reply, scripted.complete:
        result = reply("count", temperature=0, **settings).result
        assert (result.text, result.stop, result.finish_reason) == (text, stop, reason)


def test_a_full_context_is_a_reason_and_a_warning(scripted):
    with pytest.warns(UserWarning, match="context of 64 tokens is full; the keyword context_length"):
        result = scripted.reply("sing", temperature=0).result
    assert (result.stop, result.finish_reason) == ("context_full", "length")
    with pytest.warns(UserWarning, match="is full"):
        assert "".join(scripted.stream("sing", temperature=0)) == result.text


def test_a_refusal_can_go_to_another_process(module, scripted):
    """A pool of multiprocessing's hangs on one that cannot."""
    with pytest.raises(module.DecantError, match="do not fit") as refusal:
        next(scripted.reply("count" * 99))
    copy = pickle.loads(pickle.dumps(refusal.value))
    assert (str(copy), copy.status) == (str(refusal.value), "bad_input")


def test_tools_are_a_list(module, babbler):
    tool = {"type": "function", "function": {"name": "f"}}
    with pytest.raises(module.DecantError, match="tools must be an array"):
        babbler.batch(["[1]"], tools=tool, max_tokens=1)
    with pytest.raises(TypeError):  # as only the first conversation would get them
        babbler.batch(["[1]", "[2]"], tools=iter([tool]), max_tokens=1)


def test_an_answer_that_gives_way_says_so(module, tmp_path):
    with module.Chat(write_scripted(tmp_path / "long.gguf", {"llama.context_length": 1 << 20})) as chat:
        endless = chat.reply("sing", temperature=0)
        next(endless)
        assert chat.reply("count", temperature=0).result.stop == "end"
        assert (endless.result.stop, endless.result.text[:3]) == ("cancelled", " la")
        assert endless.result.completion_seconds > 0


def test_none_means_the_default(module, scripted_file):
    with module.Chat(scripted_file, None, **dict.fromkeys(module.Options.__annotations__)) as chat:
        assert chat.reply("count", **dict.fromkeys(module.Settings.__annotations__)).result.text == " one two three"
    assert module.inspect(scripted_file, weights=None, threads=None) == module.inspect(scripted_file)
    assert module.read_model(scripted_file, None, weights=None, exact=None, rope_scale=None).get_variables()


def test_a_completion_is_the_commands_and_needs_no_template(module, babbler_file):
    flags = ["-p", "[1][2]", "--raw", "-n", 9, "-s", 4]
    expected = decant("run", babbler_file, *flags).stdout.strip()
    with module.Chat(babbler_file, override_kv={"tokenizer.chat_template": "{% if"}) as chat:
        for prompt in "[1][2]", chat.tokenizer.encode("[1][2]"), np.array(chat.tokenizer.encode("[1][2]")):
            assert "".join(part.text for part in chat.complete(prompt, max_tokens=9, seed=4)) == expected
        with pytest.raises(module.DecantError, match="template"):
            next(chat.reply("[1]"))
        with pytest.raises(TypeError, match="'tools' is for a conversation"):
            next(chat.complete("[1]", tools=[]))


def test_a_batch_gives_each_its_own_answer(module, babbler):
    prompts = [f"[{index}]" * (1 + index % 3) for index in range(10)]
    settings = {"max_tokens": 15, "seed": 2}
    for batch, single in (babbler.batch, babbler.reply), (babbler.complete_batch, babbler.complete):
        alone = [single(prompt, **settings).result.text for prompt in prompts]
        assert len(set(alone)) > 5
        assert [result.text for result in batch(prompts, **settings)] == alone
    assert babbler.batch([]) == []
    with pytest.raises(module.DecantError, match=r"item 1 of the batch: the prompt has 30\d\d tokens"):
        babbler.batch(["[1]", "[1]" * 3000])
    with pytest.raises(TypeError, match="not one string"):
        babbler.batch("[1]")


def test_logprobs_are_llama_cpps(module, babbler, babbler_file):
    prompt = babbler.tokenizer.encode("[5][6]")
    reply = babbler.complete(prompt, max_tokens=6, top_logprobs=2)
    streamed = [part for part in reply if isinstance(part, module.Logprob)]
    tokens = reply.result.logprobs
    assert tokens == streamed and "".join(token.text for token in tokens) == reply.result.text
    logits = oracle.logits(babbler_file, prompt + [token.id for token in tokens])[len(prompt) - 1 : -1]
    expected = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    for token, row in zip(tokens, expected, strict=True):
        assert token.logprob == pytest.approx(row[token.id], abs=1e-3)
        assert [top.id for top in token.top] == list(np.argsort(-row)[:2])
    assert babbler.complete(prompt, max_tokens=1).result.logprobs == []


def test_a_program_ends_though_an_answer_has_not(site, tmp_path):
    """But a thread that outlives the main one gets its whole answer."""
    script = """if True:
        import decant, sys, threading
        unread = decant.Chat(sys.argv[1]).reply("sing", temperature=0)
        next(unread)
        def late():
            threading.main_thread().join()
            print(decant.Chat(sys.argv[1]).reply("sing", max_tokens=50, temperature=0).result.stop)
        threading.Thread(target=late).start()"""
    model = write_scripted(tmp_path / "long.gguf", {"llama.context_length": 1 << 20})
    assert subprocess.check_output([sys.executable, "-c", script, model], cwd=site, timeout=60) == b"max_tokens\n"


def test_tokens_are_the_commands(module, scripted_file):
    text = "<|im_start|>count€"
    tokenizer = module.Tokenizer(scripted_file)
    for keywords, flags in (
        ({}, []),
        ({"add_bos": False}, ["--no-bos"]),
        ({"parse_special": False}, ["--no-parse-special"]),
    ):
        expected = json.loads(decant("tokenize", scripted_file, "-f", "-", *flags, input=text).stdout)
        assert module.tokenize(scripted_file, text, **keywords) == tokenizer.encode(text, **keywords) == expected
    assert tokenizer.decode(tokenizer.encode(text)) == "count€"
    assert tokenizer.piece(TOKENS.index("<0xE2>")) == b"\xe2"
    for token in -1, len(TOKENS), 2**32:
        with pytest.raises(module.DecantError, match="outside the vocabulary"):
            tokenizer.decode([token])


def command_embeddings(model, texts, *flags):
    return [json.loads(line) for line in decant("embed", model, "-p", "\n".join(texts), *flags).stdout.splitlines()]


def test_embeddings_are_the_commands(module):
    model, texts = published.minilm(), ["A cat sat.", "word " * 300, "word " * 600, "Rain"]
    with module.Embedder(model) as embedder:
        vectors = embedder.embed(texts, truncate=True)
        assert (vectors.shape, vectors.dtype, embedder.size) == ((4, 384), np.float32, 384)
        assert np.allclose(vectors, command_embeddings(model, texts, "--truncate"), atol=1e-4)
        plain = command_embeddings(model, texts[:1], "--embd-normalize", -1)[0]
        assert np.allclose(embedder.embed(texts[0], normalize=False), plain, atol=1e-4)
        assert embedder.embed([]).shape == (0, 384)
        with pytest.raises(module.DecantError, match=r"index 2 has 602 tokens.* the keyword truncate"):
            embedder.embed(texts)
    with pytest.raises(ValueError, match="closed"):
        embedder.embed("a")
    with pytest.raises(module.DecantError, match=r"use decant\.Embedder"):
        module.Chat(model)


def test_embeddings_with_no_pooling(module, talker):
    texts = ["a ab", "b", "ab ab a b"]
    for ours, theirs in zip(module.embed(talker, texts), command_embeddings(talker, texts), strict=True):
        assert ours.shape == np.shape(theirs) and np.allclose(ours, theirs, atol=1e-4)
