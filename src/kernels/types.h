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

enum { SYMMETRIC, WITH_MIN };
enum {
    MIN_GROUP = 16, /* the fewest weights that share a scale */
    RUN = 32,       /* activations that share a scale */
    CHUNK = 256     /* a multiple of every block */
};

typedef struct {
    const char *name;
    TypeId id;
    uint32_t block_weights, block_bytes;
    bool is_weight;        /* we can compute with it */
    uint32_t bits;         /* 0 unless it is a quantized weight type */
    uint32_t group;        /* weights that share a scale once they are unpacked, which is at most a run */
    uint32_t stored_group; /* and in the file */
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
    const char *name; /* of the tensor, where an export is to check that it is finite; else NULL */
} Matrix;

static inline const uint8_t *matrix_at(const Matrix *matrix, size_t row, size_t column) {
    return matrix->data + type_bytes(matrix->type, row * matrix->width + column);
}

#endif
