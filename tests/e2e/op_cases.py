"""For each op, the graphs that test it. A case builds one with live.Graph, and gives the tensors to compare."""

import ctypes
from collections import defaultdict
from functools import partial

import numpy as np
from live import BF16, F16, F32, I16, I32, I64, Q4_K, Q8_0, fields, ggml

CASES = defaultdict(list)
ODD = 7, 5, 3, 2
IN_F16 = 1e-6  # the bound where ggml itself rounds to f16


def case(op, build, *variants, bound=1e-10, tidy=None):
    """One case for each dict of keyword arguments. `tidy` takes out of a result what ggml leaves open."""
    CASES[op] += [(partial(build, **variant), bound, tidy) for variant in variants or [{}]]


def each(name, *values):
    return [{name: value} for value in values]


def call(g, op, *arguments):
    return getattr(g, op.lower())(*arguments)


def leaf(g, layout, *shape, **options):
    return getattr(g, layout)(*shape, **options)


LAYOUTS = each("layout", "x", "gappy", "permuted")

# ---- Views and copies ----

case("VIEW", lambda g: g.cont(g.gappy(*ODD)))
case("VIEW", lambda g: g.cont(g.view_3d(g.x(50), 7, 4, 3, 12, 20, 8)))  # overlapping
case("VIEW", lambda g: g.cont(g.view_2d(g.x(50), 7, 4, 0, 8)))  # one row, repeated
case("VIEW", lambda g: g.cont(g.view_2d(g.x(8, 6), 7, 4, 32, 20)))  # rows that run over into the next
case("VIEW", lambda g: g.cont(g.view_2d(g.ids(1 << 24 | 99, high=1 << 30), 3, 9, 28, 4 << 24)))  # past f32's integers
case("RESHAPE", lambda g: g.sum_rows(g.reshape_3d(g.x(*ODD), 6, 5, 7)))
case("PERMUTE", lambda g, axes: g.cont(g.permuted(*ODD, axes=axes)), *each("axes", (1, 2, 3, 0), (3, 1, 0, 2)))
case("TRANSPOSE", lambda g, layout: g.cont(g.transpose(leaf(g, layout, *ODD))), *LAYOUTS)
case(
    "CONT",
    lambda g, type: g.cont_2d(g.permuted(*ODD, type=type, high=99), 21, 10),
    *each("type", F32, F16, BF16, I32, I16),
)
case("DUP", lambda g, layout: g.dup(leaf(g, layout, *ODD)), *LAYOUTS)
case("CPY", lambda g, type: g.cast(g.gappy(*ODD, low=-99, high=99), type), *each("type", F32, F16, I32))
case("CPY", lambda g: g.cast(g.x(*ODD), BF16), bound=IN_F16)
case("CPY", lambda g, type: g.cast(g.x(256, 3, type=type, weight=True), F32), *each("type", F16, BF16, Q8_0, Q4_K))
case("CPY", lambda g: g.cast(g.given([-np.inf, np.inf, 1e9, -7e4, 65504, 1e-7, 0]), F16))


def copy_into(g, shape, strides, offset, type=F32):
    """The memory is read before the write and after it, through a view that is older than both."""
    memory = g.x(9, 8, 7, type=type)
    size = ggml.type_size(type)
    view = g.view_3d(memory, *shape, *(size * stride for stride in strides), size * offset)
    return [g.cont(view), g.cpy(g.permuted(shape[2], shape[1], shape[0]), view), g.cont(view), memory]


case(
    "CPY",
    copy_into,
    {"shape": (9, 8, 7), "strides": (9, 72), "offset": 0},
    {"shape": (9, 8, 2), "strides": (9, 72), "offset": 100, "type": F16},
    {"shape": (4, 3, 5), "strides": (18, 72), "offset": 11},
)

for op in "SET", "ACC":
    for name in op, op + "_INPLACE":
        case(
            op,
            lambda g, name: [call(g, name, (a := g.x(9, 8, 7, 3)), g.gappy(*ODD), 36, 576, 2016, 40), a],
            {"name": name},
        )
    case(op, lambda g, op: call(g, op, g.x(9, 8), g.x(9, 3), 36, 288, 288, 72), {"op": op})
