/* A vision encoder, compiled, and running it on the slices of a picture. */
#ifndef RUNTIME_VISION_H
#define RUNTIME_VISION_H

#include "openvino/compiled.h"
#include "vision/patches.h"

/* It starts out zeroed, must not move, and always needs freeing. */
typedef struct {
    Encoder encoder;
    decant_graph *graph;
    Compiled compiled;
    bool is_paged, uses_f16;

    /* The inputs of the last run. */
    Patches patches;
    int32_t slice_begins[2];
    Reals window_mask;
} Vision;

/* The three steps of making one. It borrows the file. Of the options, those count that say where and how precisely to
 * compute, and the dumps. */
bool vision_build(Vision *vision, const ModelFile *file, Error *err);
bool vision_convert(Vision *vision, const decant_options *options, Error *err);
bool vision_compile(Vision *vision, const decant_options *options, Error *err);
void vision_free(Vision *vision);

/* The floats of each token, and how many tokens a slice becomes. */
size_t vision_width(const Vision *vision);
size_t vision_token_count(const Vision *vision, const Slice *slice);

/* Writes the slice's tokens row by row. */
bool vision_encode(Vision *vision, const Slicing *slicing, const Slice *slice, float *embeddings, Error *err);

#endif
