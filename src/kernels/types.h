/* ggml's tensor types, from types.def. */
#ifndef KERNELS_TYPES_H
#define KERNELS_TYPES_H

#include "base/base.h"

typedef enum {
#define FLOAT(name, number, ...) TYPE_##name = (number),
#define QUANT FLOAT
#define OTHER FLOAT
#include "kernels/types.def"
    TYPE_LIMIT = 64
} TypeId;

typedef struct {
    const char *name;
    TypeId id;
    uint32_t block_weights, block_bytes;
    bool is_weight;       /* we can compute with it */
    uint32_t bits, group; /* 0 unless it is a quantized weight type */
    bool has_min;
} Type;

const Type *type_of(int64_t number);      /* NULL for a number that we do not know */
const Type *weight_type_at(size_t index); /* those we compute with; NULL past the last */

/* The size of `count` elements, a whole number of blocks. */
static inline size_t type_bytes(const Type *type, size_t count) {
    return count / type->block_weights * type->block_bytes;
}

/* Rows of weights in the file's own format. */
typedef struct {
    const Type *type;
    const uint8_t *data;
    size_t width, height;
} Matrix;

static inline const uint8_t *matrix_at(const Matrix *matrix, size_t row, size_t column) {
    return matrix->data + type_bytes(matrix->type, row * matrix->width + column);
}

#endif
