/* Products of weights with many tokens, which are bound by multiplying. A span of 32 rows is unpacked to one common
 * form, and packed into a panel of the instruction set's own layout. Every token then meets it in the first cache. */
#ifndef KERNELS_TILES_H
#define KERNELS_TILES_H

#include <stdalign.h>

#include "kernels/types.h"

enum { SPAN = 2 * CHUNK, PANEL_ROWS = 32, TILE_TOKENS = 4 };

/* The mins of a Q4_K or Q5_K block once more, as the file has them: mins[run] = unit * multiples[run]. */
typedef struct {
    uint8_t multiples[CHUNK / RUN];
    float unit;
    uint32_t padding;
} WholeMins;

static inline bool has_whole_mins(TypeId type) { return type == TYPE_Q4_K || type == TYPE_Q5_K; }

/* weight[i] = scales[i / group] * codes[i] - mins[i / group]. What a type lacks is left unset. */
typedef struct {
    alignas(32) int8_t codes[SPAN];
    float scales[SPAN / MIN_GROUP], mins[SPAN / MIN_GROUP];
    WholeMins whole_mins[SPAN / CHUNK];
} Unpacked;

typedef struct {
    bool biased; /* 128 is added to each code, making it an unsigned byte */
    bool wide;   /* only for whole chunks */
} Int8Form;

/* In the wide form, a run's scale is its chunk's times 1, 2, 4 or 8. So a tile multiplies by a scale only once for each
 * chunk, and yet an outlier coarsens only its own run.
 *
 * The power of two comes free. The last bit of a run's `origin`, a float, is worth that power. A tile adds its integer
 * products to the bits of that float, and takes the origin away again where it would have converted them. */
enum { MOST_DOUBLINGS = 3 };
#define SMALLEST_ORIGIN 0x1.8p23F

/* activation[i] = scales[i / RUN] * codes[i], with codes within +-127. */
typedef struct {
    alignas(64) int8_t codes[SPAN];
    float origins[SPAN / RUN]; /* 0 unless it is wide */
    float chunk_scales[SPAN / CHUNK];
    int16_t code_sums[SPAN / RUN]; /* before any bias; if it is wide, in units of the chunk's scale */
    Int8Form form;

    /* The bits of the origin, less 128 times the sum of a run's codes, of its front half's, and of its back half's. */
    alignas(64) int32_t starts[3][SPAN / RUN];
    float scales[SPAN / RUN];
    float sums[SPAN / RUN], front_sums[SPAN / RUN]; /* of a run's activations, and of its first half's */
} Int8Span;

/* The sum of the activations that a group of weights meets. */
static inline float group_sum(const Int8Span *x, size_t group, size_t g) {
    if (group == RUN) return x->sums[g];
    size_t run = g / 2;
    bool is_front = g % 2 == 0;
    return is_front ? x->front_sums[run] : x->sums[run] - x->front_sums[run];
}

/* Room for any instruction set's panel. */
typedef struct {
    alignas(64) unsigned char bytes[4 * PANEL_ROWS * SPAN];
} Panel;

typedef float PanelSums[PANEL_ROWS]; /* one token's results */

/* Here `count` is at most SPAN, and a whole number of blocks. */
typedef void Unpack(const void *blocks, size_t count, Unpacked *out);
typedef void Quantize(const float *x, size_t count, Int8Form form, Int8Span *out);
typedef void Pack(const Type *type, const Unpacked rows[PANEL_ROWS], size_t count, Panel *out);

/* sums[t] += panel * x[t], where `tokens` is a multiple of TILE_TOKENS, and `sums` starts a cache line. */
typedef void Tile(const Type *type, const Panel *panel, size_t count, const Int8Span *x, size_t tokens,
                  PanelSums *sums);

/* ---- Floats. A word is a float, or else a pair of bf16 ---- */

enum { PACK_ROWS = 8 };

typedef struct {
    alignas(64) float words[SPAN + 16]; /* the spare line puts each token in other sets of the cache */
} FloatSpan;

typedef struct {
    alignas(64) float words[SPAN][PANEL_ROWS];
} FloatPanel;

/* Transposes so many words of PACK_ROWS rows, which lie `stride` bytes apart, into a panel's rows from `top` on. It
 * may read up to a multiple of eight words. */
typedef void PackFloats(const void *rows, size_t stride, size_t words, size_t top, FloatPanel *out);

/* As a Tile. */
typedef void FloatTile(const FloatPanel *panel, size_t words, const FloatSpan *x, size_t tokens, PanelSums *sums);

typedef void RoundToBf16(const float *x, size_t count, FloatSpan *out);

#endif
