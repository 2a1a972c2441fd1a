#include "ops/recurrent.h"

#include <math.h>

#include "kernels/kernels.h"

/* ---- Gated DeltaNet. The columns of a head's state are independent, so a strip of them meets all tokens in the cache.
 */

typedef struct {
    const DeltaNet *net;
    const Kernels *kernels;
} Job;

size_t delta_net_state_floats(size_t heads, size_t key_size, size_t value_size) {
    return heads * key_size * round_up(value_size, STRIP);
}

static void run_strip(const Job *job, size_t head, size_t column, Strip *state) {
    const DeltaNet *net = job->net;
    size_t size = net->key_size, width = MIN(net->value_size - column, STRIP);
    float scale = 1 / sqrtf((float)net->value_size);
    Strip recalled, y;
    const float *first = net->k + head * size;
    job->kernels->delta_rule(state, size, &(DeltaStep){first, first, first, .decay = 1}, &recalled, &y);
    for (size_t t = 0, at = head; t < net->tokens; t++, at += net->heads) {
        const float *k = net->k + at * size, *v = net->v + at * net->value_size + column;
        DeltaStep step = {net->q + at * size, k, t + 1 < net->tokens ? k + net->heads * size : k,
                          .decay = expf(net->log_decays[at])};
        for (size_t i = 0; i < width; i++)
            step.change.at[i] = (v[i] - step.decay * recalled.at[i]) * net->rates[at];
        job->kernels->delta_rule(state, size, &step, &recalled, &y);
        for (size_t i = 0; i < width; i++)
            net->out[at * net->value_size + column + i] = y.at[i] * scale;
    }
}

static void run_strips(const void *context, size_t begin, size_t end) {
    const Job *job = context;
    size_t strips = divide_up(job->net->value_size, STRIP);
    for (size_t i = begin; i < end; i++)
        run_strip(job, i / strips, i % strips * STRIP, (Strip *)job->net->state + i * job->net->key_size);
}

void delta_net_run(const DeltaNet *net, const Kernels *kernels, const Team *team) {
    size_t strips = divide_up(net->value_size, STRIP);
    if (net->tokens) parallel_for(team, net->heads * strips, strips, run_strips, &(Job){net, kernels});
}

/* ---- Convolution. Row r of the state is the input of `length - 1 - r` tokens ago. ---- */

enum { BAND = 256 }; /* channels that go through all tokens together */

/* Counted from the state's first row. */
static const float *input_at(const Convolution *c, size_t row) {
    size_t past = c->length - 1;
    return row < past ? c->state + row * c->channels : c->x + (row - past) * c->channels;
}

static void convolve_band(const Convolution *c, size_t first, size_t width) {
    float filters[LONGEST_FILTER][BAND];
    size_t past = c->length - 1;
    for (size_t i = 0; i < width; i++)
        for (size_t tap = 0; tap <= past; tap++)
            filters[tap][i] = c->filters[(first + i) * c->length + tap];
    for (size_t t = 0; t < c->tokens; t++) {
        float *restrict out = c->out + t * c->channels + first;
        for (size_t i = 0; i < width; i++)
            out[i] = c->biases ? c->biases[first + i] : 0;
        for (size_t tap = 0; tap <= past; tap++) {
            const float *x = input_at(c, t + tap) + first;
            for (size_t i = 0; i < width; i++)
                out[i] += filters[tap][i] * x[i];
        }
    }
    for (size_t row = 0; row < past; row++)
        memmove(c->state + row * c->channels + first, input_at(c, c->tokens + row) + first, width * sizeof(float));
}

static void convolve_bands(const void *context, size_t begin, size_t end) {
    const Convolution *c = context;
    for (size_t band = begin; band < end; band++)
        convolve_band(c, band * BAND, MIN(c->channels - band * BAND, BAND));
}

void convolution_run(const Convolution *convolution, const Team *team) {
    parallel_for(team, divide_up(convolution->channels, BAND), 4, convolve_bands, convolution);
}
