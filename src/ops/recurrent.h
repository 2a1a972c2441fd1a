/* Recurrent layers on one sequence.
 *
 * In each, `state` is only read and `next_state` is written whole, even with no tokens. They may be the same pointer.
 * `out` overlaps nothing. A stride counts the floats from one token to the next, and zero means that there is no gap.
 */
#ifndef OPS_RECURRENT_H
#define OPS_RECURRENT_H

#include <stdbool.h>

#include "ops/team.h"

struct Kernels;

enum { MOST_HEAD_DECAYS = 512 };

/* ggml's GATED_DELTA_NET. Value head h reads key head h % key_heads. */
typedef struct {
    size_t tokens, heads, key_heads, key_size, value_size;
    bool decay_for_each_key; /* then `log_decays` has key_size values for each head, and at most MOST_HEAD_DECAYS */
    const float *q, *k;      /* [tokens, key_heads, key_size] */
    const float *v;          /* [tokens, heads, value_size], as is `out` */
    const float *log_decays, *rates; /* [tokens, heads] */
    const float *state;              /* [heads, value_size, key_size] */
    float *next_state, *out;
    size_t q_stride, k_stride, v_stride;
} DeltaNet;

void delta_net_run(const DeltaNet *net, const struct Kernels *kernels, const Team *team);

/* ggml's RWKV_WKV7. */
typedef struct {
    size_t tokens, heads, size;
    const float *r, *decays, *k, *v, *a, *b; /* [tokens, heads, size], as is `out` */
    const float *state;                      /* [heads, size of v, size of k] */
    float *next_state, *out;
} Wkv7;

void wkv7_run(const Wkv7 *wkv, const struct Kernels *kernels, const Team *team);

/* ggml's GATED_LINEAR_ATTN; or with a bonus, its RWKV_WKV6. */
typedef struct {
    size_t tokens, heads, size;
    float scale;                     /* of the results */
    const float *q, *k, *v, *decays; /* [tokens, heads, size], as is `out` */
    const float *bonus;              /* [heads, size], or NULL */
    const float *state;              /* [heads, size of k, size of v] */
    float *next_state, *out;
} LinearAttention;

void linear_attention_run(const LinearAttention *attention, const struct Kernels *kernels, const Team *team);

/* ggml's SSM_SCAN. Mamba has a head_size of 1 and a decay for each state, and Mamba-2 one decay for each head. The
 * groups divide the heads, and neighbours share one. */
typedef struct {
    size_t tokens, heads, head_size, groups, state_size;
    bool decay_for_each_state;
    const float *x;     /* [tokens, heads, head_size], as is `out` */
    const float *dt;    /* [tokens, heads], before the softplus */
    const float *a;     /* [heads], or [heads, state_size] */
    const float *b, *c; /* [tokens, groups, state_size] */
    const float *state; /* [heads, head_size, state_size] */
    float *next_state, *out;
    size_t x_stride, b_stride, c_stride;
} SelectiveScan;

void selective_scan_run(const SelectiveScan *scan, const struct Kernels *kernels, const Team *team);

/* A causal convolution in which each channel has its own filter of `length` >= 1 tokens. */
typedef struct {
    size_t tokens, channels, length;
    const float *x;       /* [tokens, channels], as is `out` */
    const float *filters; /* [channels, length] */
    const float *biases;  /* [channels], or NULL */
    const float *state;   /* [length - 1, channels]: the inputs before `x`, the oldest first */
    float *next_state;    /* this one may be NULL */
    float *out;
    size_t x_stride;
} Convolution;

void convolution_run(const Convolution *convolution, const Team *team);

#endif
