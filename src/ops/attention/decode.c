/* Attention for few queries. An item is a run of parts of the columns, for some groups of heads and as a rule all
 * their queries, so that each block of the cache is read once. The parts of a query are merged at the end.
 *
 * Parts, stretches and steps begin at fixed columns, each query has sums of its own, and a masked cell adds an exact
 * zero to those. So how the queries are dealt out to items changes no bit, and nor do the other queries. */
#include <math.h>

#include "kernels/finite.h"
#include "ops/attention/job.h"

enum {
    STEP = BLOCK_TOKENS, /* the columns that all groups read before they go on, and that can be skipped */
    STRETCH = 8 * STEP,  /* the columns that go through the softmax at once */
    PARTS_IN_OCTAVE = 8,
    MOST_QUERIES = 64, /* of an item */
    ROW_STEP = 4,      /* rows that the kernels take at once */
    STAGED_ROWS = 12,  /* with so many it pays to widen quantized lines beforehand */
    ITEMS_PER_THREAD = 4,
    SHORTEST_ITEM = 2 << 20 /* in work, where a thread gets several */
};

/* ---- Parts ---- */

/* Parts grow with the count of cells that a query there sees, so that even a long text has few. */
static size_t end_of_part(const AttentionJob *job, size_t column) {
    const MaskRule *rule = job->a->rule;
    size_t reach = rule && rule->window ? MIN(column, rule->window) : column;
    size_t length = STRETCH;
    while (2 * length * PARTS_IN_OCTAVE <= reach)
        length *= 2;
    return (column | (length - 1)) + 1;
}

static size_t count_parts(const AttentionJob *job, CellRange seen) {
    size_t parts = 1;
    for (size_t end = end_of_part(job, seen.first); end < seen.end; end = end_of_part(job, end))
        parts++;
    return parts;
}

typedef struct {
    size_t first_part;
    CellRange columns;
} PartRun;

/* Runs have about equal shares of the columns, and a part goes to the one that has its middle. One may get none. */
static PartRun find_run(const AttentionJob *job, const AttentionPlan *plan, size_t number) {
    CellRange seen = plan->decode.seen;
    PartRun run = {.columns = {.first = seen.first, .end = seen.first}};
    while (run.columns.end < seen.end) {
        size_t end = MIN(end_of_part(job, run.columns.end), seen.end);
        size_t middle = (run.columns.end + end) / 2;
        size_t owner = (middle - seen.first) * plan->decode.runs / (seen.end - seen.first);
        if (owner > number) break;
        run.columns.end = end;
        if (owner == number) continue;
        run.columns.first = end;
        run.first_part++;
    }
    return run;
}

/* A part's result for one query is its sums, and after them a line that starts with its OnlineSoftmax. */
static size_t partial_floats(const AttentionJob *job) { return job->value_width + LINE_STEP; }

static OnlineSoftmax softmax_of(const AttentionJob *job, const float *partial) {
    return *(const OnlineSoftmax *)(partial + job->value_width);
}

/* ---- Items ---- */

typedef struct {
    const AttentionJob *job;
    size_t stream;
    size_t first_group, groups;
    size_t first_row, rows; /* of each group */
    CellRange columns;
    float *queries, *partials, *scores; /* each [group, row] */
    float *biases, *stage;
    const char **keys, **values; /* cell 0 of each group's */
} DecodeItem;

static size_t token_of(const DecodeItem *item, size_t row) { return (item->first_row + row) / item->job->group; }

static size_t head_of(const DecodeItem *item, size_t group, size_t row) {
    return (item->first_group + group) * item->job->group + (item->first_row + row) % item->job->group;
}

static float *query_of(const DecodeItem *item, size_t group, size_t row) {
    return item->queries + (group * item->rows + row) * item->job->key_width;
}

static float *partial_of(const DecodeItem *item, size_t group, size_t row) {
    return item->partials + (group * item->rows + row) * partial_floats(item->job);
}

