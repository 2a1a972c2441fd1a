/* Reading the operands of attention, and sharing its work among threads. */
#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>

#include "ops/attention/job.h"

enum { LINE_BYTES = LINE_STEP * sizeof(float) };

/* ---- Operands ---- */

static int64_t cell_at(const Job *job, size_t stream, size_t column) {
    const Strided *cells = &job->a->cells;
    if (!cells->type) return (int64_t)column;
    return read_integer(cells->type, strided_row(cells, stream, 0, 0) + column * cells->strides[0]);
}

int64_t first_cell_in_order(const Job *job, Columns columns) {
    int64_t first = cell_at(job, columns.stream, columns.first);
    for (size_t i = 1; i < columns.count && job->a->cells.type; i++)
        if (cell_at(job, columns.stream, columns.first + i) != first + (int64_t)i) return -1;
    return MAX(first, -1);
}

void read_cells(const Job *job, const Strided *cache, const char *cells, Columns columns, size_t width, float *out) {
    size_t size = cache->shape[0], bytes = type_bytes(cache->type, size);
    for (size_t i = 0; i < columns.count; i++, out += width) {
        int64_t cell = cell_at(job, columns.stream, columns.first + i);
        size_t filled = cell < 0 ? 0 : size;
        const char *row = cells + (size_t)MAX(cell, 0) * cache->strides[1];
        for (size_t at = 0; at < bytes; at += LINE_BYTES)
            __builtin_prefetch(row + columns.count * cache->strides[1] + at, 0, 2);
        read_floats(job->kernels, cache->type, row, cache->strides[0], filled, out);
        if (filled < width) memset(out + filled, 0, (width - filled) * sizeof *out);
    }
}

void read_query(const Job *job, size_t token, size_t head, size_t stream, float *out) {
    const Strided *q = &job->a->q;
    const decant_attention_params *params = &job->a->params;
    float scale = params->soft_cap != 0 ? params->scale / params->soft_cap : params->scale;
    memset(out + q->shape[0], 0, (job->key_width - q->shape[0]) * sizeof *out);
    read_floats(job->kernels, q->type, strided_row(q, token, head, stream), q->strides[0], q->shape[0], out);
    for (size_t i = 0; i < job->key_width; i++)
        out[i] *= scale;
}

const char *mask_of(const Job *job, size_t token, size_t head, size_t stream) {
    const Strided *mask = &job->a->mask;
    return mask->type ? strided_row(mask, token, head % mask->shape[2], stream % mask->shape[3]) : NULL;
}

/* ALiBi: a geometric series over the largest power of two of the heads, and the steps between for the others. */
float slope_of(const Job *job, size_t head) {
    if (job->a->params.max_bias <= 0) return 1;
    size_t whole = 1;
    while (2 * whole <= job->heads)
        whole *= 2;
    float steps = head < whole ? (float)(head + 1) : (float)(head - whole) + 0.5F;
    return exp2f(-job->a->params.max_bias * steps / (float)whole);
}

void read_biases(const Job *job, const char *mask, Columns columns, float *out) {
    size_t stride = job->a->mask.strides[0];
    if (mask)
        read_floats(job->kernels, job->a->mask.type, mask + columns.first * stride, stride, columns.count, out);
    else
        memset(out, 0, columns.count * sizeof *out);
    for (size_t i = 0; i < columns.count && job->a->cells.type; i++)
        if (cell_at(job, columns.stream, columns.first + i) < 0) out[i] = -INFINITY;
}

/* Elements are all alike if they equal their own neighbours. */
MaskCoverage sight_of(const Job *job, const char *mask, Columns columns) {
    if (!mask) return SEES_ALL;
    const Type *type = job->a->mask.type;
    size_t size = type->block_bytes;
    const char *first = mask + columns.first * size;
    if (job->a->mask.strides[0] != size || memcmp(first, first + size, (columns.count - 1) * size) != 0)
        return SEES_SOME;
    float bias;
    job->kernels->widen[type->id](first, 1, &bias);
    if (bias == -INFINITY) return SEES_NONE;
    return bias == 0 && first_cell_in_order(job, columns) >= 0 ? SEES_ALL : SEES_SOME;
}

