/* Attention for many queries. The queries of one group of heads, token after token, are cut into tiles. An item is a
 * few tiles, which go through the cache together and share each stretch of it once that is in f32. */
#include "kernels/finite.h"
#include "ops/attention/job.h"

enum {
    STRETCH = 64, /* the columns that are read at once */
    MOST_TILES = 12,
    ITEM_FLOATS = 64 << 10 /* the tiles stay in the second cache */
};

typedef struct {
    size_t first, count; /* among the group's queries */
    Queries *queries, *sums;
    float *maxima, *totals;
    MaskRow masks[QUERY_LANES];
    float slopes[QUERY_LANES];
} QueryTile;

typedef struct {
    const AttentionJob *job;
    size_t first_head, stream;
    float *keys, *values;
    Queries *scores;
    QueryTile *tiles;
    size_t tile_count;
} PrefillItem;

static size_t token_of(const PrefillItem *item, size_t query) { return query / item->job->group; }
static size_t head_of(const PrefillItem *item, size_t query) { return item->first_head + query % item->job->group; }

static size_t stretch_floats(const AttentionJob *job) {
    return STRETCH * (job->key_width + job->value_width + QUERY_LANES);
}
static size_t tile_floats(const AttentionJob *job) { return QUERY_LANES * (job->key_width + job->value_width + 2); }

static void start_tile(const PrefillItem *item, QueryTile *tile, float *memory) {
    const AttentionJob *job = item->job;
    memset(memory, 0, tile_floats(job) * sizeof *memory);
    tile->queries = (Queries *)memory;
    tile->sums = tile->queries + job->key_width;
    tile->maxima = tile->sums[job->value_width];
    tile->totals = tile->maxima + QUERY_LANES;
    for (size_t lane = 0; lane < QUERY_LANES; lane++)
        tile->maxima[lane] = NO_SCORE_YET.max;
    for (size_t lane = 0; lane < tile->count; lane++) {
        size_t token = token_of(item, tile->first + lane);
        size_t head = head_of(item, tile->first + lane);
        read_query(job, token, head, item->stream, item->keys);
        for (size_t i = 0; i < job->key_width; i++)
            tile->queries[i][lane] = item->keys[i];
        tile->masks[lane] = mask_row(job, token, head, item->stream);
        tile->slopes[lane] = slope_of(job, head);
    }
}

static bool has_own_mask(const QueryTile *tile, size_t lane) {
    const MaskRow *mask = &tile->masks[lane];
    return lane == 0 || mask->biases != mask[-1].biases || mask->position != mask[-1].position;
}

static MaskCoverage coverage_of_tile(const AttentionJob *job, const QueryTile *tile, Columns columns) {
    MaskCoverage coverage = 0;
    for (size_t lane = 0; lane < tile->count; lane++) {
        if (has_own_mask(tile, lane)) coverage |= coverage_of(job, &tile->masks[lane], columns);
        if (coverage == SEES_SOME) break;
    }
    return coverage;
}

/* Adding minus infinity is not enough for a score that is infinite or NaN. */
static void replace_masked_scores(Queries *scores, size_t lane, const float *biases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (biases[i] == -INFINITY) scores[i][lane] = -INFINITY;
    }
}

static void add_biases(const PrefillItem *item, const QueryTile *tile, Columns columns) {
    float biases[STRETCH];
    for (size_t lane = 0; lane < tile->count; lane++) {
        if (has_own_mask(tile, lane)) read_biases(item->job, &tile->masks[lane], columns, biases);
        float slope = tile->slopes[lane];
        for (size_t i = 0; i < columns.count; i++)
            item->scores[i][lane] += slope * biases[i];
        if (item->job->guarded) replace_masked_scores(item->scores, lane, biases, columns.count);
    }
}

/* They stay transposed. */
static void read_transposed_values(const PrefillItem *item, const char *values, Columns columns) {
    const Strided *v = &item->job->a->v;
    for (size_t i = 0; i < v->shape[0]; i++) {
        const char *line = values + i * v->strides[0] + columns.first * v->strides[1];
        for (size_t at = 0; at < STRETCH * v->strides[1]; at += 64)
            __builtin_prefetch(line + STRETCH * v->strides[1] + at, 0, 2);
        read_floats(item->job->kernels, v->type, line, v->strides[1], columns.count, item->values + i * STRETCH);
    }
}

static void read_stretch(const PrefillItem *item, Columns columns) {
    const AttentionJob *job = item->job;
    const char *keys = cells_of(job, &job->a->k, item->first_head, item->stream);
    const char *values = cells_of(job, &job->a->v, item->first_head, item->stream);
    read_cells(job, &job->a->k, keys, columns, job->key_width, item->keys);
    if (job->values_transposed)
        read_transposed_values(item, values, columns);
    else
        read_cells(job, &job->a->v, values, columns, job->value_width, item->values);
}

