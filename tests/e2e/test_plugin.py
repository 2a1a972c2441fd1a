"""The plug-in inside llama.cpp: what it compiles, all that llama.cpp does with its cache, and what it cannot run."""

import ctypes
import re

import hosted
import live
import llama_cpp
import numpy as np
import pytest
from live import DEVICE, F16, Q4_0, Q8_0, fields, ggml
from support import nmse, random_ids

from tools import oracle

Q4_1 = 3
IDS = random_ids(1400)
FLASH = pytest.mark.parametrize("flash", [False, True], ids=["plain", "flash"])


def check(model, script, bound=1e-9, variables=None, **settings):
    ours, theirs, stats = hosted.on_both(model, script, variables, **settings)
    assert nmse(ours, theirs) <= bound
    return stats


def talk(context):
    context.feed(IDS[:40], every=True)
    for i in range(40, 43):
        context.feed([IDS[i]])


@FLASH
def test_llama_cpp_runs_smollm2(tmp_path, smol_f32, prose, flash):
    ids, options = prose[:36], {"context_length": 256, "prefill": 32, "flash": flash}
    with live.plugin(dump=tmp_path / "graphs") as stats:
        ours = oracle.logits(smol_f32, ids, device=DEVICE, **options)
    error = nmse(ours, oracle.logits(smol_f32, ids, **options))
    print(f"normalized MSE {error:.1e}, {stats}")
    assert error <= (1e-5 if flash else 1e-9)  # ggml's flash attention rounds to f16
    assert stats["nodes_fallback"] == 0
    assert stats["nodes_openvino"] > 5 * 30 * 15

    dumps = [path.read_text() for path in (tmp_path / "graphs").iterdir()]
    assert len(dumps) == stats["compilations"] == 2
    for dump in dumps:
        assert dump.count("= SET_ROWS") == dump.count("role=cache in_place") == 60
        assert dump.count("= FLASH_ATTN_EXT") == 30
        assert dump.count("\noutput ") <= 2
        assert all(f"role={role} " in dump for role in ("tokens", "positions", "mask", "cache_rows", "output_rows"))


# ---- Compiling once ----


@pytest.mark.parametrize(
    ("name", "prompt", "flash"),
    [("llama", 300, False), ("gemma3", 300, True), ("qwen35", 300, True), ("lfm2", 9, True)],
)
def test_a_prefill_and_1000_tokens_compile_three_graphs(fixture, name, prompt, flash):
    def script(context):
        context.feed(IDS[:prompt])
        for token in IDS[prompt : prompt + 1000]:
            context.feed([token])

    stats = check(fixture(name, False), script, 1e-5, n_ctx=1536, n_ubatch=128, flash=flash)
    assert stats["compilations"] <= 3


def test_new_lengths_and_slots_compile_nothing(tiny):
    def script(context):
        for sequence, length in enumerate([7, 64, 24, 300]):
            context.feed({sequence: IDS[:length]})
            context.feed({sequence: IDS[:1]})

    assert check(tiny, script, n_ctx=2048, n_seq_max=4)["compilations"] == 2


def test_a_wrong_guess_at_a_size_is_caught():
    """The two lengths go together until the last graph, which has all else in common with the others."""
    sizes = [(4, 4), (6, 6), (9, 9), (5, 8), (7, 3)]
    builds = [lambda g, a=a, b=b: g.sum_rows(g.view_2d(g.x(9, a), b, a, 36, 0)) for a, b in sizes]
    with live.plugin() as stats, live.backend(DEVICE) as backend:
        ours = [live.run_on(backend, build)[0][0] for build in builds]
    for result, build in zip(ours, builds, strict=True):
        assert nmse(result, live.run(build)[0][0]) <= 1e-10
    assert stats["compilations"] == 3


