"""Many sequences in one context: batches, forks, rewinds and requests."""

import ctypes
import re
import subprocess
from functools import cache

import numpy as np
import pytest
from contexts import Request, c_ids, context_for, options_of
from library import BAD_ARGUMENT, UNSUPPORTED, Outcome, Refusal, api, checked, made, opened
from support import ROOT, decant, log_softmax, nmse, random_ids, slow_except, write_overflowing

from tools import fixtures, fuzz_seeds, oracle, recipes

NAMES = decant("list", "architectures").stdout.split()
ENCODERS = [name for name in NAMES if "pooling_type" in recipes.LEAN[name]]
DECODERS = [name for name in NAMES if name not in ENCODERS]
ONE_OF_EACH_KIND = ["llama", "bloom", "gemma4", "gpt-oss", "deepseek2", "qwen35moe", "jamba", "falcon-h1", "lfm2"]
NO_MEMORY = 4
MAX_TOKENS = 1


def assert_same(actual, alone, exact):
    if exact:
        assert nmse(actual, alone) <= 1e-5
    else:
        assert np.median([nmse(row, expected) for row, expected in zip(actual, alone, strict=True)]) <= 1e-3


def check_batches(context, exact):
    """Each step mixes sequences that read with those that decode, and one joins late."""
    texts = [random_ids(count, seed) for seed, count in enumerate([70, 45, 8, 34])]
    steps = [(40, 3, 1, 0), (1, 33, 1, 0), (1, 1, 1, 32), (28, 8, 5, 2)]
    sequences = [0, *(context.fork(0, 0) for _ in texts[1:])]
    rows = [[] for _ in texts]
    for counts in steps:
        feeds = [(s, ids[context.length(s) :][:n]) for s, ids, n in zip(sequences, texts, counts, strict=True)]
        for own, logits in zip(rows, context.run(feeds), strict=True):
            own.append(logits)
    for own, ids in zip(rows, texts, strict=True):
        assert_same(np.vstack(own), context.alone(ids), exact)


@pytest.mark.parametrize("name", slow_except(DECODERS, ONE_OF_EACH_KIND))
def test_sequences_in_a_batch_give_the_logits_that_they_give_alone(module, fixture, name):
    for exact in True, False:
        with context_for(module, fixture(name), exact=exact) as context:
            check_batches(context, exact)


def test_so_they_do_on_quantized_weights_and_caches(module, blocky, tmp_path):
    oracle.quantize(blocky, tmp_path / "model.gguf", "Q4_K_M")
    for options in {}, {"cache_type_k": "q8_0", "cache_type_v": "q8_0"}:
        with context_for(module, tmp_path / "model.gguf", **options) as context:
            check_batches(context, exact=False)


@pytest.mark.parametrize("name", ["llama", "gemma3", "qwen35", "falcon-h1", "lfm2"])
def test_so_they_do_under_openvinos_paging(module, fixture, name):
    with context_for(module, fixture(name, False), exact=True, attention="paged") as context:
        check_batches(context, exact=True)


@pytest.mark.parametrize("name", [*ENCODERS, "qwen3", "qwen35"])
def test_texts_in_a_batch_give_llama_cpps_embeddings(module, fixture, name):
    texts = [random_ids(count, seed) for seed, count in enumerate([5, 60, 1, 33, 7, 7, 7, 7, 7, 100])]
    pointers = [c_ids(ids) for ids in texts]
    arguments = (ctypes.c_void_p * len(texts))(*map(ctypes.addressof, pointers)), np.array([*map(len, texts)], np.uintp)
    settings = options_of(module, exact=True, pooling="none")
    with opened(fixture(name)) as model, made("embedder", model, ctypes.byref(settings)) as embedder:
        address = checked(api.embedder_embed_batch, embedder, arguments[0], arguments[1].ctypes.data, len(texts))
        count = sum(map(len, texts)) * api.embedder_size(embedder)
        ours = np.array((ctypes.c_float * count).from_address(address))
        api.free(address)
    expected = np.vstack([oracle.embeddings(fixture(name), ids, "NONE") for ids in texts])
    assert nmse(ours.reshape(expected.shape), expected) <= 1e-5


