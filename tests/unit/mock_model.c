#include "mock_model.h"

#include <math.h>

#include "support.h"

enum { FIRST_WORD = 32, STORE_PADDING = 31 }; /* a block takes a page, so that discarding one shows */

typedef struct {
    uint32_t value, padding[STORE_PADDING];
} MockCell;

static uint32_t mix(uint32_t hash, uint32_t value) {
    hash = (hash ^ value) * 0x9e3779b1 + 1;
    return hash ^ hash >> 15;
}

static uint32_t cell_value(int32_t token, size_t position) { return mix((uint32_t)token, (uint32_t)position << 8); }

static void write_logits(uint32_t hash, float *logits) {
    for (size_t i = 0; i < MOCK_WIDTH; i++)
        logits[i] = -INFINITY;
    logits[0] = -1 - (float)(hash & 0xffff);
    logits[1] = -1 - (float)(hash >> 16);
    logits[FIRST_WORD + hash % (MOCK_WIDTH - FIRST_WORD)] = 0;
}

/* ---- From the tokens alone ---- */

static uint32_t plain_hash(const CacheLayout *layout, const int32_t *tokens, size_t count) {
    uint32_t hash = 0;
    if (layout->states.stores.count) {
        for (size_t i = 0; i < count; i++)
            hash = mix(hash, (uint32_t)tokens[i]);
    }
    for (size_t group = 0; group < layout->group_count; group++) {
        CellRange cells = visible_cells(layout->groups[group].rule, count - 1, count);
        for (size_t i = cells.first; i < cells.end; i++)
            hash = mix(hash, cell_value(tokens[i], i));
    }
    return hash;
}

void mock_logits(const MockModel *mock, const int32_t *tokens, size_t count, float logits[MOCK_WIDTH]) {
    write_logits(plain_hash(&mock->layout, tokens, count), logits);
}

int32_t mock_next_token(const MockModel *mock, const int32_t *tokens, size_t count) {
    return (int32_t)(FIRST_WORD + plain_hash(&mock->layout, tokens, count) % (MOCK_WIDTH - FIRST_WORD));
}

/* ---- From the cache ---- */

static uint32_t *cell_in(const MockModel *mock, const BlockTables *tables, size_t segment, size_t group,
                         size_t position) {
    int32_t block = tables->blocks[group].at[(size_t)tables->block_begins.at[segment] + position / BLOCK_TOKENS];
    const Mapping *store = cache_blocks(mock->cache, group)->stores;
    size_t cell = (size_t)block * BLOCK_TOKENS + position % BLOCK_TOKENS;
    assert_true(block >= 0 && (cell + 1) * sizeof(MockCell) <= store->size);
    return &((MockCell *)store->data)[cell].value;
}

static uint32_t *state_in(const MockModel *mock, int32_t slot) {
    const Mapping *store = cache_states(mock->cache)->stores;
    assert_true(slot >= 0 && ((size_t)slot + 1) * mock->layout.states.entry_bytes <= store->size);
    return (uint32_t *)(store->data + (size_t)slot * mock->layout.states.entry_bytes);
}

/* Gives the next state, and stores it if it has a slot. */
static uint32_t advance_state(const MockModel *mock, const BlockTables *tables, size_t segment, uint32_t state,
                              int32_t token, size_t tokens_left) {
    const int32_t *slots = tables->slots.at + tables->slot_begins.at[segment];
    size_t written = (size_t)(tables->slot_begins.at[segment + 1] - tables->slot_begins.at[segment]) - 1;
    state = mix(state, (uint32_t)token);
    if (tokens_left < written) *state_in(mock, slots[1 + tokens_left]) = state;
    return state;
}

static uint32_t attend(const MockModel *mock, const BlockTables *tables, size_t segment, size_t position,
                       uint32_t hash) {
    for (size_t group = 0; group < mock->layout.group_count; group++) {
        CellRange cells = visible_cells(mock->layout.groups[group].rule, position, position + 1);
        for (size_t i = cells.first; i < cells.end; i++)
            hash = mix(hash, *cell_in(mock, tables, segment, group, i));
    }
    return hash;
}