case("SET", lambda g: g.set_1d(g.ids(20, high=1 << 30), g.ids(5, high=1 << 30), 12))

# ---- Rearranging ----

case(
    "REPEAT", lambda g, to: g.repeat_4d(g.gappy(3, 1, 2, 1), *to), *each("to", (6, 5, 6, 2), (3, 1, 2, 1), (3, 4, 2, 1))
)
case("REPEAT", lambda g: g.repeat_4d(g.ids(3, 2, high=1 << 30), 6, 4, 2, 1))
for axis in range(4):
    other = [*ODD[:axis], 4, *ODD[axis + 1 :]]
    case(
        "CONCAT",
        lambda g, other, axis: g.concat(g.gappy(*ODD), g.permuted(*other), axis),
        {"other": other, "axis": axis},
    )
case("CONCAT", lambda g: g.concat(g.ids(3, 2, high=1 << 30), g.ids(4, 2, high=1 << 30), 0))
case("CONCAT", lambda g: g.concat(g.x(0, 2), g.x(4, 2), 0))
case("PAD", lambda g, layout: g.pad_ext(leaf(g, layout, *ODD), 1, 2, 0, 3, 2, 0, 1, 1), *LAYOUTS)
case("PAD", lambda g: g.pad_ext(g.x(*ODD), -1, 2, 0, -2, 0, 0, 0, 0))
case("PAD", lambda g: g.pad_ext_circular(g.gappy(*ODD), 6, 2, 0, 3, 2, 0, 1, 1))
case("PAD_REFLECT_1D", lambda g, ends: g.pad_reflect_1d(g.x(*ODD), *ends), *each("ends", (6, 2), (0, 6)))
case("ROLL", lambda g, by: g.roll(g.gappy(*ODD), *by), *each("by", (3, -2, 1, -1), (-6, 0, 0, 0)))
case("DIAG", lambda g: g.diag(g.gappy(7, 1, 3, 2)))
case("TRI", lambda g, part: g.tri(g.x(7, 7, 3, 2), part), *each("part", 0, 1, 2, 3))
case("GET_ROWS", lambda g, layout: g.get_rows(leaf(g, layout, *ODD), g.ids(9, 3, 2, high=5)), *LAYOUTS)
case("GET_ROWS", lambda g: g.get_rows(g.ids(7, 5, high=1 << 30), g.gappy(9, type=I32, low=0, high=5)))
for weight in False, True:
    case(
        "GET_ROWS",
        lambda g, type, weight=weight: g.get_rows(g.x(256, 5, type=type, weight=weight), g.ids(9, high=5)),
        *each("type", F32, F16, BF16, Q8_0, Q4_K),
    )


def set_rows(g, lists=(1, 1), type=F32, index=I64, layout="x"):
    target = leaf(g, layout, 7, 9, 4, 2, type=type)
    ids = g.rng.permuted(np.broadcast_to(np.arange(9), (*lists[::-1], 9)), axis=-1)[..., :5]
    return [g.set_rows(target, g.gappy(7, 5, 4, 2), g.given(ids, index)), g.cont(target)]


case("SET_ROWS", set_rows, *LAYOUTS, *each("lists", (4, 2), (2, 1), (1, 2)), {"type": F16, "index": I32})

# ---- Arithmetic ----

for op in "ADD", "SUB", "MUL", "DIV":
    for other in (6, 4, 9, 2), (6, 1, 1, 1), (3, 2, 3, 1), (1, 4, 1, 2), (1,):
        case(
            op,
            lambda g, op, other: call(g, op, g.gappy(6, 4, 9, 2), g.permuted(*other, low=0.5, high=2)),
            {"op": op, "other": other},
        )
    case(op, lambda g, op: call(g, op, g.x(*ODD, type=F16), g.x(7, low=0.5, high=2)), {"op": op}, bound=IN_F16)
    case(
        op,
        lambda g, op: [call(g, op + "_INPLACE", (a := g.gappy(*ODD)), g.x(7, low=0.5, high=2)), g.cont(a)],
        {"op": op},
    )
