/* The rows of a state are independent. So threads take strips of rows, and a strip meets all tokens while it is in the
 * cache. */
#include "ops/recurrent.h"

#include <math.h>

#include "kernels/kernels.h"

enum { THREAD_FLOATS = 1 << 14 }; /* a thread is worth waking to update this many floats of state */

static size_t strips_for_a_thread(size_t tokens, size_t row_size) {
    return divide_up(THREAD_FLOATS, MAX(tokens * STRIP_ROWS * row_size, 1));
}

static size_t stride_or(size_t stride, size_t contiguous) { return stride ? stride : contiguous; }

static void keep_state(const float *state, float *next_state, size_t count) {
    if (count && next_state != state) memcpy(next_state, state, count * sizeof *state);
}

/* A strip reads a few cache lines of each token, too far apart for the CPU to foresee. */
enum { TOKENS_AHEAD = 3, LINE_FLOATS = 16 };

static inline __attribute__((always_inline)) void prefetch(const float *x, size_t count) {
    for (size_t i = 0; i < count; i += LINE_FLOATS)
        __builtin_prefetch(x + i);
}

/* ---- Gated DeltaNet ---- */

typedef struct {
    DeltaNet net; /* with all its strides */
    const Kernels *kernels;
    size_t strips_per_head;
} DeltaNetJob;

/* One token's, where each key has its own decay. */
typedef struct {
    float decays[MOST_HEAD_DECAYS];
    float decayed_k[MOST_HEAD_DECAYS];
} KeyDecays;

/* The key by which token t recalls values from the state before its decay. With one decay for the head, that is just
 * `k`, and what it recalls has yet to decay. */
static const float *recalling_key(const DeltaNetJob *job, size_t head, size_t t, const float *k, KeyDecays *room) {
    const DeltaNet *net = &job->net;
    const RowKernels *rows = &job->kernels->rows;
    k += t * net->k_stride;
    if (!net->decay_for_each_key) return k;
    rows->function[FUNCTION_EXP](net->log_decays + (t * net->heads + head) * net->key_size, net->key_size,
                                 room->decays);
    rows->with_row[ARITHMETIC_MUL](k, room->decays, net->key_size, room->decayed_k);
    return room->decayed_k;
}

static void run_delta_strip(const DeltaNetJob *job, size_t head, size_t first_row) {
    const DeltaNet *net = &job->net;
    size_t rows = MIN(net->value_size - first_row, STRIP_ROWS);
    size_t row = head * net->value_size + first_row; /* among those of all heads */
    StateStrip strip = {.rows = rows,
                        .size = net->key_size,
                        .from = net->state + row * net->key_size,
                        .to = net->next_state + row * net->key_size};
    const float *q = net->q + head % net->key_heads * net->key_size;
    const float *k = net->k + head % net->key_heads * net->key_size;
    float scale = 1 / sqrtf((float)net->value_size);

    KeyDecays by_turns[2];
    DeltaStep step = {.decay = 1};
    job->kernels->recurrent.recall(&strip, recalling_key(job, head, 0, k, &by_turns[0]), step.recalled);
    for (size_t t = 0; t < net->tokens; t++) {
        size_t ahead = MIN(t + TOKENS_AHEAD, net->tokens - 1);
        prefetch(q + ahead * net->q_stride, net->key_size);
        prefetch(k + ahead * net->k_stride, net->key_size);
        prefetch(net->v + ahead * net->v_stride + row, rows);
        prefetch(net->out + ahead * net->heads * net->value_size + row, rows);

        step.q = q + t * net->q_stride;
        step.k = k + t * net->k_stride;
        step.next_k = step.k;
        if (t + 1 < net->tokens) step.next_k = recalling_key(job, head, t + 1, k, &by_turns[(t + 1) % 2]);
        if (net->decay_for_each_key)
            step.decays = by_turns[t % 2].decays;
        else
            step.decay = expf(net->log_decays[t * net->heads + head]);
        float rate = net->rates[t * net->heads + head];
        const float *v = net->v + t * net->v_stride + row;
        for (size_t i = 0; i < rows; i++)
            step.changes[i] = (v[i] - step.decay * step.recalled[i]) * rate;

        job->kernels->recurrent.delta_step(&strip, &step);
        strip.from = strip.to;

        float *out = net->out + t * net->heads * net->value_size + row;
        for (size_t i = 0; i < rows; i++)
            out[i] = step.out[i] * scale;
    }
}