# ---- Forks, rewinds and requests at random ----


@pytest.fixture(scope="module")
def talking(tmp_path_factory):
    """Gives a fixture with a vocabulary, and with a window that is no multiple of a block."""
    folder = tmp_path_factory.mktemp("talking")

    @cache
    def write(name):
        path, changes = folder / f"{name}.gguf", {"attention.sliding_window": 37, "context_length": 4096}
        keys = recipes.keys_of(name, True, changes)
        fixtures.write_random(path, keys | fuzz_seeds.vocabulary("llama", 203), fixtures.all_shapes(path, keys))
        return path

    return write


class Walk:
    """Keeps every row of logits that it gets, with the tokens that led to it."""

    def __init__(self, context, seed, undoes):
        self.context, self.random, self.undoes = context, np.random.default_rng(seed), undoes
        self.histories, self.seen, self.requests = {0: []}, [], []

    def pick(self):
        return int(self.random.choice(list(self.histories)))

    def new_ids(self):
        return self.random.integers(4, 203, self.random.choice([1, 1, 3, 20, 70])).tolist()

    def feed(self):
        feeds = [(sequence, self.new_ids()) for sequence in self.histories if self.random.random() < 0.7]
        undoable = int(self.random.choice([0, 4])) if self.undoes else 0
        for (sequence, ids), rows in zip(feeds, self.context.run(feeds, undoable), strict=True):
            self.histories[sequence] = self.histories[sequence] + ids
            self.seen.append((self.histories[sequence], rows))
            kept = len(self.histories[sequence]) - int(self.random.integers(min(undoable, len(ids)) + 1))
            assert self.context.rewind(sequence, kept) == kept
            self.histories[sequence] = self.histories[sequence][:kept]

    def fork(self):
        parent = self.pick()
        length = max(len(self.histories[parent]) - int(self.random.choice([0, 0, 2, 50])), 0)
        fork = self.context.fork(parent, length)
        assert self.context.length(fork) <= length
        self.histories[fork] = self.histories[parent][: self.context.length(fork)]

    def rewind(self):
        sequence = self.pick()
        length = int(self.random.integers(len(self.histories[sequence]) + 1))
        reached = self.context.rewind(sequence, length)
        assert reached == self.context.length(sequence) <= length
        self.histories[sequence] = self.histories[sequence][:reached]

    def release(self):
        if sequence := self.pick():
            self.context.release(sequence)
            del self.histories[sequence]

    def submit(self):
        earlier = [self.histories[self.pick()], *(each.prompt + each.tokens for each in self.requests[-1:])]
        cancel_after = int(self.random.integers(6)) if self.random.random() < 0.4 else None
        prompt = earlier[self.random.integers(len(earlier))] + self.new_ids()
        self.requests.append(Request(self.context, prompt, 10, cancel_after))

    def step(self):
        self.context.step()

    def take(self, steps):
        moves = [self.feed] * 3 + [self.fork, self.rewind, self.release, self.submit] + [self.step] * 3
        for number in self.random.integers(len(moves), size=steps):
            moves[number]()
        self.context.finish()


def check_answer(request, logits_of, tolerance):
    rows = log_softmax(logits_of(request.prompt + request.tokens)[len(request.prompt) - 1 : -1])
    assert np.allclose(request.logprobs, rows[np.arange(len(rows)), request.tokens], atol=tolerance)


WALKS = [*DECODERS, "qwen3 paged", "qwen35 paged"]