case("ADD", lambda g: g.add_cast(g.x(256, 3, type=Q8_0, weight=True), g.x(256, 3), F32))
case("ADD_ID", lambda g: g.add_id(g.gappy(7, 3, 5), g.x(7, 4), g.spaced(3, 5, type=I32, low=-1.9, high=4)))
case("SCALE", lambda g, bias: g.scale_bias(g.spaced(*ODD), -2.5, bias), *each("bias", 0, 0.3))
case(
    "SCALE", lambda g: [g.scale_inplace(g.view_1d((a := g.x(20)), 6, 12), 0), g.scale_inplace(g.view_1d(a, 0, 0), 0), a]
)
case("CLAMP", lambda g, ends: g.clamp(g.gappy(*ODD), *ends), *each("ends", (-0.3, 0.5), (0, np.inf), (-np.inf, 0.1)))
case("FILL", lambda g, value: g.fill(g.x(*ODD), value), *each("value", 0, 2.5, -np.inf))
case("ARANGE", lambda g: g.arange(-1.5, 7, 0.3))
case("TIMESTEP_EMBEDDING", lambda g, width: g.timestep_embedding(g.x(5, high=999), width, 10000), *each("width", 32, 7))

# ---- Functions of one value ----

FUNCTIONS = "ABS SGN NEG STEP FLOOR CEIL ROUND TRUNC SQR SQRT EXP EXPM1 LOG SIN COS TANH SIGMOID HARDSIGMOID SOFTPLUS"
FUNCTIONS += " RELU ELU GELU GELU_ERF GELU_QUICK SILU HARDSWISH LEAKY_RELU XIELU"
EXTRAS = {"LEAKY_RELU": (0.2, False), "XIELU": (0.8, -0.3, 0.5, -1e-6)}
TABLED = {"GELU", "GELU_QUICK", "GEGLU", "GEGLU_QUICK"}


def function(g, op, low, high):
    """A range at a time, or the errors on small values would be lost among the large."""
    if op in ("SQRT", "LOG"):
        low, high = sorted((abs(low) / 2, abs(high)))
    return call(g, op, g.spaced(67, 5, 3, 2, low=low, high=high), *EXTRAS.get(op, ()))


for op in FUNCTIONS.split():
    ranges = [(-1, 1), (-10, 10), (-80, 80), (-12, -0.5), (-6e4, 6e4)] + [(-1e18, 1e18)] * (op != "GELU_QUICK")
    case(
        op,
        function,
        *({"op": op, "low": low, "high": high} for low, high in ranges),
        bound=IN_F16 if op in TABLED else 1e-10,
    )
    case(
        op,
        lambda g, op: call(g, op, g.x(*ODD, type=F16, low=0.1, high=3), *EXTRAS.get(op, ())),
        {"op": op},
        bound=IN_F16,
    )
for op in "SGN", "STEP", "FLOOR", "CEIL", "ROUND", "TRUNC":
    edges = [*np.arange(-3, 3.5, 0.5), 0.49999997, -0.49999997, 8388609]
    case(op, lambda g, op, edges=edges: call(g, op, g.given(edges)), {"op": op}, bound=0)

# ---- Gated units ----


def glu(g, op, form, high):
    a = g.spaced(34, 5, 3, 2, low=-high, high=high)
    b = g.spaced(34, 5, 3, 2, low=-high, high=high) if form == "split" else None
    if op == "SWIGLU_OAI":
        return g.swiglu_oai(a, b, 1.702, 7)
    if op == "SWIGLU_CLAMP":
        return g.swiglu_clamp(a, b, 7)
    return call(g, f"{op}_{form}".rstrip("_"), *[a, b][: 1 + bool(b)])


for op in "REGLU", "GEGLU", "GEGLU_ERF", "GEGLU_QUICK", "SWIGLU", "SWIGLU_OAI", "SWIGLU_CLAMP":
    forms = [
        {"op": op, "form": form, "high": high}
        for form, high in (("", 2), ("swapped", 12), ("split", 2), ("split", 500))
    ]
    case(op, glu, *forms, bound=IN_F16 if op in TABLED else 1e-10)

