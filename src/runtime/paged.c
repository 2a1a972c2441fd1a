/* The executor for a cache of blocks. Our paged ops and OpenVINO's take the same tables under the same names, so it
 * binds whichever of them the model has. */
#include "runtime/token_inputs.h"

typedef struct {
    Executor base;
    TokenInputs tokens;
    const BridgeInput *past_lengths, *token_begins, *blocks[MOST_GROUPS], *block_begins, *slots, *slot_begins;

    /* Only OpenVINO's ops have these. */
    const BridgeInput *longest_length, *state_past_lengths, *snapshot_intervals;
    int32_t longest;
    Table intervals;
} PagedExecutor;

/* ---- The stores ---- */

static size_t entry_bytes_of(const BridgeInput *input) {
    size_t bytes = input->element_bytes;
    for (size_t axis = 1; axis < input->rank; axis++)
        bytes *= (size_t)input->dims[axis];
    return bytes;
}

/* OpenVINO's paging pass gives these inputs their names, and compiling their shapes. */
bool read_openvino_layout(const Compiled *compiled, CacheLayout *layout, Error *err) {
    PoolLayout *blocks = &layout->groups[cache_layout_group(layout, (MaskRule){0}, err)];
    for (const BridgeInput *input = compiled->inputs; input < compiled->inputs + compiled->input_count; input++) {
        Str name = str_of(input->name);
        if (str_starts(name, "key_cache.") || str_starts(name, "value_cache."))
            pool_layout_add(blocks, (Store){input->name, entry_bytes_of(input)}, err);
        else if (str_holds(name, str_of("_state_table.")))
            pool_layout_add(&layout->states, (Store){input->name, entry_bytes_of(input)}, err);
    }
    return !failed(err);
}

/* The first axis takes whatever the others leave. */
static bool bind_store(const Compiled *compiled, const char *name, Mapping memory, Error *err) {
    const BridgeInput *input = compiled_input(compiled, name);
    if (!input) return true;
    size_t dims[COUNT(input->dims)] = {memory.size / entry_bytes_of(input)};
    for (size_t axis = 1; axis < input->rank; axis++)
        dims[axis] = (size_t)input->dims[axis];
    return compiled_bind_input(compiled, input, input->rank, dims, memory.data, err);
}

static bool bind_pool(const Compiled *compiled, const Pool *pool, Error *err) {
    for (size_t i = 0; i < pool->layout->stores.count; i++) {
        if (!bind_store(compiled, pool->layout->stores.at[i].name, pool->stores[i], err)) return false;
    }
    return true;
}

/* ---- A step ---- */

static void bind_table(const PagedExecutor *executor, const BridgeInput *input, const Table *table, Error *err) {
    if (!failed(err)) compiled_bind_list(executor->base.compiled, input, table->at, table->count, err);
}

/* A longest length that is too small corrupts OpenVINO's heap. An interval of 0 would keep Mamba-2's kernel from
 * storing even the last state; one that no sequence reaches makes it store just that. */
static void bind_openvino_extras(PagedExecutor *executor, const Batch *batch, const BlockTables *tables, Error *err) {
    executor->longest = 0;
    for (size_t i = 0; i < batch->count; i++)
        executor->longest = MAX(executor->longest, tables->past_lengths.at[i] + (int32_t)batch->segments[i].count);
    bind_table(executor, executor->longest_length, &(Table){.at = &executor->longest, .count = 1}, err);

    executor->intervals.count = 0;
    for (size_t i = 0; i < batch->count; i++)
        (void)vec_push(&executor->intervals, executor->longest + 1, err);
    bind_table(executor, executor->snapshot_intervals, &executor->intervals, err);
    bind_table(executor, executor->state_past_lengths, &tables->past_lengths, err);
}

static bool run(Executor *base, const Batch *batch, const BlockTables *tables, Error *err) {
    PagedExecutor *executor = (PagedExecutor *)base;
    token_inputs_bind(&executor->tokens, base->compiled, batch, tables, err);
    bind_table(executor, executor->past_lengths, &tables->past_lengths, err);
    bind_table(executor, executor->token_begins, &tables->token_begins, err);
    for (size_t group = 0; group < MOST_GROUPS; group++)
        bind_table(executor, executor->blocks[group], &tables->blocks[group], err);
    bind_table(executor, executor->block_begins, &tables->block_begins, err);
    bind_table(executor, executor->slots, &tables->slots, err);
    bind_table(executor, executor->slot_begins, &tables->slot_begins, err);
    if (executor->longest_length) bind_openvino_extras(executor, batch, tables, err);
    if (failed(err)) return false;
    return compiled_run(base->compiled, err);
}

/* ---- Making one ---- */

static void destroy(Executor *base) {
    PagedExecutor *executor = (PagedExecutor *)base;
    token_inputs_free(&executor->tokens);
    free(executor->intervals.at);
    free(executor);
}

static void find_tables(PagedExecutor *executor, const Compiled *compiled) {
    executor->past_lengths = compiled_input(compiled, PAST_LENGTHS_INPUT);
    executor->token_begins = compiled_input(compiled, TOKEN_BEGINS_INPUT);
    for (size_t group = 0; group < MOST_GROUPS; group++)
        executor->blocks[group] = compiled_input(compiled, blocks_input(group));
    executor->block_begins = compiled_input(compiled, BLOCK_BEGINS_INPUT);
    executor->slots = compiled_input(compiled, SLOTS_INPUT);
    executor->slot_begins = compiled_input(compiled, SLOT_BEGINS_INPUT);
    executor->longest_length = compiled_input(compiled, "max_context_len");
    executor->state_past_lengths = compiled_input(compiled, "la.past_lens");
    executor->snapshot_intervals = compiled_input(compiled, "la.cache_interval");
}

Executor *paged_executor_create(const Compiled *compiled, const decant_graph *graph, const Cache *cache, Error *err) {
    static const ExecutorClass class = {.run = run, .destroy = destroy};
    if (!bind_pool(compiled, cache_states(cache), err)) return NULL;
    for (size_t group = 0; group < cache_layout(cache)->group_count; group++) {
        if (!bind_pool(compiled, cache_blocks(cache, group), err)) return NULL;
    }
    PagedExecutor *executor = heap_array(1, sizeof *executor, err);
    if (!executor) return NULL;
    executor->base = (Executor){&class, compiled};
    token_inputs_init(&executor->tokens, compiled, graph);
    find_tables(executor, compiled);
    return &executor->base;
}
