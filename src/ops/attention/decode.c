/* Attention for few queries, which is bound by reading the cache. So an item is one token with a part of the columns
 * and, unless there are more threads than parts, with all of its heads: it reads one stretch of memory, in order.
 * The parts of each query are merged at the end. */
#include <math.h>

#include "kernels/finite.h"
#include "ops/attention/job.h"

enum {
    STEP = BLOCK_TOKENS, /* the columns that all heads read before they go on, and that can be skipped */
    STRETCH = 8 * STEP,  /* the columns that go through the softmax at once */
    SHORTEST_PART = 64,
    GRAIN = 64 << 10 /* elements of the cache that are worth a thread */
};

/* An item's result for one query is its sums, and after them a line that starts with its OnlineSoftmax. */
static size_t partial_floats(const AttentionJob *job) { return job->value_width + LINE_STEP; }
static size_t stage_floats(const AttentionJob *job) { return STEP * MAX(job->key_width, job->value_width); }

typedef struct {
    const AttentionJob *job;
    size_t token, stream, first_head, heads;
    float *queries, *scores, *biases, *stage, *partials;
} DecodeItem;

static float *partial_of(const DecodeItem *item, size_t head) {
    return item->partials + head * partial_floats(item->job);
}

/* The kernels that can read a tensor's lines where they lie, or NULL. */
static const LineKernels *kernels_for(const AttentionJob *job, const Type *type, size_t element_stride, size_t length) {
    const LineKernels *kernels = &job->kernels->attention.lines[type->id];
    bool fits = kernels->dots && element_stride == type->block_bytes && length % LINE_STEP == 0;
    return fits ? kernels : NULL;
}

/* How a step's keys or values reach the kernels: where they lie, or else as a copy in f32. */
typedef struct {
    const Strided *cache;
    Columns columns;
    const LineKernels *kernels;
    Lines lines; /* but for their data */
    bool in_place;
    size_t offset; /* of the first line, if they are */
} StepReader;

static StepReader start_step(const AttentionJob *job, const Strided *cache, Columns step) {
    const LineKernels *kernels = kernels_for(job, cache->type, cache->strides[0], cache->shape[0]);
    int64_t cell = kernels ? first_cell_in_order(job, step) : -1;
    size_t width = round_up(cache->shape[0], LINE_STEP);
    StepReader reader = {.cache = cache, .columns = step, .lines = {.count = step.count, .length = width}};
    if (cell < 0) {
        reader.kernels = &job->kernels->attention.lines[TYPE_F32];
        reader.lines.stride = width * sizeof(float);
        return reader;
    }
    reader.kernels = kernels;
    reader.lines.stride = cache->strides[1];
    reader.lines.ahead = distance_to_next(job, cache, step);
    reader.in_place = true;
    reader.offset = cell_offset(job, cache, (size_t)cell);
    return reader;
}

static Lines lines_of_head(const DecodeItem *item, const StepReader *reader, size_t head) {
    const char *cells = cells_of(item->job, reader->cache, item->first_head + head, item->stream);
    Lines lines = reader->lines;
    if (reader->in_place) {
        lines.data = cells + reader->offset;
    } else {
        read_cells(item->job, reader->cache, cells, reader->columns, lines.length, item->stage);
        lines.data = (const char *)item->stage;
    }
    return lines;
}

static void score_keys(const DecodeItem *item, Columns step, float *scores) {
    const AttentionJob *job = item->job;
    StepReader reader = start_step(job, &job->a->k, step);
    for (size_t head = 0; head < item->heads; head += job->group) {
        Lines keys = lines_of_head(item, &reader, head);
        QueryGroup group = {.rows = job->group,
                            .in = item->queries + head * job->key_width,
                            .in_step = job->key_width,
                            .out = scores + head * STRETCH,
                            .out_step = STRETCH};
        reader.kernels->dots(&keys, &group);
    }
}

/* From the weights of a group of heads to their sums. */
static QueryGroup weights_to_sums(const DecodeItem *item, const float *weights, size_t head) {
    return (QueryGroup){.rows = item->job->group,
                        .in = weights + head * STRETCH,
                        .in_step = STRETCH,
                        .out = partial_of(item, head),
                        .out_step = partial_floats(item->job)};
}