# ---- Sums, norms and orders ----

for op in "SUM", "SUM_ROWS", "MEAN", "CUMSUM":
    case(
        op,
        lambda g, op, layout: call(g, op, leaf(g, layout, 37, 5, 3, 2, low=0)),
        *(each | {"op": op} for each in LAYOUTS),
    )
case(
    "COUNT_EQUAL",
    lambda g, low: g.count_equal(*(g.ids(37, 5, low=low, high=low + 3) for _ in "ab")),
    *each("low", 0, 1 << 30),
)
for op in "NORM", "RMS_NORM", "L2_NORM":
    case(
        op,
        lambda g, op, layout: call(g, op, leaf(g, layout, 37, 5, 3, 2, high=2), 1e-5),
        *(each | {"op": op} for each in LAYOUTS),
    )
    case(
        op,
        lambda g, op, size: call(g, op, g.x(37, 5, low=-size, high=size), 0.1),
        *({"op": op, "size": size} for size in (0.01, 1e6)),
    )
case(
    "GROUP_NORM",
    lambda g, groups: g.group_norm(g.gappy(7, 5, 10, 2, high=3), groups, 1e-3),
    *each("groups", 1, 5, 4, 10),
)
case("ARGMAX", lambda g: g.argmax(g.spaced(37, 5)))
case("ARGMAX", lambda g: g.argmax(g.given(np.full(5, -np.inf))))
case("ARGMAX", lambda g: g.argmax(g.ids(37, 5, high=3, type=F32)))
case("ARGSORT", lambda g, order: g.argsort(g.spaced(37, 5, 3, 2), order), *each("order", 0, 1))
case("ARGSORT", lambda g: g.cont(g.argsort_top_k(g.x(1031, 3), 4)))
case("TOP_K", lambda g, k: g.top_k(g.spaced(37, 5, 3, 2), k), *each("k", 1, 5, 37), tidy=np.sort)

# ---- Products ----

for batches in (1, 1), (6, 2), (3, 1), (1, 2):
    case(
        "MUL_MAT",
        lambda g, layout, b=batches: g.mul_mat(leaf(g, layout, 37, 5, *b), leaf(g, layout, 37, 3, 6, 2)),
        *LAYOUTS,
    )
    case("OUT_PROD", lambda g, b=batches: g.out_prod(g.gappy(5, 37, *b), g.permuted(3, 37, 6, 2, axes=(1, 0, 2, 3))))
case("MUL_MAT", lambda g, tokens: g.mul_mat(g.x(37, 19, weight=True), g.gappy(37, tokens, 2)), *each("tokens", 1, 21))
case(
    "MUL_MAT",
    lambda g, weight: g.mul_mat(g.x(37, 19, type=F16, weight=weight), g.x(37, 3)),
    *each("weight", False, True),
    bound=IN_F16,
)


def product(g, type, experts=0, shared=False, weight=True, low=0, width=256):
    """ggml would round the activations, so it multiplies the expanded weights, and we are asked not to round."""
    w = g.x(width, 19, max(experts, 1), type=type, weight=weight)
    w = g.cast(w, F32) if g.is_oracle else w
    if experts:
        y = g.mul_mat_id(w, g.gappy(width, 1 if shared else 3, 7), g.spaced(3, 7, type=I32, low=low, high=experts))
    else:
        y = g.mul_mat(w, g.x(256, 5))
    assert ggml.prec_set_src(y, 10, 1)
    return y


case("MUL_MAT", product, *each("type", BF16, Q8_0, Q4_K), {"type": Q8_0, "weight": False})
for type in F32, F16, Q8_0, Q4_K:
    case("MUL_MAT_ID", partial(product, type=type, experts=5), {}, {"shared": True, "low": -1.9})
case("MUL_MAT_ID", partial(product, type=F32, experts=5, weight=False), {}, {"shared": True, "low": -1.9})
case("MUL_MAT_ID", partial(product, type=Q8_0), {"experts": 1}, {"experts": 2, "width": 32})


