"""Drafts from a file's MTP layer: their logits against llama.cpp's, and answers that they leave as they are."""

import ctypes
import json
import re
from collections import defaultdict
from contextlib import contextmanager
from ctypes import POINTER, byref, c_float, c_int32, c_size_t
from functools import cache

import contexts
import library
import numpy as np
import pytest
from contexts import Request, c_ids, context_for
from library import Generation, Sampling, checked
from mtp_models import VOCABULARY, write_predictable, write_random
from native import Library
from support import ROOT, decant, keys_and_tensors, nmse, random_ids, refusal, slow_except

from tools import fixtures, llama_file, mtp_oracle, oracle

NAMES = ["qwen35", "qwen35moe", "qwen3next", "glm4moe", "deepseek2", "mellum", "cohere2moe", "hy_v3", "mimo2", "step35"]
NAMES += ["bailingmoe3"]
DRAFT = 3
WATCHER = ctypes.CFUNCTYPE(None, POINTER(c_int32), c_size_t, POINTER(c_int32), c_size_t, POINTER(c_float), c_size_t)


@pytest.fixture(scope="module")
def predictable(tmp_path_factory):
    folder = tmp_path_factory.mktemp("predictable")
    return cache(lambda name: write_predictable(folder / f"{name}.gguf", name))


@pytest.fixture
def drafts(monkeypatch):
    """Contexts are then the spy's, whose drafts grow to their limit. Gives a list that gains each guess: the tokens
    before its draft, those of the draft before it, and its logits."""
    spy = Library(ROOT / "build/lib/libdecant_spy.so", [ROOT / "include/decant.h"], "decant_")
    for user in library, contexts:
        monkeypatch.setattr(user, "api", spy)
    seen = []

    @WATCHER
    def watch(past, past_count, guessed, guessed_count, logits, width):
        seen.append((tuple(past[:past_count]), guessed[:guessed_count], np.float32(logits[:width])))

    spy.handle.spy_on_guesses(watch)
    yield seen
    spy.handle.spy_on_guesses(None)


@contextmanager
def drafting(module, model, **options):
    with context_for(module, model, spec_type="mtp", spec_draft_n_max=DRAFT, **options) as context:
        yield context


def errors_of(guesses, model):
    """Of each guess, against llama.cpp on its whole text."""
    by_past = defaultdict(list)
    for past, guessed, logits in guesses:
        by_past[past].append((guessed, logits))
    errors = []
    with mtp_oracle.guesser(model) as guesser:
        for past, own in by_past.items():
            longest = max((guessed for guessed, _ in own), key=len)
            expected = guesser.logits(past, longest)
            errors += [nmse(logits, expected[len(guessed)]) for guessed, logits in own]
    return errors


def assert_agree(guesses, model):
    """More closely than the manual promises, since one wrong state in a long text shows only a little."""
    assert max(len(guessed) for _, guessed, _ in guesses) == DRAFT - 1
    assert max(errors_of(guesses, model)) <= 1e-9


def answer(context, prompt, count, temperature=0):
    """From sequence 0. Gives each token with its log-probability, and the outcome."""
    picks = []
    job = Generation(
        c_ids(prompt),
        on_logprobs=lambda user, token, logprob, top, top_count: picks.append((token, logprob)),
        fill_mask=Request.ban_control_tokens,
    )
    sampling = Sampling(size=ctypes.sizeof(Sampling), repeat_penalty=1, top_p=1, temperature=temperature, seed=7)
    job.max_tokens, job.sampling = count, ctypes.addressof(sampling)
    outcome = library.Outcome(ctypes.sizeof(library.Outcome))
    checked(library.api.context_generate, context.handle, context.tokenizer(), byref(job), byref(outcome))
    return picks, outcome


# ---- The logits of drafts ----