def test_new_lengths_of_several_recurrent_sequences_compile_nothing(tmp_path, fixture):
    """With two sequences, the count of all but the first is 1. And without attention, no input has the length of one
    sequence: if all tokens had a symbol of their own, a scan's outputs and states would be joined and cut again."""

    def script(context):
        for sequences, length in (2, 5), (3, 7), (2, 9), (3, 4), (2, 11), (3, 6), (2, 8):
            context.feed(dict.fromkeys(range(sequences), IDS[:length]))

    stats = check(fixture("mamba", False), script, variables={"dump": tmp_path}, n_seq_max=3)
    assert stats["compilations"] == 2
    assert re.search(r"role=tokens : I32\[n\d+\*n\d+,", max(tmp_path.iterdir()).read_text())


# ---- The cache ----


def several_sequences(context):
    context.feed({0: IDS[:9], 1: IDS[9:18], 2: IDS[18:23]})
    context.feed({0: [1], 1: [2], 2: [3]})
    context.feed({1: [4], 2: [5]})
    context.feed({2: IDS[:6]}, every=True)
    state = context.save(1)
    context.feed({0: [6], 1: IDS[30:34]})
    context.forget(0)
    context.restore(0, state)
    context.forget(1)
    llama_cpp.llama_memory_seq_cp(context.memory, 2, 1, -1, -1)
    context.feed({0: [7], 1: [8], 2: [9]})


@pytest.mark.parametrize("name", ["llama", "gemma2", "qwen35", "mamba2"])
@pytest.mark.parametrize("unified", [False, True], ids=["streams", "unified"])
def test_several_sequences_and_saved_state(fixture, name, unified):
    bound = 1e-5 if name == "gemma2" or unified else 1e-9
    check(fixture(name, False), several_sequences, bound, n_seq_max=3, kv_unified=unified, flash=unified)


@pytest.mark.parametrize("name", ["llama", "qwen35"])
def test_several_sequences_with_portable_weights(fixture, name):
    check(fixture(name, False), several_sequences, variables={"weights": "portable"}, n_seq_max=3)


def rewind_and_shift(context):
    talk(context)
    context.forget(0, 35)
    context.feed(IDS[:3])
    context.forget(0, 4, 20)
    llama_cpp.llama_memory_seq_add(context.memory, 0, 20, -1, -16)
    context.feed([5])
    context.feed(IDS[:5], every=True)


@pytest.mark.parametrize(
    ("type", "flash", "weights", "bound"),
    [
        (live.F32, False, "packed", 1e-9),
        (F16, False, "packed", 1e-5),
        (F16, True, "packed", 1e-5),
        (F16, True, "portable", 1e-5),
        (Q8_0, True, "packed", 1e-3),  # ggml rounds the queries to 8 bits too
        (Q4_0, True, "packed", 1e-2),
    ],
)
def test_rewinding_and_shifting(blocky, type, flash, weights, bound):
    check(blocky, rewind_and_shift, bound, {"weights": weights}, type_k=type, type_v=type, flash=flash)


# ---- What the host asks for ----


@pytest.mark.parametrize("threads", [1, 2])
def test_the_abort_callback_stops_a_graph_half_way(tiny, threads):
    calls, stop = [], [0]
    callback = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p)(lambda data: calls.append(1) or len(calls) == stop[0])

    def script(context):
        llama_cpp.llama_set_abort_callback(context.pointer, callback, None)
        context.feed(IDS[:8])
        stop[0] = len(calls) + 4
        context.feed(IDS[:8], status=2)
        assert len(calls) == stop[0]
        context.feed(IDS[8:16])

    with live.plugin():
        ours = hosted.results(tiny, script, DEVICE, n_threads_batch=threads)
    assert nmse(ours, hosted.results(tiny, lambda context: [context.feed(IDS[at : at + 8]) for at in (0, 8)])) <= 1e-9


def test_a_new_count_of_threads_is_compiled_for(tiny):
    def script(context):
        for threads in 1, 2, 1:
            llama_cpp.llama_set_n_threads(context.pointer, threads, threads)
            context.feed([threads])

    assert check(tiny, script)["compilations"] == 2


