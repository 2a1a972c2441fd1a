#include "runtime/engine.h"

#include "openvino/compiled.h"
#include "openvino/fork.h"
#include "runtime/sequence.h"

struct Engine {
    Sequence *sequence; /* under packed attention; and under OpenVINO's, the next */
    Compiled compiled;
    bool profiled;

    /* The memory of the inputs */
    int64_t ids[CHUNK_TOKENS], positions[CHUNK_TOKENS];
    int32_t output_rows[CHUNK_TOKENS];
    struct {
        Mappings caches, states;
        VEC(int32_t) blocks; /* ours is the only sequence, so it has blocks 0, 1, 2, ... */
        int32_t past, end, token_bounds[2], block_bounds[2];
        int32_t state_blocks[2], state_bounds[2],
            snapshot_interval; /* states are read from block 0, and go back there */
    } pages;
    struct {
        VEC(int64_t) ones;
        int32_t beam;
    } sdpa;

    struct {
        size_t length;
        VEC(uint8_t) states; /* one after the other */
    } mark;
};

/* Untouched pages cost nothing, so each cache is reserved for the whole context. */
static bool bind_tables(Engine *engine, int32_t capacity, Error *err) {
    BridgeInput input;
    for (size_t i = 0; engine->compiled.bridge->input(engine->compiled.model, i, &input); i++) {
        bool is_state = strstr(input.name, "_state_table.");
        if (!is_state && !strstr(input.name, "_cache.")) continue;
        Binding table = {input.name, .rank = input.rank,
                         .dims = {is_state ? 1 : divide_up((size_t)capacity, BLOCK_TOKENS)}};
        size_t bytes = table.dims[0] * input.element_bytes;
        for (size_t axis = 1; axis < input.rank; axis++)
            bytes *= table.dims[axis] = (size_t)input.dims[axis];
        Mapping memory = {0};
        if (!mapping_reserve(&memory, bytes, err))
            return error_wrap(err,
                              "no room for a context of %d tokens; choose a shorter one with the option context_length",
                              capacity);
        table.data = memory.data;
        if (!(is_state ? vec_push(&engine->pages.states, memory, err) : vec_push(&engine->pages.caches, memory, err)))
            mapping_close(&memory);
        if (failed(err) || !compiled_bind(&engine->compiled, &table, 1, err)) return false;
    }
    return true;
}

static bool start(Engine *engine, const decant_graph *graph, int32_t capacity, const decant_options *options,
                  Error *err) {
    if (options->keep_caches || options->pass)
        return fail(err, DECANT_BAD_ARGUMENT,
                    "a context owns its caches, so it takes neither the option keep_caches nor the option pass");
    engine->profiled = options->profile;
    if (wants_packed_attention(graph, options))
        return (engine->sequence =
                    sequence_create(graph, capacity, options, &engine->pages.caches, &engine->pages.states, err));
    engine->pages.state_bounds[1] = COUNT(engine->pages.state_blocks);
    engine->pages.snapshot_interval = capacity; /* at 0, Mamba-2's kernel would not store even the last state */
    Target target = {options, DECANT_FORM_GENAI, .keep_output_rows = true};
    return compiled_make(&engine->compiled, graph, target, err) && bind_tables(engine, capacity, err);
}

Engine *engine_create(const decant_graph *graph, int32_t capacity, const decant_options *options, Error *err) {
    Engine *engine = heap_array(1, sizeof *engine, err);
    if (engine && start(engine, graph, capacity, options, err)) return engine;
    engine_destroy(engine);
    return NULL;
}

void engine_destroy(Engine *engine) {
    if (!engine) return;
    sequence_destroy(engine->sequence);
    compiled_free(&engine->compiled);
    for (size_t i = 0; i < engine->pages.caches.count; i++)
        mapping_close(&engine->pages.caches.at[i]);
    for (size_t i = 0; i < engine->pages.states.count; i++)
        mapping_close(&engine->pages.states.at[i]);
    free(engine->pages.caches.at);
    free(engine->pages.states.at);
    free(engine->pages.blocks.at);
    free(engine->sdpa.ones.at);
    free(engine->mark.states.at);
    free(engine);
}

static const Compiled *compiled_of(const Engine *engine) {
    return engine->sequence ? sequence_compiled(engine->sequence) : &engine->compiled;
}

int engine_threads(const Engine *engine) { return compiled_of(engine)->bridge->threads(compiled_of(engine)->model); }

bool engine_profile(Engine *engine, BridgeReport *report, void *user, Error *err) {
    if (!engine->profiled) return fail(err, DECANT_BAD_ARGUMENT, "make the context with the option profile");
    if (!fork_check(err)) return false;
    Error theirs = {0};
    return compiled_of(engine)->bridge->profile(compiled_of(engine)->model, report, user, &theirs) ||
           fail_in_openvino(&theirs, "give its profile", err);
}