/* Gives the end of its rows of logits. */
static float *run_segment(const MockModel *mock, const Segment *segment, size_t index, const BlockTables *tables,
                          float *logits) {
    bool has_states = mock->layout.states.stores.count;
    uint32_t state = has_states ? *state_in(mock, tables->slots.at[tables->slot_begins.at[index]]) : 0;
    for (size_t t = 0; t < segment->count; t++) {
        size_t position = (size_t)tables->past_lengths.at[index] + t;
        size_t tokens_left = segment->count - 1 - t;
        if (has_states) state = advance_state(mock, tables, index, state, segment->tokens[t], tokens_left);
        if (tokens_left >= rows_computed(segment)) continue;
        uint32_t hash = attend(mock, tables, index, position, state);
        if (mock->errs_one_in && hash % mock->errs_one_in == 0) hash++;
        write_logits(hash, logits);
        if (mock->poison && segment->tokens[t] == mock->poison) logits[0] = NAN;
        logits += MOCK_WIDTH;
    }
    return logits;
}

static void store_cells(const MockModel *mock, const Segment *segment, size_t index, const BlockTables *tables) {
    for (size_t group = 0; group < mock->layout.group_count; group++) {
        for (size_t t = 0; t < segment->count; t++) {
            size_t position = (size_t)tables->past_lengths.at[index] + t;
            *cell_in(mock, tables, index, group, position) = cell_value(segment->tokens[t], position);
        }
    }
}

static double step_seconds(const MockModel *mock, const Batch *batch, const BlockTables *tables) {
    double seconds = mock->step_cost;
    for (size_t i = 0; i < batch->count; i++) {
        double count = (double)batch->segments[i].count;
        seconds += count * (mock->token_cost + mock->cell_cost * (tables->past_lengths.at[i] + count / 2));
    }
    return seconds;
}

/* All segments store before any attends, as in the op, so that one which writes to another's block shows. */
static const float *mock_step(void *model, const Batch *batch, const BlockTables *tables, size_t floats, Error *err) {
    static float logits[CHUNK_TOKENS * MOCK_WIDTH];
    MockModel *mock = model;
    size_t tokens = (size_t)tables->token_begins.at[batch->count];
    assert_in_range(tokens, 1, CHUNK_TOKENS);
    assert_true(cache_used_bytes(mock->cache) <= cache_limit(mock->cache));
    mock->tokens_run += tokens;
    mock->most_bytes_used = MAX(mock->most_bytes_used, cache_used_bytes(mock->cache));
    mock->widest_batch = MAX(mock->widest_batch, batch->count);
    mock->steps_run++;
    mock->seconds += step_seconds(mock, batch, tables);
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->segments[i].undoable) mock->longest_undoable_step = MAX(mock->longest_undoable_step, tokens);
    }

    for (size_t i = 0; i < batch->count; i++)
        store_cells(mock, &batch->segments[i], i, tables);
    if (mock->fails_next_step) {
        mock->fails_next_step = false;
        fail(err, DECANT_FAILED, "the mock failed");
        return NULL;
    }
    float *end = logits;
    for (size_t i = 0; i < batch->count; i++)
        end = run_segment(mock, &batch->segments[i], i, tables, end);
    assert_int_equal(end - logits, floats);
    return logits;
}

/* ---- Making one ---- */

static void add_group(CacheLayout *layout, MaskRule rule, Error *err) {
    size_t group = cache_layout_group(layout, rule, err);
    pool_layout_add(&layout->groups[group], (Store){"cells", BLOCK_TOKENS * sizeof(MockCell)}, err);
}

bool mock_init(MockModel *mock, unsigned layers, size_t limit, Error *err) {
    CacheLayout *layout = &mock->layout;
    layout->has_snapshots = true;
    if (layers & MOCK_FULL) add_group(layout, (MaskRule){.window = 0}, err);
    if (layers & MOCK_WINDOW) add_group(layout, (MaskRule){.window = 40}, err);
    if (layers & MOCK_CHUNKS) add_group(layout, (MaskRule){.reach = DECANT_REACH_CHUNK, .window = 70}, err);
    if (layers & MOCK_STATES) pool_layout_add(&layout->states, (Store){"state", 8192}, err);
    if (failed(err)) return false;
    mock->cache = cache_create(layout, limit, err);
    if (!mock->cache) return false;
    RuntimeSetup setup = {.cache = mock->cache,
                          .step = mock_step,
                          .model = mock,
                          .width = MOCK_WIDTH,
                          .capacity = MOCK_CAPACITY,
                          .gives_logits = true};
    return runtime_init(&mock->runtime, setup, err);
}

void mock_free(MockModel *mock) {
    runtime_free(&mock->runtime);
    cache_destroy(mock->cache);
    cache_layout_free(&mock->layout);
}
