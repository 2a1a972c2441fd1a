#include "params.h"

#include <string.h>

/* Where a word goes: to a field of its own width, or widened to a size. All zero for a word that we do not know. */
typedef struct {
    bool known;
    uint8_t offset, bytes;
} ParamWord;

/* clang-format off */
#define TO(field) {true, offsetof(decant_op_params, field), sizeof(((decant_op_params *)0)->field)}
#define SKIP {true, 0, 0} /* it is said elsewhere too, or is only a hint */
#define XY(field) TO(window.field[0]), TO(window.field[1])
#define XYZ(field) XY(field), TO(window.field[2])
#define PAD(axis) TO(pad.before[axis]), TO(pad.after[axis])
#define FOUR(field) TO(field[0]), TO(field[1]), TO(field[2]), TO(field[3]) /* NOLINT(bugprone-macro-parentheses) */

static const struct {
    const char *ops; /* each between spaces */
    ParamWord words[PARAM_WORDS];
} layouts[] = {
    {" PERMUTE ", {FOUR(permute.axes)}},
    {" SET ACC ", {TO(view.strides[1]), TO(view.strides[2]), TO(view.strides[3]), TO(view.offset), SKIP}},
    {" CONCAT ", {TO(concat.axis)}},
    {" PAD ", {PAD(0), PAD(1), PAD(2), PAD(3), TO(pad.circular)}},
    {" PAD_REFLECT_1D ", {PAD(0)}},
    {" ROLL ", {FOUR(roll.shifts)}},
    {" TRI ", {TO(tri.part)}},

    {" SCALE ", {TO(scale.scale), TO(scale.bias)}},
    {" FILL ", {TO(scale.bias)}},
    {" LEAKY_RELU ", {TO(scale.scale)}},
    {" CLAMP ", {TO(clamp.min), TO(clamp.max)}},
    {" ARANGE ", {TO(arange.start), SKIP, TO(arange.step)}},
    {" TIMESTEP_EMBEDDING ", {TO(timestep.width), TO(timestep.max_period)}},
    {" ABS SGN NEG STEP TANH ELU RELU SIGMOID GELU GELU_QUICK GELU_ERF SILU HARDSWISH HARDSIGMOID EXP EXPM1 SOFTPLUS "
     "FLOOR CEIL ROUND TRUNC ", {SKIP}},
    {" XIELU ", {SKIP, TO(xielu.alpha_negative), TO(xielu.alpha_positive), TO(xielu.beta), TO(xielu.epsilon)}},
    {" REGLU GEGLU GEGLU_ERF GEGLU_QUICK SWIGLU ", {SKIP, TO(glu.swapped)}},
    {" SWIGLU_OAI SWIGLU_CLAMP ", {SKIP, TO(glu.swapped), TO(glu.alpha), TO(glu.limit)}},

    {" NORM RMS_NORM L2_NORM ", {TO(norm.epsilon)}},
    {" GROUP_NORM ", {TO(norm.groups), TO(norm.epsilon)}},
    {" ARGSORT ", {TO(sort.descending)}},
    {" MUL_MAT MUL_MAT_ID ", {SKIP, SKIP, [3] = TO(product.exact)}},

    {" ROPE ROPE_BACK ", {[1] = TO(rope.dims), TO(rope.mode), TO(rope.yarn_unrounded), TO(rope.original_context),
                          TO(rope.base), TO(rope.frequency_scale), TO(rope.yarn_mix), TO(rope.magnitude),
                          TO(rope.yarn_beta_fast), TO(rope.yarn_beta_slow), FOUR(rope.sections), TO(rope.offset)}},
    {" SOFT_MAX ", {TO(attention.scale), TO(attention.max_bias)}},
    {" FLASH_ATTN_EXT ", {TO(attention.scale), TO(attention.max_bias), TO(attention.soft_cap), SKIP, SKIP}},
    {" SSM_SCAN GATED_DELTA_NET ", {TO(recurrence.snapshots)}},
    {" GATED_LINEAR_ATTN ", {TO(recurrence.scale)}},
    {" DSV4_HC_COMB ", {TO(hyper.epsilon), TO(hyper.iterations)}},
    {" DSV4_HC_PRE ", {TO(hyper.scale), TO(hyper.gated)}},

    {" IM2COL ", {XY(stride), XY(padding), XY(dilation), TO(window.is_2d)}},
    {" IM2COL_3D ", {XYZ(stride), XYZ(padding), XYZ(dilation), TO(window.channels)}},
    {" COL2IM_1D ", {TO(window.stride[0]), TO(window.channels), TO(window.padding[0])}},
    {" CONV_2D CONV_2D_DW ", {XY(stride), XY(padding), XY(dilation)}},
    {" CONV_3D ", {XYZ(stride), XYZ(padding), XYZ(dilation), TO(window.channels), SKIP, SKIP}},
    {" CONV_TRANSPOSE_1D ", {TO(window.stride[0]), TO(window.padding[0]), TO(window.dilation[0])}},
    {" CONV_TRANSPOSE_2D ", {TO(window.stride[0])}},
    {" POOL_1D ", {TO(window.average), TO(window.size[0]), TO(window.stride[0]), TO(window.padding[0])}},
    {" POOL_2D ", {TO(window.average), XY(size), XY(stride), XY(padding)}},
    {" UPSCALE ", {TO(resize.mode)}},
    {" WIN_PART ", {SKIP, SKIP, TO(tiles.side)}},
    {" WIN_UNPART ", {TO(tiles.side)}},
    {" ADD_REL_POS ", {SKIP}},
};
/* clang-format on */