@pytest.mark.parametrize("full", [True, False], ids=["full", "lean"])
@pytest.mark.parametrize("name", NAMES)
def test_guesses_agree_with_llama_cpp(module, drafts, tmp_path, name, full):
    model = write_random(tmp_path / "model.gguf", name, full)
    with drafting(module, model, exact=True) as context:
        _, outcome = answer(context, random_ids(29), 8)
    assert outcome.accepted_tokens < outcome.drafted_tokens
    assert_agree(drafts, model)


@pytest.mark.parametrize("name", ["qwen35", "glm4moe"])
def test_so_they_do_with_the_default_flags(module, drafts, tmp_path, name):
    model = write_random(tmp_path / "model.gguf", name, True)
    with drafting(module, model) as context:
        answer(context, random_ids(29), 8)
    assert np.median(errors_of(drafts, model)) <= 1e-3


@pytest.mark.parametrize("name", slow_except(NAMES, ["qwen35", "glm4moe", "mellum"]))
def test_so_they_do_after_accepted_drafts_and_in_later_turns(module, drafts, predictable, name):
    """The second turn goes on from the first answer, and the third goes back into the first prompt."""
    first = random_ids(50)
    with drafting(module, predictable(name), exact=True) as context:
        picks, outcome = answer(context, first, 24, temperature=0.5)
        assert 0 < outcome.accepted_tokens < outcome.drafted_tokens
        second = first + [token for token, _ in picks] + random_ids(5, seed=1)
        assert answer(context, second, 6)[1].reused_tokens >= len(first) + 23
        answer(context, first[:45] + random_ids(5, seed=2), 6)
    assert_agree(drafts, predictable(name))


@pytest.mark.parametrize("name", slow_except(["qwen35", "glm4moe"], ["qwen35"]))
def test_so_they_do_after_a_prompt_of_several_steps(module, drafts, predictable, name):
    with drafting(module, predictable(name), exact=True) as context:
        answer(context, random_ids(600), 5)
    assert_agree(drafts, predictable(name))


@pytest.mark.parametrize("name", ["qwen35", "glm4moe"])
def test_so_they_do_on_tokens_that_the_caller_fed_and_rewound(module, drafts, predictable, name):
    ids = random_ids(40)
    with drafting(module, predictable(name), exact=True) as context:
        context.run([(0, ids[:30] + random_ids(4, seed=1))], undoable=4, rows=2)
        assert context.rewind(0, 30) == 30
        context.run([(context.fork(0, 30), random_ids(3, seed=2)), (0, ids[30:35])], rows=1)
        assert answer(context, ids, 5)[1].reused_tokens == 35
    assert_agree(drafts, predictable(name))


@pytest.mark.parametrize("name", ["qwen35", "glm4moe"])
def test_so_they_do_for_requests_that_share_a_start(module, drafts, predictable, name):
    """The last comes while the others are answering."""
    prompts = [random_ids(40) + random_ids(3 + seed, seed) for seed in range(1, 4)]
    with drafting(module, predictable(name), exact=True) as context:
        requests = [Request(context, prompt, 12) for prompt in prompts[:2]]
        while len(requests[1].tokens) < 2:
            context.step()
        requests.append(Request(context, prompts[2], 8))
        context.finish()
        assert [request.outcome().reused_tokens for request in requests] == [0, 40, 40]
    assert all(any(list(past[: len(prompt)]) == prompt for past, _, _ in drafts) for prompt in prompts)
    assert_agree(drafts, predictable(name))


# ---- Answers ----


@pytest.mark.parametrize("preset", ["F32", "Q8_0"])
@pytest.mark.parametrize("name", slow_except(NAMES, ["qwen35", "glm4moe"]))
def test_keeping_hidden_states_changes_no_bit_of_the_logits(module, predictable, tmp_path, name, preset):
    model = tmp_path / "model.gguf"
    oracle.quantize(predictable(name), model, preset)

    def logits(spec_type):
        steps = [(70, 1), (1, 1), (5, 5), (20, 3)]
        with context_for(module, model, spec_type=spec_type) as context:
            return np.vstack([context.run([(0, random_ids(count))], rows=rows)[0] for count, rows in steps])

    assert np.array_equal(logits("mtp"), logits("none"))


