"""LoRA adapters in llama.cpp's format, at every door. test_genai_adapters.py has GenAI's own."""

import ctypes
import json
import re
import struct

import adapters
import exported
import mtp_models
import numpy as np
import openvino as ov
import pytest
import stock_genai
from contexts import Request, c_ids, context_for
from library import BAD_ARGUMENT, Generation, Outcome, Refusal, Sampling, api, checked
from mock_hub import MockHub
from serving import COMPLETIONS, served
from support import (
    EXTENSION,
    decant,
    embed,
    keys_and_tensors,
    log_softmax,
    logits,
    nmse,
    random_ids,
    refusal,
    slow_except,
    write_tiny,
)

from tools import fixtures, oracle, recipes

IDS = random_ids(20)
EXACT = "--exact", "-t", 1
NAMES = decant("list", "architectures").stdout.split()
# The tensors of two or more axes that no product reads.
NO_PRODUCTS = r"conv|norm|bias|ssm_[ad]$|position_embd|token_types|per_layer_token_embd|time_mix_(lerp|first)"
PRODUCTS = rf"^(?!.*({NO_PRODUCTS})).*\.weight$"


def scaled(*pairs):
    return "--lora-scaled", ",".join(f"{path}:{scale}" for path, scale in pairs)


def two_adapters(folder, model):
    """They differ in rank and scale, and share only some matrices."""
    first = adapters.write(folder / "first.gguf", model, only=PRODUCTS)
    second = adapters.write(folder / "second.gguf", model, only=r"(attn_q\w*|ffn_down\w*)\.weight", rank=3)
    return [(first, 0.75), (second, -0.25)]


@pytest.fixture(scope="module")
def adapter(tmp_path_factory, talker):
    return adapters.write(tmp_path_factory.mktemp("adapter") / "adapter.gguf", talker)


# ---- Logits ----


@pytest.mark.parametrize(("name", "full"), [("qwen3", True), ("phi3", False), ("qwen3moe", True)])
def test_logits_are_llama_cpps(tmp_path, fixture, name, full):
    """Among these are scales and biases after products, fused matrices, experts, routers, embeddings and heads."""
    model = fixture(name, full)
    pairs = two_adapters(tmp_path, model)
    expected = oracle.logits(model, IDS, adapters=pairs)
    assert nmse(oracle.logits(model, IDS), expected) > 1e-2
    for flags in ("--weights", "packed"), ("--weights", "portable"):
        assert nmse(logits(model, IDS, *EXACT, "--prefill", 17, *scaled(*pairs), *flags), expected) <= 1e-9
        rows = logits(model, IDS, "-t", 1, "--prefill", 17, *scaled(*pairs), *flags)
        assert np.median([nmse(*both) for both in zip(rows, expected, strict=True)]) <= 1e-4


@pytest.mark.parametrize("flags", [["--attention", "sdpa"], ["--attention", "paged"], ["--no-fusion"]], ids=str)
def test_so_they_are_under_each_attention(talker, adapter, flags):
    expected = oracle.logits(talker, IDS, adapters=[(adapter, 1)])
    assert nmse(logits(talker, IDS, *EXACT, "--prefill", 17, "--lora", adapter, *flags), expected) <= 1e-9


@pytest.mark.parametrize("adapter_type", slow_except(["F16", "Q8_0"], ["F16"]))
def test_quantized_weights(tmp_path, blocky, adapter_type):
    """By default we stay as close to the expanded files as llama.cpp does."""
    model, expanded = tmp_path / "model.gguf", tmp_path / "expanded.gguf"
    oracle.quantize(blocky, model, "Q4_K_M")
    oracle.quantize(model, expanded, "F32")
    adapter = adapters.write(tmp_path / "adapter.gguf", blocky, adapter_type)
    plain = adapters.write_matrices(tmp_path / "plain.gguf", "llama", adapters.expanded_matrices(adapter))
    expected = oracle.logits(expanded, IDS, adapters=[(plain, 1)])
    theirs = nmse(oracle.logits(model, IDS, adapters=[(adapter, 1)]), expected)
    for weights in "packed", "portable":
        flags = "--lora", adapter, "--weights", weights, "--prefill", 17
        assert nmse(logits(model, IDS, *EXACT, *flags), expected) <= 1e-9
        assert nmse(logits(model, IDS, *flags), expected) <= 1.25 * theirs


