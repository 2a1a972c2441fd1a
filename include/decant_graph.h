/* Source graphs: a computation in ggml's vocabulary, which Decant turns into an OpenVINO model.
 *
 * Axes, strides, type numbers, op names and the order of an op's inputs are all ggml's: axis 0 is the innermost.
 *
 * A graph remembers its first error. From then on every call does nothing and returns a value that is safe to pass on,
 * so build the whole graph and check once, with decant_graph_status or decant_graph_convert.
 */
#ifndef DECANT_GRAPH_H
#define DECANT_GRAPH_H

#include "decant.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct decant_graph decant_graph;

DECANT_API decant_graph *decant_graph_create(decant_error *error);
DECANT_API void decant_graph_destroy(decant_graph *graph);
DECANT_API decant_status decant_graph_status(const decant_graph *graph, decant_error *error);

/* As decant_model_convert. */
DECANT_API decant_status decant_graph_convert(const decant_graph *graph, const char *folder,
                                              const decant_options *options, decant_error *error);

/* ---- Sizes ---- */

/* A length, stride or offset. From 0 up it is a plain number. Otherwise it is a handle from the functions below, known
 * only when the model runs. Two sizes of one graph are the same expression exactly when they compare equal. */
typedef int64_t decant_size;

/* The symbol of that name. It takes its value from an input that has it as an axis. Where there is none, as for the
 * offset of a view, the model gains an i64 [1] input with the symbol's name. */
DECANT_API decant_size decant_graph_symbol(decant_graph *graph, const char *name);
DECANT_API decant_size decant_graph_sum(decant_graph *graph, decant_size a, decant_size b);
DECANT_API decant_size decant_graph_product(decant_graph *graph, decant_size a, decant_size b);

/* ---- Tensors ---- */

/* One output of one node. All zero means none, which is how an optional input is left out. */
typedef struct decant_value {
    uint32_t node, port;
} decant_value;

/* Any of ggml's type numbers; these are the ones that are not weight formats alone. */
typedef int32_t decant_type;
enum { DECANT_TYPE_F32 = 0, DECANT_TYPE_F16 = 1, DECANT_TYPE_I32 = 26, DECANT_TYPE_I64 = 27 };

/* What an input means. The stateful and genai forms go by roles, never by names. */
typedef enum decant_role {
    DECANT_ROLE_DATA,       /* anything else */
    DECANT_ROLE_TOKENS,     /* i32 [tokens, sequences] */
    DECANT_ROLE_POSITIONS,  /* i32, one for each token */
    DECANT_ROLE_MASK,       /* [cells, tokens, 1, sequences], added to the attention scores */
    DECANT_ROLE_CACHE,      /* memory that the graph writes; its last version is an output, named with "_out" */
    DECANT_ROLE_CACHE_ROWS, /* the cells that the new tokens go to */
    DECANT_ROLE_OUTPUT_ROWS /* i32: the tokens whose results are wanted */
} decant_role;

typedef struct decant_input_params {
    decant_role role;
    int32_t window; /* of a mask: how many keys a token sees, itself included; 0 for all before it */
} decant_input_params;

/* Parameters travel with their size, so that later releases can add fields, for which zero keeps today's meaning.
 * NULL and 0 mean all zero. Names are copied. */
DECANT_API decant_value decant_graph_input(decant_graph *graph, const char *name, decant_type type,
                                           const decant_size shape[4], const decant_input_params *params,
                                           size_t params_size);

/* A constant. Its bytes are contiguous and borrowed: they must outlive the graph. */
DECANT_API decant_value decant_graph_weight(decant_graph *graph, const char *name, decant_type type,
                                            const int64_t shape[4], const void *data);

/* Makes what `value` holds at this point an output of the model. */
DECANT_API void decant_graph_output(decant_graph *graph, const char *name, decant_value value);

/* Names a value, for dumps, messages and OpenVINO's layers. Returns it. */
DECANT_API decant_value decant_graph_name(decant_graph *graph, decant_value value, const char *name);

/* ---- Ops ---- */

/* Appends an op: one of DECANT_LIST_OPS, with the parameters that are declared for it below.
 *
 * Ops take effect in the order of these calls, as if on memory. A view shares its source's memory, and a write
 * (SET_ROWS) is seen by every later op that reads this memory, through any view, made before or after. */
DECANT_API decant_value decant_graph_op(decant_graph *graph, const char *op, const decant_value *inputs,
                                        size_t input_count, const void *params, size_t params_size);

/* RESHAPE, CONT */
typedef struct decant_shape_params {
    decant_size shape[4];
} decant_shape_params;

/* VIEW. Strides and the offset, which counts from the source's own, are in bytes. Where sizes are symbolic the caller
 * vouches that the view stays inside the memory, and that an axis ends before the next larger stride begins. */
typedef struct decant_view_params {
    decant_size shape[4], strides[4], offset;
} decant_view_params;

/* PERMUTE: axis i of the source becomes axis axes[i]. */
typedef struct decant_permute_params {
    int32_t axes[4];
} decant_permute_params;

/* RMS_NORM */
typedef struct decant_norm_params {
    float epsilon;
} decant_norm_params;

/* ROPE(x, positions, frequency factors or none) */
enum { DECANT_ROPE_NORMAL = 0, DECANT_ROPE_NEOX = 2 };
typedef struct decant_rope_params {
    int32_t mode, dims, original_context;
    float base, frequency_scale, magnitude;
    float yarn_mix, yarn_beta_fast, yarn_beta_slow; /* a mix of 0 turns YaRN off */
} decant_rope_params;

/* FLASH_ATTN_EXT(q, k, v, mask or none) */
typedef struct decant_attention_params {
    float scale;
} decant_attention_params;

#ifdef __cplusplus
}
#endif
#endif
