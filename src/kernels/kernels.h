/* The inner loops of packed weights. Plain C defines each kernel; an instruction set overrides those it can beat.
 *
 * Rows are cut into spans. A type's own kernel brings a span to one common form, Unpacked, and the rest is shared:
 *
 *   many tokens:  blocks -> unpack -> tile (32 rows), with int8 activations
 *   few tokens:   blocks -> dots, which dots.h explains
 *   in f32:       blocks -> widen, or unpack and dequantize -> tile_f32 or dot_f32
 */
#ifndef KERNELS_KERNELS_H
#define KERNELS_KERNELS_H

#include "base/error.h"
#include "kernels/attention.h"
#include "kernels/dots.h"
#include "kernels/recurrent.h"
#include "kernels/rows.h"
#include "kernels/types.h"

enum { PANEL_ROWS = 32, TILE_TOKENS = 4 };

/* activation[i] = scales[i / RUN] * codes[i], with codes within +-127. */
typedef struct {
    alignas(64) int8_t codes[SPAN];
    float scales[SPAN / RUN];
    float sums[SPAN / RUN], front_sums[SPAN / RUN]; /* of a run's activations, and of its first half's */
    int32_t starts[3][SPAN / RUN]; /* -128 times the sum of a run's codes, its front's and its back's */
} Int8Span;

/* The sum of the activations that a group of weights meets. */
static inline float group_sum(const Int8Span *x, size_t group, size_t g) {
    if (group == RUN) return x->sums[g];
    size_t run = g / 2;
    bool is_front = g % 2 == 0;
    return is_front ? x->front_sums[run] : x->sums[run] - x->front_sums[run];
}

typedef float PanelSums[PANEL_ROWS]; /* one token's results */

/* Unless said otherwise `count` is at most SPAN, and a whole number of blocks. */
typedef void Widen(const void *weights, size_t count, float *out);
typedef void Dequantize(const Type *type, const Unpacked *in, size_t count, float *out);

/* `biased` adds 128 to each code, making it an unsigned byte. */
typedef void Quantize(const float *x, size_t count, bool biased, Int8Span *out);

/* sums[t] += rows * x[t], where `tokens` is a multiple of TILE_TOKENS. Each instruction set first packs the rows into a
 * panel of its own layout. */
typedef void Tile(const Type *type, const Unpacked rows[PANEL_ROWS], size_t count, const Int8Span *x, size_t tokens,
                  PanelSums *sums);

/* The same for PANEL_ROWS rows that lie SPAN floats apart, and any number of tokens that lie `stride` apart. */
typedef void TileF32(const float *rows, size_t count, const float *x, size_t stride, size_t tokens, PanelSums *sums);

/* Any count. */
typedef float DotF32(const float *a, const float *b, size_t count);

typedef struct Kernels {
    const char *name;
    Widen *widen[TYPE_LIMIT];
    Unpack *unpack[TYPE_LIMIT];
    Dots *dots[TYPE_LIMIT]; /* float types may have none */
    size_t dot_lanes;       /* of the vectors that their chunks are arranged for */
    Dequantize *dequantize;
    Quantize *quantize;
    Tile *tile;
    bool tile_is_biased; /* its activations are */
    TileF32 *tile_f32;
    DotF32 *dot_f32;
    AttentionKernels attention;
    RecurrentKernels recurrent;
    RowKernels rows;
} Kernels;

/* The instruction sets, oldest first; NULL past the last. */
const char *isa_name(size_t index);

/* The best kernels for this CPU, or exactly those of the named instruction set. */
bool kernels_select(Kernels *kernels, const char *isa, Error *err);

/* Whether the scales and mins of any number of quantized weights are all finite. */
bool scales_are_finite(const Type *type, const void *blocks, size_t count);

/* Quantizes `count` activations, which are whole runs, into the end of a chunk for these kernels' dots. */
void quantize_chunk(const Kernels *kernels, const float *x, size_t count, Int8Chunk *out);

/* Any number of weights of any weight type, as f32. */
void expand_weights(const Kernels *kernels, const Type *type, const void *blocks, size_t count, float *out);

#endif