def solve_tri(g, side):
    a = g.rng.uniform(-1, 1, (2, 3, side, side)) / side + np.eye(side)
    return g.solve_tri(g.given(a), g.x(5, side, 3, 2), True, True, False)


case("SOLVE_TRI", solve_tri, *each("side", 1, 7, 64))

# ---- Attention ----


def rope(
    g, op, mode, dims=32, sections=None, factors=False, yarn=0, offset=0, unrounded=False, layout="gappy", type=F32
):
    x, count = leaf(g, layout, 32, 3, 5, 2, type=type), 20 if sections else 5
    head = [x, g.ids(count, high=300), g.x(16, low=1, high=8) if factors else None, dims]
    tail = [mode, 64, 10000, 0.25 if yarn else 1, yarn, 1.1, 8, 1]
    name = ("rope_multi" if sections else "rope_ext") + op.removeprefix("ROPE")
    y = call(g, name, *head, *[(ctypes.c_int * 4)(*sections or ())] * bool(sections), *tail)
    return ggml.rope_set_truncate(ggml.rope_set_offset(y, offset) if offset else y, not unrounded)


for op in "ROPE", "ROPE_BACK":
    for mode, sections in (0, None), (2, None), (8, (4, 3, 2, 1)), (40, (5, 3, 2, 2)):
        settings = [
            {},
            {"dims": 12, "layout": "permuted"},
            {"factors": True, "yarn": 1},
            {"yarn": 0.7, "unrounded": True},
        ]
        case(op, partial(rope, op=op, mode=mode, sections=sections), *settings, {"dims": 12, "offset": 6})
    case(op, partial(rope, op=op, mode=24, dims=16), *each("sections", (8, 8, 0, 0), (3, 2, 4, 1)))
    case(op, partial(rope, op=op, mode=2, type=F16), bound=IN_F16)
case(
    "ROPE",
    lambda g: [g.rope_inplace((k := g.gappy(32, 3, 5, type=F16)), g.ids(5, low=-9, high=9), 32, 0), g.cont(k)],
    bound=IN_F16,
)


def mask(g, cells, tokens, *batches, type=F16, blind=False):
    values = g.rng.uniform(-2, 0, (*batches[::-1], tokens, cells))
    values[..., 1:][values[..., 1:] < -1.4] = -np.inf
    values[..., 2, :] = -np.inf if blind else values[..., 2, :]
    return g.given(values, type)


def soft_max(g, masks=None, rows=5, alibi=0, sinks=False, size=3, type=F32):
    y = g.soft_max_ext(
        g.x(37, 5, 6, 2, low=-size, high=size), masks and mask(g, 37, rows, *masks, type=type), 0.7, alibi
    )
    ggml.soft_max_add_sinks(y, g.x(6, high=3) if sinks else None)
    return y


case("SOFT_MAX", soft_max, {}, {"size": 1e4}, {"sinks": True}, *each("masks", (1, 1), (6, 2), (3, 1)))
case("SOFT_MAX", partial(soft_max, masks=(1, 2)), {"rows": 8, "type": F16}, {"alibi": 8}, {"alibi": 8, "sinks": True})


def attention(
    g, heads=(2, 2), masks=(1, 2), tokens=5, rows=0, alibi=0, cap=0, sinks=False, blind=False, type=F32, size=24
):
    q = g.permuted(24, tokens, 6, 2, low=-3, high=3)
    k, v = g.gappy(24, 37, heads[0], 2, type=type), g.permuted(size, 37, heads[1], 2, type=type)
    y = g.flash_attn_ext(q, k, v, masks and mask(g, 37, max(rows, tokens, 3), *masks, blind=blind), 0.3, alibi, cap)
    ggml.flash_attn_ext_add_sinks(y, g.x(6, high=3) if sinks else None)
    return y


def attention_by_rows(g):
    k, v = g.x(24, 37, 2), g.x(24, 37, 2)
    return g.flash_attn_ext_rows(g.x(24, 5, 6, 2), k, v, mask(g, 11, 5, 1, 2), g.ids(11, 2, low=-9, high=37), 0.3, 0, 0)


