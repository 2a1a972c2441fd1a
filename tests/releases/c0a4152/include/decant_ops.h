/* The parameters of the ops of a source graph. Each means what it does in ggml, and docs/ops.md has every op's inputs.
 * Later releases may add fields at the end of a struct, for which zero keeps today's meaning. */
#ifndef DECANT_OPS_H
#define DECANT_OPS_H

#include <stdint.h>

/* A length, stride or offset. From 0 up it is a plain number. Otherwise it is a handle from decant_graph.h, known only
 * when the model runs. Two sizes of one graph are the same expression exactly when they compare equal. */
typedef int64_t decant_size;

/* Any of ggml's type numbers; these are the ones that are not weight formats alone. */
typedef int32_t decant_type;
enum { DECANT_TYPE_F32 = 0, DECANT_TYPE_F16 = 1, DECANT_TYPE_I32 = 26, DECANT_TYPE_I64 = 27, DECANT_TYPE_BF16 = 30 };

/* ---- Moving data ---- */

/* RESHAPE, CONT, REPEAT: the shape of the result. */
typedef struct decant_shape_params {
    decant_size shape[4];
} decant_shape_params;

/* VIEW. Strides and the offset, which counts from the source's own, are in bytes. Where sizes are symbolic the caller
 * vouches that the view stays inside the memory, and that an axis ends before the next larger stride begins.
 * SET and ACC: the view of the first input that the second goes to. Its shape and first stride follow from those. */
typedef struct decant_view_params {
    decant_size shape[4], strides[4], offset;
} decant_view_params;

/* PERMUTE: axis i of the source becomes axis axes[i]. */
typedef struct decant_permute_params {
    int32_t axes[4];
} decant_permute_params;

/* CPY with no target, which is a cast. */
typedef struct decant_cast_params {
    decant_type type;
} decant_cast_params;

/* CONCAT */
typedef struct decant_concat_params {
    int32_t axis;
} decant_concat_params;

/* PAD; PAD_REFLECT_1D, on axis 0 alone. */
typedef struct decant_pad_params {
    decant_size before[4], after[4];
    int32_t circular;
} decant_pad_params;

/* ROLL */
typedef struct decant_roll_params {
    int32_t shifts[4];
} decant_roll_params;

/* TRI: the part of each matrix that stays. */
enum { DECANT_TRI_UPPER_DIAG, DECANT_TRI_UPPER, DECANT_TRI_LOWER_DIAG, DECANT_TRI_LOWER };
typedef struct decant_tri_params {
    int32_t part;
} decant_tri_params;

/* ---- Element by element ---- */

/* SCALE gives scale * x + bias. FILL gives the bias, and LEAKY_RELU scales what is negative. */
typedef struct decant_scale_params {
    float scale, bias;
} decant_scale_params;

/* CLAMP */
typedef struct decant_clamp_params {
    float min, max;
} decant_clamp_params;

/* XIELU. The alphas are the final ones, after softplus, as a ggml node holds them. */
typedef struct decant_xielu_params {
    float alpha_negative, alpha_positive, beta, epsilon;
} decant_xielu_params;

/* The GLU ops. With one input the gate is the first half of each row, or if `swapped` the second. */
typedef struct decant_glu_params {
    int32_t swapped;
    float alpha, limit; /* SWIGLU_OAI takes both, and SWIGLU_CLAMP the limit */
} decant_glu_params;

/* ARANGE */
typedef struct decant_arange_params {
    decant_size count;
    float start, step;
} decant_arange_params;

/* TIMESTEP_EMBEDDING */
typedef struct decant_timestep_params {
    int32_t width, max_period;
} decant_timestep_params;

/* ---- Row by row ---- */

/* NORM, RMS_NORM, L2_NORM; GROUP_NORM, which alone has groups. */
typedef struct decant_norm_params {
    float epsilon;
    int32_t groups;
} decant_norm_params;

/* ARGSORT */
typedef struct decant_sort_params {
    int32_t descending;
} decant_sort_params;

/* TOP_K. Here the indices come largest first; ggml promises no order. */
typedef struct decant_top_k_params {
    decant_size k;
} decant_top_k_params;

