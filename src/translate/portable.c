/* Portable weights: codes times scales, in the forms that OpenVINO keeps compressed. Codes are 4 or 8 bits wide, as the
 * CPU plugin expands narrower ones in tables and experts. Factors are f32, so nothing is rounded a second time. */
#include <math.h>

#include "translate/translator.h"

/* What becomes of a type's mins. */
typedef enum {
    AS_ZERO_POINTS, /* (code - min / scale) * scale */
    APART,          /* (code - middle) * scale, less a min that the caller subtracts */
    ROUNDED         /* as the first, with whole zero points. This alters the weights */
} MinsForm;

typedef enum { CODES, SCALES, OFFSETS, PARTS } BlobPart;

/* A blob's recipe holds one of each. */
static size_t recipe_of(MinsForm mins, BlobPart part) { return (size_t)mins * PARTS + part; }
static MinsForm mins_form_of(const Blob *blob) { return (MinsForm)(blob->recipe / PARTS); }
static BlobPart part_of(const Blob *blob) { return (BlobPart)(blob->recipe % PARTS); }

static bool in_nibbles(const Type *type) { return type->bits <= 4; }

/* ---- One group. Each leaves its offset in `min`. ---- */

typedef struct {
    int8_t *codes;
    size_t count;
    float *scale, *min;
} CodeGroup;

/* A group with no scale is just its min, so it gets scale 1 and codes 0. */
static void to_zero_point(CodeGroup group) {
    if (*group.scale == 0) {
        *group.scale = 1;
        memset(group.codes, 0, group.count);
    }
    *group.min /= *group.scale;
}

static void to_middle(CodeGroup group, int middle) {
    for (size_t i = 0; i < group.count; i++)
        group.codes[i] = (int8_t)(group.codes[i] - middle);
    *group.min -= (float)middle * *group.scale;
}

/* A zero point that is no byte needs new codes, on a range that includes 0. */
static float requantize(CodeGroup group, const float *weights, int top) {
    float low = 0;
    float high = 0;
    for (size_t i = 0; i < group.count; i++) {
        low = fminf(low, weights[i]);
        high = fmaxf(high, weights[i]);
    }
    float step = high > low ? (high - low) / (float)top : 1;
    float zero = rintf(-low / step);
    for (size_t i = 0; i < group.count; i++)
        group.codes[i] = (int8_t)fminf(fmaxf(rintf(weights[i] / step) + zero, 0), (float)top);
    return fminf(fmaxf(zero, 0), (float)top);
}

/* The scale is fitted again, by least squares. */
static void to_whole_zero_point(CodeGroup group, int top) {
    assert(group.count <= RUN);
    float weights[RUN];
    float along = 0;
    float squares = 0;
    float zero = rintf(*group.min / *group.scale);
    for (size_t i = 0; i < group.count; i++)
        weights[i] = *group.scale * (float)group.codes[i] - *group.min;
    if (!(zero >= 0 && zero <= UINT8_MAX)) zero = requantize(group, weights, top);
    for (size_t i = 0; i < group.count; i++) {
        float centred = (float)group.codes[i] - zero;
        along += centred * weights[i];
        squares += centred * centred;
    }
    *group.scale = squares > 0 ? along / squares : 0;
    *group.min = zero;
}

/* ---- One row of a blob ---- */

static const uint8_t *source_at(const Blob *blob, size_t row, size_t column) {
    if (blob->interleaved_head) row = interleaved_row(row, blob->interleaved_head);
    return matrix_at(&blob->source, row, column);
}

static void unpack_span(const Kernels *kernels, const Blob *blob, size_t row, size_t at, size_t length,
                        Unpacked *span) {
    const Type *type = blob->source.type;
    kernels->unpack[type->id](source_at(blob, row, at), length, span);
    if (!type->has_min) return;
    for (size_t g = 0; g < length / type->group; g++) {
        CodeGroup group = {.codes = span->codes + g * type->group,
                           .count = type->group,
                           .scale = &span->scales[g],
                           .min = &span->mins[g]};
        switch (mins_form_of(blob)) {
        case AS_ZERO_POINTS: to_zero_point(group); break;
        case APART: to_middle(group, 1 << (type->bits - 1)); break;
        case ROUNDED: to_whole_zero_point(group, (1 << type->bits) - 1); break;
        }
    }
}

static uint8_t two_nibbles(int8_t low, int8_t high) { return (uint8_t)(((uint8_t)low & 15) | (uint8_t)high << 4); }

static uint8_t *put_codes(const Blob *blob, const Unpacked *span, size_t length, uint8_t *out) {
    bool in_bytes = blob->size == blob->source.width * blob->source.height;
    if (in_bytes) return mempcpy(out, span->codes, length);
    for (size_t i = 0; i < length / 2; i++)
        out[i] = two_nibbles(span->codes[2 * i], span->codes[2 * i + 1]);
    return out + length / 2;
}