@pytest.mark.parametrize("preset", ["F32", "Q8_0"])
@pytest.mark.parametrize("name", slow_except(NAMES, ["qwen35", "glm4moe"]))
def test_answers_are_the_same_to_the_bit(module, drafts, predictable, tmp_path, name, preset):
    model = tmp_path / "model.gguf"
    oracle.quantize(predictable(name), model, preset)

    def answers(spec_type):
        with context_for(module, model, spec_type=spec_type) as context:
            return [answer(context, random_ids(70, seed), 40, warmth) for seed, warmth in enumerate([0, 0.6])]

    for (plain, _), (picks, outcome) in zip(answers("none"), answers("mtp"), strict=True):
        assert picks == plain
        assert 0 < outcome.accepted_tokens < outcome.drafted_tokens


def test_the_command_drafts_where_guesses_are_good(tmp_path):
    flags = "run", write_predictable(tmp_path / "model.gguf", "qwen35", say=200), "-p", "ab", "-n", 30, "--seed", 1
    plain, drafted = (decant(*flags, "--spec-type", kind) for kind in ("none", "mtp"))
    assert drafted.stdout == plain.stdout
    assert "accepted" in drafted.stderr


def test_only_a_context_that_drafts_keeps_hidden_states(module, predictable):
    used = {}
    for spec_type in "ngram", "mtp":
        with context_for(module, predictable("glm4moe"), spec_type=spec_type) as context:
            context.run([(0, random_ids(64))], rows=1)
            used[spec_type] = context.used()
    tokens, layers, kv_width, width, f16 = 64, 4, 32, 64, 2
    assert used == {"ngram": tokens * layers * 2 * kv_width * f16, "mtp": used["ngram"] + tokens * width * f16}


def test_a_description_counts_the_memory_and_tries_the_layer(module, tmp_path, predictable):
    def describe(model, spec_type):
        options = contexts.options_of(module, spec_type=spec_type, context_length=64)
        with library.opened(model) as handle:
            return json.loads(checked(library.api.model_describe, handle, byref(options)))

    plain, drafted = (describe(predictable("glm4moe"), spec_type)["memory"] for spec_type in ("ngram", "mtp"))
    width, kv_width, f16 = 64, 32, 2
    assert drafted["cache_bytes_per_token"] == plain["cache_bytes_per_token"] + width * f16
    assert drafted["draft_bytes"] > plain["draft_bytes"] + 64 * 2 * kv_width * f16
    broken = changed(tmp_path / "model.gguf", predictable("glm4moe"), without("hnorm"))
    assert ["hnorm.weight is missing" in str(describe(broken, kind)) for kind in ("ngram", "mtp")] == [False, True]


# ---- A layer in a file of its own ----


def split(folder, model):
    """As llama.cpp's converter would write the model without its MTP layer, and that layer alone."""
    keys, tensors = keys_and_tensors(model)
    name = keys["general.architecture"]
    own_keys = {key: value for key, value in keys.items() if "nextn" not in key} | {f"{name}.block_count": 4}
    llama_file.write(folder / "own.gguf", own_keys, without(r"^blk\.4\.")(tensors))
    llama_file.write(folder / "mtp.gguf", keys, without(r"^blk\.[0-3]\.")(tensors))
    return folder / "own.gguf", folder / "mtp.gguf"


@pytest.mark.parametrize(("name", "options"), [("qwen35moe", {}), ("deepseek2", {"spec_type": "mtp"})])
def test_the_draft_model_may_be_the_layer(module, drafts, predictable, tmp_path, name, options):
    own, mtp = split(tmp_path, predictable(name))
    with (
        library.opened(mtp) as layer,
        context_for(module, own, draft_model=layer, spec_draft_n_max=DRAFT, exact=True, **options) as context,
    ):
        answer(context, random_ids(29), 8)
    assert_agree(drafts, predictable(name))


