/* Reading the operands of attention. */
#include "ops/attention/job.h"

#include <math.h>
#include <stdlib.h>

static size_t common_divisor(size_t a, size_t b) { return b ? common_divisor(b, a % b) : a; }

static bool is_transposed(const Strided *cache) {
    size_t element = cache->type->block_bytes;
    return !cache->type->bits && cache->strides[1] == element && cache->strides[0] != element;
}

AttentionJob attention_job(const Attention *a, const Kernels *kernels, size_t threads, size_t grain) {
    assert(!a->rule || (!a->mask.type && a->k.shape[1] >= a->q.shape[1]));
    assert(!a->blocks || (!a->cells.type && a->q.shape[3] == 1));
    size_t heads = a->q.shape[2];
    bool has_integers = a->allows_integers && a->blocks && kernels->attention.integers.tile;
    return (AttentionJob){.a = a,
                          .kernels = kernels,
                          .threads = threads,
                          .grain = grain,
                          .tokens = a->q.shape[1],
                          .heads = heads,
                          .streams = a->q.shape[3],
                          .columns = a->cells.type ? a->cells.shape[0] : a->k.shape[1],
                          .group = common_divisor(heads / a->k.shape[2], heads / a->v.shape[2]),
                          .key_width = round_up(a->k.shape[0], LINE_STEP),
                          .value_width = round_up(a->v.shape[0], LINE_STEP),
                          .keys_transposed = a->blocks && is_transposed(&a->k),
                          .values_transposed = !a->blocks && !a->cells.type && is_transposed(&a->v),
                          .integer_keys = has_integers && a->k.type->bits,
                          .integer_values = has_integers && a->v.type->bits};
}

/* Reading the cache counts as two more queries. */
size_t work_of(const AttentionJob *job) {
    size_t queries = job->streams * job->heads / job->group * (rows_in_group(job) + 2);
    return queries * job->columns * (job->key_width + job->value_width);
}

/* ---- Keys, values and queries ---- */

int64_t cell_at(const AttentionJob *job, size_t stream, size_t column) {
    if (job->a->blocks) {
        int64_t block = job->a->blocks[column / BLOCK_TOKENS];
        return block < 0 ? -1 : block * BLOCK_TOKENS + (int64_t)(column % BLOCK_TOKENS);
    }
    const Strided *cells = &job->a->cells;
    if (!cells->type) return (int64_t)column;
    return read_integer(cells->type, strided_row(cells, stream, 0, 0) + column * cells->strides[0]);
}

int64_t first_cell_in_order(const AttentionJob *job, Columns columns) {
    if (job->a->blocks && columns.first % BLOCK_TOKENS + columns.count > BLOCK_TOKENS) return -1;
    int64_t first = cell_at(job, columns.stream, columns.first);
    if (!job->a->cells.type) return first;
    for (size_t i = 1; i < columns.count; i++) {
        if (cell_at(job, columns.stream, columns.first + i) != first + (int64_t)i) return -1;
    }
    return MAX(first, -1);
}

const LineKernels *kernels_for(const AttentionJob *job, const Type *type, size_t element_stride, size_t length) {
    const LineKernels *kernels = &job->kernels->attention.lines[type->id];
    bool fits = kernels->dots && element_stride == type->block_bytes && length % LINE_STEP == 0;
    return fits ? kernels : NULL;
}

/* The bytes from a column to the one in the same place of the next block, which is what to prefetch. */
static ptrdiff_t distance_to_next(const AttentionJob *job, const Strided *cache, size_t column) {
    const int32_t *blocks = job->a->blocks;
    if (!blocks) return (ptrdiff_t)(BLOCK_TOKENS * cache->strides[1]);
    size_t block = column / BLOCK_TOKENS;
    if ((block + 1) * BLOCK_TOKENS >= job->columns) return 0;
    return (blocks[block + 1] - blocks[block]) * (ptrdiff_t)cache->strides[3];
}

