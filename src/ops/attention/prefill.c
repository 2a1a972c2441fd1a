/* Attention for many queries. The queries of one group of heads, token after token, are cut into tiles. An item is a
 * few tiles, which go through the cache together and share each stretch of it once that is in f32 or in integers. */
#include <stdalign.h>

#include "ops/attention/job.h"

enum {
    STRETCH = TILE_COLUMNS, /* the columns that are read at once */
    MOST_TILES = 24,
    ITEM_FLOATS = 144 << 10, /* the tiles stay in the second cache */
    ITEMS_PER_THREAD = 6
};

typedef struct {
    size_t first, count; /* among the group's rows */
    Queries *queries, *sums;
    float *maxima, *totals, *slopes;
    float *query_scales; /* of integers */
    MaskRow masks[QUERY_LANES];
} QueryTile;

typedef struct {
    const AttentionJob *job;
    size_t first_head, stream;
    QueryTile *tiles;
    size_t tile_count;

    Columns stretch; /* that the keys and values are those of */
    float *keys, *values;
    float *key_scales;
    ValueScale *value_scales;

    Queries *scores;
    float *biases; /* a stretch for each lane */
} PrefillItem;

static size_t token_of(const PrefillItem *item, size_t row) { return row / item->job->group; }
static size_t head_of(const PrefillItem *item, size_t row) { return item->first_head + row % item->job->group; }

/* ---- Memory ---- */

/* Rows that lay a power of two apart would crowd into a few sets of the first cache. */
static size_t padded_step(size_t width) { return width | LINE_STEP; }
static size_t key_step(const AttentionJob *job) { return padded_step(job->key_width); }
static size_t value_step(const AttentionJob *job) { return padded_step(job->value_width); }

/* Transposed rows have their padding too. */
enum { TRANSPOSED_STEP = STRETCH + LINE_STEP };
static size_t stage_floats(size_t width) { return MAX(STRETCH * padded_step(width), width * TRANSPOSED_STEP); }

enum { SCALE_FLOATS = (sizeof(float) + sizeof(ValueScale)) / sizeof(float), LANE_ARRAYS = 4 };

static size_t stretch_floats(const AttentionJob *job) {
    return stage_floats(job->key_width) + stage_floats(job->value_width) + STRETCH * (SCALE_FLOATS + 2 * QUERY_LANES);
}

static size_t tile_floats(const AttentionJob *job) {
    return QUERY_LANES * (job->key_width + job->value_width + LANE_ARRAYS);
}

static void lay_out_stretch(PrefillItem *item, float *memory) {
    item->keys = memory;
    item->values = item->keys + stage_floats(item->job->key_width);
    item->key_scales = item->values + stage_floats(item->job->value_width);
    item->value_scales = (ValueScale *)(item->key_scales + STRETCH);
    item->scores = (Queries *)(item->value_scales + STRETCH);
    item->biases = item->scores[STRETCH];
}

static void lay_out_tile(const AttentionJob *job, QueryTile *tile, float *memory) {
    tile->queries = (Queries *)memory;
    tile->sums = tile->queries + job->key_width;
    tile->maxima = tile->sums[job->value_width];
    tile->totals = tile->maxima + QUERY_LANES;
    tile->slopes = tile->totals + QUERY_LANES;
    tile->query_scales = tile->slopes + QUERY_LANES;
}

static void clear_rows(float *rows, size_t first, size_t end, size_t step) {
    memset(rows + first * step, 0, (end - first) * step * sizeof *rows);
}

/* ---- Starting and finishing a tile ---- */

static size_t key_depth(const AttentionJob *job) { return job->integer_keys ? job->key_width / 2 : job->a->k.shape[0]; }

/* LINE_STEP of them, which pass through the memory of the keys. */
static void read_queries(const PrefillItem *item, const QueryTile *tile, size_t first_lane) {
    const AttentionJob *job = item->job;
    const AttentionKernels *kernels = &job->kernels->attention;
    size_t step = key_step(job);
    size_t count = MIN(tile->count - first_lane, LINE_STEP);
    for (size_t i = 0; i < count; i++) {
        size_t row = tile->first + first_lane + i;
        read_query(job, token_of(item, row), head_of(item, row), item->stream, item->keys + i * step);
    }
    clear_rows(item->keys, count, LINE_STEP, step);
    if (job->integer_keys)
        kernels->integers.round_rows(item->keys, LINE_STEP, job->key_width, step, tile->query_scales + first_lane);
    kernels->fill_lanes(item->keys, round_up(key_depth(job), 4), step, tile->queries, first_lane);
}

