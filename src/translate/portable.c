/* Portable weights: (codes - zero point) * scale, in the form that OpenVINO keeps compressed. Scales and zero points
 * are f32, so that the weights are the file's own and not rounded again. */
#include "translate/translator.h"

static bool in_nibbles(const Type *type) { return type->bits <= 4; }

/* A zero point is min / scale. A group with no scale is just its min, so it gets scale 1 and codes 0. */
static size_t unpack_span(const Kernels *kernels, const Matrix *matrix, size_t row, size_t at, Unpacked *span) {
    const Type *type = matrix->type;
    size_t length = MIN(matrix->width - at, SPAN);
    kernels->unpack[type->id](matrix_at(matrix, row, at), length, span);
    for (size_t g = 0; type->has_min && g < length / type->group; g++) {
        if (span->scales[g] != 0) continue;
        span->scales[g] = 1;
        memset(span->codes + g * type->group, 0, type->group);
    }
    return length;
}

static void make_codes(const Kernels *kernels, const Matrix *matrix, size_t row, void *out) {
    uint8_t *bytes = out;
    for (size_t at = 0; at < matrix->width; at += SPAN) {
        Unpacked span;
        size_t length = unpack_span(kernels, matrix, row, at, &span);
        const uint8_t *codes = (const uint8_t *)span.codes;
        if (in_nibbles(matrix->type))
            for (size_t i = 0; i < length / 2; i++)
                bytes[at / 2 + i] = (uint8_t)((codes[2 * i] & 15) | codes[2 * i + 1] << 4);
        else
            memcpy(bytes + at, codes, length);
    }
}

static void make_factors(const Kernels *kernels, const Matrix *matrix, size_t row, bool zero_points, float *out) {
    for (size_t at = 0; at < matrix->width; at += SPAN) {
        Unpacked span;
        size_t groups = unpack_span(kernels, matrix, row, at, &span) / matrix->type->group;
        for (size_t g = 0; g < groups; g++) *out++ = zero_points ? span.mins[g] / span.scales[g] : span.scales[g];
    }
}

static void make_scales(const Kernels *kernels, const Matrix *matrix, size_t row, void *out) {
    make_factors(kernels, matrix, row, false, out);
}
static void make_zero_points(const Kernels *kernels, const Matrix *matrix, size_t row, void *out) {
    make_factors(kernels, matrix, row, true, out);
}

/* `rows` with one more axis. */
static Shape extended(Shape rows, Size length) {
    rows.dims[rows.rank++] = length;
    return rows;
}

Value portable_weight(Ir *g, const SourceNode *weight, int rank) {
    Matrix matrix = matrix_of(weight);
    const Type *type = matrix.type;
    Size width = (Size)matrix.width;
    Shape rows = rank == 2 ? SHAPE((Size)matrix.height) : SHAPE(weight->shape[2], weight->shape[1]);
    if (!type->bits) {
        Value plain = ir_table(g, element_of(g, type), extended(rows, width), matrix.data);
        return type->is_weight ? ir_convert(g, plain, F32) : plain;
    }

    Element element = in_nibbles(type) ? (type->has_min ? U4 : I4) : (type->has_min ? U8 : I8);
    Shape groups = extended(rows, width / type->group);
    TensorType codes = {element, extended(groups, type->group)}, factors = {F32, extended(groups, 1)};
    Value x = ir_convert(g, ir_blob(g, codes, (Blob){.source = matrix, .make = make_codes}), F32);
    if (type->has_min) x = ir_sub(g, x, ir_blob(g, factors, (Blob){.source = matrix, .make = make_zero_points}));
    x = ir_mul(g, x, ir_blob(g, factors, (Blob){.source = matrix, .make = make_scales}));
    return ir_reshape(g, x, extended(rows, width));
}