case("FLASH_ATTN_EXT", attention, *each("heads", (6, 6), (1, 1), (3, 2)), *each("masks", None, (1, 1), (3, 2)))
case("FLASH_ATTN_EXT", attention, {"tokens": 1}, {"rows": 8}, {"size": 16}, {"tokens": 70})
for cap in 0, 2:
    case("FLASH_ATTN_EXT", partial(attention, cap=cap), {}, {"alibi": 8}, {"sinks": True}, {"blind": True})
    case(
        "FLASH_ATTN_EXT",
        partial(attention, cap=cap, sinks=True),
        {"tokens": 1},
        {"masks": None},
        {"blind": True, "alibi": 8},
    )
case("FLASH_ATTN_EXT", partial(attention, type=F16), bound=IN_F16)
case("FLASH_ATTN_EXT", attention_by_rows)
case(
    "LIGHTNING_INDEXER",
    lambda g, type: g.lightning_indexer(
        g.gappy(24, 3, 5, 4), g.gappy(24, 1, 37, 4, type=type), g.x(3, 5, 1, 4), mask(g, 37, 5, 1, 2)
    ),
    *each("type", F32, F16),
)


def top_k_mask(g, scores=False, blocks=False, extra=False, type=F32):
    picks = 9 if blocks else 37
    return g.top_k_mask(
        mask(g, 37, 5, 1, 2, type=type),
        g.gappy(6, 10, 3, 2, type=I32, low=-2, high=picks + 2),
        mask(g, picks, 10, 3, 2, type=F32) if scores else None,
        g.ids(4, picks, low=-3, high=40) if blocks else None,
        g.ids(3, 10, 3, 2, low=-3, high=40) if extra else None,
    )


case(
    "TOP_K_MASK",
    top_k_mask,
    {},
    {"scores": True},
    {"blocks": True},
    {"scores": True, "blocks": True, "extra": True, "type": F16},
)

# ---- Recurrences ----


def ssm_conv(g, tokens=7, length=4, channels=19):
    return g.ssm_conv(g.x(length - 1 + tokens, channels, 2), g.x(length, channels))


def ssm_conv_with_state(g, tokens=7, past=3, later=0, channels=19, sequences=2, then=None):
    """As llama.cpp has it: the state is joined to the new tokens, and a window of that is the next state."""
    x = g.concat(g.x(past, channels, sequences), g.transpose(g.spaced(channels, tokens, sequences)), 0)
    window = g.view_3d(x, 3, channels, sequences, *fields(x).nb[1:3], 4 * (past + tokens - 3 - later))
    states = g.x(3 * channels, sequences + 1)
    stored = g.cpy(window, g.view_1d(states, 3 * channels * sequences, 4 * 3 * channels))
    y = g.ssm_conv(x, g.x(4, channels))
    if then == "biases and silu":
        y = g.add(y, g.x(channels, weight=True))
    return [stored, g.silu(y) if then else y]


case("SSM_CONV", ssm_conv, {}, {"tokens": 1}, {"length": 1}, {"length": 11, "channels": 300})
case(
    "SSM_CONV",
    ssm_conv_with_state,
    {},
    {"tokens": 1, "sequences": 1},
    {"tokens": 2, "channels": 1100},
    {"later": 5},
    {"past": 5},
    {"then": "silu"},
    {"then": "biases and silu", "channels": 1100},
)


def ssm_scan(g, size=5, decays=1, groups=2, tokens=7, snapshots=1, heads=6, states=16, steepest=3):
    row = size * heads + 3
    x = g.view_4d(g.x(row, tokens, 2), size, heads, tokens, 2, 4 * size, 4 * row, 4 * row * tokens, 8)
    dt, a = g.x(heads, tokens, 2, low=-steepest, high=steepest), g.x(decays, heads, high=0)
    b, c = (g.x(states, groups, tokens, 2) for _ in "bc")
    return g.ssm_scan(g.x(states, size, heads, 3), x, dt, a, b, c, g.given([2, 0], I32), snapshots)