@pytest.mark.parametrize("exact", [True, False], ids=["exact", "default"])
@pytest.mark.parametrize("case", slow_except(WALKS, ["gemma3", "qwen35", "falcon-h1", "qwen35 paged"]))
def test_random_forks_rewinds_and_cancellations(module, talking, case, exact):
    name, _, attention = case.partition(" ")
    model, options = talking(name), {"attention": attention} if attention else {}
    with context_for(module, model, exact=exact, parallel=3, cache_limit=1 << 30, **options) as context:
        walk = Walk(context, seed=WALKS.index(case), undoes=not options)
        walk.take(90)
        actual = np.vstack([rows for _, rows in walk.seen])
        assert_same(actual, np.vstack([context.alone(ids)[-len(rows) :] for ids, rows in walk.seen]), exact)
        for request in walk.requests:
            assert request.outcome().stop == (MAX_TOKENS if len(request.tokens) == 10 else Outcome.CALLER)
            check_answer(request, context.alone, 1e-2 if exact else 0.2)
        assert sum(request.outcome().reused_tokens for request in walk.requests)
    if exact:
        ids, rows = max(walk.seen, key=lambda seen: len(seen[0]))
        assert nmse(rows, oracle.logits(model, ids)[-len(rows) :]) <= 1e-5


def test_drafts_that_are_all_accepted_fit_the_default_limit(module, fixture):
    with context_for(module, fixture("mamba2"), parallel=1) as context:
        for _ in range(4):
            context.run([(0, random_ids(33))], undoable=32)
        assert context.rewind(0, 100) == 100


@pytest.mark.parametrize("options", [{"cache_limit": 2**64 - 1}, {"context_length": 2**31 - 1}], ids=str)
@pytest.mark.parametrize("attention", ["packed", "paged"])
def test_a_cache_as_large_as_can_be_asked_for_runs(module, fixture, attention, options):
    model, ids = fixture("qwen35", False), random_ids(5)
    with context_for(module, model, exact=True, attention=attention, **options) as context:
        assert nmse(context.alone(ids), oracle.logits(model, ids)) <= 1e-5


# ---- Requests ----


@pytest.mark.parametrize("name", ["qwen3", "gemma3", "qwen35"])
def test_eight_requests_read_and_store_their_system_prompt_once(module, talking, name):
    system = random_ids(2000)
    with context_for(module, talking(name), exact=True) as context:
        Request(context, [*system, 4, 5, 6], 6)
        for_one = context.finish()
    with context_for(module, talking(name), exact=True) as context:
        requests = [Request(context, [*system, 4 + i, 5, 6], 6) for i in range(8)]
        for_eight = context.finish()
        assert sum(request.outcome().read_tokens for request in requests) == 2000 + 8 * 3
        assert for_eight <= 1.5 * for_one
        check_answer(requests[5], context.alone, 1e-3)


def test_the_example_continues_each_text(talker):
    printed = subprocess.check_output([ROOT / "build/bin/requests", talker, "first text", "second text"])
    assert re.fullmatch(rb"first text.+\nsecond text.+\n", printed, re.DOTALL)


def test_by_default_each_request_has_room_for_a_whole_context(module, talking):
    with context_for(module, talking("qwen3"), context_length=256, parallel=4) as context:
        requests = [Request(context, random_ids(250, seed), 5) for seed in range(4)]
        while not all(request.tokens for request in requests):
            context.step()
        assert all(len(request.tokens) < 5 for request in requests)