static void start_tile(const PrefillItem *item, QueryTile *tile) {
    const AttentionJob *job = item->job;
    memset(tile->sums, 0, (job->value_width + LANE_ARRAYS) * sizeof(Queries));
    for (size_t lane = 0; lane < QUERY_LANES; lane++)
        tile->maxima[lane] = NO_SCORE_YET.max;
    for (size_t lane = 0; lane < tile->count; lane += LINE_STEP)
        read_queries(item, tile, lane);
    for (size_t lane = 0; lane < tile->count; lane++) {
        size_t head = head_of(item, tile->first + lane);
        tile->masks[lane] = mask_row(job, token_of(item, tile->first + lane), head, item->stream);
        tile->slopes[lane] = slope_of(job, head);
    }
}

/* Gives whether the results are all finite. */
static bool finish_tile(const PrefillItem *item, const QueryTile *tile) {
    const AttentionJob *job = item->job;
    alignas(CACHE_LINE) Queries factors;
    float *results[QUERY_LANES];
    for (size_t lane = 0; lane < tile->count; lane++) {
        size_t head = head_of(item, tile->first + lane);
        factors[lane] = final_factor(job, head, (OnlineSoftmax){.max = tile->maxima[lane], .sum = tile->totals[lane]});
        results[lane] = result_of(job, token_of(item, tile->first + lane), head, item->stream);
    }
    const Queries *sums = (const Queries *)tile->sums;
    bool is_finite = job->kernels->attention.write_lanes(sums, job->a->v.shape[0], factors, results, tile->count);
    for (size_t lane = 0; lane < tile->count; lane++)
        rotate_back(job, results[lane]);
    return is_finite;
}

/* ---- Masks ---- */

static bool has_own_mask(const QueryTile *tile, size_t lane) {
    return lane == 0 || !is_same_mask(&tile->masks[lane], &tile->masks[lane - 1]);
}

/* The lanes between the first and the last see all that both of those do, and nothing beyond them. */
static MaskCoverage coverage_by_rule(const AttentionJob *job, const QueryTile *tile, Columns columns) {
    const MaskRow *first = &tile->masks[0];
    const MaskRow *last = &tile->masks[tile->count - 1];
    if (columns.first >= last->visible.end || columns.first + columns.count <= first->visible.first) return SEES_NONE;
    bool sees_all = coverage_of(job, first, columns) == SEES_ALL && coverage_of(job, last, columns) == SEES_ALL;
    return sees_all ? SEES_ALL : SEES_SOME;
}

static MaskCoverage coverage_of_tile(const AttentionJob *job, const QueryTile *tile, Columns columns) {
    if (job->a->rule) return coverage_by_rule(job, tile, columns);
    MaskCoverage coverage = 0;
    for (size_t lane = 0; lane < tile->count && coverage != SEES_SOME; lane++) {
        if (has_own_mask(tile, lane)) coverage |= coverage_of(job, &tile->masks[lane], columns);
    }
    return coverage;
}

/* Drops from both ends, in whole rows of the kernel, the columns over which the tile's mask has some coverage. */
static Columns without_ends(const AttentionJob *job, const QueryTile *tile, Columns columns, MaskCoverage coverage) {
    while (columns.count > TILE_ROWS) {
        size_t kept = (columns.count - 1) / TILE_ROWS * TILE_ROWS;
        Columns back = {.stream = columns.stream, .first = columns.first + kept, .count = columns.count - kept};
        if (coverage_of_tile(job, tile, back) != coverage) break;
        columns.count = kept;
    }
    while (columns.count > TILE_ROWS) {
        Columns front = {.stream = columns.stream, .first = columns.first, .count = TILE_ROWS};
        if (coverage_of_tile(job, tile, front) != coverage) break;
        columns.first += TILE_ROWS;
        columns.count -= TILE_ROWS;
    }
    return columns;
}

/* `scores` are those of `columns`, of which only the few at the mask's edge need anything. */
static void add_biases(const PrefillItem *item, const QueryTile *tile, Columns columns, TileScores scores) {
    const AttentionJob *job = item->job;
    Columns edge = without_ends(job, tile, columns, SEES_ALL);
    size_t bytes = round_up(edge.count, TILE_ROWS) * sizeof(float);
    for (size_t lane = 0; lane < round_up(tile->count, LINE_STEP); lane++) {
        float *biases = item->biases + lane * STRETCH;
        if (lane < tile->count && has_own_mask(tile, lane)) {
            memset(biases, 0, bytes);
            read_biases(job, &tile->masks[lane], edge, biases);
        } else {
            memcpy(biases, biases - STRETCH, bytes);
        }
    }
    scores.scores += edge.first - columns.first;
    scores.count = edge.count;
    job->kernels->attention.bias_tile(&scores, item->biases, tile->slopes);
}

