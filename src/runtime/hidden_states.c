#include "runtime/hidden_states.h"

#include "arch/arch.h"
#include "source/graph.h"

static const SourceNode *output_named(const Source *graph, const char *name) {
    for (const SourceOutput *output = graph->outputs.at; output < vec_end(&graph->outputs); output++) {
        if (!strcmp(output->name, name)) return &graph->nodes.at[output->node];
    }
    return NULL;
}

bool hidden_states_init(HiddenStates *states, const decant_graph *graph, bool is_exact, CacheLayout *layout,
                        Error *err) {
    const SourceNode *hidden = output_named(graph, OTHER_HIDDEN_OUTPUT);
    if (!hidden) return true;
    states->width = (size_t)hidden->shape[0];
    states->type = type_of(is_exact ? TYPE_F32 : TYPE_F16);
    states->group = cache_layout_group(layout, (MaskRule){.reach = DECANT_REACH_BACK}, err);
    if (failed(err)) return false;
    PoolLayout *pool = &layout->groups[states->group];
    states->store = pool->stores.count;
    Store store = {.name = "decant.hidden", .entry_bytes = BLOCK_TOKENS * type_bytes(states->type, states->width)};
    return pool_layout_add(pool, store, err);
}

void hidden_states_free(HiddenStates *states) { free(states->other_rows.at); }

/* They come before the segment's output rows. */
static size_t other_row_count(const Segment *segment) { return segment->count - rows_computed(segment); }

bool hidden_states_bind(HiddenStates *states, const Compiled *compiled, const Batch *batch, Error *err) {
    if (!states->width) return true;
    Table *rows = &states->other_rows;
    rows->count = 0;
    size_t first = 0;
    for (const Segment *segment = batch->segments; segment < batch->segments + batch->count; segment++) {
        if (!vec_reserve(rows, segment->count, err)) return false;
        for (size_t i = 0; i < other_row_count(segment); i++)
            rows->at[rows->count++] = (int32_t)(first + i);
        first += segment->count;
    }
    return compiled_bind_list(compiled, compiled_input(compiled, OTHER_ROWS_INPUT), rows->at, rows->count, err);
}

static void *cached_row(const HiddenStates *states, const Cache *cache, SequenceId id, size_t position) {
    size_t cell = (size_t)cache_block_at(cache, id, states->group, position) * BLOCK_TOKENS + position % BLOCK_TOKENS;
    uint8_t *store = cache_blocks(cache, states->group)->stores[states->store].data;
    return store + cell * type_bytes(states->type, states->width);
}

static void write_row(const HiddenStates *states, const Kernels *kernels, const float *state, void *row) {
    if (states->type->id == TYPE_F16)
        kernels->attention.narrow(state, states->width, row);
    else
        memcpy(row, state, states->width * sizeof *state);
}

bool hidden_states_write(const HiddenStates *states, const Compiled *compiled, const Cache *cache, const Batch *batch,
                         Error *err) {
    if (!states->width) return true;
    const float *of_outputs = compiled_output(compiled, HIDDEN_OUTPUT, batch_rows_computed(batch) * states->width, err);
    const float *of_others =
        compiled_output(compiled, OTHER_HIDDEN_OUTPUT, states->other_rows.count * states->width, err);
    if (failed(err)) return false;

    for (const Segment *segment = batch->segments; segment < batch->segments + batch->count; segment++) {
        size_t past = cache_length(cache, segment->sequence);
        for (size_t i = 0; i < segment->count; i++) {
            const float **next = i < other_row_count(segment) ? &of_others : &of_outputs;
            void *row = cached_row(states, cache, segment->sequence, past + i);
            write_row(states, &compiled->serialized.kernels, *next, row);
            *next += states->width;
        }
    }
    return true;
}

void hidden_states_read(const HiddenStates *states, const Compiled *compiled, const Cache *cache, SequenceId id,
                        size_t position, float *out) {
    assert(states->width && position < cache_length(cache, id));
    const void *row = cached_row(states, cache, id, position);
    expand_weights(&compiled->serialized.kernels, states->type, row, states->width, out);
}
