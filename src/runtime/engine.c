#include "runtime/engine.h"

#include "base/mapping.h"
#include "runtime/compiled.h"

enum { BLOCK_TOKENS = 32 }; /* the only size that the CPU's PagedAttention takes */

struct Engine {
    Compiled compiled;
    bool paged;

    /* The memory of the inputs */
    int64_t ids[CHUNK_TOKENS], positions[CHUNK_TOKENS];
    int32_t output_rows[CHUNK_TOKENS];
    struct {
        VEC(Mapping) caches;
        VEC(int32_t) blocks; /* ours is the only sequence, so it has blocks 0, 1, 2, ... */
        int32_t past, end, token_bounds[2], block_bounds[2];
    } pages;
    struct {
        VEC(int64_t) ones;
        int32_t beam;
    } sdpa;
};

/* Untouched pages cost nothing, so each cache is reserved for the whole context. */
static bool bind_caches(Engine *engine, int32_t capacity, Error *err) {
    BridgeInput input;
    for (size_t i = 0; engine->compiled.bridge->input(engine->compiled.model, i, &input); i++) {
        if (strncmp(input.name, "key_cache.", 10) != 0 && strncmp(input.name, "value_cache.", 12) != 0) continue;
        size_t dims[] = {divide_up((size_t)capacity, BLOCK_TOKENS), (size_t)input.dims[1], (size_t)input.dims[2],
                         (size_t)input.dims[3]};
        Mapping cache = {0};
        if (!vec_reserve(&engine->pages.caches, 1, err) ||
            !mapping_reserve(&cache, dims[0] * dims[1] * dims[2] * dims[3] * input.element_bytes, err))
            return error_wrap(err, "no room for a context of %d tokens; choose a shorter one with -c", capacity);
        engine->pages.caches.at[engine->pages.caches.count++] = cache;
        Error theirs = {0};
        if (!engine->compiled.bridge->bind(engine->compiled.model, input.name, COUNT(dims), dims, cache.data, &theirs))
            return fail_in_openvino(&theirs, "use the cache", err);
    }
    return true;
}

static bool start(Engine *engine, const decant_graph *graph, int32_t capacity, const decant_options *options,
                  Error *err) {
    if (options->keep_caches || options->pass)
        return fail(err, DECANT_BAD_ARGUMENT,
                    "a context owns its caches, so it takes neither `keep_caches` nor `pass`");
    engine->paged = runs_on_cpu(options) && options->attention != DECANT_ATTENTION_SDPA;
    Target target = {options, DECANT_FORM_GENAI, .keep_output_rows = true};
    return compiled_make(&engine->compiled, graph, target, engine->paged, err) && bind_caches(engine, capacity, err);
}

Engine *engine_create(const decant_graph *graph, int32_t capacity, const decant_options *options, Error *err) {
    Engine *engine = heap_array(1, sizeof *engine, err);
    if (engine && start(engine, graph, capacity, options, err)) return engine;
    engine_destroy(engine);
    return NULL;
}

void engine_destroy(Engine *engine) {
    if (!engine) return;
    compiled_free(&engine->compiled);
    for (size_t i = 0; i < engine->pages.caches.count; i++) mapping_close(&engine->pages.caches.at[i]);
    free(engine->pages.caches.at);
    free(engine->pages.blocks.at);
    free(engine->sdpa.ones.at);
    free(engine);
}

int engine_threads(const Engine *engine) { return engine->compiled.bridge->threads(engine->compiled.model); }

typedef struct {
    const char *name;
    void *data;
    size_t rank, dims[4];
} Binding;

static bool run(Engine *engine, const Binding *bindings, size_t count, const Chunk *chunk, Error *err) {
    Error theirs = {0};
    const Bridge *bridge = engine->compiled.bridge;
    bool bound = bridge->bind(engine->compiled.model, "output_rows", 4, (size_t[]){1, 1, 1, chunk->logit_rows},
                              engine->output_rows, &theirs);
    for (const Binding *b = bindings; bound && b < bindings + count; b++)
        bound = bridge->bind(engine->compiled.model, b->name, b->rank, b->dims, b->data, &theirs);
    return (bound && bridge->infer(engine->compiled.model, &theirs) &&
            bridge->read(engine->compiled.model, "logits", chunk->logits, chunk->logit_rows * chunk->vocabulary_size,
                         &theirs)) ||
           fail_in_openvino(&theirs, "run the model", err);
}

static bool step_paged(Engine *engine, const Chunk *chunk, Error *err) {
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
    };
    return run(engine, bindings, COUNT(bindings), chunk, err);
}

static bool step_sdpa(Engine *engine, const Chunk *chunk, Error *err) {
    size_t end = chunk->past + chunk->count;
    while (engine->sdpa.ones.count < end)
        if (!vec_push(&engine->sdpa.ones, 1, err)) return false;
    const Binding bindings[] = {
        {"input_ids", engine->ids, 2, {1, chunk->count}},
        {"position_ids", engine->positions, 2, {1, chunk->count}},
        {"attention_mask", engine->sdpa.ones.at, 2, {1, end}},
        {"beam_idx", &engine->sdpa.beam, 1, {1}},
    };
    return run(engine, bindings, COUNT(bindings), chunk, err);
}

bool engine_step(Engine *engine, const Chunk *chunk, Error *err) {
    for (size_t i = 0; i < chunk->count; i++) {
        engine->ids[i] = chunk->tokens[i];
        engine->positions[i] = (int64_t)(chunk->past + i);
    }
    for (size_t i = 0; i < chunk->logit_rows; i++)
        engine->output_rows[i] = (int32_t)(chunk->count - chunk->logit_rows + i);
    return (engine->paged ? step_paged : step_sdpa)(engine, chunk, err);
}

bool engine_reset(Engine *engine, Error *err) {
    Error theirs = {0};
    return engine->compiled.bridge->reset_state(engine->compiled.model, &theirs) ||
           fail_in_openvino(&theirs, "empty the cache", err);
}