static void run_delta_strips(const void *context, size_t begin, size_t end) {
    const DeltaNetJob *job = context;
    for (size_t i = begin; i < end; i++)
        run_delta_strip(job, i / job->strips_per_head, i % job->strips_per_head * STRIP_ROWS);
}

void delta_net_run(const DeltaNet *net, const Kernels *kernels, const Team *team) {
    assert(net->key_heads > 0);
    assert(!net->decay_for_each_key || net->key_size <= MOST_HEAD_DECAYS);
    if (!net->tokens) {
        keep_state(net->state, net->next_state, net->heads * net->value_size * net->key_size);
        return;
    }
    DeltaNetJob job = {.net = *net, .kernels = kernels, .strips_per_head = divide_up(net->value_size, STRIP_ROWS)};
    job.net.q_stride = stride_or(net->q_stride, net->key_heads * net->key_size);
    job.net.k_stride = stride_or(net->k_stride, net->key_heads * net->key_size);
    job.net.v_stride = stride_or(net->v_stride, net->heads * net->value_size);
    parallel_for(team, net->heads * job.strips_per_head, strips_for_a_thread(net->tokens, net->key_size),
                 run_delta_strips, &job);
}

/* ---- RWKV-7 ---- */

typedef struct {
    const Wkv7 *wkv;
    const RecurrentKernels *kernels;
    size_t strips_per_head;
} Wkv7Job;

static void prefetch_wkv7(const Wkv7 *wkv, size_t head_at, size_t first_row, size_t rows) {
    prefetch(wkv->r + head_at, wkv->size);
    prefetch(wkv->decays + head_at, wkv->size);
    prefetch(wkv->k + head_at, wkv->size);
    prefetch(wkv->a + head_at, wkv->size);
    prefetch(wkv->b + head_at, wkv->size);
    prefetch(wkv->v + head_at + first_row, rows);
    prefetch(wkv->out + head_at + first_row, rows);
}

static void run_wkv7_strip(const Wkv7Job *job, size_t head, size_t first_row) {
    const Wkv7 *wkv = job->wkv;
    size_t rows = MIN(wkv->size - first_row, STRIP_ROWS);
    size_t width = wkv->heads * wkv->size;
    size_t first_at = head * wkv->size;
    size_t last_at = first_at + (wkv->tokens - 1) * width;
    size_t state_at = (first_at + first_row) * wkv->size;
    StateStrip strip = {
        .rows = rows, .size = wkv->size, .from = wkv->state + state_at, .to = wkv->next_state + state_at};

    DeltaStep step = {0};
    job->kernels->recall(&strip, wkv->a + first_at, step.recalled);
    for (size_t at = first_at; at <= last_at; at += width) {
        prefetch_wkv7(wkv, MIN(at + TOKENS_AHEAD * width, last_at), first_row, rows);
        step.q = wkv->r + at;
        step.k = wkv->k + at;
        step.next_k = wkv->a + MIN(at + width, last_at);
        step.decays = wkv->decays + at;
        step.b = wkv->b + at;
        memcpy(step.changes, wkv->v + at + first_row, rows * sizeof(float));
        job->kernels->delta_step(&strip, &step);
        strip.from = strip.to;
        memcpy(wkv->out + at + first_row, step.out, rows * sizeof(float));
    }
}

static void run_wkv7_strips(const void *context, size_t begin, size_t end) {
    const Wkv7Job *job = context;
    for (size_t i = begin; i < end; i++)
        run_wkv7_strip(job, i / job->strips_per_head, i % job->strips_per_head * STRIP_ROWS);
}

