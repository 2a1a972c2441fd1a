/* Attention for many queries. The queries of one group of heads, token after token, are cut into tiles. An item is a
 * few tiles, which go through the cache together and share each block of it once that is in f32. */
#include "kernels/finite.h"
#include "ops/attention/job.h"

enum { BLOCK = MOST_SIGHTED, MOST_TILES = 12, ITEM_FLOATS = 64 << 10 /* the tiles stay in the second cache */ };

typedef struct {
    size_t first, count; /* among the group's queries */
    Queries *queries, *sums;
    float *peaks, *totals;
    const char *masks[QUERY_LANES];
    float slopes[QUERY_LANES];
} QueryTile;

typedef struct {
    const Job *job;
    size_t first_head, stream;
    float *keys, *values;
    Queries *scores;
    QueryTile tiles[MOST_TILES];
    size_t tile_count;
} Item;

static size_t token_of(const Item *item, size_t query) { return query / item->job->group; }
static size_t head_of(const Item *item, size_t query) { return item->first_head + query % item->job->group; }

static size_t block_floats(const Job *job) { return BLOCK * (job->key_width + job->value_width + QUERY_LANES); }
static size_t tile_floats(const Job *job) { return QUERY_LANES * (job->key_width + job->value_width + 2); }

static void start_tile(const Item *item, QueryTile *tile, float *memory) {
    const Job *job = item->job;
    memset(memory, 0, tile_floats(job) * sizeof *memory);
    tile->queries = (Queries *)memory;
    tile->sums = tile->queries + job->key_width;
    tile->peaks = tile->sums[job->value_width];
    tile->totals = tile->peaks + QUERY_LANES;
    for (size_t lane = 0; lane < QUERY_LANES; lane++)
        tile->peaks[lane] = NO_SCORE_YET.peak;
    for (size_t lane = 0; lane < tile->count; lane++) {
        size_t token = token_of(item, tile->first + lane), head = head_of(item, tile->first + lane);
        read_query(job, token, head, item->stream, item->keys);
        for (size_t i = 0; i < job->key_width; i++)
            tile->queries[i][lane] = item->keys[i];
        tile->masks[lane] = mask_of(job, token, head, item->stream);
        tile->slopes[lane] = slope_of(job, head);
    }
}

static bool has_own_mask(const QueryTile *tile, size_t lane) {
    return !lane || tile->masks[lane] != tile->masks[lane - 1];
}

static MaskCoverage sight_of_tile(const Job *job, const QueryTile *tile, Columns columns) {
    MaskCoverage sight = 0;
    for (size_t lane = 0; lane < tile->count && sight != SEES_SOME; lane++)
        if (has_own_mask(tile, lane)) sight |= sight_of(job, tile->masks[lane], columns);
    return sight;
}

/* Adding minus infinity is not enough for a score that is infinite or NaN. */
static void replace_masked_scores(Queries *scores, size_t lane, const float *biases, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (biases[i] == -INFINITY) scores[i][lane] = -INFINITY;
}

static void add_biases(const Item *item, const QueryTile *tile, Columns columns) {
    float biases[BLOCK];
    for (size_t lane = 0; lane < tile->count; lane++) {
        if (has_own_mask(tile, lane)) read_biases(item->job, tile->masks[lane], columns, biases);
        float slope = tile->slopes[lane];
        for (size_t i = 0; i < columns.count; i++)
            item->scores[i][lane] += slope * biases[i];
        if (item->job->guarded) replace_masked_scores(item->scores, lane, biases, columns.count);
    }
}

/* Transposed values stay so. */
static void read_block(const Item *item, Columns columns) {
    const Job *job = item->job;
    const Strided *k = &job->a->k, *v = &job->a->v;
    const char *values = cells_of(job, v, item->first_head, item->stream);
    read_cells(job, k, cells_of(job, k, item->first_head, item->stream), columns, job->key_width, item->keys);
    if (!job->values_transposed) read_cells(job, v, values, columns, job->value_width, item->values);
    for (size_t i = 0; i < v->shape[0] && job->values_transposed; i++) {
        const char *line = values + i * v->strides[0] + columns.first * v->strides[1];
        for (size_t at = 0; at < BLOCK * v->strides[1]; at += 64)
            __builtin_prefetch(line + BLOCK * v->strides[1] + at, 0, 2);
        read_floats(job->kernels, v->type, line, v->strides[1], columns.count, item->values + i * BLOCK);
    }
}

