/* The inner loops of recurrent layers. Each takes a strip of a state through one token. */
#ifndef KERNELS_RECURRENT_H
#define KERNELS_RECURRENT_H

#include "base/base.h"

enum { STRIP_ROWS = 32 }; /* at the usual sizes, a strip stays in the L1 cache from token to token */

/* At most STRIP_ROWS rows of `size` floats each. A step reads `from` and writes `to`, which may be the same. */
typedef struct {
    size_t rows, size;
    const float *from;
    float *to;
} StateStrip;

/* to[row] = decay * from[row] + changes[row] * k. Then out[row] = to[row] . q, and in the same pass
 * recalled[row] = to[row] . next_k. */
typedef struct {
    const float *q, *k, *next_k;
    float decay;
    const float *decays; /* one for each column, in place of `decay`; or NULL */
    const float *b;      /* beside `decays`, or NULL. to[row] gains b times what recalled[row] was */
    float changes[STRIP_ROWS];
    float out[STRIP_ROWS], recalled[STRIP_ROWS];
} DeltaStep;

/* With step = softplus(dt[row]): to[row] = e^(step * a[row]) * from[row] + step * x[row] * b. Then
 * out[row] = to[row] . c. Each a[row] points to one float, or to one for each state. */
typedef struct {
    float dt[STRIP_ROWS];
    const float *a[STRIP_ROWS];
    bool decay_for_each_state;
    const float *x, *b, *c;
    float *out;
} SelectiveScanStep;

/* On all `size` rows of a head's square state: to[row] = decays[row] * from[row] + k[row] * v. `out` is the sum of
 * scale * q[row] * to[row]; or with a bonus, of scale * q[row] * (from[row] + bonus[row] * k[row] * v). */
typedef struct {
    size_t size;
    const float *from;
    const float *q, *k, *v, *decays;
    const float *bonus; /* or NULL */
    float scale;
    float *to, *out;
} LinearAttentionStep;

typedef struct {
    void (*recall)(const StateStrip *strip, const float *k, float *recalled); /* recalled[row] = from[row] . k */
    void (*delta_step)(const StateStrip *strip, DeltaStep *step);
    void (*scan_step)(const StateStrip *strip, const SelectiveScanStep *step);
    void (*linear_attention_step)(const LinearAttentionStep *step);
} RecurrentKernels;

#endif