case(
    "SSM_SCAN",
    ssm_scan,
    {},
    {"tokens": 1},
    {"size": 1, "decays": 16, "groups": 1},
    {"size": 1, "decays": 21, "states": 21, "groups": 1, "heads": 75, "steepest": 100},
    {"size": 3, "decays": 16},
    {"size": 41, "states": 37},
    {"snapshots": 3},
    {"snapshots": 3, "tokens": 3},
)


def delta_net(g, key_heads=6, key_sequences=2, gates=1, tokens=7, snapshots=1, size=8, fused=False):
    """With `fused`, q, k and v are parts of each token's one row, as llama.cpp has them."""
    if fused:
        whole = g.x(size, 2 * key_heads + 6, tokens, 2, low=-0.2, high=0.2)
        parts = (0, key_heads), (key_heads, key_heads), (2 * key_heads, 6)
        q, k, v = (g.view_4d(whole, size, n, tokens, 2, *fields(whole).nb[1:], 4 * size * at) for at, n in parts)
    else:
        q, k = (g.gappy(size, key_heads, tokens, key_sequences, low=-0.5, high=0.5) for _ in "qk")
        v = g.gappy(size, 6, tokens, 2)
    decay, beta = g.x(gates, 6, tokens, 2, high=0), g.x(1, 6, tokens, 2, low=0)
    return g.gated_delta_net(q, k, v, decay, beta, g.x(size, size, 6, 2), snapshots)


case(
    "GATED_DELTA_NET",
    delta_net,
    {},
    {"key_heads": 2, "key_sequences": 1},
    {"key_heads": 3, "size": 53, "fused": True},
    {"gates": 8},
    {"gates": 53, "size": 53, "key_heads": 3, "snapshots": 3},
    {"tokens": 1},
    {"snapshots": 3},
    {"snapshots": 3, "tokens": 3, "fused": True},
)

# ggml's SIMD kernels for these want heads of 64.
SEQUENCES = {"tokens": 7, "sequences": 1}, {"tokens": 6, "sequences": 2}, {"tokens": 3, "sequences": 3}


def vectors(g, count, tokens, **options):
    return [g.x(64, 3, tokens, **options) for _ in range(count)]


case(
    "RWKV_WKV6",
    lambda g, tokens, sequences: g.rwkv_wkv6(
        *vectors(g, 3, tokens), g.x(64, 3), *vectors(g, 1, tokens), g.x(64 * 64 * 3, sequences)
    ),
    *SEQUENCES,
)
case(
    "RWKV_WKV7",
    lambda g, tokens, sequences: g.rwkv_wkv7(*vectors(g, 6, tokens, low=-0.3, high=0.3), g.x(64 * 64 * 3, sequences)),
    *SEQUENCES,
)
case(
    "GATED_LINEAR_ATTN",
    lambda g, tokens, sequences: g.gated_linear_attn(*vectors(g, 4, tokens), g.x(64 * 64 * 3, sequences), 0.3),
    *SEQUENCES,
)

# ---- Hyper-connections ----

case(
    "DSV4_HC_COMB",
    lambda g, rounds: g.dsv4_hc_comb(g.gappy(24, 5, high=4), g.x(3, high=3), g.x(24), 1e-3, rounds),
    *each("rounds", 1, 20),
)
case("DSV4_HC_PRE", lambda g: g.dsv4_hc_pre(g.gappy(37, 4, 5), g.gappy(4, 5)))
case("DSV4_HC_PRE", lambda g: g.dsv4_hc_pre_gated(g.gappy(37, 4, 5), g.gappy(37, 4, 5), 0.3))
case(
    "DSV4_HC_POST",
    lambda g, mixed: g.dsv4_hc_post(
        g.gappy(37, 5), g.gappy(37, 4, 5), g.gappy(4, 5), g.gappy(4, 4, 5) if mixed else None
    ),
    *each("mixed", True, False),
)

# ---- Images ----

PLAIN, STRIDED = (1, 1, 0, 0, 1, 1), (2, 3, 2, 1, 1, 2)
PLAIN_3D, STRIDED_3D = (1, 1, 1, 0, 0, 0, 1, 1, 1), (2, 1, 3, 1, 2, 0, 2, 1, 1)
WINDOWS, WINDOWS_3D = each("window", PLAIN, STRIDED), each("window", PLAIN_3D, STRIDED_3D)

