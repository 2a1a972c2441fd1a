/* The inner loops of packed weights. Plain C defines each kernel; an instruction set overrides those it can beat.
 *
 *   few tokens:   blocks -> dots, in dots.h
 *   many tokens:  blocks -> unpack -> pack -> tile, in tiles.h
 *   in f32:       blocks -> widen, or unpack and dequantize -> pack_floats -> tile_f32; or dot_f32
 */
#ifndef KERNELS_KERNELS_H
#define KERNELS_KERNELS_H

#include "base/error.h"
#include "kernels/attention.h"
#include "kernels/dots.h"
#include "kernels/recurrent.h"
#include "kernels/rows.h"
#include "kernels/tiles.h"

/* `count` is at most SPAN, and a whole number of blocks. */
typedef void Widen(const void *weights, size_t count, float *out);
typedef void Dequantize(const Type *type, const Unpacked *in, size_t count, float *out);

/* Any count. */
typedef float DotF32(const float *a, const float *b, size_t count);

typedef struct Kernels {
    const char *name;
    Widen *widen[TYPE_LIMIT];
    Unpack *unpack[TYPE_LIMIT];
    Dots *dots[TYPE_LIMIT];                                /* float types may have none */
    size_t dot_lanes;                                      /* of the vectors that their chunks are arranged for */
    void (*arrange)(const Int8Span *span, Int8Chunk *out); /* its first chunk */
    Dequantize *dequantize;
    Quantize *quantize;
    Pack *pack;
    Tile *tile;
    Int8Form tile_form; /* the bias that it needs, and whether it gains from wide scales */
    PackFloats *pack_floats;
    FloatTile *tile_f32;
    FloatTile *tile_bf16; /* or NULL, and then so is the next */
    RoundToBf16 *round_to_bf16;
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