@pytest.mark.parametrize("name", slow_except(NAMES, ["deepseek2", "qwen35moe", "bert"]))
def test_every_product_of_an_architecture_is_adapted(tmp_path, fixture, name):
    """llama.cpp forgets the adapter in some products, so here it runs the merged model. That has no scales after its
    products, which a merged adapter would get too."""
    model = fixture(name, False)
    only = PRODUCTS
    if name.startswith("rwkv6"):  # which has five matrices in one tensor, and llama.cpp adapts none of them
        stacked = adapters.write(tmp_path / "stacked.gguf", model, only="time_mix_w2")
        assert "no adapter can change" in refusal("convert", model, "-o", tmp_path / "out", "--lora", stacked, status=3)
        only = "^(?!.*time_mix_w2)" + PRODUCTS
    adapter = adapters.write(tmp_path / "adapter.gguf", model, only=only, rank=4)
    merged = adapters.write_merged(tmp_path / "merged.gguf", model, adapter, 0.125)
    flags = *EXACT, *scaled((adapter, 0.125))
    if "pooling_type" in recipes.LEAN[name]:
        ours = embed(model, IDS, *flags, "--pooling", "none", "--embd-normalize", -1)
        assert nmse(ours, oracle.embeddings(merged, IDS, "NONE")) <= 1e-5
    else:
        assert nmse(logits(model, IDS, *flags, "--prefill", 17), oracle.logits(merged, IDS)) <= 1e-5


@pytest.mark.parametrize("weights", ["packed", "portable"])
def test_jinas_task_adapters(tmp_path, weights):
    """llama.cpp's converter writes these beside jina-embeddings-v3. They adapt the table of token types too."""
    model, keys = tmp_path / "model.gguf", recipes.keys_of("jina-bert-v3", True, {"tokenizer.ggml.token_type_count": 1})
    fixtures.write_random(model, keys, fixtures.all_shapes(model, keys) | {"token_types.weight": (1, 64)})
    adapter = adapters.write(tmp_path / "adapter.gguf", model, "F16", only="^token_types", rank=4)
    plain = adapters.write_matrices(tmp_path / "plain.gguf", "jina-bert-v3", adapters.expanded_matrices(adapter))
    expected = oracle.embeddings(adapters.write_merged(tmp_path / "merged.gguf", model, plain, 0.5), IDS)
    assert nmse(oracle.embeddings(model, IDS), expected) > 1e-2
    flags = "--weights", weights, "--embd-normalize", -1, *scaled((adapter, 0.5))
    assert nmse(embed(model, IDS, *EXACT, *flags), expected) <= 1e-5


def test_tied_embeddings_and_head_are_adapted_each_by_itself(tmp_path, tiny):
    """As in training. llama.cpp takes such an adapter only for a model with both matrices."""
    embeddings = keys_and_tensors(tiny)[1]["token_embd.weight"]
    untied = write_tiny(tmp_path / "untied.gguf", tensors={"output.weight": embeddings})
    for only in "^token_embd", "^output":
        adapter = adapters.write(tmp_path / "adapter.gguf", untied, only=only)
        expected = oracle.logits(untied, IDS, adapters=[(adapter, 1)])
        assert nmse(logits(tiny, IDS, *EXACT, "--lora", adapter), expected) <= 1e-9