void wkv7_run(const Wkv7 *wkv, const Kernels *kernels, const Team *team) {
    if (!wkv->tokens) {
        keep_state(wkv->state, wkv->next_state, wkv->heads * wkv->size * wkv->size);
        return;
    }
    Wkv7Job job = {.wkv = wkv, .kernels = &kernels->recurrent, .strips_per_head = divide_up(wkv->size, STRIP_ROWS)};
    parallel_for(team, wkv->heads * job.strips_per_head, strips_for_a_thread(wkv->tokens, wkv->size), run_wkv7_strips,
                 &job);
}

/* ---- Linear attention. A result sums over the rows, so a thread takes whole heads. ---- */

typedef struct {
    const LinearAttention *attention;
    const RecurrentKernels *kernels;
} LinearAttentionJob;

static void run_linear_attention_head(const LinearAttentionJob *job, size_t head) {
    const LinearAttention *a = job->attention;
    size_t width = a->heads * a->size;
    size_t first_at = head * a->size;
    size_t last_at = first_at + (a->tokens - 1) * width;
    LinearAttentionStep step = {.size = a->size,
                                .from = a->state + first_at * a->size,
                                .to = a->next_state + first_at * a->size,
                                .bonus = a->bonus ? a->bonus + first_at : NULL,
                                .scale = a->scale};
    for (size_t at = first_at; at <= last_at; at += width) {
        size_t ahead = MIN(at + TOKENS_AHEAD * width, last_at);
        prefetch(a->q + ahead, a->size);
        prefetch(a->k + ahead, a->size);
        prefetch(a->v + ahead, a->size);
        prefetch(a->decays + ahead, a->size);
        prefetch(a->out + ahead, a->size);

        step.q = a->q + at;
        step.k = a->k + at;
        step.v = a->v + at;
        step.decays = a->decays + at;
        step.out = a->out + at;
        job->kernels->linear_attention_step(&step);
        step.from = step.to;
    }
}

static void run_linear_attention_heads(const void *context, size_t begin, size_t end) {
    for (size_t head = begin; head < end; head++)
        run_linear_attention_head(context, head);
}

void linear_attention_run(const LinearAttention *attention, const Kernels *kernels, const Team *team) {
    size_t head_floats = attention->size * attention->size;
    if (!attention->tokens) {
        keep_state(attention->state, attention->next_state, attention->heads * head_floats);
        return;
    }
    LinearAttentionJob job = {.attention = attention, .kernels = &kernels->recurrent};
    size_t heads_for_a_thread = divide_up(THREAD_FLOATS, MAX(attention->tokens * head_floats, 1));
    parallel_for(team, attention->heads, heads_for_a_thread, run_linear_attention_heads, &job);
}

/* ---- Selective scan. A strip may span heads, but not groups. ---- */

typedef struct {
    SelectiveScan scan; /* with all its strides */
    const RecurrentKernels *kernels;
    size_t rows_per_group, strips_per_group;
} ScanJob;

static void run_scan_strip(const ScanJob *job, size_t group, size_t first_row) {
    const SelectiveScan *scan = &job->scan;
    size_t rows = MIN(job->rows_per_group - first_row, STRIP_ROWS);
    size_t row = group * job->rows_per_group + first_row; /* among those of all groups */
    StateStrip strip = {.rows = rows,
                        .size = scan->state_size,
                        .from = scan->state + row * scan->state_size,
                        .to = scan->next_state + row * scan->state_size};

    SelectiveScanStep step = {.decay_for_each_state = scan->decay_for_each_state};
    size_t decays_per_head = scan->decay_for_each_state ? scan->state_size : 1;
    size_t heads[STRIP_ROWS];
    for (size_t i = 0; i < rows; i++) {
        heads[i] = (row + i) / scan->head_size;
        step.a[i] = scan->a + heads[i] * decays_per_head;
    }
    for (size_t t = 0; t < scan->tokens; t++) {
        size_t ahead = MIN(t + TOKENS_AHEAD, scan->tokens - 1);
        prefetch(scan->dt + ahead * scan->heads + heads[0], heads[rows - 1] - heads[0] + 1);
        prefetch(scan->x + ahead * scan->x_stride + row, rows);
        prefetch(scan->out + ahead * scan->heads * scan->head_size + row, rows);

        for (size_t i = 0; i < rows; i++)
            step.dt[i] = scan->dt[t * scan->heads + heads[i]];
        step.x = scan->x + t * scan->x_stride + row;
        step.b = scan->b + t * scan->b_stride + group * scan->state_size;
        step.c = scan->c + t * scan->c_stride + group * scan->state_size;
        step.out = scan->out + t * scan->heads * scan->head_size + row;
        job->kernels->scan_step(&strip, &step);
        strip.from = strip.to;
    }
}

