/* Attention for few queries, which is bound by reading the cache. So an item is one token with a part of the columns
 * and, unless there are more threads than parts, with all of its heads: it reads one stretch of memory, in order.
 * The parts of each query are merged at the end. */
#include <math.h>

#include "kernels/finite.h"
#include "ops/attention/job.h"

enum {
    STEP = 32,        /* the columns that all heads read before they go on, and that can be skipped */
    BLOCK = 8 * STEP, /* the columns that are weighed at once */
    SHORTEST_PART = 64,
    GRAIN = 64 << 10 /* elements of the cache that are worth a thread */
};

/* An item's result for one query is its sums, and after them a line that starts with its OnlineSoftmax. */
static size_t partial_floats(const Job *job) { return job->value_width + LINE_STEP; }
static size_t stage_floats(const Job *job) { return STEP * MAX(job->key_width, job->value_width); }

typedef struct {
    const Job *job;
    size_t token, stream, first_head, heads;
    float *queries, *scores, *biases, *stage, *partials;
} Item;

/* The kernels that can read a tensor's lines where they lie, or NULL. */
static const LineKernels *kernels_for(const Job *job, const Type *type, size_t element_stride, size_t length) {
    const AttentionKernels *all = &job->kernels->attention;
    const LineKernels *kernels = type->id == TYPE_F32 ? &all->f32 : type->id == TYPE_F16 ? &all->f16 : NULL;
    return kernels && kernels->dots && element_stride == type->block_bytes && length % LINE_STEP == 0 ? kernels : NULL;
}

/* Scores a step's keys, or blends its values, for every head. */
static void read_step(const Item *item, const Strided *cache, Columns step, float *scores) {
    const Job *job = item->job;
    const LineKernels *in_place = kernels_for(job, cache->type, cache->strides[0], cache->shape[0]);
    int64_t cell = in_place ? first_cell_in_order(job, step) : -1;
    const LineKernels *kernels = cell >= 0 ? in_place : &job->kernels->attention.f32;
    size_t width = round_up(cache->shape[0], LINE_STEP), stride = cache->strides[1];
    Lines lines = {.data = (const char *)item->stage,
                   .count = step.count,
                   .length = width,
                   .stride = cell >= 0 ? stride : width * sizeof(float),
                   .ahead = cell >= 0 ? STEP * stride : 0,
                   .guarded = job->guarded && cache == &job->a->v};
    for (size_t head = 0; head < item->heads; head += job->group, scores += job->group * BLOCK) {
        const char *cells = cells_of(job, cache, item->first_head + head, item->stream);
        if (cell >= 0)
            lines.data = cells + (size_t)cell * stride;
        else
            read_cells(job, cache, cells, step, width, item->stage);
        if (cache == &job->a->k)
            kernels->dots(&lines, &(QueryGroup){job->group, item->queries + head * width, width, scores, BLOCK});
        else
            kernels->blend(&lines, &(QueryGroup){job->group, scores, BLOCK, item->partials + head * partial_floats(job),
                                                 partial_floats(job)});
    }
}

/* Gives false if that needs a copy. */
static bool blend_transposed(const Item *item, Columns block) {
    const Job *job = item->job;
    const Strided *v = &job->a->v;
    const LineKernels *kernels = job->values_transposed ? kernels_for(job, v->type, v->strides[1], block.count) : NULL;
    for (size_t head = 0; kernels && head < item->heads; head += job->group) {
        const char *cells = cells_of(job, v, item->first_head + head, item->stream);
        Lines lines = {.data = cells + block.first * v->strides[1],
                       .count = v->shape[0],
                       .length = block.count,
                       .stride = v->strides[0],
                       .ahead = 8 * v->strides[0],
                       .guarded = job->guarded};
        kernels->dots(&lines, &(QueryGroup){job->group, item->scores + head * BLOCK, BLOCK,
                                            item->partials + head * partial_floats(job), partial_floats(job)});
    }
    return kernels;
}

static void weigh(const Item *item, Columns block) {
    const Job *job = item->job;
    const AttentionKernels *kernels = &job->kernels->attention;
    size_t padded = round_up(block.count, LINE_STEP);
    for (size_t i = block.count; i < padded; i++)
        item->biases[i] = -INFINITY;
    for (size_t i = 0; i < item->heads; i++) {
        size_t head = item->first_head + i;
        float *scores = item->scores + i * BLOCK, *sums = item->partials + i * partial_floats(job);
        if (!i || job->a->mask.shape[2] > 1)
            read_biases(job, mask_of(job, item->token, head, item->stream), block, item->biases);
        if (job->a->params.soft_cap != 0) kernels->cap(scores, padded, job->a->params.soft_cap);
        kernels->softmax_row(scores, item->biases, slope_of(job, head), padded,
                             (OnlineSoftmax *)(sums + job->value_width), sums, job->value_width);
    }
}

static bool any_head_sees(const Job *job, size_t token, Columns columns) {
    for (size_t head = 0; head < MAX(job->a->mask.shape[2], 1); head++)
        if (sight_of(job, mask_of(job, token, head, columns.stream), columns) != SEES_NONE) return true;
    return false;
}

