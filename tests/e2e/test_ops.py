"""Every translator against the real ggml, through the plug-in."""

import re

import live
import numpy as np
import pytest
from live import BF16, DEVICE, F16, F32, I32, I64, Q4_0, Q8_0, fields, ggml
from op_cases import CASES
from support import ROOT, decant, nmse

from tools import oracle

OPS = decant("list", "ops").stdout.split()


def check(build, bound, tidy=None, seed=0, **settings):
    """Gives the graph's ops. What is not finite, or is a whole number, must be the same."""
    expected, ops = live.run(build, seed=seed)
    with live.plugin(**settings) as stats:
        actual, _ = live.run(build, DEVICE, seed)
    assert stats["nodes_openvino"] > 0
    assert (stats["nodes_fallback"], stats["compilations"]) == (0, 1)
    for ours, theirs in zip(map(tidy or np.asarray, actual), map(tidy or np.asarray, expected), strict=True):
        exact = ~np.isfinite(theirs) | (theirs.dtype.kind == "i") | (not theirs[np.isfinite(theirs)].any())
        np.testing.assert_array_equal(ours[exact], theirs[exact])
        assert exact.all() or nmse(ours[~exact], theirs[~exact]) <= bound
    return ops


@pytest.mark.parametrize(("op", "number"), [(op, number) for op in CASES for number in range(len(CASES[op]))])
def test_op(op, number):
    assert op in check(*CASES[op][number])


@pytest.mark.parametrize(
    "op",
    [
        "MUL_MAT",
        "MUL_MAT_ID",
        "GET_ROWS",
        "CPY",
        "SET_ROWS",
        "FLASH_ATTN_EXT",
        "SSM_CONV",
        "SSM_SCAN",
        "GATED_DELTA_NET",
    ],
)
def test_op_with_portable_weights(op):
    """These have another translation there, with no op of our own."""
    for case in CASES[op]:
        check(*case, weights="portable")


def test_every_op_has_a_test_and_a_place_in_the_manual():
    assert set(OPS) == set(CASES)
    assert not set(OPS) - set(re.findall(r"\w+", (ROOT / "docs/ops.md").read_text()))


def test_no_op_of_ggmls_is_missing():
    header, names = (oracle.HEADERS / "ggml.h").read_text(), set()
    for kind in "op", "unary_op", "glu_op":
        count = len(re.findall(r"^\s*GGML_", re.search(rf"enum ggml_{kind} {{(.*?)}}", header, re.DOTALL)[1], re.M)) - 1
        names |= {getattr(ggml, f"{kind}_name")(number).decode() for number in range(count)}
    left_out = r"NONE|UNARY|GLU|SLEEP|OPT_STEP_.*|CROSS_ENTROPY_LOSS|(MAP_)?CUSTOM\d?|(?!ROPE).*_BACK"
    assert set(OPS) == {name for name in names if not re.fullmatch(left_out, name)}


# ---- Our own attention ----


def long_attention(g, tokens, type, unfused, cap):
    """Causal with a window, over a cache of many blocks. For the oracle, the cache is expanded first."""
    k, v = (g.x(64, 2, 700, type=type) for _ in "kv")
    if g.is_oracle:
        k, v = g.cast(k, F32), g.cast(v, F32)
    k, v, q = g.permute(k, 0, 2, 1, 3), g.permute(v, 0, 2, 1, 3), g.permuted(64, tokens, 6, low=-3, high=3)
    back = np.arange(650 - tokens, 650)[:, None] - np.arange(700)
    mask = g.given(np.where((back >= 0) & (back < 500), 0, -np.inf), F16)
    if not unfused:
        return g.flash_attn_ext(q, k, v, mask, 0.3, 0, cap)
    scores = g.scale(g.tanh(g.scale(g.mul_mat(k, q), 1 / cap)), cap) if cap else g.mul_mat(k, q)
    return g.mul_mat(g.cont(g.transpose(v)), g.soft_max_ext(scores, mask, 0.3, 0))