/* ---- Which rows see which steps ---- */

typedef struct {
    Columns columns;
    size_t first_row, end_row; /* no others see any of the columns */
} Step;

/* The steps that some row sees, and their columns from the first to the last. */
typedef struct {
    Step steps[STRETCH / STEP];
    size_t step_count;
    Columns columns;
    size_t score_step; /* from one row of scores to the next */
} Stretch;

static bool any_head_sees(const AttentionJob *job, size_t token, Columns columns) {
    for (size_t head = 0; head < MAX(job->a->mask.shape[2], 1); head++) {
        MaskRow mask = mask_row(job, token, head, columns.stream);
        if (coverage_of(job, &mask, columns) != SEES_NONE) return true;
    }
    return false;
}

static void add_step_if_seen(const DecodeItem *item, Columns columns, Stretch *stretch) {
    const AttentionJob *job = item->job;
    size_t first = token_of(item, 0);
    size_t last = token_of(item, item->rows - 1);
    while (first <= last && !any_head_sees(job, first, columns))
        first++;
    if (first > last) return;
    while (last > first && !any_head_sees(job, last, columns))
        last--;
    stretch->steps[stretch->step_count++] =
        (Step){.columns = columns,
               .first_row = MAX(first * job->group, item->first_row) - item->first_row,
               .end_row = MIN((last + 1) * job->group - item->first_row, item->rows)};
}

/* From the first to the last of the steps that a row takes part in. */
static Columns columns_of_row(const Stretch *stretch, size_t row) {
    Columns columns = {.stream = stretch->columns.stream};
    for (const Step *step = stretch->steps; step < stretch->steps + stretch->step_count; step++) {
        if (row < step->first_row || row >= step->end_row) continue;
        if (!columns.count) columns.first = step->columns.first;
        columns.count = step->columns.first + step->columns.count - columns.first;
    }
    return columns;
}

static float *scores_at(const DecodeItem *item, const Stretch *stretch, size_t group, size_t row, size_t column) {
    return item->scores + (group * item->rows + row) * stretch->score_step + column - stretch->columns.first;
}

/* ---- Reading the cache ---- */

/* The keys or the values from some column on. */
typedef struct {
    const Strided *cache;
    size_t column;
} CachePlace;

/* The bytes from a group's cell 0 to there, or -1 if there is nothing to read. */
static ptrdiff_t offset_of(const DecodeItem *item, CachePlace place) {
    int64_t cell = place.column < item->columns.end ? cell_at(item->job, item->stream, place.column) : -1;
    return cell < 0 ? -1 : (ptrdiff_t)cell_offset(item->job, place.cache, (size_t)cell);
}

/* How a step's keys or values reach the kernels: where they lie, or else as a copy in f32, with the same results. */
typedef struct {
    const Strided *cache;
    const char *const *cells, *const *next_cells; /* of each group */
    Columns columns;
    bool is_transposed;
    Lines lines;                /* but for their data and what lies ahead */
    const LineKernels *kernels; /* that can read them where they lie, or NULL */
    ptrdiff_t offset, next_offset;
} StepReader;

static const char *const *cells_in(const DecodeItem *item, const Strided *cache) {
    return cache == &item->job->a->k ? item->keys : item->values;
}

/* Transposed keys make a line of each element, which may go on past the last cell to the end of its vector. */
static StepReader start_step(const DecodeItem *item, const Strided *cache, Columns step, CachePlace next) {
    const AttentionJob *job = item->job;
    StepReader reader = {.cache = cache,
                         .cells = cells_in(item, cache),
                         .next_cells = cells_in(item, next.cache),
                         .columns = step,
                         .is_transposed = cache == &job->a->k && job->keys_transposed,
                         .offset = offset_of(item, (CachePlace){.cache = cache, .column = step.first}),
                         .next_offset = offset_of(item, next)};
    if (reader.is_transposed) {
        reader.lines =
            (Lines){.count = cache->shape[0], .length = round_up(step.count, LINE_STEP), .stride = cache->strides[0]};
        reader.kernels = kernels_for(job, cache->type, cache->strides[1], reader.lines.length);
    } else {
        reader.lines =
            (Lines){.count = step.count, .length = round_up(cache->shape[0], LINE_STEP), .stride = cache->strides[1]};
        reader.kernels = kernels_for(job, cache->type, cache->strides[0], cache->shape[0]);
    }
    if (first_cell_in_order(job, step) < 0) reader.kernels = NULL;
    return reader;
}