def test_an_adapter_without_alpha_has_just_its_scale(tmp_path, tiny):
    matrices = adapters.random_matrices(tmp_path, tiny)
    adapter = adapters.write_matrices(tmp_path / "adapter.gguf", "llama", matrices, keys={"adapter.lora.alpha": 0.0})
    expected = oracle.logits(tiny, IDS, adapters=[(adapter, 0.25)])
    assert nmse(logits(tiny, IDS, *EXACT, *scaled((adapter, 0.25))), expected) <= 1e-9


@pytest.mark.parametrize("name", ["llama", "qwen3moe"])
def test_an_adapted_model_stays_one_chain(tmp_path, fixture, name):
    flags = "--ids", 1, "-o", tmp_path / "out", "--dump-after", "chain"
    model = fixture(name, False)
    dump = decant("logits", model, *flags, *scaled(*two_adapters(tmp_path, model))).stderr
    plain = decant("logits", model, *flags).stderr
    assert dump.count("DecantChain") == 1
    assert len(dump.splitlines()) == len(plain.splitlines())  # so OpenVINO has no further node


def test_llama_cpps_spellings(tmp_path, tiny):
    a, b = (adapters.write(tmp_path / name, tiny) for name in ("a:1.gguf", "b.gguf"))
    both = oracle.logits(tiny, IDS, adapters=[(a, 1), (b, 1)])
    for flags in ("--lora", f"{a},{b}"), ("--lora", a, f"--lora={b}"):
        assert nmse(logits(tiny, IDS, *EXACT, *flags), both) <= 1e-9
    weighted = oracle.logits(tiny, IDS, adapters=[(a, -0.5), (b, 2)])
    for flags in ("--lora-scaled", f"{a}:-0.5,{b}:2"), ("--lora-scaled", a, "-0.5", "--lora-scaled", b, 2):
        assert nmse(logits(tiny, IDS, *flags, *EXACT), weighted) <= 1e-9
    for value in b, f"{b}:x", f"{b}:inf":
        assert "takes FILE:SCALE" in refusal("run", tiny, "--lora-scaled", value, status=2)


def test_an_adapter_may_be_on_the_hub(tmp_path, talker, adapter):
    with MockHub(tmp_path / "hf") as hub:
        hub.repositories["me/style"] = {"style-f32.gguf": adapter.read_bytes()}
        flags = "--ids", ",".join(map(str, IDS)), "-o", tmp_path / "out", *EXACT
        decant("logits", talker, *flags, "--lora-scaled", "hf:me/style:F32:0.5", env=hub.environment)
    ours = np.fromfile(tmp_path / "out", np.float32).reshape(len(IDS), -1)
    assert nmse(ours, oracle.logits(talker, IDS, adapters=[(adapter, 0.5)])) <= 1e-9


# ---- Scales for each request ----


def assert_answers_as_llama_cpp(request, model, pairs):
    rows = oracle.logits(model, request.prompt + request.tokens[:-1], adapters=pairs)[len(request.prompt) - 1 :]
    expected = log_softmax(rows)[np.arange(len(rows)), request.tokens]
    assert request.logprobs == pytest.approx(expected, abs=1e-3)


def write_talking(path, name):
    return fixtures.write(path, name, True, mtp_models.VOCABULARY)


@pytest.mark.parametrize(
    ("name", "options"),
    [("qwen3moe", {}), ("lfm2", {}), ("qwen3", {"weights": "portable"})],
    ids=str,
)
def test_requests_with_different_scales_share_steps_and_no_tokens(module, tmp_path, name, options):
    """All have one prompt, which is long enough to follow a leader for, and which a finished request has left."""
    model = write_talking(tmp_path / "model.gguf", name)
    pairs = two_adapters(tmp_path, model)
    prompt = random_ids(50)
    settings = [[0, 0], None, [0.75, 1], [-1, -0.25]]
    with context_for(module, model, exact=True, lora=pairs, threads=1, **options) as context:
        first = Request(context, prompt, 2)
        context.finish()
        requests = [Request(context, prompt, 6, adapter_scales=scales) for scales in settings]
        context.step()
        assert all(request.outcome().read_tokens for request in requests)
        context.finish()
        again = Request(context, prompt, 2, adapter_scales=settings[2])
        context.finish()
        reused = [request.outcome().reused_tokens > 0 for request in (first, *requests, again)]
    assert reused == [False, False, True, False, False, True]
    for request, scales in zip([*requests, again], [*settings, settings[2]], strict=True):
        own = zip([path for path, _ in pairs], scales, strict=True) if scales else pairs
        assert_answers_as_llama_cpp(request, model, list(own))


