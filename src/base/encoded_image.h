/* The inside of a decant_image: what a vision encoder made of it, and how that enters a model. */
#ifndef BASE_ENCODED_IMAGE_H
#define BASE_ENCODED_IMAGE_H

#include "base/base.h"
#include "decant.h"

/* One run of the encoder: on the whole image, on a tile of it, or on its overview. */
typedef struct {
    const char *text_before; /* markers, in the spelling of control tokens; never NULL */
    size_t token_count;
    size_t columns; /* of its grid of tokens, for M-RoPE */
} ImageSlice;

struct decant_image {
    int32_t token; /* stands for each of its rows in a prompt. It is negative, and no other image has it */
    ImageSlice *slices;
    size_t slice_count;
    const char *text_after; /* as text_before */
    bool sees_both_ways;    /* a token sees the rest of its slice, in the layers that the architecture's row names */

    float *embeddings; /* [token_count][width], of all slices in order */
    size_t token_count;
    size_t width; /* the model's; with DeepStack, that again for each layer that gets a part */
};

#endif