@pytest.mark.parametrize("tokens", [1, 3, 130])
@pytest.mark.parametrize(
    ("type", "unfused", "cap"), [(F32, False, 0), (F16, False, 5), (Q8_0, False, 0), (F32, True, 0), (F16, True, 5)]
)
def test_attention_over_a_long_cache(tmp_path, tokens, type, unfused, cap):
    check(lambda g: long_attention(g, tokens, type, unfused, cap), 1e-10, dump=tmp_path)
    assert "FLASH_ATTN_EXT" in next(tmp_path.iterdir()).read_text()


@pytest.mark.parametrize("type", [F16, BF16, Q8_0, Q4_0])
def test_rows_are_stored_with_ggmls_rounding(type):
    def build(g):
        cache = g.x(64, 9, type=type)
        return g.get_rows(g.set_rows(cache, g.x(64, 4), g.given([7, 0, 3, 4], I64)), g.given(range(9), I32))

    check(build, 1e-10)


# ---- Random chains of views and copies ----


def random_shape(rng, count):
    shape = np.ones(4, int)
    for factor in range(2, count + 1):
        while count % factor == 0:
            shape[rng.integers(4)] *= factor
            count //= factor
    return shape.tolist()


def random_part(g, x):
    """A box of the tensor, perhaps of every other row. No element is in it twice."""
    t, rng = fields(x), g.rng
    starts = [int(rng.integers((length + 2) // 3)) for length in t.ne]
    steps = [1, *rng.choice([1, 1, 2], 3).tolist()]
    room = [(length - start - 1) // step + 1 for length, start, step in zip(t.ne, starts, steps, strict=True)]
    shape = [int(rng.integers((most + 1) // 2, most + 1)) for most in room]
    return g.view_4d(x, *shape, *(np.int64(t.nb) * steps)[1:].tolist(), int(np.int64(t.nb) @ starts))


def random_strides(g, x):
    """Any strides at all, over contiguous memory."""
    count, size = ggml.nelements(x), fields(x).nb[0]
    shape = [min(int(g.rng.integers(1, 6)), count), *g.rng.integers(1, 5, 3).tolist()]
    strides, room = [], count - shape[0]
    for length in shape[1:]:
        strides.append(int(g.rng.integers(room // max(length - 1, 1) // 2 + 1)))
        room -= strides[-1] * (length - 1)
    return g.view_4d(x, *shape, *(size * stride for stride in strides), size * int(g.rng.integers(room + 1)))


def random_chain(g):
    rng, results = g.rng, []
    x = g.x(*rng.integers(2, 8, 4).tolist())
    for _ in range(10):
        step, in_order = rng.integers(7), fields(x).nb[0] == ggml.element_size(x)
        if step == 0:
            x = g.permute(x, *rng.permutation(4).tolist())
        elif step == 1:
            x = g.transpose(x)
        elif step == 2 and ggml.is_contiguous(x):
            x = g.reshape_4d(x, *random_shape(rng, ggml.nelements(x)))
        elif step == 3 and in_order:
            x = random_part(g, x)
        elif step == 4 and in_order and ggml.is_contiguous(x):
            x = random_strides(g, x)
        elif step == 5:
            shape = random_shape(rng, ggml.nelements(x))
            memory = g.x(*(length + int(rng.integers(3)) for length in shape), type=int(rng.choice([F32, F32, F16])))
            target = g.view_4d(memory, *shape, *fields(memory).nb[1:], 0)
            results += [g.cpy(x, g.permute(target, *rng.permutation(4).tolist())), memory]
            x = memory
        else:
            x = g.cont_4d(x, *random_shape(rng, ggml.nelements(x)))
    return [*results, g.cont(x)]


@pytest.mark.parametrize("seed", range(150))
def test_a_random_chain_of_views_and_copies(seed):
    check(random_chain, 1e-7, seed=seed, weights="portable" if seed % 3 else "packed")