static Lines lines_in_place(const StepReader *reader, size_t group) {
    Lines lines = reader->lines;
    lines.data = reader->cells[group] + reader->offset;
    if (reader->next_offset >= 0)
        lines.ahead = (ptrdiff_t)((uintptr_t)(reader->next_cells[group] + reader->next_offset) - (uintptr_t)lines.data);
    return lines;
}

/* Sets the lines of a group for so many queries, and gives the kernels that multiply them in floats. */
static const LineKernels *read_group(const DecodeItem *item, const StepReader *reader, size_t group, size_t rows,
                                     Lines *lines) {
    const AttentionJob *job = item->job;
    size_t length = reader->lines.length;
    if (reader->kernels) {
        *lines = lines_in_place(reader, group);
        if (!reader->cache->type->bits || rows < STAGED_ROWS) return reader->kernels;
        reader->kernels->widen(lines, item->stage, length);
    } else if (reader->is_transposed) {
        read_transposed_cells(job, reader->cache, reader->cells[group], reader->columns, length, item->stage);
    } else {
        read_cells(job, reader->cache, reader->cells[group], reader->columns, length, item->stage);
    }
    *lines = (Lines){.data = (const char *)item->stage,
                     .count = reader->lines.count,
                     .length = length,
                     .stride = length * sizeof(float)};
    return &job->kernels->attention.lines[TYPE_F32];
}

/* ---- One stretch ---- */

static void score_keys(const DecodeItem *item, const Stretch *stretch, const Step *step, CachePlace next) {
    const AttentionJob *job = item->job;
    StepReader reader = start_step(item, &job->a->k, step->columns, next);
    for (size_t group = 0; group < item->groups; group++) {
        QueryGroup queries = {.rows = step->end_row - step->first_row,
                              .in = query_of(item, group, step->first_row),
                              .in_step = job->key_width,
                              .out = scores_at(item, stretch, group, step->first_row, step->columns.first),
                              .out_step = stretch->score_step};
        Lines keys;
        if (job->integer_keys) {
            keys = lines_in_place(&reader, group);
            reader.kernels->integer_dots(&keys, &queries);
            continue;
        }
        const LineKernels *kernels = read_group(item, &reader, group, queries.rows, &keys);
        if (reader.is_transposed)
            kernels->weighted_sum(&keys, &queries);
        else
            kernels->dots(&keys, &queries);
    }
}

/* Gives NULL where they would all be 0. */
static const float *read_padded_biases(const DecodeItem *item, const MaskRow *mask, Columns columns) {
    size_t padded = round_up(columns.count, LINE_STEP);
    if (padded == columns.count && coverage_of(item->job, mask, columns) == SEES_ALL) return NULL;
    read_biases(item->job, mask, columns, item->biases);
    for (size_t i = columns.count; i < padded; i++)
        item->biases[i] = -INFINITY;
    return item->biases;
}

