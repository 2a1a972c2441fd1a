#include "ops/strided.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>

enum {
    ELEMENT_BYTES = 4, /* of f32 and i32 */
    CHUNK_ROWS = 256,
    GRAIN_ELEMENTS = 32 << 10
};

/* ---- Reading ---- */

void read_floats(const Kernels *kernels, const Type *type, const char *from, size_t stride, size_t count, float *out) {
    if (stride == type->block_bytes) {
        expand_weights(kernels, type, from, count, out);
    } else if (type->id == TYPE_F32) {
        for (size_t i = 0; i < count; i++)
            memcpy(&out[i], from + i * stride, sizeof *out);
    } else {
        for (size_t i = 0; i < count; i += type->block_weights, from += stride)
            expand_weights(kernels, type, from, type->block_weights, out + i);
    }
}

int64_t read_integer(const Type *type, const char *from) {
    switch (type->id) {
    case TYPE_I64: return *(const int64_t *)from;
    case TYPE_I32: return *(const int32_t *)from;
    case TYPE_I16: return *(const int16_t *)from;
    default: return *(const int8_t *)from;
    }
}

/* ---- Writing, with ggml's rounding ---- */

bool type_is_writable(const Type *type) {
    switch (type->id) {
    case TYPE_F32:
    case TYPE_F16:
    case TYPE_BF16:
    case TYPE_Q8_0:
    case TYPE_Q4_0:
    case TYPE_I8:
    case TYPE_I16:
    case TYPE_I32:
    case TYPE_I64: return true;
    default: return false;
    }
}

