"""Picking tokens: the chain against llama.cpp's own samplers, masks, and log-probabilities."""

import ctypes
import re
from math import inf, nan

import llama_cpp
import numpy as np
import pytest
from library import BAD_ARGUMENT, Generation, Refusal, Sampling, TokenValue, api, checked, made, opened
from support import decant, refusal
from talkers import BABBLER_KEYS, TOKENS, write_babbler, write_scripted

from tools import oracle

SEED = 4_000_000_000
PROMPT = [TOKENS.index(token) for token in ("<s>", "[1]", "[2]")]
WORDS = [id for id, token in enumerate(TOKENS) if token[0] == "["]  # all that a babbler says
SUPPRESSED = BABBLER_KEYS["tokenizer.ggml.suppress_tokens"]
DEFAULTS = {
    "repeat_penalty": 1,
    "presence_penalty": 0,
    "frequency_penalty": 0,
    "repeat_last_n": 64,
    "top_k": 40,
    "top_p": 0.95,
    "min_p": 0.05,
    "temperature": 0.8,
}


@pytest.fixture(scope="module")
def babbler(tmp_path_factory):
    return write_babbler(tmp_path_factory.mktemp("sampling") / "babbler.gguf")


# ---- llama.cpp ----


def apply(sampler, logits):
    data = (llama_cpp.llama_token_data * len(logits))(*((id, logit, 0) for id, logit in enumerate(logits)))
    candidates = llama_cpp.llama_token_data_array(data, len(logits), -1, False)
    llama_cpp.llama_sampler_apply(sampler, ctypes.byref(candidates))
    return candidates


def llama_cpps_picks(rows, answer, settings, biases=()):
    """What llama.cpp picks at each place of the answer, from that place's row of logits."""
    settings = DEFAULTS | settings
    biases = [*biases, *((token, -inf) for token in SUPPRESSED)]
    chain = llama_cpp.llama_sampler_chain_init(llama_cpp.llama_sampler_chain_default_params())
    for stage in [
        llama_cpp.llama_sampler_init_logit_bias(
            len(TOKENS), len(biases), (llama_cpp.llama_logit_bias * len(biases))(*biases)
        ),
        llama_cpp.llama_sampler_init_penalties(
            len(TOKENS),
            len(PROMPT + answer) if settings["repeat_last_n"] < 0 else settings["repeat_last_n"],
            settings["repeat_penalty"],
            settings["frequency_penalty"],
            settings["presence_penalty"],
        ),
        llama_cpp.llama_sampler_init_top_k(settings["top_k"]),
        llama_cpp.llama_sampler_init_top_p(settings["top_p"], 0),
        llama_cpp.llama_sampler_init_min_p(settings["min_p"], 0),
        llama_cpp.llama_sampler_init_temp(settings["temperature"]),
        llama_cpp.llama_sampler_init_dist(SEED),
    ]:
        llama_cpp.llama_sampler_chain_add(chain, stage)
    for token in PROMPT:
        llama_cpp.llama_sampler_accept(chain, token)
    picks = []
    for row, token in zip(rows, answer, strict=True):
        candidates = apply(chain, row)
        picks.append(candidates.data[candidates.selected].id)
        llama_cpp.llama_sampler_accept(chain, token)
    llama_cpp.llama_sampler_free(chain)
    return picks


def llama_cpps_logprobs(logits):
    sampler = llama_cpp.llama_sampler_init_dist(SEED)  # which leaves the softmax in the candidates
    candidates = apply(sampler, logits)
    llama_cpp.llama_sampler_free(sampler)
    return np.log([candidate.p for candidate in candidates.data[: candidates.size]])


def llama_cpps_logits(path, answer):
    return oracle.logits(path, PROMPT + answer[:-1], 256)[-len(answer) :]


# ---- The command ----