/* MUL_MAT, MUL_MAT_ID */
typedef struct decant_product_params {
    int32_t exact; /* never round this product's activations to int8 */
} decant_product_params;

/* ---- Sequences ---- */

/* ROPE, ROPE_BACK. The last three modes take four positions for each token, as four whole lists. */
enum {
    DECANT_ROPE_NORMAL = 0,
    DECANT_ROPE_NEOX = 2,
    DECANT_ROPE_MROPE = 8,
    DECANT_ROPE_VISION = 24,
    DECANT_ROPE_IMROPE = 40
};
typedef struct decant_rope_params {
    int32_t mode, dims, original_context;
    float base, frequency_scale, magnitude;
    float yarn_mix, yarn_beta_fast, yarn_beta_slow; /* a mix of 0 turns YaRN off */
    int32_t yarn_unrounded;                         /* do not round the ramp's ends to whole pairs */
    int32_t sections[4];                            /* how many pairs follow each of the four positions */
    int32_t offset;                                 /* the first value of a head that turns */
} decant_rope_params;

/* FLASH_ATTN_EXT; SOFT_MAX, which has no cap. */
typedef struct decant_attention_params {
    float scale;
    float max_bias; /* of ALiBi, or 0 */
    float soft_cap; /* or 0 */
} decant_attention_params;

/* SSM_SCAN and GATED_DELTA_NET take `snapshots`, and GATED_LINEAR_ATTN takes `scale`. */
typedef struct decant_recurrence_params {
    int32_t snapshots; /* give the state after each of so many last tokens, the newest first; 0 means 1 */
    float scale;
} decant_recurrence_params;

/* DSV4_HC_COMB takes the first two, and DSV4_HC_PRE the others. */
typedef struct decant_hyper_params {
    float epsilon;
    int32_t iterations;
    float scale;
    int32_t gated;
} decant_hyper_params;

/* ---- Images ---- */

/* The convolutions, IM2COL, IM2COL_3D, COL2IM_1D, POOL_1D and POOL_2D. A stride or dilation of 0 means 1. */
typedef struct decant_window_params {
    int32_t stride[3], padding[3], dilation[3];
    int32_t size[2], average; /* of a pool, which otherwise takes the maximum */
    int32_t channels;         /* of the input of CONV_3D and IM2COL_3D, and of the result of COL2IM_1D */
    int32_t is_2d;            /* of IM2COL */
    decant_type type;         /* of the result of IM2COL and IM2COL_3D */
} decant_window_params;

/* UPSCALE. The mode is one of the first three, with any of the flags. */
enum {
    DECANT_RESIZE_NEAREST,
    DECANT_RESIZE_BILINEAR,
    DECANT_RESIZE_BICUBIC,
    DECANT_RESIZE_ALIGN_CORNERS = 256,
    DECANT_RESIZE_ANTIALIAS = 512
};
typedef struct decant_resize_params {
    decant_size shape[4];
    int32_t mode;
} decant_resize_params;

/* WIN_PART takes the side of a tile. WIN_UNPART also takes the size of the image. */
typedef struct decant_tiles_params {
    int32_t side, width, height;
} decant_tiles_params;

/* Any op's parameters, for callers that handle them all. Zero all of it first. */
typedef union decant_op_params {
    decant_view_params view;
    decant_shape_params shape;
    decant_permute_params permute;
    decant_cast_params cast;
    decant_concat_params concat;
    decant_pad_params pad;
    decant_roll_params roll;
    decant_tri_params tri;
    decant_scale_params scale;
    decant_clamp_params clamp;
    decant_xielu_params xielu;
    decant_glu_params glu;
    decant_arange_params arange;
    decant_timestep_params timestep;
    decant_norm_params norm;
    decant_sort_params sort;
    decant_top_k_params top_k;
    decant_product_params product;
    decant_rope_params rope;
    decant_attention_params attention;
    decant_recurrence_params recurrence;
    decant_hyper_params hyper;
    decant_window_params window;
    decant_resize_params resize;
    decant_tiles_params tiles;
} decant_op_params;

#endif