static void attend_with_tile(const PrefillItem *item, const QueryTile *tile, Columns columns, MaskCoverage coverage) {
    const AttentionJob *job = item->job;
    const AttentionKernels *kernels = &job->kernels->attention;
    size_t value_rows = round_up(job->a->v.shape[0], TILE_ROWS);
    Scalars keys = {.data = item->keys,
                    .rows = round_up(columns.count, TILE_ROWS),
                    .depth = job->a->k.shape[0],
                    .row_step = job->key_width,
                    .depth_step = 1};
    Scalars values = {.data = item->values,
                      .rows = value_rows,
                      .depth = columns.count,
                      .row_step = job->values_transposed ? STRETCH : 1,
                      .depth_step = job->values_transposed ? 1 : job->value_width,
                      .guarded = job->guarded && coverage == SEES_SOME};
    kernels->tile(&keys, (const Queries *)tile->queries, false, item->scores);
    if (job->a->params.soft_cap != 0) kernels->cap(*item->scores, columns.count * QUERY_LANES, job->a->params.soft_cap);
    if (coverage == SEES_SOME) add_biases(item, tile, columns);
    kernels->softmax_tile(item->scores, columns.count, tile->maxima, tile->totals, tile->sums, value_rows);
    kernels->tile(&values, (const Queries *)item->scores, true, tile->sums);
}

static void attend_to_stretch(const PrefillItem *item, Columns columns) {
    bool is_read = false;
    for (const QueryTile *tile = item->tiles; tile < item->tiles + item->tile_count; tile++) {
        MaskCoverage coverage = coverage_of_tile(item->job, tile, columns);
        if (coverage == SEES_NONE) continue;
        if (!is_read) read_stretch(item, columns);
        is_read = true;
        attend_with_tile(item, tile, columns, coverage);
    }
}

/* Gives whether the results are all finite. */
static bool finish_tile(const PrefillItem *item, const QueryTile *tile) {
    size_t size = item->job->a->v.shape[0];
    bool is_finite = true;
    for (size_t lane = 0; lane < tile->count; lane++) {
        size_t head = head_of(item, tile->first + lane);
        OnlineSoftmax softmax = {.max = tile->maxima[lane], .sum = tile->totals[lane]};
        float factor = final_factor(item->job, head, softmax);
        float *out = result_of(item->job, token_of(item, tile->first + lane), head, item->stream);
        for (size_t i = 0; i < size; i++)
            out[i] = factor * tile->sums[i][lane];
        is_finite &= all_finite(out, size);
    }
    return is_finite;
}

/* Later tokens see more, so their items go first, and the threads end together on the short ones. */
static bool run_item(const AttentionJob *job, const AttentionPlan *plan, size_t number, float *own, float *shared) {
    size_t chunk = plan->prefill.chunks - 1 - number % plan->prefill.chunks;
    size_t first_head = number / plan->prefill.chunks * job->group; /* among those of all streams */
    size_t first = chunk * plan->prefill.tiles * QUERY_LANES;
    size_t end = MIN(first + plan->prefill.tiles * QUERY_LANES, job->tokens * job->group);
    QueryTile tiles[MOST_TILES];
    PrefillItem item = {.job = job,
                        .first_head = first_head % job->heads,
                        .stream = first_head / job->heads,
                        .keys = own,
                        .tiles = tiles,
                        .tile_count = divide_up(end - first, QUERY_LANES)};
    memset(own, 0, stretch_floats(job) * sizeof *own); /* a tile also multiplies the rows that pad a short stretch */
    item.values = item.keys + STRETCH * job->key_width;
    item.scores = (Queries *)(item.values + STRETCH * job->value_width);
    for (size_t i = 0; i < item.tile_count; i++) {
        tiles[i].first = first + i * QUERY_LANES;
        tiles[i].count = MIN(end - tiles[i].first, QUERY_LANES);
        start_tile(&item, &tiles[i], own + stretch_floats(job) + i * tile_floats(job));
    }

    size_t first_seen = mask_row(job, token_of(&item, first), 0, 0).visible.first;
    size_t end_seen = mask_row(job, token_of(&item, end - 1), 0, 0).visible.end;
    for (size_t column = first_seen / STRETCH * STRETCH; column < end_seen; column += STRETCH) {
        Columns columns = {.stream = item.stream, .first = column, .count = MIN(end_seen - column, STRETCH)};
        attend_to_stretch(&item, columns);
    }

    bool is_finite = true;
    for (size_t i = 0; i < item.tile_count; i++)
        is_finite &= finish_tile(&item, &tiles[i]);
    return is_finite;
}

AttentionPlan plan_prefill(const AttentionJob *job) {
    size_t groups = job->streams * job->heads / job->group;
    size_t tiles_in_group = divide_up(job->tokens * job->group, QUERY_LANES);
    size_t most = MIN(divide_up(ITEM_FLOATS, tile_floats(job)), MOST_TILES);
    size_t tiles = MIN(divide_up(groups * tiles_in_group, 8 * job->threads), most);
    size_t chunks = divide_up(tiles_in_group, tiles);
    return (AttentionPlan){.item_count = groups * chunks,
                           .worker_floats = stretch_floats(job) + tiles * tile_floats(job),
                           .run_item = run_item,
                           .prefill = {.tiles = tiles, .chunks = chunks}};
}