static void accumulate_values(const DecodeItem *item, Columns step, const float *weights) {
    const AttentionJob *job = item->job;
    StepReader reader = start_step(job, &job->a->v, step);
    reader.lines.guarded = job->guarded;
    for (size_t head = 0; head < item->heads; head += job->group) {
        Lines values = lines_of_head(item, &reader, head);
        QueryGroup group = weights_to_sums(item, weights, head);
        reader.kernels->weighted_sum(&values, &group);
    }
}

/* Gives false, and does nothing, unless the values are transposed and can be read where they lie. */
static bool accumulate_transposed_values(const DecodeItem *item, Columns stretch) {
    const AttentionJob *job = item->job;
    const Strided *v = &job->a->v;
    if (!job->values_transposed) return false;
    const LineKernels *kernels = kernels_for(job, v->type, v->strides[1], stretch.count);
    if (!kernels) return false;
    for (size_t head = 0; head < item->heads; head += job->group) {
        const char *cells = cells_of(job, v, item->first_head + head, item->stream);
        Lines lines = {.data = cells + stretch.first * v->strides[1],
                       .count = v->shape[0],
                       .length = stretch.count,
                       .stride = v->strides[0],
                       .ahead = (ptrdiff_t)(8 * v->strides[0]),
                       .guarded = job->guarded};
        QueryGroup group = weights_to_sums(item, item->scores, head);
        kernels->dots(&lines, &group);
    }
    return true;
}

static void apply_softmax(const DecodeItem *item, Columns stretch) {
    const AttentionJob *job = item->job;
    const AttentionKernels *kernels = &job->kernels->attention;
    size_t padded = round_up(stretch.count, LINE_STEP);
    for (size_t i = stretch.count; i < padded; i++)
        item->biases[i] = -INFINITY;
    for (size_t i = 0; i < item->heads; i++) {
        size_t head = item->first_head + i;
        float *scores = item->scores + i * STRETCH;
        float *sums = partial_of(item, i);
        if (i == 0 || job->a->mask.shape[2] > 1) {
            MaskRow mask = mask_row(job, item->token, head, item->stream);
            read_biases(job, &mask, stretch, item->biases);
        }
        if (job->a->params.soft_cap != 0) kernels->cap(scores, padded, job->a->params.soft_cap);
        OnlineSoftmax *softmax = (OnlineSoftmax *)(sums + job->value_width);
        kernels->softmax_row(scores, item->biases, slope_of(job, head), padded, softmax, sums, job->value_width);
    }
}

static bool any_head_sees(const AttentionJob *job, size_t token, Columns columns) {
    for (size_t head = 0; head < MAX(job->a->mask.shape[2], 1); head++) {
        MaskRow mask = mask_row(job, token, head, columns.stream);
        if (coverage_of(job, &mask, columns) != SEES_NONE) return true;
    }
    return false;
}

static void attend_to_stretch(const DecodeItem *item, Columns stretch) {
    Columns seen[STRETCH / STEP];
    size_t count = 0;
    for (size_t at = 0; at < stretch.count; at += STEP) {
        Columns step = {.stream = stretch.stream, .first = stretch.first + at, .count = MIN(stretch.count - at, STEP)};
        if (any_head_sees(item->job, item->token, step)) seen[count++] = step;
    }
    if (!count) return;
    stretch.first = seen[0].first;
    stretch.count = seen[count - 1].first + seen[count - 1].count - stretch.first;

    memset(item->scores, 0, item->heads * STRETCH * sizeof(float));
    for (size_t i = 0; i < count; i++)
        score_keys(item, seen[i], item->scores + (seen[i].first - stretch.first));
    apply_softmax(item, stretch);
    if (accumulate_transposed_values(item, stretch)) return;
    for (size_t i = 0; i < count; i++)
        accumulate_values(item, seen[i], item->scores + (seen[i].first - stretch.first));
}