static void read_cells_singly(const AttentionJob *job, const Strided *cache, const char *cells, Columns columns,
                              size_t step, float *out) {
    size_t size = cache->shape[0];
    size_t width = round_up(size, LINE_STEP);
    size_t bytes = type_bytes(cache->type, size);
    ptrdiff_t ahead = distance_to_next(job, cache, columns.first);
    for (size_t i = 0; i < columns.count; i++, out += step) {
        int64_t cell = cell_at(job, columns.stream, columns.first + i);
        if (cell < 0) {
            memset(out, 0, width * sizeof *out);
            continue;
        }
        const char *row = cells + cell_offset(job, cache, (size_t)cell);
        for (size_t at = 0; at < bytes; at += CACHE_LINE)
            __builtin_prefetch((const void *)((uintptr_t)row + (uintptr_t)ahead + at), 0, 2);
        read_floats(job->kernels, cache->type, row, cache->strides[0], size, out);
        if (size < width) memset(out + size, 0, (width - size) * sizeof *out);
    }
}

/* The columns lie within one block. */
static void read_block(const AttentionJob *job, const Strided *cache, const char *cells, Columns columns, size_t step,
                       float *out) {
    const LineKernels *kernels = kernels_for(job, cache->type, cache->strides[0], cache->shape[0]);
    int64_t cell = kernels ? first_cell_in_order(job, columns) : -1;
    if (cell < 0) {
        read_cells_singly(job, cache, cells, columns, step, out);
        return;
    }
    Lines lines = {.data = cells + cell_offset(job, cache, (size_t)cell),
                   .count = columns.count,
                   .length = cache->shape[0],
                   .stride = cache->strides[1],
                   .ahead = distance_to_next(job, cache, columns.first)};
    kernels->widen(&lines, out, step);
}

void read_cells(const AttentionJob *job, const Strided *cache, const char *cells, Columns columns, size_t step,
                float *out) {
    size_t end = columns.first + columns.count;
    for (Columns block = columns; block.first < end; block.first += block.count) {
        block.count = MIN(end - block.first, BLOCK_TOKENS - block.first % BLOCK_TOKENS);
        read_block(job, cache, cells, block, step, out + (block.first - columns.first) * step);
    }
}

/* Of columns that follow each other in memory. */
static void read_transposed_run(const AttentionJob *job, const Strided *cache, const char *cells, Columns columns,
                                ptrdiff_t ahead, size_t step, float *out) {
    int64_t cell = cell_at(job, columns.stream, columns.first);
    if (cell < 0) {
        for (size_t i = 0; i < cache->shape[0]; i++)
            memset(out + i * step, 0, columns.count * sizeof *out);
        return;
    }
    Lines lines = {.data = cells + cell_offset(job, cache, (size_t)cell),
                   .count = cache->shape[0],
                   .length = columns.count,
                   .stride = cache->strides[0],
                   .ahead = ahead};
    const LineKernels *kernels = kernels_for(job, cache->type, cache->strides[1], columns.count);
    if (kernels) {
        kernels->widen(&lines, out, step);
        return;
    }
    for (size_t i = 0; i < lines.count; i++)
        expand_weights(job->kernels, cache->type, lines.data + i * lines.stride, columns.count, out + i * step);
}

void read_transposed_cells(const AttentionJob *job, const Strided *cache, const char *cells, Columns columns,
                           size_t step, float *out) {
    if (!job->a->blocks) {
        read_transposed_run(job, cache, cells, columns, (ptrdiff_t)(columns.count * cache->strides[1]), step, out);
        return;
    }
    assert(columns.first % BLOCK_TOKENS == 0);
    for (size_t at = 0; at < columns.count; at += BLOCK_TOKENS) {
        Columns block = {.first = columns.first + at,
                         .count = MIN(round_up(columns.count - at, LINE_STEP), BLOCK_TOKENS)};
        read_transposed_run(job, cache, cells, block, distance_to_next(job, cache, block.first), step, out + at);
    }
}

void read_query(const AttentionJob *job, size_t token, size_t head, size_t stream, float *out) {
    const Strided *q = &job->a->q;
    size_t size = q->shape[0];
    const char *row = strided_row(q, token, head, stream);
    const float *query = (const float *)row;
    if (q->type->id != TYPE_F32 || q->strides[0] != sizeof(float) || (uintptr_t)row % sizeof(float)) {
        read_floats(job->kernels, q->type, row, q->strides[0], size, out);
        query = out;
    }
    if (job->a->key_rotation) {
        job->kernels->attention.rotate(query, size, job->a->key_rotation, out);
        query = out;
    }
    const decant_attention_params *params = &job->a->params;
    float scale = params->soft_cap != 0 ? params->scale / params->soft_cap : params->scale;
    for (size_t i = 0; i < size; i++)
        out[i] = scale * query[i];
    for (size_t i = size; i < job->key_width; i++)
        out[i] = 0;
}

