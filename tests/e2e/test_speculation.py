"""Drafts change no answer: not a token, and not a bit of a log-probability."""

import ctypes
import json
import re
from contextlib import contextmanager
from functools import cache

import pytest
from contexts import c_ids, context_for
from library import UNSUPPORTED, Generation, Outcome, Refusal, Sampling, api, checked, opened
from support import decant, keys_and_tensors, random_ids, refusal, slow_except
from talkers import TOKENS, write_scripted

from tools import fixtures, fuzz_seeds, llama_file, oracle, recipes, smollm2

DECODERS = [name for name in decant("list", "architectures").stdout.split() if "pooling_type" not in recipes.LEAN[name]]
ONE_OF_EACH_KIND = ["llama", "gemma3", "qwen3moe", "qwen35", "falcon-h1", "rwkv7"]
VOCABULARY = fuzz_seeds.vocabulary("llama", 203)
GREEDY = {}
SAMPLED = {"temperature": 0.3, "top_k": 3, "seed": 7, "repeat_last_n": 6, "frequency_penalty": 0.05}
PHRASE = [4 + token % 199 for token in random_ids(23)]
CONTEXT_FULL = 2


@pytest.fixture(scope="module")
def model_of(tmp_path_factory):
    """Gives a fixture with a vocabulary, and with a window that is no multiple of a block; or that one quantized.
    Its weights outweigh its states, or drafts would not be worth their snapshots."""
    folder = tmp_path_factory.mktemp("speculation")

    @cache
    def write(name, preset=None):
        path = folder / f"{name}-{preset}.gguf"
        if preset:
            oracle.quantize(write(name), path, preset)
        else:
            sizes = {} if name in ("mamba", "mamba2") else {"feed_forward_length": 1024}  # those have no such block
            keys = recipes.keys_of(name, True, sizes | {"attention.sliding_window": 37})
            fixtures.write_random(path, keys | VOCABULARY, fixtures.all_shapes(path, keys))
        return path

    return write


