/* The weights with which UPSCALE resizes one axis. */
#ifndef SOURCE_RESIZE_TAPS_H
#define SOURCE_RESIZE_TAPS_H

#include "base/base.h"
#include "decant_ops.h"

typedef struct {
    int32_t filter;
    int64_t from, to;
    float ratio, centre; /* the centre of a pixel is at 0.5, or at 0 where the corners are aligned */
} ResizeAxis;

/* `mode` is that of decant_resize_params. */
ResizeAxis resize_axis(int32_t mode, int64_t from, int64_t to);

/* How many old pixels a bilinear or bicubic filter reads for each new one; and which those are, with their weights. */
int64_t resize_tap_count(const ResizeAxis *a);
void resize_taps(const ResizeAxis *a, int64_t pixel, int32_t *indices, float *weights);

#endif