static bool bind_paged(Engine *engine, const Chunk *chunk, Error *err) {
    size_t end = chunk->past + chunk->count, blocks = divide_up(end, BLOCK_TOKENS);
    for (size_t block = engine->pages.blocks.count; block < blocks; block++)
        if (!vec_push(&engine->pages.blocks, (int32_t)block, err)) return false;
    engine->pages.past = (int32_t)chunk->past;
    engine->pages.end = (int32_t)end;
    engine->pages.token_bounds[1] = (int32_t)chunk->count;
    engine->pages.block_bounds[1] = (int32_t)blocks;
    const Binding bindings[] = {
        {"input_ids", engine->ids, 1, {chunk->count}},
        {"position_ids", engine->positions, 1, {chunk->count}},
        {"past_lens", &engine->pages.past, 1, {1}},
        {"subsequence_begins", engine->pages.token_bounds, 1, {2}},
        {"block_indices", engine->pages.blocks.at, 1, {blocks}},
        {"block_indices_begins", engine->pages.block_bounds, 1, {2}},
        {"max_context_len", &engine->pages.end, 0, {0}},
        {"la.past_lens", &engine->pages.past, 1, {1}},
        {"la.block_indices", engine->pages.state_blocks, 1, {2}},
        {"la.block_indices_begins", engine->pages.state_bounds, 1, {2}},
        {"la.cache_interval", &engine->pages.snapshot_interval, 1, {1}},
    };
    return compiled_bind(&engine->compiled, bindings, COUNT(bindings), err);
}

static bool bind_sdpa(Engine *engine, const Chunk *chunk, Error *err) {
    size_t end = chunk->past + chunk->count;
    while (engine->sdpa.ones.count < end)
        if (!vec_push(&engine->sdpa.ones, 1, err)) return false;
    const Binding bindings[] = {
        {"input_ids", engine->ids, 2, {1, chunk->count}},
        {"position_ids", engine->positions, 2, {1, chunk->count}},
        {"attention_mask", engine->sdpa.ones.at, 2, {1, end}},
        {"beam_idx", &engine->sdpa.beam, 1, {1}},
    };
    return compiled_bind(&engine->compiled, bindings, COUNT(bindings), err);
}

bool engine_step(Engine *engine, const Chunk *chunk, Error *err) {
    if (engine->sequence) return sequence_step(engine->sequence, chunk, err);
    for (size_t i = 0; i < chunk->count; i++) {
        engine->ids[i] = chunk->tokens[i];
        engine->positions[i] = (int64_t)(chunk->past + i);
    }
    size_t rows = chunk->logit_rows;
    for (size_t i = 0; i < rows; i++)
        engine->output_rows[i] = (int32_t)(chunk->count - rows + i);
    const Compiled *compiled = &engine->compiled;
    return compiled_bind(compiled, &(Binding){"output_rows", engine->output_rows, 4, {1, 1, 1, rows}}, 1, err) &&
           (compiled->paged ? bind_paged : bind_sdpa)(engine, chunk, err) &&
           compiled_run(compiled, "logits", chunk->logits, chunk->logit_rows * chunk->vocabulary_size, err);
}

static bool reset(Engine *engine, Error *err) {
    if (!fork_check(err)) return false;
    engine->mark.length = 0;
    for (size_t i = 0; i < engine->pages.states.count; i++)
        memset(engine->pages.states.at[i].data, 0, engine->pages.states.at[i].size);
    Error theirs = {0};
    return engine->sequence || engine->compiled.bridge->reset_state(engine->compiled.model, &theirs) ||
           fail_in_openvino(&theirs, "empty the cache", err);
}

bool engine_needs_marks(const Engine *engine) { return engine->pages.states.count; }

bool engine_mark(Engine *engine, size_t length, Error *err) {
    engine->mark.length = engine->mark.states.count = 0;
    for (size_t i = 0; i < engine->pages.states.count; i++) {
        Mapping state = engine->pages.states.at[i];
        if (!vec_reserve(&engine->mark.states, state.size, err)) return false;
        memcpy(engine->mark.states.at + engine->mark.states.count, state.data, state.size);
        engine->mark.states.count += state.size;
    }
    engine->mark.length = length;
    return true;
}

/* Pages past the end are simply written again. */
size_t engine_rewind(Engine *engine, size_t length, Error *err) {
    if (engine_needs_marks(engine)) length = length < engine->mark.length ? 0 : engine->mark.length;
    if (!length || !(engine->compiled.paged || engine->sequence)) {
        reset(engine, err);
        return 0;
    }
    for (size_t i = 0, at = 0; i < engine->pages.states.count; at += engine->pages.states.at[i++].size)
        memcpy(engine->pages.states.at[i].data, engine->mark.states.at + at, engine->pages.states.at[i].size);
    return length;
}