@pytest.mark.parametrize(
    ("settings", "biases"),
    [
        ({}, []),
        ({"temperature": 0, "repeat_penalty": 3}, []),
        ({"temperature": 2, "top_k": 3}, []),
        ({"temperature": 3, "top_p": 0.6}, []),
        ({"temperature": 3, "min_p": 0.3}, []),
        ({"top_k": 0, "top_p": 1, "min_p": 0}, []),
        ({"top_k": 0, "repeat_penalty": 1.8, "repeat_last_n": 3}, []),
        ({"presence_penalty": 1.5, "repeat_last_n": 9}, []),
        ({"frequency_penalty": 0.7, "repeat_last_n": -1}, []),
        (
            {"repeat_penalty": 1.5, "presence_penalty": -1, "frequency_penalty": 0.4},
            [(WORDS[1], 3), (WORDS[1], 2.5), (WORDS[2], -1), *((word, -inf) for word in WORDS[20:])],
        ),
    ],
    ids=lambda value: str(value if isinstance(value, dict) else len(value)),
)
def test_a_seed_picks_llama_cpps_tokens(babbler, settings, biases):
    flags = [f"--{name}={value}" for name, value in settings.items()]
    flags += [word for token, bias in biases for word in ("-l", f"{token}{bias:+}")]
    ours = decant("run", babbler, "--raw", "--exact", "-p", "[1][2]", "-n", 48, "-s", SEED, *flags).stdout
    answer = [TOKENS.index(word) for word in re.findall(r"\[\d+\]", ours)]
    assert len(answer) == 48
    assert answer == llama_cpps_picks(llama_cpps_logits(babbler, answer), answer, settings, biases)


def test_the_file_may_recommend_settings_and_a_random_seed_can_be_repeated(tmp_path, babbler):
    advised = write_babbler(tmp_path / "model.gguf", {"general.sampling.temp": 3.0, "general.sampling.top_k": 5})
    first = decant("run", advised, "-p", "a", "-n", 40)
    seed = re.search(r"seed (\d+)", first.stderr)[1]
    assert decant("run", babbler, "-p", "a", "-n", 40, "-s", seed, "--temp", 3, "--top-k", 5).stdout == first.stdout
    assert decant("run", advised, "-p", "a", "-n", 40).stdout != first.stdout


def test_a_bias_outside_the_vocabulary_is_wrong_usage(babbler):
    message = refusal("run", babbler, "-p", "a", "--logit-bias", f"{len(TOKENS)}+1", status=2)
    assert f"token {len(TOKENS)}, but the vocabulary has tokens 0 to {len(TOKENS) - 1}" in message


# ---- The library ----


class ExactOptions(ctypes.Structure):
    """The start of decant_options."""

    _fields_ = (
        ("size", ctypes.c_size_t),
        ("weights", ctypes.c_int32),
        ("context_length", ctypes.c_int32),
        ("exact", ctypes.c_bool),
    )


def sampling_of(settings, biases=()):
    array = (TokenValue * len(biases))(*biases)
    fields = {"size": ctypes.sizeof(Sampling), "seed": SEED, "logit_biases": array, "logit_bias_count": len(biases)}
    return Sampling(**fields | DEFAULTS | settings)


def answer_of(context, tokenizer, sampling, prompt=PROMPT, top_logprobs=0, **callbacks):
    answer = []
    ids = (ctypes.c_int32 * len(prompt))(*prompt)
    job = Generation(ids, on_token=lambda _, token: not answer.append(token), **callbacks)
    job.max_tokens, job.sampling, job.top_logprobs = 32, ctypes.addressof(sampling), top_logprobs
    checked(api.context_generate, context, tokenizer, ctypes.byref(job), None)
    return answer


@pytest.fixture(scope="module")
def babble(babbler):
    options = ctypes.byref(ExactOptions(ctypes.sizeof(ExactOptions), exact=True))
    with opened(babbler) as model, made("tokenizer", model) as tokenizer, made("context", model, options) as context:
        yield lambda sampling, **more: answer_of(context, tokenizer, sampling, **more)