static void apply_softmax(const DecodeItem *item, const Stretch *stretch) {
    const AttentionJob *job = item->job;
    const AttentionKernels *kernels = &job->kernels->attention;
    const float *biases = NULL;
    size_t token_of_biases = SIZE_MAX;
    for (size_t row = 0; row < item->rows; row++) {
        Columns columns = columns_of_row(stretch, row);
        if (!columns.count) continue;
        size_t padded = round_up(columns.count, LINE_STEP);
        size_t token = token_of(item, row);
        for (size_t group = 0; group < item->groups; group++) {
            size_t head = head_of(item, group, row);
            if (token != token_of_biases || job->a->mask.shape[2] > 1) {
                MaskRow mask = mask_row(job, token, head, item->stream);
                biases = read_padded_biases(item, &mask, columns);
                token_of_biases = token;
            }
            float *scores = scores_at(item, stretch, group, row, columns.first);
            float *sums = partial_of(item, group, row);
            if (job->a->params.soft_cap != 0) kernels->cap(scores, padded, job->a->params.soft_cap);
            OnlineSoftmax *softmax = (OnlineSoftmax *)(sums + job->value_width);
            kernels->softmax_row(scores, biases, slope_of(job, head), padded, softmax, sums, job->value_width);
        }
    }
}

static QueryGroup weights_to_sums(const DecodeItem *item, const Stretch *stretch, const Step *step, size_t group) {
    return (QueryGroup){.rows = step->end_row - step->first_row,
                        .in = scores_at(item, stretch, group, step->first_row, step->columns.first),
                        .in_step = stretch->score_step,
                        .out = partial_of(item, group, step->first_row),
                        .out_step = partial_floats(item->job)};
}

static void accumulate_values(const DecodeItem *item, const Stretch *stretch, const Step *step, CachePlace next) {
    const AttentionJob *job = item->job;
    StepReader reader = start_step(item, &job->a->v, step->columns, next);
    for (size_t group = 0; group < item->groups; group++) {
        QueryGroup weights = weights_to_sums(item, stretch, step, group);
        Lines values;
        if (job->integer_values && reader.kernels->integer_weighted_sum) {
            values = lines_in_place(&reader, group);
            reader.kernels->integer_weighted_sum(&values, &weights);
            continue;
        }
        const LineKernels *kernels = read_group(item, &reader, group, weights.rows, &values);
        values.guarded = job->guarded;
        kernels->weighted_sum(&values, &weights);
    }
}

/* Gives false, and does nothing, unless the values are transposed and can be read where they lie. */
static bool accumulate_transposed_values(const DecodeItem *item, const Stretch *stretch) {
    const AttentionJob *job = item->job;
    const Strided *v = &job->a->v;
    if (!job->values_transposed) return false;
    const LineKernels *kernels = kernels_for(job, v->type, v->strides[1], stretch->columns.count);
    if (!kernels) return false;
    Step whole = {.columns = stretch->columns, .first_row = item->rows};
    for (size_t i = 0; i < stretch->step_count; i++) {
        whole.first_row = MIN(whole.first_row, stretch->steps[i].first_row);
        whole.end_row = MAX(whole.end_row, stretch->steps[i].end_row);
    }
    for (size_t group = 0; group < item->groups; group++) {
        Lines lines = {.data = item->values[group] + whole.columns.first * v->strides[1],
                       .count = v->shape[0],
                       .length = whole.columns.count,
                       .stride = v->strides[0],
                       .ahead = (ptrdiff_t)(8 * v->strides[0]),
                       .guarded = job->guarded};
        QueryGroup rows = weights_to_sums(item, stretch, &whole, group);
        kernels->dots(&lines, &rows);
    }
    return true;
}

/* What is read after step `i` of the keys or the values. */
static CachePlace place_after(const Stretch *stretch, const Strided *cache, size_t i, CachePlace after_last) {
    if (i + 1 == stretch->step_count) return after_last;
    return (CachePlace){.cache = cache, .column = stretch->steps[i + 1].columns.first};
}

