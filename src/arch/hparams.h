/* A decoder's sizes and constants, from the file's keys, with llama.cpp's defaults. */
#ifndef ARCH_HPARAMS_H
#define ARCH_HPARAMS_H

#include "arch/loader.h"

typedef struct {
    int64_t layers, width, head_size, vocabulary_size, context_length;
    float norm_epsilon;
    decant_rope_params rope;
    bool long_rope; /* the file has one set of frequency factors for short contexts and one for long */
} Hparams;

typedef struct {
    int64_t heads, kv_heads, ffn_width;
} LayerHparams;

/* After an error in loader->err the values are still positive. A `context_length` of 0 means the trained one. */
Hparams read_hparams(Loader *loader, int32_t context_length);
LayerHparams read_layer_hparams(Loader *loader, size_t layer);

#endif