/* ---- Masks ---- */

MaskRow mask_row(const AttentionJob *job, size_t token, size_t head, size_t stream) {
    const Strided *mask = &job->a->mask;
    MaskRow row = {.visible = {0, job->columns}};
    if (mask->type) row.biases = strided_row(mask, token, head % mask->shape[2], stream % mask->shape[3]);
    if (job->a->rule) {
        row.position = job->columns - job->tokens + token;
        row.visible = visible_cells(*job->a->rule, row.position, job->columns);
        if (job->a->sees_ahead) row.visible.end = job->columns;
    }
    return row;
}

/* ALiBi: a geometric series over the largest power of two of the heads, and the steps between for the others. */
float slope_of(const AttentionJob *job, size_t head) {
    if (job->a->params.max_bias <= 0) return 1;
    size_t whole = 1;
    while (2 * whole <= job->heads)
        whole *= 2;
    float steps = head < whole ? (float)(head + 1) : (float)(head - whole) + 0.5F;
    return exp2f(-job->a->params.max_bias * steps / (float)whole);
}

static bool adds_distances(const AttentionJob *job) { return job->a->rule && job->a->rule->distances; }

/* Where a cell falls among the columns, or their nearer end. */
static size_t place_among(Columns columns, size_t cell) {
    return MIN(MAX(cell, columns.first) - columns.first, columns.count);
}

static void make_biases(const AttentionJob *job, const MaskRow *mask, Columns columns, float *out) {
    size_t first = place_among(columns, mask->visible.first);
    size_t end = place_among(columns, mask->visible.end);
    for (size_t i = 0; i < first; i++)
        out[i] = -INFINITY;
    memset(out + first, 0, (end - first) * sizeof *out);
    for (size_t i = end; i < columns.count; i++)
        out[i] = -INFINITY;
    if (!adds_distances(job)) return;
    for (size_t i = first; i < end; i++)
        out[i] = -(float)llabs((long long)mask->position - (long long)(columns.first + i));
}

void read_biases(const AttentionJob *job, const MaskRow *mask, Columns columns, float *out) {
    size_t stride = job->a->mask.strides[0];
    if (mask->biases)
        read_floats(job->kernels, job->a->mask.type, mask->biases + columns.first * stride, stride, columns.count, out);
    else
        make_biases(job, mask, columns, out);
    if (!job->a->cells.type) return;
    for (size_t i = 0; i < columns.count; i++) {
        if (cell_at(job, columns.stream, columns.first + i) < 0) out[i] = -INFINITY;
    }
}

/* Elements are all alike if they equal their own neighbours. */
static MaskCoverage coverage_by_tensor(const AttentionJob *job, const char *biases, Columns columns) {
    const Type *type = job->a->mask.type;
    size_t size = type->block_bytes;
    const char *first = biases + columns.first * size;
    if (job->a->mask.strides[0] != size || memcmp(first, first + size, (columns.count - 1) * size) != 0)
        return SEES_SOME;
    float bias;
    job->kernels->widen[type->id](first, 1, &bias);
    if (bias == -INFINITY) return SEES_NONE;
    return bias == 0 && first_cell_in_order(job, columns) >= 0 ? SEES_ALL : SEES_SOME;
}

MaskCoverage coverage_of(const AttentionJob *job, const MaskRow *mask, Columns columns) {
    if (mask->biases) return coverage_by_tensor(job, mask->biases, columns);
    size_t seen = place_among(columns, mask->visible.end) - place_among(columns, mask->visible.first);
    if (!seen) return SEES_NONE;
    return seen == columns.count && !adds_distances(job) ? SEES_ALL : SEES_SOME;
}

/* ---- Results ---- */

/* A sink is one more score, whose share is thrown away. */
float final_factor(const AttentionJob *job, size_t head, OnlineSoftmax softmax) {
    const Strided *sinks = &job->a->sinks;
    if (softmax.sum == 0) return 0;
    if (!sinks->type) return 1 / softmax.sum;
    float sink;
    read_floats(job->kernels, sinks->type, sinks->data + head * sinks->strides[0], 0, 1, &sink);
    return 1 / (softmax.sum + expf(sink - softmax.max));
}

void rotate_back(const AttentionJob *job, float *result) {
    size_t width = job->a->value_rotation;
    if (width) job->kernels->attention.rotate(result, job->a->v.shape[0], width, result);
}