static void attend_to_stretch(const DecodeItem *item, size_t first, size_t end) {
    Stretch stretch;
    stretch.step_count = 0;
    for (size_t column = first; column < end; column += STEP) {
        Columns step = {.stream = item->stream, .first = column, .count = MIN(end - column, STEP)};
        add_step_if_seen(item, step, &stretch);
    }
    if (!stretch.step_count) return;
    Columns last = stretch.steps[stretch.step_count - 1].columns;
    stretch.columns = stretch.steps[0].columns;
    stretch.columns.count = last.first + last.count - stretch.columns.first;
    stretch.score_step = round_up(stretch.columns.count, STEP);
    memset(item->scores, 0, item->groups * item->rows * stretch.score_step * sizeof(float));

    const Attention *a = item->job->a;
    CachePlace first_values = {.cache = &a->v, .column = stretch.columns.first};
    CachePlace next_keys = {.cache = &a->k, .column = end};
    for (size_t i = 0; i < stretch.step_count; i++) {
        CachePlace next = place_after(&stretch, &a->k, i, item->job->values_transposed ? next_keys : first_values);
        score_keys(item, &stretch, &stretch.steps[i], next);
    }
    apply_softmax(item, &stretch);
    if (accumulate_transposed_values(item, &stretch)) return;
    for (size_t i = 0; i < stretch.step_count; i++)
        accumulate_values(item, &stretch, &stretch.steps[i], place_after(&stretch, &a->v, i, next_keys));
}

/* ---- One item ---- */

static size_t group_count(const AttentionJob *job) { return job->heads / job->group; }

static size_t item_floats(const AttentionJob *job, size_t queries) {
    size_t stage = STEP * MAX(job->key_width, job->value_width);
    return queries * (job->key_width + partial_floats(job) + STRETCH) + STRETCH + stage;
}

/* `slice` counts [stream, groups, rows], outermost first. */
static DecodeItem item_of_slice(const AttentionJob *job, const AttentionPlan *plan, size_t slice, float *own) {
    size_t row_slices = divide_up(rows_in_group(job), plan->decode.rows);
    size_t group_slices = divide_up(group_count(job), plan->decode.groups);
    DecodeItem item = {.job = job,
                       .stream = slice / row_slices / group_slices,
                       .first_group = slice / row_slices % group_slices * plan->decode.groups,
                       .first_row = slice % row_slices * plan->decode.rows,
                       .queries = own};
    item.groups = MIN(group_count(job) - item.first_group, plan->decode.groups);
    item.rows = MIN(rows_in_group(job) - item.first_row, plan->decode.rows);
    size_t queries = item.groups * item.rows;
    item.partials = item.queries + queries * job->key_width;
    item.biases = item.partials + queries * partial_floats(job);
    item.stage = item.biases + STRETCH;
    item.scores = item.stage + STEP * MAX(job->key_width, job->value_width);
    return item;
}

/* Each later step is fetched while the one before it is read. */
static void prefetch_first_keys(const DecodeItem *item, size_t group) {
    const Strided *k = &item->job->a->k;
    ptrdiff_t offset = offset_of(item, (CachePlace){.cache = k, .column = item->columns.first});
    if (offset < 0) return;
    size_t bytes = type_bytes(k->type, k->shape[0]);
    size_t rows = item->job->keys_transposed ? STEP : MIN(item->columns.end - item->columns.first, STEP);
    size_t stride = item->job->keys_transposed ? bytes : k->strides[1];
    uintptr_t row = (uintptr_t)(item->keys[group] + offset);
    for (size_t i = 0; i < rows; i++, row += stride) {
        for (size_t at = 0; at < bytes; at += CACHE_LINE)
            __builtin_prefetch((const void *)(row + at), 0, 2);
    }
}

static void start_group(const DecodeItem *item, size_t group) {
    const AttentionJob *job = item->job;
    item->keys[group] = cells_of(job, &job->a->k, head_of(item, group, 0), item->stream);
    item->values[group] = cells_of(job, &job->a->v, head_of(item, group, 0), item->stream);
    prefetch_first_keys(item, group);
    for (size_t row = 0; row < item->rows; row++) {
        float *query = query_of(item, group, row);
        read_query(job, token_of(item, row), head_of(item, group, row), item->stream, query);
        if (job->integer_keys) job->kernels->attention.integers.round_query(query, job->key_width);
    }
}

