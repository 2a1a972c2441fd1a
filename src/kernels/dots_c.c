/* The dots of quantized weights in plain C. */
#include "kernels/isa.h"

enum { WORD = 4 }; /* codes in a lane */

/* Among a chunk's codes, for a lane of the slice that starts with group `first`. */
static size_t place_of_word(size_t first, size_t lane, size_t lanes, size_t word) {
    return first * MIN_GROUP + (word * lanes + lane) * WORD;
}

void quantize_chunk(const Kernels *kernels, const float *x, size_t count, Int8Chunk *out) {
    assert(count <= CHUNK && count % RUN == 0);
    float padded[CHUNK];
    if (count < CHUNK) {
        memset(padded, 0, sizeof padded);
        kernels->widen[TYPE_F32](x, count, padded + CHUNK - count);
        x = padded;
    }
    Int8Span span;
    kernels->quantize(x, CHUNK, (Int8Form){0}, &span);
    kernels->arrange(&span, out);
}

/* With one lane, the codes stay in the order of the row. */
static void arrange_c(const Int8Span *span, Int8Chunk *out) {
    memcpy(out->codes, span->codes, CHUNK);
    arrange_factors(span, 1, out);
}

/* It reads any arrangement, so that an instruction set may leave a rare type to it. */
static float dot_chunk(const Type *type, const Unpacked *w, const Int8Chunk *x, size_t lanes) {
    float total = 0;
    for (size_t first = 0; first < CHUNK_GROUPS; first += lanes) {
        for (size_t lane = 0; lane < lanes; lane++) {
            size_t start = (first + group_of_lane(lane, lanes)) * MIN_GROUP;
            int sum = 0;
            for (size_t i = 0; i < MIN_GROUP; i++)
                sum += w->codes[start + i] * x->codes[place_of_word(first, lane, lanes, i / WORD) + i % WORD];
            size_t factor = type->group == RUN ? start / RUN : start / MIN_GROUP;
            total += w->scales[factor] * x->scales[first + lane] * (float)sum;
            if (type->has_min) total -= w->mins[factor] * x->sums[first + lane];
        }
    }
    return total;
}

static void dots_c(const DotJob *job) {
    const Matrix *weights = &job->weights;
    for (size_t row = 0; row < weights->height; row++) {
        float sums[FEW_TOKENS] = {0};
        for (size_t c = 0; c * CHUNK < weights->width; c++) {
            Unpacked unpacked;
            job->kernels->unpack[weights->type->id](matrix_at(weights, row, chunk_start(c, weights->width)), CHUNK,
                                                    &unpacked);
            for (size_t t = 0; t < job->tokens; t++)
                sums[t] +=
                    dot_chunk(weights->type, &unpacked, &job->chunks[c * job->tokens + t], job->kernels->dot_lanes);
        }
        for (size_t t = 0; t < job->tokens; t++)
            job->out[t * job->out_stride + row] = sums[t];
    }
}

void install_dots_c(Kernels *kernels) {
    kernels->dot_lanes = 1;
    kernels->arrange = arrange_c;
#define FLOAT(...)
#define OTHER(...)
#define QUANT(name, number, ...) kernels->dots[number] = dots_c;
#include "kernels/types.def"
}
