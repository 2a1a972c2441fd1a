/* Recurrent layers on one sequence, whose state stays in place and starts as zeroes. They stand in for OpenVINO's paged
 * ones, which take many times as long. This header is also the bridge's. */
#ifndef OPS_RECURRENT_H
#define OPS_RECURRENT_H

#include "ops/team.h"

struct Kernels;

/* Every array but the state is [tokens, heads], times a size for the vectors. */
typedef struct {
    size_t tokens, heads, key_size, value_size;
    const float *q, *k, *v, *log_decays, *rates;
    float *state, *out;
} DeltaNet;

size_t delta_net_state_floats(size_t heads, size_t key_size, size_t value_size);
void delta_net_run(const DeltaNet *net, const struct Kernels *kernels, const Team *team);

enum { LONGEST_FILTER = 8 };

/* Each channel has its own filter of `length` tokens. `x` and `out` are [tokens, channels], and the state is as long as
 * the filters. */
typedef struct {
    size_t tokens, channels, length;
    const float *x, *filters, *biases; /* or no biases */
    float *state, *out;
} Convolution;

void convolution_run(const Convolution *convolution, const Team *team);

#endif
