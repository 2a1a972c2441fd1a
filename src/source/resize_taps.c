#include "source/resize_taps.h"

#include <math.h>

ResizeAxis resize_axis(int32_t mode, int64_t from, int64_t to) {
    bool aligned = mode & DECANT_RESIZE_ALIGN_CORNERS;
    ResizeAxis a = {
        .filter = mode & ~DECANT_RESIZE_ALIGN_CORNERS, .from = from, .to = to, .centre = aligned ? 0 : 0.5F};
    if (aligned && from > 1 && to > 1)
        a.ratio = (float)(to - 1) / (float)(from - 1);
    else
        a.ratio = (float)to / (float)from;
    return a;
}

int64_t resize_tap_count(const ResizeAxis *a) {
    int64_t taps = a->filter == DECANT_RESIZE_BICUBIC ? 4 : 2;
    if (a->filter & DECANT_RESIZE_ANTIALIAS) taps *= (int64_t)ceilf(1 / a->ratio);
    return taps;
}

static float triangle(float distance) { return fmaxf(1 - distance, 0); }

/* Keys' kernel, with a = -0.75. */
static float cubic(float distance) {
    if (distance <= 1) return (1.25F * distance - 2.25F) * distance * distance + 1;
    return distance < 2 ? -0.75F * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

/* Past the edge the last pixel repeats; but with antialiasing it is left out, and the others count for more. */
void resize_taps(const ResizeAxis *a, int64_t pixel, int32_t *indices, float *weights) {
    int64_t taps = resize_tap_count(a);
    bool antialias = a->filter & DECANT_RESIZE_ANTIALIAS;
    float place = ((float)pixel + a->centre) / a->ratio - a->centre;
    float total = 0;
    float end = place + a->centre + fmaxf(1 / a->ratio, 1) + a->centre; /* where ggml stops, even inside the kernel */
    for (int64_t i = 0; i < taps; i++) {
        int64_t at = (int64_t)floorf(place) - taps / 2 + 1 + i;
        float distance = fabsf((float)at - place);
        if (antialias) distance *= fminf(a->ratio, 1);
        indices[i] = (int32_t)MIN(MAX(at, 0), a->from - 1);
        weights[i] = a->filter == DECANT_RESIZE_BICUBIC ? cubic(distance) : triangle(distance);
        if (antialias && (at != indices[i] || at >= (int64_t)end)) weights[i] = 0;
        total += weights[i];
    }
    if (antialias && total > 0) {
        for (int64_t i = 0; i < taps; i++)
            weights[i] /= total;
    }
}