/* To the nearest, and a tie to the even one. */
static uint16_t bf16_of_float(float x) {
    enum { QUIET_BIT = 64 };
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    if (isnan(x)) return (uint16_t)(bits >> 16 | QUIET_BIT);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

void write_elements(const Kernels *kernels, const Type *type, const void *in, size_t count, char *out) {
    const float *floats = in;
    switch (type->id) {
    case TYPE_F32: memcpy(out, in, count * sizeof *floats); break;
    case TYPE_F16: kernels->attention.narrow(floats, count, out); break;
    case TYPE_BF16:
        for (size_t i = 0; i < count; i++)
            memcpy(out + 2 * i, &(uint16_t){bf16_of_float(floats[i])}, 2);
        break;
    case TYPE_Q8_0:
    case TYPE_Q4_0: kernels->attention.quantize(type, floats, count, out); break;
    default: /* the low bytes come first */
        for (size_t i = 0; i < count; i++)
            memcpy(out + i * type->block_bytes, &(int64_t){((const int32_t *)in)[i]}, type->block_bytes);
    }
}

/* ---- Many rows ---- */

/* Between a strided tensor and contiguous memory. */
typedef struct {
    const Kernels *kernels;
    const Strided *x;
    const Strided *ids;
    size_t rows;      /* of each matrix of the contiguous side */
    char *contiguous; /* with ELEMENT_BYTES for each element */
    size_t pieces;    /* of GRAIN_ELEMENTS that each row is cut into, as a recurrent state is one long row */
    bool stores;
    _Atomic int64_t *bad_id; /* stays 0 while all is well */
} RowCopy;

/* At most CHUNK_ROWS rows of one matrix. */
typedef struct {
    char *matrix;
    const char *ids; /* or NULL */
    size_t first, count;
    char *contiguous;
} RowChunk;

/* NULL for an id that is out of range. */
static inline char *row_of(const RowCopy *copy, const RowChunk *chunk, size_t i) {
    size_t row = chunk->first + i;
    int64_t id = (int64_t)row;
    if (chunk->ids) id = read_integer(copy->ids->type, chunk->ids + row * copy->ids->strides[0]);
    if ((uint64_t)id < copy->x->shape[1]) return chunk->matrix + (size_t)id * copy->x->strides[1];
    *copy->bad_id = id;
    return NULL;
}

static void load_row(const RowCopy *copy, const char *row, void *out) {
    const Strided *x = copy->x;
    if (x->type->is_weight) {
        read_floats(copy->kernels, x->type, row, x->strides[0], x->shape[0], out);
        return;
    }
    for (size_t i = 0; i < x->shape[0]; i++)
        ((int32_t *)out)[i] = (int32_t)read_integer(x->type, row + i * x->strides[0]);
}

static void store_row(const RowCopy *copy, const char *in, char *row) {
    const Strided *x = copy->x;
    if (x->strides[0] == x->type->block_bytes) {
        write_elements(copy->kernels, x->type, in, x->shape[0], row);
        return;
    }
    for (size_t i = 0; i < x->shape[0]; i += x->type->block_weights, row += x->strides[0])
        write_elements(copy->kernels, x->type, in + ELEMENT_BYTES * i, x->type->block_weights, row);
}

/* A transposed cache is written as rows of one element each. */
static void store_single_halves(const RowCopy *copy, const RowChunk *chunk) {
    uint16_t halves[CHUNK_ROWS];
    copy->kernels->attention.narrow((const float *)chunk->contiguous, chunk->count, halves);
    for (size_t i = 0; i < chunk->count; i++) {
        char *row = row_of(copy, chunk, i);
        if (row) memcpy(row, &halves[i], sizeof *halves);
    }
}

static void copy_chunk(const RowCopy *copy, const RowChunk *chunk) {
    assert(chunk->count <= CHUNK_ROWS);
    size_t width = copy->x->shape[0];
    if (copy->stores && width == 1 && copy->x->type->id == TYPE_F16) {
        store_single_halves(copy, chunk);
        return;
    }
    for (size_t i = 0; i < chunk->count; i++) {
        char *row = row_of(copy, chunk, i);
        if (!row) continue;
        char *contiguous = chunk->contiguous + ELEMENT_BYTES * i * width;
        if (copy->stores)
            store_row(copy, contiguous, row);
        else
            load_row(copy, row, contiguous);
    }
}

static void copy_rows(const void *context, size_t begin, size_t end) {
    const RowCopy *copy = context;
    const Strided *x = copy->x;
    const Strided *ids = copy->ids;
    while (begin < end) {
        size_t first = begin % copy->rows;
        size_t matrix = begin / copy->rows;
        size_t i2 = matrix % x->shape[2];
        size_t i3 = matrix / x->shape[2];
        RowChunk chunk = {.matrix = strided_row(x, 0, i2, i3),
                          .first = first,
                          .count = MIN(MIN(end - begin, copy->rows - first), CHUNK_ROWS),
                          .contiguous = copy->contiguous + ELEMENT_BYTES * begin * x->shape[0]};
        if (ids->type) chunk.ids = strided_row(ids, i2 % ids->shape[1], i3 % ids->shape[2], 0);
        copy_chunk(copy, &chunk);
        begin += chunk.count;
    }
}

/* Each piece is a copy of its own, of a narrow view of one row. */
static void copy_pieces(const void *context, size_t begin, size_t end) {
    const RowCopy *whole = context;
    const Strided *x = whole->x;
    for (size_t i = begin; i < end; i++) {
        size_t row = i / whole->pieces;
        size_t column = i % whole->pieces * GRAIN_ELEMENTS;
        Strided piece = *x;
        piece.data += column / x->type->block_weights * x->strides[0];
        piece.shape[0] = MIN(x->shape[0] - column, GRAIN_ELEMENTS);
        RowCopy copy = *whole;
        copy.x = &piece;
        copy.contiguous += ELEMENT_BYTES * (row * (x->shape[0] - piece.shape[0]) + column);
        copy_rows(&copy, row, row + 1);
    }
}

static bool copy_all(RowCopy copy, const Team *team, Error *err) {
    const Strided *x = copy.x;
    copy.rows = copy.ids->type ? copy.ids->shape[0] : x->shape[1];
    size_t count = copy.rows * x->shape[2] * x->shape[3];
    if (!count || !x->shape[0]) return true;
    if (!x->shape[1]) return fail(err, DECANT_BAD_INPUT, "there are ids for a table with no rows");
    _Atomic int64_t bad_id = 0;
    copy.bad_id = &bad_id;
    copy.pieces = divide_up(x->shape[0], GRAIN_ELEMENTS);
    if (copy.pieces > 1)
        parallel_for(team, count * copy.pieces, 1, copy_pieces, &copy);
    else
        parallel_for(team, count, GRAIN_ELEMENTS / x->shape[0], copy_rows, &copy);
    if (!bad_id) return true;
    return fail(err, DECANT_BAD_INPUT, "id %" PRId64 " is outside a table of %zu rows", (int64_t)bad_id, x->shape[1]);
}

bool strided_load(const Kernels *kernels, const Team *team, const Strided *x, const Strided *ids, void *out,
                  Error *err) {
    RowCopy copy = {.kernels = kernels, .x = x, .ids = ids, .contiguous = out};
    return copy_all(copy, team, err);
}

bool strided_store(const Kernels *kernels, const Team *team, const Strided *x, const Strided *ids, const void *in,
                   Error *err) {
    RowCopy copy = {.kernels = kernels, .x = x, .ids = ids, .contiguous = (char *)in, .stores = true};
    return copy_all(copy, team, err);
}

static void clear_row(const Strided *x, char *row) {
    for (size_t i = 0; i < x->shape[0]; i++)
        memset(row + i * x->strides[0], 0, sizeof(float));
}

void strided_clear(const Strided *x) {
    assert(x->type->id == TYPE_F32);
    for (size_t i3 = 0; i3 < x->shape[3]; i3++) {
        for (size_t i2 = 0; i2 < x->shape[2]; i2++) {
            for (size_t i1 = 0; i1 < x->shape[1]; i1++)
                clear_row(x, strided_row(x, i1, i2, i3));
        }
    }
}