case("IM2COL", lambda g, window: g.im2col(g.x(3, 2, 5, 4), g.x(11, 9, 5, 2), *window, True, F32), *WINDOWS)
case("IM2COL", lambda g: g.im2col(g.x(3, 5, 4, type=F16), g.gappy(11, 5, 2), 2, 0, 3, 0, 2, 0, False, F16))
case("IM2COL_3D", lambda g, window: g.im2col_3d(g.x(3, 2, 4, 6), g.gappy(9, 7, 8, 6), 3, *window, F32), *WINDOWS_3D)
case(
    "COL2IM_1D",
    lambda g, stride, padding: g.col2im_1d(g.x(15, 7), stride, 3, padding),
    {"stride": 1, "padding": 0},
    {"stride": 3, "padding": 2},
    {"stride": 7, "padding": 1},
)
case("CONV_2D", lambda g, window: g.conv_2d_direct(g.x(3, 2, 5, 4), g.gappy(11, 9, 5, 2), *window), *WINDOWS)
case(
    "CONV_2D",
    lambda g: g.conv_2d_direct(g.x(3, 2, 5, 4, type=F16, weight=True), g.x(11, 9, 5, 2), *STRIDED),
    bound=IN_F16,
)
case("CONV_2D_DW", lambda g, window: g.conv_2d_dw_direct(g.x(3, 2, 1, 5), g.x(11, 9, 5, 2), *window), *WINDOWS)
case(
    "CONV_2D_DW",
    lambda g: g.conv_2d_dw_direct(
        g.permuted(3, 2, 1, 5, axes=(3, 2, 0, 1)), g.permuted(11, 9, 5, 2, axes=(2, 0, 1, 3)), *STRIDED
    ),
)
case(
    "CONV_3D", lambda g, window: g.conv_3d_direct(g.x(3, 2, 4, 12), g.gappy(9, 7, 8, 6), *window, 3, 2, 4), *WINDOWS_3D
)
case(
    "CONV_TRANSPOSE_1D",
    lambda g, stride: g.conv_transpose_1d(g.gappy(3, 4, 5), g.gappy(11, 5), stride, 0, 1),
    *each("stride", 1, 2, 5),
)
case(
    "CONV_TRANSPOSE_2D",
    lambda g, stride: g.conv_transpose_2d_p0(g.x(3, 2, 4, 5), g.gappy(7, 6, 5, 2), stride),
    *each("stride", 1, 3),
)
for average in 0, 1:
    case(
        "POOL_1D",
        lambda g, window, a=average: g.pool_1d(g.spaced(11, 5, 3, 2), a, *window),
        *each("window", (2, 2, 0), (3, 2, 2), (2, 1, 3)),
    )
    case(
        "POOL_2D",
        lambda g, window, a=average: g.pool_2d(g.x(11, 9, 3, 2), a, *window),
        *each("window", (2, 2, 2, 2, 0, 0), (3, 4, 2, 1, 1, 2)),
    )
for mode in 0, 1, 2, 256, 257, 258, 513, 769:
    case(
        "UPSCALE",
        lambda g, to, mode=mode: g.interpolate(g.gappy(11, 9, 3, 2), *to, mode),
        *each("to", (22, 18, 3, 2), (29, 4, 5, 3), (3, 1, 2, 1), (11, 7, 3, 2)),
    )
case("WIN_PART", lambda g, side: g.win_part(g.x(5, 11, 9), side), *each("side", 4, 11))
case("WIN_UNPART", lambda g: g.win_unpart(g.x(5, 4, 4, 6), 11, 7, 4))
case("GET_REL_POS", lambda g: g.get_rel_pos(g.x(5, 13, type=F16), 7, 7))
case(
    "ADD_REL_POS",
    lambda g, name: call(g, name, g.x(25, 6, 4), g.x(5, 3, 2, 4), g.x(5, 3, 2, 4)),
    *each("name", "add_rel_pos", "add_rel_pos_inplace"),
)
