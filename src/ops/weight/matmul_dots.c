/* A matmul of few tokens: each row is read and decoded once. */
#include "ops/weight/matmul_paths.h"

void prepare_for_dots(const Matmul *job, size_t token, size_t begin, size_t end) {
    assert(begin % CHUNK == 0);
    const float *x = row_at(job->x, token);
    Int8Chunk *chunk = (Int8Chunk *)job->quantized + begin / CHUNK * job->tokens + token;
    for (size_t at = begin; at < end; at += CHUNK, chunk += job->tokens)
        quantize_chunk(job->kernels, x + at, MIN(end - at, CHUNK), chunk);
}

static DotJob dot_job(const Matmul *job, const Product *product, size_t begin, size_t end) {
    const Matrix *weights = &product->weights;
    return (DotJob){.kernels = job->kernels,
                    .weights = {.type = weights->type,
                                .data = matrix_at(weights, begin, 0),
                                .width = job->width,
                                .height = end - begin},
                    .tokens = job->tokens,
                    .chunks = job->quantized,
                    .x = job->x.data,
                    .x_stride = job->x.stride,
                    .out = product->out.data + begin,
                    .out_stride = product->out.stride};
}

static void dot_rows(const Matmul *job, const Product *product, size_t begin, size_t end) {
    DotJob dots = dot_job(job, product, begin, end);
    job->kernels->dots[product->weights.type->id](&dots);
}

/* Rows that are shorter than a chunk go to the end of one, as their activations did. */
static void dot_narrow_rows(const Matmul *job, const Product *product, size_t begin, size_t end) {
    const Type *type = product->weights.type;
    size_t row_bytes = type_bytes(type, job->width);
    size_t chunk_bytes = type_bytes(type, CHUNK);
    uint8_t chunks[PANEL_ROWS * 2 * CHUNK]; /* no quantized weight takes two bytes */
    memset(chunks, 0, PANEL_ROWS * chunk_bytes);
    for (size_t first = begin; first < end; first += PANEL_ROWS) {
        DotJob dots = dot_job(job, product, first, MIN(first + PANEL_ROWS, end));
        for (size_t r = 0; r < dots.weights.height; r++)
            memcpy(chunks + (r + 1) * chunk_bytes - row_bytes, dots.weights.data + r * row_bytes, row_bytes);
        dots.weights.data = chunks;
        dots.weights.width = CHUNK;
        job->kernels->dots[type->id](&dots);
    }
}

static void dot_expanded_rows(const Matmul *job, const Product *product, size_t begin, size_t end) {
    assert(job->tokens <= FEW_TOKENS);
    alignas(64) float weights[SPAN];
    for (size_t row = begin; row < end; row++) {
        float sums[FEW_TOKENS] = {0};
        for (size_t at = 0; at < job->width; at += SPAN) {
            size_t length = MIN(job->width - at, SPAN);
            expand_weights(job->kernels, product->weights.type, matrix_at(&product->weights, row, at), length, weights);
            for (size_t t = 0; t < job->tokens; t++)
                sums[t] += job->kernels->dot_f32(weights, row_at(job->x, t) + at, length);
        }
        for (size_t t = 0; t < job->tokens; t++)
            row_at(product->out, t)[row] = sums[t];
    }
}

void multiply_by_dots(const Matmul *job, const Product *product, size_t begin, size_t end) {
    const Type *type = product->weights.type;
    bool has_float_dots = !type->bits && job->kernels->dots[type->id];
    if (uses_int8(product) && job->width < CHUNK)
        dot_narrow_rows(job, product, begin, end);
    else if (uses_int8(product) || has_float_dots)
        dot_rows(job, product, begin, end);
    else
        dot_expanded_rows(job, product, begin, end);
}
