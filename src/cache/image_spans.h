/* Where a sequence has an image's rows in place of tokens. */
#ifndef CACHE_IMAGE_SPANS_H
#define CACHE_IMAGE_SPANS_H

#include "base/memory.h"

/* One slice of an image. */
typedef struct {
    size_t first, end; /* its cells */
    size_t columns;    /* of its grid, which it fills row by row */
    const float *rows; /* one for each cell */
    bool sees_both_ways;
} ImageSpan;

typedef VEC(ImageSpan) ImageSpans; /* in order */

/* The span that holds that cell, or NULL. `spans` may be NULL too. */
static inline const ImageSpan *image_span_at(const ImageSpans *spans, size_t cell) {
    for (size_t i = 0; spans && i < spans->count; i++) {
        const ImageSpan *span = &spans->at[i];
        if (cell >= span->first && cell < span->end) return span;
    }
    return NULL;
}

/* In a prompt, each row of an image is that image's own negative token. */
static inline bool is_image_token(int32_t token) { return token < 0; }

#endif