def masker(steps):
    """A fill_mask that allows each step's tokens in turn. At a step of None it says that no mask applies."""
    steps = iter(steps)

    def fill_mask(_, mask, word_count):
        assert word_count == -(-len(TOKENS) // 32)
        allowed = next(steps)
        for token in allowed or []:
            mask[token // 32] |= 1 << token % 32
        return allowed is not None

    return fill_mask


@pytest.mark.parametrize(
    "settings", [{"temperature": 0}, {"temperature": 3, "top_k": 4}, {"top_k": 0, "frequency_penalty": 1}], ids=str
)
def test_a_mask_picks_as_llama_cpp_does_among_the_allowed_tokens(babbler, babble, settings):
    random = np.random.default_rng(0)
    steps = [random.choice(WORDS, size, replace=False).tolist() if size else None for size in [9, 1, 0, 3] * 8]
    answer = babble(sampling_of(settings), fill_mask=masker(steps))
    rows = llama_cpps_logits(babbler, answer)
    for row, allowed in zip(rows, steps, strict=True):
        row[np.setdiff1d(WORDS, allowed or WORDS)] = -inf
    assert answer == llama_cpps_picks(rows, answer, settings)


@pytest.mark.parametrize(("asked", "given"), [(0, 0), (5, 5), (2**63, len(TOKENS))])
def test_logprobs_are_the_models_own(babbler, babble, asked, given):
    reports = []

    def on_logprobs(_, token, logprob, top, count):
        reports.append((token, logprob, [(entry.token, entry.value) for entry in top[:count]]))

    sampling = sampling_of({"temperature": 2, "presence_penalty": 1}, [(WORDS[0], 4)])
    answer = babble(sampling, top_logprobs=asked, on_logprobs=on_logprobs, fill_mask=masker([WORDS[:9]] * 32))
    assert answer == babble(sampling, fill_mask=masker([WORDS[:9]] * 32))
    assert answer == [token for token, _, _ in reports]
    for (token, logprob, top), row in zip(reports, llama_cpps_logits(babbler, answer), strict=True):
        theirs = llama_cpps_logprobs(row)
        values = [value for _, value in top]
        assert logprob == pytest.approx(theirs[token], abs=1e-4)
        assert values == pytest.approx(np.sort(theirs)[::-1][:given], abs=1e-4)
        assert values == pytest.approx([theirs[token] for token, _ in top], abs=1e-4)


def test_the_token_that_ends_an_answer_is_masked_but_not_reported(tmp_path):
    path = write_scripted(tmp_path / "model.gguf")
    one, two, end = (TOKENS.index(token) for token in (" one", " two", "</s>"))
    reported = []
    callbacks = {
        "fill_mask": masker([None, None, [end]]),
        "on_logprobs": lambda _, token, *rest: reported.append(token),
    }
    with opened(path) as model, made("tokenizer", model) as tokenizer, made("context", model) as context:
        answer = answer_of(context, tokenizer, sampling_of({}), [TOKENS.index("count")], **callbacks)
    assert answer == reported == [one, two]


def test_the_settings_are_copied_at_the_start(babble):
    sampling = sampling_of({}, [(WORDS[7], 50)])

    def spoil(_):
        sampling.logit_biases[0].value = sampling.temperature = -inf
        return False

    assert babble(sampling, cancelled=spoil) == [WORDS[7]] * 32


def test_an_older_programs_padding_and_what_lies_past_it_are_ignored(babble):
    older = sampling_of({"size": 40, "padding": 0x7FC0DEAD, "presence_penalty": nan, "logit_bias_count": 9})
    assert babble(older) == babble(sampling_of({}))


@pytest.mark.parametrize(
    ("settings", "biases", "allowed", "message"),
    [
        ({"repeat_penalty": nan}, [], None, "the repeat penalty must"),
        ({"presence_penalty": nan}, [], None, "the presence penalty must"),
        ({"frequency_penalty": inf}, [], None, "the frequency penalty must"),
        ({"top_p": nan}, [], None, "top-p must"),
        ({"min_p": nan}, [], None, "min-p must"),
        ({"temperature": nan}, [], None, "the temperature must"),
        ({"logit_biases": None}, [(5, 1)], None, "logit_biases is NULL"),
        ({}, [(-1, 1)], None, "a logit bias is for token -1"),
        ({}, [(5, nan)], None, "the logit bias of token 5 must"),
        ({}, [(5, inf)], None, "the logit bias of token 5 must"),
        ({}, [], [], "the mask allows none"),
        ({}, [], [len(TOKENS)], "the mask allows none"),  # a spare bit of the last word
        ({}, [(WORDS[0], -inf)], [WORDS[0], SUPPRESSED[0]], "all that the mask allows are"),
    ],
)
def test_what_makes_no_sense_is_refused(babble, settings, biases, allowed, message):
    assert len(TOKENS) % 32
    with pytest.raises(Refusal, match=message) as caught:
        babble(sampling_of(settings, biases), fill_mask=masker([allowed] * 32))
    assert caught.value.status == BAD_ARGUMENT


@pytest.mark.parametrize(
    ("settings", "biases", "message"),
    [
        ({}, [(word, -inf) for word in WORDS], "banned by a logit bias"),
        ({"top_k": 0}, [(WORDS[0], 3e38)] * 2, "a logit became infinite"),
    ],
)
def test_stages_that_leave_nothing_to_pick_fail_only_that_answer(babble, settings, biases, message):
    before = babble(sampling_of({}))
    with pytest.raises(Refusal, match=message):
        babble(sampling_of(settings, biases))
    assert babble(sampling_of({})) == before