/* The scales or the offsets. */
static uint8_t *put_factors(const Blob *blob, const Unpacked *span, size_t length, uint8_t *out) {
    const Type *type = blob->source.type;
    const float *factors = part_of(blob) == SCALES ? span->scales : span->mins;
    bool in_bytes = part_of(blob) == OFFSETS && mins_form_of(blob) == ROUNDED;
    for (size_t i = 0; i < length; i += type->stored_group) {
        float factor = factors[i / type->group];
        if (in_bytes)
            *out++ = (uint8_t)factor;
        else
            out = mempcpy(out, &factor, sizeof factor);
    }
    return out;
}

static void make_row(const Kernels *kernels, const Blob *blob, size_t row, void *bytes) {
    uint8_t *out = bytes;
    for (size_t at = 0; at < blob->source.width; at += SPAN) {
        Unpacked span;
        size_t length = MIN(blob->source.width - at, SPAN);
        unpack_span(kernels, blob, row, at, length, &span);
        if (part_of(blob) == CODES)
            out = put_codes(blob, &span, length, out);
        else
            out = put_factors(blob, &span, length, out);
    }
}

/* A transposed blob of signed nibbles, or of their scales, has a row for each column of the source's blocks. */
static void make_transposed_codes(const Kernels *kernels, const Blob *blob, size_t column, void *bytes) {
    size_t length = blob->source.type->block_weights;
    size_t pairs = blob->source.height / 2;
    uint8_t *out = bytes;
    for (size_t pair = 0; pair < pairs; pair++) {
        Unpacked even, odd;
        unpack_span(kernels, blob, 2 * pair, column * length, length, &even);
        unpack_span(kernels, blob, 2 * pair + 1, column * length, length, &odd);
        for (size_t i = 0; i < length; i++)
            out[i * pairs + pair] = two_nibbles(even.codes[i], odd.codes[i]);
    }
}

static void make_transposed_scales(const Kernels *kernels, const Blob *blob, size_t column, void *bytes) {
    const Type *type = blob->source.type;
    size_t length = type->block_weights;
    size_t height = blob->source.height;
    float *out = bytes;
    for (size_t row = 0; row < height; row++) {
        Unpacked block;
        unpack_span(kernels, blob, row, column * length, length, &block);
        for (size_t i = 0; i < length; i += type->stored_group)
            out[i / type->stored_group * height + row] = block.scales[i / type->group];
    }
}

/* Every 8-bit float is also a bf16, which is the top of an f32. */
static void make_bf16_row(const Kernels *kernels, const Blob *blob, size_t row, void *bytes) {
    for (size_t at = 0; at < blob->source.width; at += SPAN) {
        float values[SPAN];
        size_t length = MIN(blob->source.width - at, SPAN);
        expand_weights(kernels, blob->source.type, source_at(blob, row, at), length, values);
        for (size_t i = 0; i < length; i++)
            bytes = mempcpy(bytes, (const char *)&values[i] + 2, 2);
    }
}

static void copy_row(const Kernels *kernels, const Blob *blob, size_t row, void *bytes) {
    memcpy(bytes, source_at(blob, row, 0), type_bytes(blob->source.type, blob->source.width));
}

/* ---- The graph ---- */

/* What all blobs of a weight start from. */
static Blob blob_of(const Translation *t, const SourceNode *weight) {
    return (Blob){.source = matrix_of(t, weight), .interleaved_head = weight->interleaved_head};
}

/* `rows` with one more axis. */
static Shape extended(Shape rows, Size length) {
    assert(rows.rank < MAX_RANK);
    rows.dims[rows.rank++] = length;
    return rows;
}

static Value derived_constant(Ir *g, Blob blob, MinsForm mins, BlobPart part, TensorType type) {
    blob.make = make_row;
    blob.recipe = recipe_of(mins, part);
    return ir_blob(g, type, blob);
}

/* GenAI's NPU pipeline unpacks signed nibbles itself, and throws unless their last axis is a multiple of this. */
enum { NPU_NIBBLES = 64 };

static bool npu_rejects_groups(const Translation *t, const Type *type) {
    return t->aims.for_npu && type->bits && in_nibbles(type) && type->stored_group % NPU_NIBBLES != 0;
}

static bool can_transpose(const Translation *t, Matrix matrix) {
    return npu_rejects_groups(t, matrix.type) && matrix.height % NPU_NIBBLES == 0;
}

/* As [width, height], with each group along the middle axis of its codes. Any mins are apart. */
static Value transposed(Ir *g, Blob blob) {
    Matrix matrix = blob.source;
    Size height = (Size)matrix.height;
    Size group = matrix.type->stored_group;
    Size groups = (Size)matrix.width / group;
    blob.row_count = matrix.width / matrix.type->block_weights;
    blob.recipe = recipe_of(APART, CODES);
    blob.make = make_transposed_codes;
    Value codes = ir_blob(g, (TensorType){.element = I4, .shape = SHAPE(groups, group, height)}, blob);
    blob.make = make_transposed_scales;
    Value scales = ir_blob(g, (TensorType){.element = F32, .shape = SHAPE(groups, 1, height)}, blob);
    g->is_regrouped = true;
    return ir_reshape(g, ir_mul(g, ir_convert(g, codes, F32), scales), SHAPE((Size)matrix.width, height));
}