def test_requests_wait_at_the_caches_limit(module, talking):
    model, prompts = talking("qwen3"), [random_ids(60, seed) for seed in range(6)]
    with context_for(module, model, exact=True) as context:
        free = [Request(context, prompt, 70) for prompt in prompts]
        unlimited = context.finish()
    with context_for(module, model, exact=True, cache_limit=unlimited // 3) as context:
        assert api.context_cache_limit(context.handle) == unlimited // 3
        limited = [Request(context, prompt, 70) for prompt in prompts]
        assert context.finish() <= unlimited // 3
        assert [request.tokens for request in limited] == [request.tokens for request in free]

        context.run([(0, random_ids(300))], rows=1)  # in place of what the requests left
        with pytest.raises(Refusal, match=r"at its limit.*the option cache_limit") as refusal:
            context.run([(0, random_ids(100))])
        assert (refusal.value.status, context.length(0)) == (NO_MEMORY, 300)


@pytest.mark.parametrize("attention", ["packed", "paged"])
def test_a_request_that_overflows_the_cache_harms_no_other(module, tmp_path, attention):
    bad, words = 0, [5, 6, 7] * 15  # no answer has that token
    model = write_overflowing(tmp_path / "model.gguf", fuzz_seeds.vocabulary("llama", 203), "attn_v", bad)
    with context_for(module, model, attention=attention) as context:
        failing, beside = Request(context, [*words, bad, 8], 4), Request(context, words[1:], 4)
        context.finish()
        after = Request(context, [*words, 9], 4)
        context.finish()
        with pytest.raises(Refusal, match="the logits are not finite"):
            failing.outcome()
        for request in beside, after:
            assert request.outcome().stop == MAX_TOKENS
            check_answer(request, lambda ids: oracle.logits(model, ids), 1e-2)


def test_under_sdpa_requests_take_turns_and_the_rest_is_refused(module, talking):
    model = talking("qwen3")
    with context_for(module, model, exact=True, attention="sdpa") as context:
        requests = [Request(context, random_ids(9, seed), 5) for seed in range(3)]
        context.step()
        with pytest.raises(Refusal, match="a request is running on sequence 0"):
            context.run([(0, [5])])
        context.finish()
        for request in requests:
            assert len(request.tokens) == 5
            check_answer(request, lambda ids: oracle.logits(model, ids), 1e-3)
        for refused, cause in (lambda: context.fork(0, 0), "only one"), (lambda: context.run([(0, [5])], 1), "undo"):
            with pytest.raises(Refusal, match=cause) as refusal:
                refused()
            assert refusal.value.status == UNSUPPORTED


def test_a_request_that_is_destroyed_or_outlives_its_context_just_stops(module, talking):
    with context_for(module, talking("qwen3")) as context:
        first, second = (Request(context, random_ids(9, seed), 50) for seed in range(2))
        context.step()
        api.request_destroy(context.requests.pop(0))
        context.step()
        assert (len(first.tokens), len(second.tokens), api.context_pending(context.handle)) == (1, 2, 1)
        assert not api.request_done(second.handle)


def test_a_callback_may_submit_but_not_step(module, talking):
    class Nesting(Request):
        def note(self, *details):
            self.inner = Request(context, [5, 6], 2)
            self.status = api.context_step(context.handle, None)

    with context_for(module, talking("qwen3")) as context:
        outer = Nesting(context, [7, 8], 1)
        context.finish()
        assert (outer.status, len(outer.inner.tokens)) == (BAD_ARGUMENT, 2)


@pytest.mark.parametrize(
    ("feeds", "undoable", "cause"),
    [
        ([(0, [1]), (0, [2])], 0, "sequence 0 comes twice"),
        ([(0, [1]), (7, [2])], 0, "there is no sequence 7"),
        ([(0, [1]), (-1, [2])], 0, "there is no sequence -1"),
        ([(0, [1]), (1, [203])], 0, "token 203 is outside"),
        ([(0, [1]), (1, [1] * 2049)], 0, "2049 tokens do not fit"),
        ([(0, [1] * 40)], 33, "at most 32"),
    ],
)
def test_a_bad_batch_changes_nothing(module, tiny, feeds, undoable, cause):
    with context_for(module, tiny) as context:
        assert context.fork(0, 0) == 1
        with pytest.raises(Refusal, match=re.escape(cause)):
            context.run(feeds, undoable)
        assert (context.length(0), context.length(1), context.used()) == (0, 0, 0)
