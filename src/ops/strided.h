/* Tensors where they lie, and copying their rows out and in. */
#ifndef OPS_STRIDED_H
#define OPS_STRIDED_H

#include "kernels/kernels.h"
#include "ops/team.h"

/* Axis 0 is the innermost, and strides are in bytes. The rows of a quantized type are whole blocks, in order. */
typedef struct {
    const Type *type; /* NULL for a tensor that is left out */
    char *data;
    size_t shape[4], strides[4];
} Strided;

static inline char *strided_row(const Strided *x, size_t i1, size_t i2, size_t i3) {
    return x->data + i1 * x->strides[1] + i2 * x->strides[2] + i3 * x->strides[3];
}

static inline size_t strided_count(const Strided *x) { return x->shape[0] * x->shape[1] * x->shape[2] * x->shape[3]; }

/* `count` elements of a weight type, whose blocks lie `stride` apart. */
void read_floats(const Kernels *kernels, const Type *type, const char *from, size_t stride, size_t count, float *out);
int64_t read_integer(const Type *type, const char *from);

/* Whether strided_store can write a type. */
bool type_is_writable(const Type *type);

/* From f32, or from i32 for a type of integers, to contiguous elements of such a type. */
void write_elements(const Kernels *kernels, const Type *type, const void *in, size_t count, char *out);

/* Each moves rows between `x` and contiguous memory of f32, or of i32 if `x` has integers. Without `ids` those are all
 * of its rows. With them, row (i, j, k) of the contiguous memory is row (ids[i, j, k], j, k) of `x`, where `ids`
 * repeats along its last two axes. They fail if an id is out of range. */
bool strided_load(const Kernels *kernels, const Team *team, const Strided *x, const Strided *ids, void *out,
                  Error *err);
bool strided_store(const Kernels *kernels, const Team *team, const Strided *x, const Strided *ids, const void *in,
                   Error *err);

void strided_clear(const Strided *x); /* of f32 */

#endif