static Element element_of_codes(Ir *g, const Translation *t, const Type *type, bool has_zero_points) {
    if (has_zero_points) return in_nibbles(type) ? U4 : U8;
    if (!npu_rejects_groups(t, type)) return in_nibbles(type) ? I4 : I8;
    g->is_regrouped = true;
    return I8;
}

static Value decompressed(Ir *g, const Translation *t, Blob blob, Shape rows, MinsForm mins) {
    Matrix matrix = blob.source;
    const Type *type = matrix.type;
    bool has_zero_points = type->has_min && mins != APART;
    Element element = element_of_codes(g, t, type, has_zero_points);
    Shape groups = extended(rows, (Size)matrix.width / type->stored_group);
    Shape factors = extended(groups, 1);
    Value codes = derived_constant(g, blob, mins, CODES, (TensorType){element, extended(groups, type->stored_group)});
    Value x = ir_convert(g, codes, F32);
    if (has_zero_points) {
        Element stored = mins == ROUNDED ? U8 : F32;
        Value zero_points = derived_constant(g, blob, mins, OFFSETS, (TensorType){stored, factors});
        x = ir_sub(g, x, ir_convert(g, zero_points, F32));
    }
    Value scales = derived_constant(g, blob, mins, SCALES, (TensorType){F32, factors});
    x = ir_mul(g, x, scales);
    return ir_reshape(g, x, extended(rows, (Size)matrix.width));
}

static Value unquantized(Ir *g, Blob blob, Shape shape) {
    if (blob.source.type->id == TYPE_F8_E4M3) {
        blob.make = make_bf16_row;
        return ir_blob(g, (TensorType){.element = BF16, .shape = shape}, blob);
    }
    if (blob.interleaved_head)
        blob.make = copy_row;
    else
        blob.bytes = blob.source.data;
    return ir_blob(g, (TensorType){.element = element_of(g, blob.source.type), .shape = shape}, blob);
}

Value portable_weight(Ir *g, const Translation *t, const SourceNode *weight, int rank) {
    assert(rank == 2 || rank == 3);
    Blob blob = blob_of(t, weight);
    Matrix matrix = blob.source;
    const Type *type = matrix.type;
    Shape rows = rank == 2 ? SHAPE((Size)matrix.height) : SHAPE(weight->shape[2], weight->shape[1]);
    if (type->bits) return decompressed(g, t, blob, rows, t->aims.whole_zero_points ? ROUNDED : AS_ZERO_POINTS);
    Value plain = unquantized(g, blob, extended(rows, (Size)matrix.width));
    if (!type->is_weight) return plain;
    return ir_convert(g, plain, F32);
}

bool is_transposed_for_npu(const Translation *t, const SourceNode *weight) {
    return !weight->type->has_min && can_transpose(t, matrix_of(t, weight));
}

Value product_without_mins(Ir *g, const Translation *t, const SourceNode *weight, Value x) {
    Blob blob = blob_of(t, weight);
    if (can_transpose(t, blob.source)) return ir_mat_mul(g, x, transposed(g, blob), TRANSPOSE_NEITHER);
    return ir_mat_mul(g, x, decompressed(g, t, blob, SHAPE((Size)blob.source.height), APART), TRANSPOSE_B);
}

/* A zero point with a fraction keeps OpenVINO from multiplying in int8. But a group's min meets only the sum of that
 * group's activations, which makes a second, far smaller product. */
Value product_with_mins_apart(Ir *g, const Translation *t, const SourceNode *weight, Value x) {
    Matrix matrix = matrix_of(t, weight);
    Size height = (Size)matrix.height;
    Size group = matrix.type->stored_group;
    Size groups = (Size)matrix.width / group;
    Size rows = ir_count(g, shape_with(ir_shape(g, x), AXES - 1, 1));
    x = ir_reshape(g, x, SHAPE(rows, (Size)matrix.width));
    Value sums = ir_reduce(g, IR_REDUCE_SUM, ir_reshape(g, x, SHAPE(rows, groups, group)), -1);
    Value mins = derived_constant(g, blob_of(t, weight), APART, OFFSETS, (TensorType){F32, SHAPE(height, groups)});
    Value products = product_without_mins(g, t, weight, x);
    g->origin = weight->name; /* GenAI would add an adapter to each MatMul of the product's name */
    return ir_sub(g, products, ir_mat_mul(g, ir_reshape(g, sums, SHAPE(rows, groups)), mins, TRANSPOSE_B));
}