def test_such_a_file_is_no_model_and_suits_no_other(predictable, tmp_path):
    own, mtp = split(tmp_path, predictable("qwen35"))
    assert re.search("only the MTP layer.* with -md", refusal("run", mtp, "-p", "ab", status=3))
    other = mtp_refusal(predictable("glm4moe"), "-md", mtp, status=1)
    assert f"the MTP layer in {mtp}: it is for a qwen35 model of width 64, but this is a glm4moe" in other
    wider = fixtures.write(tmp_path / "wider.gguf", "qwen35", False, VOCABULARY | {"embedding_length": 96})
    assert "this is a qwen35 model of width 96" in mtp_refusal(wider, "-md", mtp, status=1)
    assert f"the MTP layer in {own}: the file has no MTP layer" in mtp_refusal(own, "-md", own, status=3)


# ---- Refusals ----


def mtp_refusal(model, *flags, status):
    return refusal("run", model, "-p", "ab", "--spec-type", "mtp", *flags, status=status)


def changed(path, model, change):
    keys, tensors = keys_and_tensors(model)
    llama_file.write(path, keys, change(tensors))
    return path


def without(pattern):
    return lambda tensors: {name: tensor for name, tensor in tensors.items() if not re.search(pattern, name)}


def test_a_file_without_the_layer_is_refused(tmp_path, predictable):
    plain = fixtures.write(tmp_path / "plain.gguf", "qwen35", False, VOCABULARY)
    assert re.search("plain.gguf.*qwen35.nextn_predict_layers.*--spec-type ngram", mtp_refusal(plain, status=3))
    cut = changed(tmp_path / "cut.gguf", predictable("qwen35"), without(r"^blk\.4\."))
    assert re.search(r"cut.gguf.*blk.4.nextn.eh_proj.weight.*--spec-type ngram", mtp_refusal(cut, status=3))


def test_so_is_another_architectures(tmp_path):
    model = fixtures.write(tmp_path / "model.gguf", "glm4", False, VOCABULARY)
    assert re.search("architecture 'glm4'.*--spec-type ngram", mtp_refusal(model, status=3))


@pytest.mark.parametrize("stem", ["nextn.hnorm", "attn_k_norm", "ffn_down"])
def test_a_missing_tensor_of_the_layer_stops_only_its_drafts(tmp_path, predictable, stem):
    model = changed(tmp_path / "model.gguf", predictable("qwen35"), without(rf"^blk\.4\.{stem}\."))
    assert f"tensor blk.4.{stem}.weight is missing" in mtp_refusal(model, status=1)
    decant("run", model, "-p", "ab", "-n", 2)


def test_an_unknown_tensor_of_the_layer_is_refused(tmp_path, predictable):
    extra = {"blk.4.nextn.other.weight": np.ones(64, np.float32)}
    model = changed(tmp_path / "model.gguf", predictable("qwen35"), lambda tensors: tensors | extra)
    assert "tensor blk.4.nextn.other.weight is not part" in mtp_refusal(model, status=3)


@pytest.mark.parametrize("flags", [("--attention", "paged"), ("--weights", "portable")])
def test_it_needs_packed_attention(predictable, flags):
    assert "needs packed attention" in mtp_refusal(predictable("glm4moe"), *flags, status=3)


def test_a_layer_that_gives_no_numbers_leaves_the_answer(module, tmp_path, predictable):
    broken = {"blk.4.nextn.hnorm.weight": np.full(64, np.nan, np.float32)}
    model = changed(tmp_path / "model.gguf", predictable("qwen35"), lambda tensors: tensors | broken)
    with context_for(module, model, spec_type="none") as plain, drafting(module, model) as context:
        picks, outcome = answer(context, random_ids(20), 10)
        assert picks == answer(plain, random_ids(20), 10)[0]
    assert outcome.drafted_tokens == 0