static void attend_to_block(const Item *item, Columns block) {
    const Job *job = item->job;
    Columns seen[BLOCK / STEP];
    size_t count = 0;
    for (size_t at = 0; at < block.count; at += STEP) {
        seen[count] = (Columns){block.stream, block.first + at, MIN(block.count - at, STEP)};
        count += any_head_sees(job, item->token, seen[count]);
    }
    if (!count) return;
    block = (Columns){block.stream, seen[0].first, seen[count - 1].first + seen[count - 1].count - seen[0].first};
    memset(item->scores, 0, item->heads * BLOCK * sizeof(float));
    for (size_t i = 0; i < count; i++)
        read_step(item, &job->a->k, seen[i], item->scores + seen[i].first - block.first);
    weigh(item, block);
    if (blend_transposed(item, block)) return;
    for (size_t i = 0; i < count; i++)
        read_step(item, &job->a->v, seen[i], item->scores + seen[i].first - block.first);
}

/* Partial results are [part, stream, token, head], outermost first, and so are the items. */
static bool run_item(const Job *job, const Way *way, size_t number, float *own, float *shared) {
    size_t row = number / way->few.slices, part = row / job->tokens / job->streams;
    Item item = {job, row % job->tokens, row / job->tokens % job->streams,
                 number % way->few.slices * way->few.slice_heads, .queries = own};
    item.heads = MIN(job->heads - item.first_head, way->few.slice_heads);
    item.scores = item.queries + item.heads * job->key_width;
    item.biases = item.scores + item.heads * BLOCK;
    item.stage = item.biases + BLOCK;
    item.partials = shared + (row * job->heads + item.first_head) * partial_floats(job);
    for (size_t i = 0; i < item.heads; i++) {
        float *sums = memset(item.partials + i * partial_floats(job), 0, job->value_width * sizeof(float));
        *(OnlineSoftmax *)(sums + job->value_width) = NO_SCORE_YET;
        read_query(job, item.token, item.first_head + i, item.stream, item.queries + i * job->key_width);
    }
    size_t first = way->few.first + part * way->few.span, end = MIN(first + way->few.span, way->few.end);
    for (; first < end; first += BLOCK)
        attend_to_block(&item, (Columns){item.stream, first, MIN(end - first, BLOCK)});

    bool is_finite = true;
    for (size_t i = 0; i < item.heads; i++)
        is_finite &= all_finite(item.partials + i * partial_floats(job), job->value_width);
    return is_finite;
}

static void merge(const Job *job, const Way *way, const float *shared) {
    size_t queries = job->streams * job->tokens * job->heads, size = job->a->v.shape[0];
    size_t step = queries * partial_floats(job);
    for (size_t query = 0; query < queries; query++) {
        const float *first = shared + query * partial_floats(job), *end = first + way->few.parts * step;
        float *out = memset(job->a->out + query * size, 0, size * sizeof(float));
        OnlineSoftmax all = NO_SCORE_YET;
        for (const float *sums = first; sums < end; sums += step)
            all.peak = MAX(all.peak, ((const OnlineSoftmax *)(sums + job->value_width))->peak);
        for (const float *sums = first; sums < end; sums += step) {
            const OnlineSoftmax *part = (const OnlineSoftmax *)(sums + job->value_width);
            float factor = expf(part->peak - all.peak);
            all.total += factor * part->total;
            for (size_t i = 0; i < size; i++)
                out[i] += factor * sums[i];
        }
        float factor = final_factor(job, query % job->heads, all);
        for (size_t i = 0; i < size; i++)
            out[i] *= factor;
    }
}

static bool any_query_sees(const Job *job, size_t first) {
    for (size_t stream = 0; stream < job->streams; stream++)
        for (size_t token = 0; token < job->tokens; token++)
            if (any_head_sees(job, token, (Columns){stream, first, MIN(job->columns - first, STEP)})) return true;
    return false;
}

Way plan_decode(const Job *job) {
    size_t first = 0, end = round_up(job->columns, STEP);
    while (end && !any_query_sees(job, end - STEP))
        end -= STEP;
    while (first < end && !any_query_sees(job, first))
        first += STEP;

    size_t rows = job->streams * job->tokens, groups = job->heads / job->group, seen = end - first;
    size_t threads = MIN(job->threads, 1 + seen * groups * (job->key_width + job->value_width) / GRAIN);
    size_t parts = MAX(MIN(threads, seen / SHORTEST_PART), 1);
    size_t threads_in_part = divide_up(threads, MAX(parts * rows, 1));
    size_t slice_heads = job->group * divide_up(groups, MAX(threads_in_part, 1));
    size_t slices = divide_up(job->heads, slice_heads);
    return (Way){
        parts * rows * slices,
        slice_heads * (job->key_width + BLOCK) + BLOCK + stage_floats(job),
        parts * rows * job->heads * partial_floats(job),
        run_item,
        merge,
        .few = {first, MIN(end, job->columns), round_up(divide_up(seen, parts), STEP), parts, slices, slice_heads}};
}