/* Partial results are [part, stream, token, head], outermost first, and so are the items. */
static bool run_item(const AttentionJob *job, const AttentionPlan *plan, size_t number, float *own, float *shared) {
    size_t row = number / plan->decode.slices;
    size_t part = row / job->tokens / job->streams;
    DecodeItem item = {.job = job,
                       .token = row % job->tokens,
                       .stream = row / job->tokens % job->streams,
                       .first_head = number % plan->decode.slices * plan->decode.slice_heads,
                       .queries = own};
    item.heads = MIN(job->heads - item.first_head, plan->decode.slice_heads);
    item.scores = item.queries + item.heads * job->key_width;
    item.biases = item.scores + item.heads * STRETCH;
    item.stage = item.biases + STRETCH;
    item.partials = shared + (row * job->heads + item.first_head) * partial_floats(job);
    for (size_t i = 0; i < item.heads; i++) {
        float *sums = partial_of(&item, i);
        memset(sums, 0, job->value_width * sizeof *sums);
        *(OnlineSoftmax *)(sums + job->value_width) = NO_SCORE_YET;
        read_query(job, item.token, item.first_head + i, item.stream, item.queries + i * job->key_width);
    }

    size_t start = plan->decode.first + part * plan->decode.span;
    size_t end = MIN(start + plan->decode.span, plan->decode.end);
    for (size_t first = start; first < end; first += STRETCH)
        attend_to_stretch(&item, (Columns){.stream = item.stream, .first = first, .count = MIN(end - first, STRETCH)});

    for (size_t i = 0; i < item.heads; i++) {
        if (!all_finite(partial_of(&item, i), job->value_width)) return false;
    }
    return true;
}

static void merge_parts(const AttentionJob *job, const AttentionPlan *plan, const float *shared) {
    size_t queries = job->streams * job->tokens * job->heads;
    size_t size = job->a->v.shape[0];
    size_t step = queries * partial_floats(job);
    for (size_t query = 0; query < queries; query++) {
        const float *first = shared + query * partial_floats(job);
        const float *end = first + plan->decode.parts * step;
        OnlineSoftmax all = NO_SCORE_YET;
        for (const float *sums = first; sums < end; sums += step)
            all.max = MAX(all.max, ((const OnlineSoftmax *)(sums + job->value_width))->max);

        float *out = job->a->out + query * size;
        memset(out, 0, size * sizeof *out);
        for (const float *sums = first; sums < end; sums += step) {
            const OnlineSoftmax *part = (const OnlineSoftmax *)(sums + job->value_width);
            float factor = expf(part->max - all.max);
            all.sum += factor * part->sum;
            for (size_t i = 0; i < size; i++)
                out[i] += factor * sums[i];
        }
        float factor = final_factor(job, query % job->heads, all);
        for (size_t i = 0; i < size; i++)
            out[i] *= factor;
    }
}

static bool any_query_sees(const AttentionJob *job, size_t first) {
    for (size_t stream = 0; stream < job->streams; stream++) {
        Columns step = {.stream = stream, .first = first, .count = MIN(job->columns - first, STEP)};
        for (size_t token = 0; token < job->tokens; token++) {
            if (any_head_sees(job, token, step)) return true;
        }
    }
    return false;
}

/* In whole steps. */
static CellRange columns_seen(const AttentionJob *job) {
    CellRange seen = {.first = mask_row(job, 0, 0, 0).visible.first / STEP * STEP, .end = round_up(job->columns, STEP)};
    while (seen.first < seen.end && !any_query_sees(job, seen.end - STEP))
        seen.end -= STEP;
    while (seen.first < seen.end && !any_query_sees(job, seen.first))
        seen.first += STEP;
    return seen;
}

AttentionPlan plan_decode(const AttentionJob *job) {
    CellRange seen = columns_seen(job);
    size_t columns = seen.end - seen.first;
    size_t rows = job->streams * job->tokens;
    size_t groups = job->heads / job->group;
    size_t threads = MIN(job->threads, 1 + columns * groups * (job->key_width + job->value_width) / GRAIN);
    size_t parts = MAX(MIN(threads, columns / SHORTEST_PART), 1);
    size_t threads_in_part = divide_up(threads, MAX(parts * rows, 1));
    size_t slice_heads = job->group * divide_up(groups, MAX(threads_in_part, 1));
    size_t slices = divide_up(job->heads, slice_heads);
    return (AttentionPlan){.item_count = parts * rows * slices,
                           .worker_floats = slice_heads * (job->key_width + STRETCH) + STRETCH + stage_floats(job),
                           .shared_floats = parts * rows * job->heads * partial_floats(job),
                           .run_item = run_item,
                           .finish = merge_parts,
                           .decode = {.first = seen.first,
                                      .end = MIN(seen.end, job->columns),
                                      .span = round_up(divide_up(columns, parts), STEP),
                                      .parts = parts,
                                      .slices = slices,
                                      .slice_heads = slice_heads}};
}