/* Queries are numbered as their results lie. */
static void finish_query(const AttentionJob *job, size_t query, const float *partial) {
    size_t size = job->a->v.shape[0];
    float *out = job->a->out + query * size;
    float factor = final_factor(job, query % job->heads, softmax_of(job, partial));
    for (size_t i = 0; i < size; i++)
        out[i] = factor * partial[i];
    rotate_back(job, out);
}

/* Shared memory has the partial results as [query, part]. Gives whether this group's are all finite. */
static bool finish_group(const DecodeItem *item, size_t group, size_t part, size_t parts, float *shared) {
    const AttentionJob *job = item->job;
    bool is_finite = true;
    for (size_t row = 0; row < item->rows; row++) {
        size_t query = (item->stream * job->tokens + token_of(item, row)) * job->heads + head_of(item, group, row);
        const float *partial = partial_of(item, group, row);
        is_finite &= all_finite(partial, job->value_width);
        if (parts == 1)
            finish_query(job, query, partial);
        else
            memcpy(shared + (query * parts + part) * partial_floats(job), partial, partial_floats(job) * sizeof(float));
    }
    return is_finite;
}

/* Gives whether the sums are all finite. */
static bool attend_to_part(const DecodeItem *item, CellRange columns, size_t part, size_t parts, float *shared) {
    const AttentionJob *job = item->job;
    size_t queries = item->groups * item->rows;
    memset(item->partials, 0, queries * partial_floats(job) * sizeof(float));
    for (size_t i = 0; i < queries; i++)
        *(OnlineSoftmax *)(item->partials + i * partial_floats(job) + job->value_width) = NO_SCORE_YET;

    while (columns.first < columns.end) {
        size_t end = MIN(round_up(columns.first + 1, STRETCH), columns.end);
        attend_to_stretch(item, columns.first, end);
        columns.first = end;
    }

    bool is_finite = true;
    for (size_t group = 0; group < item->groups; group++)
        is_finite &= finish_group(item, group, part, parts, shared);
    return is_finite;
}

/* Later parts are longer, so they go first, and the threads end together on the short ones. */
static bool run_item(const AttentionJob *job, const AttentionPlan *plan, size_t number, float *own, float *shared) {
    size_t slices = plan->item_count / plan->decode.runs;
    PartRun run = find_run(job, plan, plan->decode.runs - 1 - number / slices);
    DecodeItem item = item_of_slice(job, plan, number % slices, own);
    const char *keys[MOST_QUERIES];
    const char *values[MOST_QUERIES];
    item.keys = keys;
    item.values = values;
    item.columns = run.columns;
    for (size_t group = 0; group < item.groups; group++)
        start_group(&item, group);

    /* An only part may be empty, and must still give its zeroes. */
    if (plan->decode.parts == 1) return attend_to_part(&item, run.columns, 0, 1, shared);
    bool is_finite = true;
    CellRange columns = run.columns;
    for (size_t part = run.first_part; columns.first < run.columns.end; part++, columns.first = columns.end) {
        columns.end = MIN(end_of_part(job, columns.first), run.columns.end);
        is_finite &= attend_to_part(&item, columns, part, plan->decode.parts, shared);
    }
    return is_finite;
}

/* This is attention too, with the parts' maxima as the scores and their partial results as the values. A part that the
 * query does not see gets the weight 0, and the only one that it does see gets exactly 1. */
static void merge_parts(const AttentionJob *job, const AttentionPlan *plan, size_t query, float *own,
                        const float *shared) {
    const AttentionKernels *kernels = &job->kernels->attention;
    size_t parts = plan->decode.parts;
    size_t padded = round_up(parts, LINE_STEP);
    size_t length = partial_floats(job);
    const float *partials = shared + query * parts * length;
    float *merged = own;
    float *weights = merged + length;
    for (size_t i = 0; i < padded; i++)
        weights[i] = i < parts ? softmax_of(job, partials + i * length).max : -INFINITY;
    OnlineSoftmax of_parts = NO_SCORE_YET;
    kernels->softmax_row(weights, NULL, 1, padded, &of_parts, NULL, 0);

    memset(merged, 0, length * sizeof *merged);
    Lines lines = {.data = (const char *)partials, .count = parts, .length = length, .stride = length * sizeof(float)};
    kernels->lines[TYPE_F32].weighted_sum(&lines, &(QueryGroup){.rows = 1, .in = weights, .out = merged});
    ((OnlineSoftmax *)(merged + job->value_width))->max = of_parts.max;
    finish_query(job, query, merged);
}