@pytest.mark.parametrize("fallback", [0, 1])
def test_a_callback_sees_each_product_and_its_input(tiny, fallback):
    def products(device):
        seen = []

        @llama_cpp.ggml_backend_sched_eval_callback
        def callback(node, asking, data):
            if not asking:
                seen.extend(live.read(tensor).ravel() for tensor in (node, fields(node).sources[1]))
            return not asking or ggml.get_name(node).startswith(b"ffn_up")

        hosted.results(tiny, lambda context: context.feed(IDS[:5]), device, cb_eval=callback)
        return np.concatenate(seen)

    with live.plugin(fallback=fallback) as stats:
        ours = products(DEVICE)
    assert nmse(ours, products(0)) <= 1e-9
    assert (stats["nodes_fallback"] > 0, stats["nodes_openvino"] > 0) == (bool(fallback), not fallback)


# ---- What we cannot do ----


@pytest.mark.parametrize("fallback", [0, 1])
def test_a_cache_that_we_cannot_write_is_left_to_the_cpu(blocky, fallback):
    """With fallback off llama.cpp parts the graph itself, and does not mark the values that cross."""
    settings = {"type_v": Q4_1, "flash": True}
    with live.plugin(fallback=fallback) as stats:
        ours = hosted.results(blocky, talk, DEVICE, **settings)
    assert nmse(ours, hosted.results(blocky, talk, **settings)) <= 1e-4
    assert stats["nodes_openvino"] > 0
    assert stats["nodes_fallback"] == 2 * 4 * fallback


def unknown_parameter(g):
    y = g.rms_norm(g.x(8, 3), 0.1)
    fields(y).params[9] = 1
    return y


def unknown_source(g):
    y = g.rms_norm(g.x(8, 3), 0.1)
    fields(y).sources[4] = g.x(8)
    return y


@pytest.mark.parametrize(
    ("node", "weights"),
    [
        (unknown_parameter, "packed"),
        (unknown_source, "packed"),
        (lambda g: g.silu_back(g.x(8, 3), g.x(8, 3)), "packed"),
        (lambda g: g.get_rows(g.view_2d(g.x(64, 3, type=Q8_0), 32, 3, 68, 0), g.ids(2, high=3)), "portable"),
    ],
    ids=["parameter", "source", "op", "quantized cache"],
)
def test_a_node_that_we_cannot_translate(node, weights):
    def build(g):
        return [g.neg(g.x(5)), g.abs(node(g))]

    with live.plugin(fallback=1, weights=weights) as stats:
        ours, _ = live.run(build, DEVICE)
    assert all(map(np.array_equal, ours, live.run(build)[0]))
    assert stats == {"nodes_openvino": 2, "nodes_fallback": 1, "compilations": 2}

    with live.plugin(fallback=0, weights=weights):
        assert not ggml.backend_dev_supports_op(DEVICE, node(live.Graph(0)))
        live.run(build, DEVICE, status=-1)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"DEVICE": "ABACUS"}, "DECANT_DEVICE is 'ABACUS': OpenVINO cannot compile"),
        ({"DEVICE": "GPU", "WEIGHTS": "packed"}, "packed weights run only on the CPU"),
        ({"WEIGHTS": "light"}, "must be packed or portable"),
    ],
)
def test_a_bad_setting_is_an_error(monkeypatch, tiny, variables, message):
    for name, value in variables.items():
        monkeypatch.setenv(f"DECANT_{name}", value)
    with pytest.raises(ValueError, match=message):
        oracle.logits(tiny, [1], device=DEVICE)


def test_another_device_takes_the_portable_path(tmp_path, tiny):
    check(tiny, talk, 1e-3, {"device": "HETERO:CPU", "dump": tmp_path})  # it may choose bf16
    assert not any("in_place" in path.read_text() for path in tmp_path.iterdir())