static void run_scan_strips(const void *context, size_t begin, size_t end) {
    const ScanJob *job = context;
    for (size_t i = begin; i < end; i++)
        run_scan_strip(job, i / job->strips_per_group, i % job->strips_per_group * STRIP_ROWS);
}

void selective_scan_run(const SelectiveScan *scan, const Kernels *kernels, const Team *team) {
    assert(scan->groups > 0 && scan->heads % scan->groups == 0);
    if (!scan->tokens) {
        keep_state(scan->state, scan->next_state, scan->heads * scan->head_size * scan->state_size);
        return;
    }
    ScanJob job = {.scan = *scan, .kernels = &kernels->recurrent};
    job.scan.x_stride = stride_or(scan->x_stride, scan->heads * scan->head_size);
    job.scan.b_stride = stride_or(scan->b_stride, scan->groups * scan->state_size);
    job.scan.c_stride = stride_or(scan->c_stride, scan->groups * scan->state_size);
    job.rows_per_group = scan->heads / scan->groups * scan->head_size;
    job.strips_per_group = divide_up(job.rows_per_group, STRIP_ROWS);
    parallel_for(team, scan->groups * job.strips_per_group, strips_for_a_thread(scan->tokens, scan->state_size),
                 run_scan_strips, &job);
}

/* ---- Convolution ---- */

enum {
    BAND = 256,   /* channels that go through all tokens together */
    PASS_TAPS = 8 /* a longer filter takes several passes */
};

typedef struct {
    size_t first, width;
} Band;

/* Counted from the state's first row. */
static const float *input_at(const Convolution *c, size_t row) {
    size_t past = c->length - 1;
    if (row < past) return c->state + row * c->channels;
    return c->x + (row - past) * stride_or(c->x_stride, c->channels);
}

static void start_sums(const Convolution *c, Band band, float *sums) {
    if (c->biases)
        memcpy(sums, c->biases + band.first, band.width * sizeof *sums);
    else
        memset(sums, 0, band.width * sizeof *sums);
}

static void add_taps(const Convolution *c, Band band, size_t first_tap, size_t taps) {
    float filters[PASS_TAPS][BAND];
    for (size_t i = 0; i < band.width; i++) {
        for (size_t tap = 0; tap < taps; tap++)
            filters[tap][i] = c->filters[(band.first + i) * c->length + first_tap + tap];
    }
    for (size_t t = 0; t < c->tokens; t++) {
        float *restrict out = c->out + t * c->channels + band.first;
        if (first_tap == 0) start_sums(c, band, out);
        for (size_t tap = 0; tap < taps; tap++) {
            const float *x = input_at(c, t + first_tap + tap) + band.first;
            for (size_t i = 0; i < band.width; i++)
                out[i] += filters[tap][i] * x[i];
        }
    }
}

static void convolve_band(const Convolution *c, Band band) {
    for (size_t tap = 0; tap < c->length; tap += PASS_TAPS)
        add_taps(c, band, tap, MIN(c->length - tap, PASS_TAPS));
    if (!c->next_state) return;
    for (size_t row = 0; row < c->length - 1; row++) {
        const float *kept = input_at(c, c->tokens + row) + band.first;
        memmove(c->next_state + row * c->channels + band.first, kept, band.width * sizeof *kept);
    }
}

static void convolve_bands(const void *context, size_t begin, size_t end) {
    const Convolution *c = context;
    for (size_t i = begin; i < end; i++)
        convolve_band(c, (Band){i * BAND, MIN(c->channels - i * BAND, BAND)});
}

void convolution_run(const Convolution *convolution, const Team *team) {
    assert(convolution->length >= 1);
    parallel_for(team, divide_up(convolution->channels, BAND), 4, convolve_bands, convolution);
}
