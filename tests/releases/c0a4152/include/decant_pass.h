/* A pass of the caller's own, over the graph of OpenVINO ops. Set it as `pass` in decant_options.
 *
 * It runs after translation and before any other pass, so every write to a cache is still one node. A pass takes over a
 * write by replacing its result. That cache then stays an input and an output, in every form.
 *
 * Axes here are in OpenVINO's order, outermost first. As in a source graph the first error stays, calls after it do
 * nothing, and the conversion fails with it. Nothing from here is valid once the pass has returned.
 */
#ifndef DECANT_PASS_H
#define DECANT_PASS_H

#include "decant_graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One output of one node. */
typedef struct decant_ir_value {
    uint32_t node, port;
} decant_ir_value;

typedef struct decant_ir_type {
    const char *element; /* OpenVINO's name, such as "f32" */
    size_t rank;
    decant_size dims[8];
} decant_ir_type;

/* For each a and b, result[a][b] is target[a][b] with row ids[a][b][t][0] set to rows[a][b][t]. All have rank 4.
 * The first two axes of `ids` may be 1, and `rows` may have another element type than the target. */
typedef struct decant_ir_write {
    const char *cache; /* the input's name */
    decant_ir_value target, rows, ids, result;
} decant_ir_write;

/* Write `index` of those that SET_ROWS makes to caches; or false past the last. Replacing one changes no numbers. */
DECANT_API bool decant_ir_cache_write(const decant_ir *ir, size_t index, decant_ir_write *write);

DECANT_API decant_ir_type decant_ir_type_of(const decant_ir *ir, decant_ir_value value);

/* The data is copied. */
DECANT_API decant_ir_value decant_ir_constant(decant_ir *ir, const decant_ir_type *type, const void *data);

/* Any op that the model's reader will know, such as "ScatterUpdate" of "opset3", with one output of the type given.
 * `attributes` is NULL, or names and values in turn with NULL after the last. */
DECANT_API decant_ir_value decant_ir_op(decant_ir *ir, const char *op, const char *opset, const char *const *attributes,
                                        const decant_ir_value *inputs, size_t input_count, const decant_ir_type *type);

/* Makes every reader of `old` read `replacement`, which must have its type and must not be computed from it. */
DECANT_API void decant_ir_replace(decant_ir *ir, decant_ir_value old, decant_ir_value replacement);

#ifdef __cplusplus
}
#endif
#endif