static void attend_to_block(const Item *item, const QueryTile *tile, Columns columns, MaskCoverage sight) {
    const Job *job = item->job;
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
                      .row_step = job->values_transposed ? BLOCK : 1,
                      .depth_step = job->values_transposed ? 1 : job->value_width,
                      .guarded = job->guarded && sight == SEES_SOME};
    kernels->tile(&keys, (const Queries *)tile->queries, false, item->scores);
    if (job->a->params.soft_cap != 0) kernels->cap(*item->scores, columns.count * QUERY_LANES, job->a->params.soft_cap);
    if (sight == SEES_SOME) add_biases(item, tile, columns);
    kernels->softmax_tile(item->scores, columns.count, tile->peaks, tile->totals, tile->sums, value_rows);
    kernels->tile(&values, (const Queries *)item->scores, true, tile->sums);
}

/* Gives whether the results are all finite. */
static bool finish_tile(const Item *item, const QueryTile *tile) {
    size_t size = item->job->a->v.shape[0];
    bool is_finite = true;
    for (size_t lane = 0; lane < tile->count; lane++) {
        size_t head = head_of(item, tile->first + lane);
        float factor = final_factor(item->job, head, (OnlineSoftmax){tile->peaks[lane], tile->totals[lane]});
        float *out = result_of(item->job, token_of(item, tile->first + lane), head, item->stream);
        for (size_t i = 0; i < size; i++)
            out[i] = factor * tile->sums[i][lane];
        is_finite &= all_finite(out, size);
    }
    return is_finite;
}

/* Later tokens see more, so their items go first, and the threads end together on the short ones. */
static bool run_item(const Job *job, const Way *way, size_t number, float *own, float *shared) {
    size_t chunk = way->many.chunks - 1 - number % way->many.chunks, group = number / way->many.chunks;
    Item item = {job, group * job->group % job->heads, group * job->group / job->heads, .keys = own};
    memset(own, 0, block_floats(job) * sizeof *own); /* a tile also multiplies the rows that pad a short block */
    item.values = item.keys + BLOCK * job->key_width;
    item.scores = (Queries *)(item.values + BLOCK * job->value_width);
    size_t first = chunk * way->many.tiles * QUERY_LANES, end = job->tokens * job->group;
    for (; item.tile_count < way->many.tiles && first < end; item.tile_count++, first += QUERY_LANES) {
        QueryTile *tile = &item.tiles[item.tile_count];
        *tile = (QueryTile){.first = first, .count = MIN(end - first, QUERY_LANES)};
        start_tile(&item, tile, own + block_floats(job) + item.tile_count * tile_floats(job));
    }

    for (size_t column = 0; column < job->columns; column += BLOCK) {
        Columns columns = {item.stream, column, MIN(job->columns - column, BLOCK)};
        bool is_read = false;
        for (const QueryTile *tile = item.tiles; tile < item.tiles + item.tile_count; tile++) {
            MaskCoverage sight = sight_of_tile(job, tile, columns);
            if (sight == SEES_NONE) continue;
            if (!is_read) read_block(&item, columns);
            is_read = true;
            attend_to_block(&item, tile, columns, sight);
        }
    }

    bool is_finite = true;
    for (size_t i = 0; i < item.tile_count; i++)
        is_finite &= finish_tile(&item, &item.tiles[i]);
    return is_finite;
}

Way plan_prefill(const Job *job) {
    size_t groups = job->streams * job->heads / job->group, all = divide_up(job->tokens * job->group, QUERY_LANES);
    size_t most = MIN(divide_up(ITEM_FLOATS, tile_floats(job)), MOST_TILES);
    size_t tiles = MIN(divide_up(groups * all, 8 * job->threads), most), chunks = divide_up(all, tiles);
    return (Way){groups * chunks, block_floats(job) + tiles * tile_floats(job), .run_item = run_item,
                 .many = {tiles, chunks}};
}