/* ---- One stretch ---- */

static void read_keys(const PrefillItem *item) {
    const AttentionJob *job = item->job;
    const char *cells = cells_of(job, &job->a->k, item->first_head, item->stream);
    if (job->keys_transposed) {
        read_transposed_cells(job, &job->a->k, cells, item->stretch, TRANSPOSED_STEP, item->keys);
        return;
    }
    size_t step = key_step(job);
    size_t padded = round_up(item->stretch.count, TILE_ROWS);
    read_cells(job, &job->a->k, cells, item->stretch, step, item->keys);
    clear_rows(item->keys, item->stretch.count, padded, step);
    if (job->integer_keys)
        job->kernels->attention.integers.round_rows(item->keys, padded, job->key_width, step, item->key_scales);
}

static void read_values(const PrefillItem *item) {
    const AttentionJob *job = item->job;
    const char *cells = cells_of(job, &job->a->v, item->first_head, item->stream);
    if (job->values_transposed) {
        read_transposed_cells(job, &job->a->v, cells, item->stretch, TRANSPOSED_STEP, item->values);
        clear_rows(item->values, job->a->v.shape[0], job->value_width, TRANSPOSED_STEP);
        return;
    }
    size_t step = value_step(job);
    read_cells(job, &job->a->v, cells, item->stretch, step, item->values);
    if (!job->integer_values) return;
    size_t padded = round_up(item->stretch.count, 2);
    clear_rows(item->values, item->stretch.count, padded, step);
    job->kernels->attention.integers.round_values(item->values, padded, job->value_width, step, item->value_scales);
}

static Scalars keys_of(const PrefillItem *item, Columns columns) {
    const AttentionJob *job = item->job;
    Scalars keys = {.rows = round_up(columns.count, TILE_ROWS),
                    .depth = key_depth(job),
                    .row_step = job->keys_transposed ? 1 : key_step(job),
                    .depth_step = job->keys_transposed ? TRANSPOSED_STEP : 1};
    keys.data = item->keys + (columns.first - item->stretch.first) * keys.row_step;
    return keys;
}

static void score_keys(const PrefillItem *item, const QueryTile *tile, Columns columns) {
    const AttentionJob *job = item->job;
    const AttentionKernels *kernels = &job->kernels->attention;
    TileProduct product = {.a = keys_of(item, columns),
                           .b = (const Queries *)tile->queries,
                           .out = item->scores,
                           .lanes = tile->count,
                           .lane_scales = tile->query_scales,
                           .row_scales = item->key_scales + (columns.first - item->stretch.first)};
    if (job->integer_keys)
        kernels->integers.tile(&product);
    else
        kernels->tile(&product);
}

static Scalars values_of(const PrefillItem *item, Columns columns) {
    const AttentionJob *job = item->job;
    Scalars values = {.rows = round_up(job->a->v.shape[0], TILE_ROWS),
                      .depth = columns.count,
                      .row_step = job->values_transposed ? TRANSPOSED_STEP : 1,
                      .depth_step = job->values_transposed ? 1 : value_step(job),
                      .guarded = job->guarded};
    values.data = item->values + (columns.first - item->stretch.first) * values.depth_step;
    return values;
}

static void accumulate_values(const PrefillItem *item, const QueryTile *tile, Columns columns,
                              const TileScores *scores) {
    const AttentionJob *job = item->job;
    const AttentionKernels *kernels = &job->kernels->attention;
    TileProduct product = {.a = values_of(item, columns),
                           .b = (const Queries *)item->scores,
                           .kept = scores->kept,
                           .out = tile->sums,
                           .lanes = tile->count};
    if (!job->integer_values) {
        kernels->softmax_tile(scores);
        kernels->tile(&product);
        return;
    }
    alignas(CACHE_LINE) Queries weight_scales;
    const ValueScale *value_scales = item->value_scales + (columns.first - item->stretch.first);
    kernels->integers.softmax_tile(scores, value_scales, job->guarded, weight_scales);
    product.a.depth = divide_up(columns.count, 2);
    product.a.depth_step *= 2;
    product.lane_scales = weight_scales;
    kernels->integers.tile(&product);
}