def test_a_request_that_loses_its_cache_keeps_its_scales(module, tmp_path):
    """All start at once, and the cache cannot hold their ends."""
    model = write_talking(tmp_path / "model.gguf", "qwen3")
    adapter = adapters.write(tmp_path / "adapter.gguf", model, only=PRODUCTS)
    options = {"exact": True, "lora": adapter, "threads": 1}
    scales, prompt = [0.5, 1, -1], random_ids(20)

    def run(**limit):
        with context_for(module, model, **options, **limit) as context:
            requests = [Request(context, prompt, 200, adapter_scales=[scale]) for scale in scales]
            context.step()
            assert all(request.outcome().read_tokens for request in requests)
            return requests, context.finish()

    _, most = run()
    requests, _ = run(cache_limit=most * 2 // 3)
    for request, scale in zip(requests, scales, strict=True):
        assert_answers_as_llama_cpp(request, model, [(adapter, scale)])


def generate(context, prompt, scales):
    """One greedy token, on sequence 0. Gives how many of the prompt's were reused."""
    job, outcome = Generation(c_ids(prompt)), Outcome(ctypes.sizeof(Outcome))
    sampling = Sampling(size=ctypes.sizeof(Sampling), repeat_penalty=1, top_p=1)
    job.max_tokens, job.sampling = 1, ctypes.addressof(sampling)
    job.adapter_scales = (ctypes.c_float * len(scales))(*scales)
    checked(api.context_generate, context.handle, context.tokenizer(), ctypes.byref(job), ctypes.byref(outcome))
    return outcome.reused_tokens


def test_a_sequence_keeps_its_scales_until_it_is_empty(module, talker, adapter):
    def expected(scale):
        return oracle.logits(talker, IDS, adapters=[(adapter, scale)])[-1:]

    with context_for(module, talker, exact=True, threads=1, lora=[(adapter, 0.5)]) as context:
        context.run([(0, IDS[:-1])])
        assert [generate(context, IDS[:-1], [scale]) for scale in (0.5, 2, 2)] == [len(IDS) - 2, 0, len(IDS) - 2]
        fork, empty = context.fork(0, len(IDS) - 1), context.fork(0, 0)
        forked, fresh = context.run([(fork, IDS[-1:]), (empty, IDS)], rows=1)
        assert nmse(forked, expected(2)) <= 1e-9
        assert nmse(fresh, expected(0.5)) <= 1e-9
        with pytest.raises(Refusal, match="adapter 0 must be a finite") as refused:
            generate(context, IDS, [np.nan])
        assert refused.value.status == BAD_ARGUMENT


@pytest.mark.parametrize("drafts", ["mtp", "draft"])
def test_drafts_are_verified_at_the_requests_scales(module, tmp_path, drafts):
    model = mtp_models.write_predictable(tmp_path / "model.gguf", "glm4moe")
    adapter = adapters.write(tmp_path / "adapter.gguf", model, only=r"^blk\.[0-3].*(attn_output|_exps)|^token_embd")
    settings = {"max_tokens": 24, "temperature": 0, "ignore_eos": True, "logprobs": True}
    draft_model = model if drafts == "draft" else None
    with module.Chat(model, lora=adapter, exact=True, threads=1, spec_type=drafts, draft_model=draft_model) as chat:
        for scale in 1, -3:
            picked = chat.complete(IDS, lora_scales=[scale], **settings).result.logprobs
            tokens = [each.id for each in picked]
            rows = log_softmax(oracle.logits(model, IDS + tokens[:-1], adapters=[(adapter, scale)]))[len(IDS) - 1 :]
            assert [each.logprob for each in picked] == pytest.approx(rows[np.arange(24), tokens], abs=1e-3)


def test_python_takes_files_and_pairs(module, talker, adapter):
    expected = embed(talker, IDS, *EXACT, "--pooling", "mean", *scaled((adapter, 1.5)))
    assert nmse(embed(talker, IDS, *EXACT, "--pooling", "mean"), expected) > 1e-2
    (ours,) = module.embed(talker, [IDS], pooling="mean", exact=True, lora=[adapter, (str(adapter), 0.5)])
    assert nmse(ours, expected) <= 1e-9
    for wrong in (adapter, 0.5), {adapter: 0.5}:
        with pytest.raises(TypeError, match="a list of files and of pairs"):
            module.Chat(talker, lora=wrong)
    with pytest.raises(module.DecantError, match="this file with the keyword lora"):
        module.Chat(adapter)
    with module.Chat(talker, lora=adapter) as chat, pytest.raises(ValueError, match="one for each adapter"):
        list(chat.complete(IDS, lora_scales=[1, 1]))


def test_the_server_takes_llama_servers_field(tmp_path, talker):
    pairs = two_adapters(tmp_path, talker)
    (first, _), (second, _) = pairs
    body = {"prompt": IDS, "max_tokens": 1, "temperature": 0, "logprobs": 0}
    with served(talker, *EXACT, *scaled(*pairs)) as server:
        listing = [{"id": 0, "path": "first.gguf", "scale": 0.75}, {"id": 1, "path": "second.gguf", "scale": -0.25}]
        assert server.ask("/lora-adapters") == (200, listing)
        cases = [(None, pairs), ([], pairs), (listing, pairs), ([{"id": 1, "scale": 2}], [(second, 2)])]
        for field, own in [*cases, ([{"id": 0, "scale": 0}], [(first, 0)])]:
            _, reply = server.ask(COMPLETIONS, body | {"lora": field})
            best = log_softmax(oracle.logits(talker, IDS, adapters=own))[-1].max()
            assert reply["choices"][0]["logprobs"]["token_logprobs"] == pytest.approx([best], abs=1e-3)
        status, reply = server.ask(COMPLETIONS, body | {"lora": [{"id": 2, "scale": 1}]})
        assert (status, reply["error"]["param"]) == (400, "lora")


# ---- Exports ----


def greedy(model, pairs, count):
    tokens = []
    for _ in range(count):
        tokens.append(int(oracle.logits(model, IDS + tokens, adapters=pairs)[-1].argmax()))
    return tokens


@pytest.mark.parametrize("weights", ["packed", "portable"])
@pytest.mark.parametrize("name", slow_except(["llama", "qwen3"], ["llama"]))
def test_an_export_has_its_adapters_built_in(tmp_path, name, weights):
    """The llama has experts. The head is adapted too, so GenAI cannot cut its rows down as usual."""
    model, folder = write_talking(tmp_path / "model.gguf", name), tmp_path / "export"
    pairs = two_adapters(tmp_path, model)
    decant("convert", model, "-o", folder, "--exact", "--weights", weights, *scaled(*pairs))
    assert set(re.findall(r'<data format="(\d+)"', (folder / "openvino_model.xml").read_text())) <= {"1"}
    core = ov.Core()
    core.add_extension(EXTENSION)
    both = exported.two_padded(core.read_model(folder / "openvino_model.xml"), IDS, IDS[5:])
    expected = [oracle.logits(model, ids, adapters=pairs) for ids in (IDS, IDS[5:])]
    assert nmse(np.vstack(both), np.vstack(expected)) <= 1e-9

    settings = {"extensions": [EXTENSION]} if weights == "packed" else {}
    answers = stock_genai.call(stock_genai.greedy_tokens, folder, ["SDPA", "PA"], [IDS], 4, settings)
    assert answers == dict.fromkeys(["SDPA", "PA"], 2 * [greedy(model, pairs, 4)])


def test_a_pipeline_has_them_too(module, talker, adapter):
    pipeline = module.pipeline(talker, exact=True, threads=1, lora=[(adapter, 2)])
    (tokens,) = pipeline.generate(ov.Tensor(np.array([IDS])), max_new_tokens=4, ignore_eos=True, do_sample=False).tokens
    assert tokens == greedy(talker, [(adapter, 2)], 4) != greedy(talker, [], 4)


# ---- Refusals ----

Q = "blk.0.attn_q.weight"


def zeroes(*shape):
    return np.zeros(shape, np.float32)


def pair(name, a, b):
    return {f"{name}.lora_a": zeroes(*a), f"{name}.lora_b": zeroes(*b)}


GOOD = pair(Q, (4, 64), (96, 4))
BAD_ADAPTERS = {
    "architecture": ({"general.architecture": "qwen2"}, GOOD, 1, "for architecture 'qwen2', but the model has 'llama'"),
    "width": ({}, pair(Q, (4, 32), (96, 4)), 1, f"{Q}.lora_a has shape [32, 4, 1], but the model calls for [64, 4, 1]"),
    "height": ({}, pair(Q, (4, 64), (64, 4)), 1, f"{Q}.lora_b has shape"),
    "ranks": ({}, pair(Q, (5, 64), (96, 4)), 1, f"{Q}.lora_a has shape"),
    "layer": ({}, pair("blk.2.attn_q.weight", (4, 64), (96, 4)), 1, "blk.2.attn_q.weight, which the model lacks"),
    "half": ({}, {f"{Q}.lora_b": zeroes(96, 4)}, 1, "lacks the other of its pair"),
    "empty": ({}, {}, 1, "no tensors"),
    "norm": ({}, GOOD | {"output_norm.weight": zeroes(64)}, 3, "output_norm.weight is no LoRA matrix"),
    "no product": ({}, GOOD | pair("output_norm.weight", (4, 64), (1, 4)), 3, "output_norm.weight, which no adapter"),
    "integers": ({}, GOOD | {f"{Q}.lora_a": np.zeros((4, 64), np.int32)}, 3, "a type that is not supported"),
    "method": ({"adapter.type": "dora"}, GOOD, 3, "only 'lora'"),
    "activated": ({"adapter.alora.invocation_tokens": [1, 2]}, GOOD, 3, "activated LoRA"),
    "alpha": ({"adapter.lora.alpha": "8"}, GOOD, 1, "adapter.lora.alpha"),
}


@pytest.mark.parametrize("case", BAD_ADAPTERS)
def test_a_bad_adapter_is_refused(tmp_path, tiny, case):
    keys, matrices, status, words = BAD_ADAPTERS[case]
    adapter = adapters.write_matrices(tmp_path / "adapter.gguf", "llama", matrices, keys=keys)
    for command in ["logits", "--ids", 1], ["convert"]:
        line = refusal(*command, tiny, "-o", tmp_path / "out", "--lora", adapter, status=status)
        assert f"the adapter {adapter}: " in line
        assert words in line


def test_files_of_the_wrong_kind(tmp_path, talker, adapter):
    assert "it is no adapter" in refusal("run", talker, "-p", "a", "--lora", talker, status=1)
    for command in "run", "embed":
        assert "this file with --lora" in refusal(command, adapter, "-p", "a", status=3)
    header = json.dumps({"base_model.model.lm_head.lora_A.weight": {}}).encode()
    peft = tmp_path / "adapter_model.safetensors"
    peft.write_bytes(struct.pack("<Q", len(header)) + header)
    assert "convert_lora_to_gguf.py" in refusal("run", talker, "-p", "a", "--lora", peft, status=1)
    many = ",".join(65 * [str(adapter)])
    assert "the most is 64" in refusal("run", talker, "-p", "a", "--lora", many, status=2)