/* ---- The plan ---- */

static bool any_query_sees(const AttentionJob *job, size_t first) {
    for (size_t stream = 0; stream < job->streams; stream++) {
        Columns step = {.stream = stream, .first = first, .count = MIN(job->columns - first, STEP)};
        for (size_t token = 0; token < job->tokens; token++) {
            if (any_head_sees(job, token, step)) return true;
        }
    }
    return false;
}

/* In whole steps, up to the last column. */
static CellRange columns_seen(const AttentionJob *job) {
    CellRange seen = {.first = mask_row(job, 0, 0, 0).visible.first / STEP * STEP, .end = round_up(job->columns, STEP)};
    while (seen.first < seen.end && !any_query_sees(job, seen.end - STEP))
        seen.end -= STEP;
    while (seen.first < seen.end && !any_query_sees(job, seen.first))
        seen.first += STEP;
    seen.end = MIN(seen.end, job->columns);
    return seen;
}

static size_t share_of(size_t count, size_t takers) { return divide_up(count, MAX(takers, 1)); }

/* For each stream. An item starts with a wait for memory, so only long ones are cut finer than the threads need. */
static size_t items_wanted(const AttentionJob *job, CellRange seen) {
    if (job->threads == 1 || !job->columns) return 1;
    size_t work = work_of(job) / job->columns * (seen.end - seen.first);
    size_t items_each = MIN(MAX(work / (SHORTEST_ITEM * job->threads), 1), ITEMS_PER_THREAD);
    return share_of(MIN(MAX(work / job->grain, 1), items_each * job->threads), job->streams);
}

/* Many parts are enough to share. Else the heads are parted, and last the rows, whose slices read the same cells. */
AttentionPlan plan_decode(const AttentionJob *job) {
    CellRange seen = columns_seen(job);
    size_t parts = count_parts(job, seen);
    size_t all_groups = group_count(job);
    size_t all_rows = rows_in_group(job);
    size_t wanted = items_wanted(job, seen);
    size_t row_slices = MAX(divide_up(all_rows, MOST_QUERIES), share_of(MIN(wanted, job->threads), parts * all_groups));
    size_t rows = MIN(round_up(share_of(all_rows, row_slices), ROW_STEP), all_rows);
    size_t group_slices = parts >= ITEMS_PER_THREAD * job->threads ? 1 : wanted;
    size_t groups = MIN(MAX(all_groups / MAX(group_slices, 1), 1), MOST_QUERIES / rows);
    size_t slices = divide_up(all_groups, groups) * divide_up(all_rows, rows);
    bool is_even = slices % MAX(wanted, 1) == 0;
    size_t runs = is_even ? 1 : MIN(share_of(ITEMS_PER_THREAD * job->threads, slices), MIN(wanted, parts));

    size_t merges = parts > 1 ? job->streams * job->tokens * job->heads : 0;
    size_t merge_floats = partial_floats(job) + round_up(parts, LINE_STEP);
    return (AttentionPlan){.item_count = runs * job->streams * slices,
                           .worker_floats = MAX(item_floats(job, groups * rows), merge_floats),
                           .shared_floats = merges * parts * partial_floats(job),
                           .run_item = run_item,
                           .merge_count = merges,
                           .merge = merge_parts,
                           .decode = {.seen = seen, .parts = parts, .runs = runs, .groups = groups, .rows = rows}};
}