static void cap_scores(const AttentionJob *job, const TileScores *scores) {
    size_t lanes = round_up(scores->lanes, LINE_STEP);
    for (size_t i = 0; i < scores->count; i++)
        job->kernels->attention.cap(scores->scores[i], lanes, job->a->params.soft_cap);
}

static void attend_with_tile(const PrefillItem *item, const QueryTile *tile, MaskCoverage coverage) {
    const AttentionJob *job = item->job;
    Columns columns = coverage == SEES_ALL ? item->stretch : without_ends(job, tile, item->stretch, SEES_NONE);
    alignas(CACHE_LINE) Queries kept;
    TileScores scores = {.scores = item->scores,
                         .count = columns.count,
                         .lanes = tile->count,
                         .maxima = tile->maxima,
                         .totals = tile->totals,
                         .kept = kept};
    score_keys(item, tile, columns);
    if (job->a->params.soft_cap != 0) cap_scores(job, &scores);
    if (coverage == SEES_SOME) add_biases(item, tile, columns, scores);
    accumulate_values(item, tile, columns, &scores);
}

static void attend_to_stretch(const PrefillItem *item) {
    bool is_read = false;
    for (const QueryTile *tile = item->tiles; tile < item->tiles + item->tile_count; tile++) {
        MaskCoverage coverage = coverage_of_tile(item->job, tile, item->stretch);
        if (coverage == SEES_NONE) continue;
        if (!is_read) {
            read_keys(item);
            read_values(item);
            is_read = true;
        }
        attend_with_tile(item, tile, coverage);
    }
}

/* ---- Items ---- */

/* Later tokens see more, so their items go first, and the threads end together on the short ones. */
static bool run_item(const AttentionJob *job, const AttentionPlan *plan, size_t number, float *own, float *shared) {
    size_t groups = plan->item_count / plan->prefill.chunks;
    size_t chunk = plan->prefill.chunks - 1 - number / groups;
    size_t first_head = number % groups * job->group; /* among those of all streams */
    size_t first = chunk * plan->prefill.tiles * QUERY_LANES;
    size_t end = MIN(first + plan->prefill.tiles * QUERY_LANES, rows_in_group(job));
    QueryTile tiles[MOST_TILES];
    PrefillItem item = {.job = job,
                        .first_head = first_head % job->heads,
                        .stream = first_head / job->heads,
                        .tiles = tiles,
                        .tile_count = divide_up(end - first, QUERY_LANES)};
    lay_out_stretch(&item, own);
    for (size_t i = 0; i < item.tile_count; i++) {
        tiles[i].first = first + i * QUERY_LANES;
        tiles[i].count = MIN(end - tiles[i].first, QUERY_LANES);
        lay_out_tile(job, &tiles[i], own + stretch_floats(job) + i * tile_floats(job));
        start_tile(&item, &tiles[i]);
    }

    size_t first_seen = mask_row(job, token_of(&item, first), 0, 0).visible.first;
    size_t end_seen = mask_row(job, token_of(&item, end - 1), 0, 0).visible.end;
    for (size_t column = first_seen / BLOCK_TOKENS * BLOCK_TOKENS; column < end_seen; column += STRETCH) {
        item.stretch = (Columns){.stream = item.stream, .first = column, .count = MIN(end_seen - column, STRETCH)};
        attend_to_stretch(&item);
    }

    bool is_finite = true;
    for (size_t i = 0; i < item.tile_count; i++)
        is_finite &= finish_tile(&item, &tiles[i]);
    return is_finite;
}

AttentionPlan plan_prefill(const AttentionJob *job) {
    size_t groups = job->streams * job->heads / job->group;
    size_t tiles_in_group = divide_up(rows_in_group(job), QUERY_LANES);
    size_t most = MIN(divide_up(ITEM_FLOATS, tile_floats(job)), MOST_TILES);
    size_t wanted_chunks = divide_up(ITEMS_PER_THREAD * job->threads, groups);
    size_t tiles = divide_up(tiles_in_group, MAX(wanted_chunks, divide_up(tiles_in_group, most)));
    size_t chunks = divide_up(tiles_in_group, tiles);
    return (AttentionPlan){.item_count = groups * chunks,
                           .worker_floats = stretch_floats(job) + tiles * tile_floats(job),
                           .run_item = run_item,
                           .prefill = {.tiles = tiles, .chunks = chunks}};
}