/* A sink is one more score, whose share is thrown away. */
float final_factor(const Job *job, size_t head, OnlineSoftmax running) {
    const Strided *sinks = &job->a->sinks;
    if (running.total == 0) return 0;
    if (!sinks->type) return 1 / running.total;
    float sink;
    read_floats(job->kernels, sinks->type, sinks->data + head * sinks->strides[0], 0, 1, &sink);
    return 1 / (running.total + expf(sink - running.peak));
}

/* ---- The job ---- */

static size_t common_divisor(size_t a, size_t b) { return b ? common_divisor(b, a % b) : a; }

static Job job_for(const Attention *a, const Kernels *kernels, const Team *team) {
    const Strided *v = &a->v;
    size_t heads = a->q.shape[2], element = v->type->block_bytes;
    return (Job){.a = a,
                 .kernels = kernels,
                 .threads = (size_t)team->threads,
                 .tokens = a->q.shape[1],
                 .heads = heads,
                 .streams = a->q.shape[3],
                 .columns = a->cells.type ? a->cells.shape[0] : a->k.shape[1],
                 .group = common_divisor(heads / a->k.shape[2], heads / v->shape[2]),
                 .key_width = round_up(a->k.shape[0], LINE_STEP),
                 .value_width = round_up(v->shape[0], LINE_STEP),
                 .values_transposed =
                     !a->cells.type && !v->type->bits && v->strides[1] == element && v->strides[0] != element};
}

/* One tile costs about as much as 30 queries that each read the cache alone, where the reading counts as one more. */
static Way way_for(const Job *job) {
    return job->tokens == 1 || job->tokens * (job->group + 1) <= 30 ? plan_decode(job) : plan_prefill(job);
}

static bool has_results(const Attention *a) { return a->q.shape[1] && a->q.shape[2] && a->q.shape[3] && a->v.shape[0]; }

size_t attention_scratch_bytes(const Attention *attention, const Kernels *kernels, const Team *team) {
    if (!has_results(attention)) return 0;
    Job job = job_for(attention, kernels, team);
    Way way = way_for(&job);
    return LINE_BYTES + (way.shared + job.threads * way.own) * sizeof(float);
}

typedef struct {
    const Job *job;
    const Way *way;
    float *scratch;
    atomic_size_t *next;
} Queue;

/* A masked cell can harm a sum only by making it NaN. So the guard is paid for only once that has happened. */
static void run_item(const Queue *queue, size_t item, float *own) {
    const Way *way = queue->way;
    bool is_finite = way->run_item(queue->job, way, item, own, queue->scratch);
    if (is_finite) return;
    Job guarded = *queue->job;
    guarded.guarded = true;
    way->run_item(&guarded, way, item, own, queue->scratch);
}

static void take_items(const void *context, size_t worker, size_t end) {
    const Queue *queue = context;
    const Way *way = queue->way;
    float *own = queue->scratch + way->shared + worker * way->own;
    for (size_t item; (item = atomic_fetch_add(queue->next, 1)) < way->items;)
        run_item(queue, item, own);
}

static bool check_cells(const Job *job, Error *err) {
    size_t count = job->a->k.shape[1];
    for (size_t stream = 0; stream < job->streams && job->a->cells.type; stream++)
        for (size_t column = 0; column < job->columns; column++)
            if (cell_at(job, stream, column) >= (int64_t)count)
                return fail(err, DECANT_BAD_INPUT, "cell %" PRId64 " is outside a cache of %zu",
                            cell_at(job, stream, column), count);
    return true;
}

bool attention_run(const Attention *attention, const Kernels *kernels, const Team *team, void *scratch, Error *err) {
    if (!has_results(attention)) return true;
    Job job = job_for(attention, kernels, team);
    if (!check_cells(&job, err)) return false;
    Way way = way_for(&job);
    atomic_size_t next = 0;
    Queue queue = {&job, &way, (float *)((char *)scratch + -(uintptr_t)scratch % LINE_BYTES), &next};
    parallel_for(team, MIN(job.threads, way.items), 1, take_items, &queue);
    if (way.finish) way.finish(&job, &way, queue.scratch);
    return true;
}
