/* A slice as the inputs of an encoder's graph.
 *
 * Tokens go window by window, and each token's patches come together. So a window is a range of patches, and merging
 * them moves nothing. */
#ifndef VISION_PATCHES_H
#define VISION_PATCHES_H

#include "kernels/kernels.h"
#include "vision/encoder.h"

typedef struct {
    size_t column, row;
} GridPlace;

typedef VEC(int32_t) Integers;
typedef VEC(float) Reals;

/* It starts out zeroed, and serves one slice after another. encoder.h describes the inputs. */
typedef struct {
    Extent grid; /* in tokens */
    VEC(GridPlace) tokens;
    Integers window_begins; /* each window's first patch, and then the count of patches */
    Integers columns, rows, places;
    Reals pixels, resized_table;
} Patches;

static inline Extent token_grid(const Encoder *encoder, const Slice *slice) {
    size_t side = encoder->slicing.patch * encoder->slicing.merge;
    return (Extent){.width = slice->size.width / side, .height = slice->size.height / side};
}

bool patches_cut(Patches *patches, const Encoder *encoder, const Slicing *slicing, const Slice *slice,
                 const Kernels *kernels, Error *err);
void patches_free(Patches *patches);

#endif