class Answer:
    """One that never ends by itself. If it `quotes`, a mask holds it to PHRASE, but for every 19th token."""

    def __init__(self, prompt, max_tokens, sampling=GREEDY, quotes=False):
        self.prompt, self.quotes, self.picks = prompt, quotes, []
        self.sampling = Sampling(size=ctypes.sizeof(Sampling), repeat_penalty=1, top_p=1, **sampling)
        self.job = Generation(c_ids(prompt), on_logprobs=self.note, fill_mask=self.fill_mask)
        self.job.max_tokens, self.job.sampling = max_tokens, ctypes.addressof(self.sampling)
        self.job.top_logprobs = 1
        self.outcome = Outcome(ctypes.sizeof(Outcome))

    def note(self, user, token, logprob, top, count):
        self.picks.append((token, logprob, top[0].token, top[0].value))

    def fill_mask(self, user, mask, count):
        if self.quotes and len(self.picks) % 19 != 18:
            token = PHRASE[len(self.picks) % len(PHRASE)]
            mask[token // 32] = 1 << token % 32
        else:
            ctypes.memset(mask, 0xFF, 4 * count)
            mask[0] = 0xFFFFFFF0
        return True

    def generate(self, context):
        job, outcome = ctypes.byref(self.job), ctypes.byref(self.outcome)
        checked(api.context_generate, context.handle, context.tokenizer(), job, outcome)
        return self

    def tokens(self):
        return self.prompt + [pick[0] for pick in self.picks]


def converse(context, sampling, quotes):
    """A turn, one that follows it, and one that rewrites the end of that one's prompt."""
    first = Answer(PHRASE * 2, 70, sampling, quotes).generate(context)
    second = Answer([*first.tokens(), 5, 6], 40, sampling, quotes).generate(context)
    third = Answer([*second.prompt[:-3], 7], 30, sampling, quotes).generate(context)
    return [first, second, third]


def crowd(context, sampling, quotes):
    answers = [Answer([4 + i, *PHRASE], 30 + 17 * i, sampling, quotes) for i in range(3)]
    handles = [checked(api.context_submit, context.handle, context.tokenizer(), ctypes.byref(a.job)) for a in answers]
    context.requests += handles
    context.finish()
    for answer, handle in zip(answers, handles, strict=True):
        checked(api.request_outcome, handle, ctypes.byref(answer.outcome))
    return answers


def assert_same_answers(plain, drafted):
    for ours, theirs in zip(drafted, plain, strict=True):
        assert ours.picks == theirs.picks
        for field in "stop", "reused_tokens", "read_tokens", "made_tokens":
            assert getattr(ours.outcome, field) == getattr(theirs.outcome, field)
        assert theirs.outcome.drafted_tokens == 0


def compare(plain, drafting, scenes, quotes):
    """Gives the tokens that were accepted, and those that were not."""
    answers = []
    for scene in scenes:
        for sampling in GREEDY, SAMPLED:
            expected, actual = (scene(context, sampling, quotes) for context in (plain, drafting))
            assert_same_answers(expected, actual)
            assert (drafting.length(0), drafting.used()) == (plain.length(0), plain.used())
            answers += actual
    accepted = sum(answer.outcome.accepted_tokens for answer in answers)
    return accepted, sum(answer.outcome.drafted_tokens for answer in answers) - accepted


@contextmanager
def both(module, model, drafting=None, **options):
    """A context without drafts, and one with."""
    with (
        context_for(module, model, spec_type="none", **options) as plain,
        context_for(module, model, **(drafting or {}), **options) as with_drafts,
    ):
        yield plain, with_drafts


@pytest.mark.parametrize("name", slow_except(DECODERS, ONE_OF_EACH_KIND))
def test_ngrams_are_the_default_and_change_nothing(module, model_of, name):
    with both(module, model_of(name)) as contexts:
        accepted, rejected = compare(*contexts, [converse, crowd], quotes=True)
        assert accepted > 200
        assert rejected > 10


@pytest.mark.parametrize("name", slow_except(ONE_OF_EACH_KIND, ["llama", "qwen35"]))
def test_so_it_is_with_quantized_weights_and_answers_that_no_mask_leads(module, model_of, name):
    with both(module, model_of(name, "Q8_0")) as contexts:
        compare(*contexts, [converse], quotes=False)
        assert min(compare(*contexts, [converse], quotes=True)) > 0


@pytest.mark.parametrize("options", [{"exact": True}, {"cache_type_k": "q8_0", "cache_type_v": "q4_0"}], ids=str)
def test_so_it_is_with_other_caches(module, tmp_path, options):
    heads = {"attention.key_length": 32, "attention.value_length": 32, "rope.dimension_count": 32}
    model = fixtures.write(tmp_path / "model.gguf", "llama", True, VOCABULARY | heads)
    with both(module, model, **options) as contexts:
        assert min(compare(*contexts, [converse], quotes=True)) > 0


@pytest.mark.parametrize("name", slow_except(["qwen3", "gemma3", "qwen35", "falcon-h1"], ["gemma3", "qwen35"]))
def test_a_draft_model_changes_nothing(module, model_of, name, tmp_path):
    """It is the same model in fewer bits, and sure of itself, as random weights are not."""
    keys, tensors = keys_and_tensors(model_of(name))
    keys.pop(f"{name}.final_logit_softcapping", None)
    tensors["output_norm.weight"] *= 30
    llama_file.write(tmp_path / "sure.gguf", keys, tensors)
    oracle.quantize(tmp_path / "sure.gguf", tmp_path / "draft.gguf", "Q4_0")
    with opened(tmp_path / "draft.gguf") as draft, both(module, model_of(name), {"draft_model": draft}) as contexts:
        accepted, rejected = compare(*contexts, [converse, crowd], quotes=False)
        assert accepted > 10
        assert rejected > 0


@pytest.mark.parametrize("name", ["llama", "qwen35"])
def test_a_draft_ends_with_the_context(module, model_of, name):
    with both(module, model_of(name), context_length=62) as contexts:
        plain, drafted = (Answer(PHRASE * 2, 0, quotes=True).generate(context) for context in contexts)
        assert_same_answers([plain], [drafted])
        assert (drafted.outcome.stop, contexts[1].length(0)) == (CONTEXT_FULL, 62)
        assert drafted.outcome.accepted_tokens > 0


def test_the_longest_draft_can_be_chosen(module, model_of):
    with context_for(module, model_of("llama"), spec_draft_n_max=1) as context:
        outcome = Answer(PHRASE * 2, 17, quotes=True).generate(context).outcome
        assert outcome.accepted_tokens == outcome.drafted_tokens == 8


@pytest.mark.parametrize(("name", "attention"), [("llama", "sdpa"), ("qwen35", "paged"), ("qwen3", "paged")])
def test_under_openvinos_attention_drafts_must_be_asked_for_and_may_be_refused(module, model_of, name, attention):
    with context_for(module, model_of(name), attention=attention) as context:
        assert Answer(PHRASE * 2, 10, quotes=True).generate(context).outcome.drafted_tokens == 0
    asking = context_for(module, model_of(name), attention=attention, spec_type="ngram")
    if name == "qwen3":
        with asking as context:
            assert Answer(PHRASE * 2, 10, quotes=True).generate(context).outcome.accepted_tokens > 0
        return
    with pytest.raises(Refusal, match="spec_type set to ngram must take tokens back") as refused, asking:
        pass
    assert refused.value.status == UNSUPPORTED


# ---- The command and the Python module ----


def run(model, *flags):
    """Gives the answer, and the tokens accepted and drafted."""
    done = decant("run", model, "--temp", 0, *flags)
    counts = re.search(r" \| drafts: (\d+) of (\d+) accepted, (\d+)%\]\n", done.stderr)
    accepted, drafted, share = map(int, counts.groups()) if counts else (0, 0, 0)
    assert share == round(100 * accepted / max(drafted, 1))
    return done.stdout, accepted, drafted


def test_an_answer_ends_inside_a_draft_as_it_would_without(tmp_path):
    model = write_scripted(tmp_path / "model.gguf")
    prompt = "--raw", "-p", "[1][2][3][4][5]count one two three[6][7][8][1][2][3][4][5]count"
    for flags, text in ([], " one two three\n"), (["--stop", "wo"], " one t\n"), (["-n", 2], " one two\n"):
        assert run(model, *prompt, *flags, "--spec-type", "none") == (text, 0, 0)
        assert run(model, *prompt, *flags)[0] == text
    for flags, expected in ([], 2), (["--stop", "wo"], 1):
        _, accepted, drafted = run(model, *prompt, *flags)
        assert accepted == expected < drafted


def test_a_draft_model_is_named_as_in_llama_cpp(module, tmp_path):
    model = write_scripted(tmp_path / "model.gguf")
    for flag in "-md", "--model-draft", "--spec-draft-model":
        assert run(model, "-p", "count", flag, model) == (" one two three\n", 2, 2)
    assert run(model, "-p", "count", "-md", model, "--spec-type", "none") == (" one two three\n", 0, 0)
    assert run(model, "-p", "count", "-md", model, "--spec-type", "draft-simple", "-ngld", 99)[1] == 2
    with module.Chat(model, draft_model=model, spec_draft_n_max=3) as chat:
        assert "".join(chat.stream([{"role": "user", "content": "count"}], temperature=0)) == " one two three"
    with pytest.raises(module.DecantError, match='spec_type="draft" needs the keyword draft_model'):
        module.Chat(model, spec_type="draft")


def test_a_draft_model_that_does_not_suit_is_refused_by_name(tmp_path, tiny):
    model = write_scripted(tmp_path / "model.gguf")

    def refused(*flags, status):
        return refusal("run", model, "-p", "count", *flags, status=status)

    other = write_scripted(tmp_path / "other.gguf", {"tokenizer.ggml.tokens": [*TOKENS[:-1], "odd"]})
    difference = f"its token {len(TOKENS) - 1} is '{TOKENS[-1]}', but that of the draft model {other} is 'odd'"
    assert difference in refused("-md", other, status=1)
    longer = write_scripted(tmp_path / "longer.gguf", {"tokenizer.ggml.tokens": TOKENS + ["pad"] * 600})
    assert f"the draft model {longer} has {len(TOKENS) + 600}" in refused("-md", longer, status=1)
    assert "need the key tokenizer.ggml.tokens" in refused("-md", tiny, status=1)
    novel = write_scripted(tmp_path / "novel.gguf", {"general.architecture": "novel"})
    assert f"the draft model {novel}: " in refused("-md", novel, status=3)
    assert "missing.gguf" in refused("-md", tmp_path / "missing.gguf", status=1)
    assert "--spec-type draft needs -md" in refused("--spec-type", "draft", status=2)
    assert "--spec-type ngram has no use for -md" in refused("--spec-type", "ngram", "-md", model, status=2)


def test_inspect_counts_the_snapshots_of_drafts(model_of):
    memory = json.loads(decant("inspect", model_of("qwen35"), "--json").stdout)["memory"]
    assert 7 * memory["state_bytes"] < memory["draft_bytes"] < 8 * memory["state_bytes"]


@pytest.mark.slow
@pytest.mark.parametrize("sampling", [["--temp", 0], ["--temp", 0.8, "--seed", 3]], ids=["greedy", "sampled"])
def test_a_real_model_answers_the_same(smol_q4, sampling):
    text = "The ferry leaves the north pier at noon, and calls at three islands before it turns back in the evening."
    flags = "run", smollm2.model("Q8_0"), "-p", f"Repeat this, and then explain it: {text}", "-n", 100, *sampling
    expected = decant(*flags, "--spec-type", "none").stdout
    for drafting in [], ["-md", smol_q4]:
        done = decant(*flags, *drafting)
        assert done.stdout == expected
        assert re.search(r"drafts: [1-9]", done.stderr)