static bool is_among(const HostTensor *node, const char *ops) {
    const char *name = host.op_desc(node);
    for (const char *at = strstr(ops, name); at; at = strstr(at + 1, name))
        if (at[-1] == ' ' && at[strlen(name)] == ' ') return true;
    return false;
}

static const ParamWord *words_of(const HostTensor *node) {
    static const ParamWord none[PARAM_WORDS];
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (is_among(node, layouts[i].ops)) return layouts[i].words;
    return none;
}

/* What ggml keeps in the node's own type, shape and strides, or says in another way. */
static void complete(const HostTensor *node, decant_shape_params shape, decant_op_params *params) {
    enum { PRECISION_INT8 = 30 }; /* lower numbers are finer */
    if (is_among(node, " RESHAPE CONT REPEAT UPSCALE ")) params->shape = shape;
    if (is_op(node, "CPY")) params->cast.type = node->type;
    if (is_op(node, "ARANGE")) params->arange.count = shape.shape[0];
    if (is_op(node, "TOP_K")) params->top_k.k = shape.shape[0];
    if (is_among(node, " MUL_MAT MUL_MAT_ID ") && params->product.exact >= PRECISION_INT8) params->product.exact = 0;
    if (is_among(node, " IM2COL IM2COL_3D ")) params->window.type = node->type;
    if (is_op(node, "CONV_TRANSPOSE_2D")) params->window.stride[1] = params->window.stride[0];
    if (is_op(node, "WIN_UNPART"))
        params->tiles = (decant_tiles_params){
            .side = params->tiles.side, .width = (int32_t)node->shape[1], .height = (int32_t)node->shape[2]};
}

int decode_params(decant_graph *graph, const HostTensor *node, decant_shape_params shape, decant_op_params *params) {
    memset(params, 0, sizeof *params);
    const ParamWord *words = words_of(node);
    for (int i = 0; i < PARAM_WORDS; i++) {
        int32_t word = node->params[i];
        if (word && !words[i].known) return i;
        if (words[i].bytes == sizeof word) memcpy((char *)params + words[i].offset, &word, sizeof word);
        if (words[i].bytes == sizeof(decant_size)) {
            decant_size size = word >= 0 ? word : decant_graph_difference(graph, 0, -(decant_size)word);
            memcpy((char *)params + words[i].offset, &size, sizeof size);
        }
    }
    complete(node, shape, params);
    return -1;
}
