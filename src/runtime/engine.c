#include "runtime/engine.h"

#include <stdio.h>

#include "base/mapping.h"
#include "passes/pipeline.h"
#include "runtime/loader.h"
#include "serialize/xml.h"

enum { BLOCK_TOKENS = 32 }; /* the only size that the CPU's PagedAttention takes */

struct Engine {
    const Bridge *bridge;
    BridgeModel *model;
    Ir *ir; /* owns the small constants */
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

/* OpenVINO's messages come in lines, the first of which only say where they were thrown. */
static bool fail_in_openvino(const Error *theirs, const char *doing, Error *err) {
    const char *reason = theirs->message;
    for (const char *end; (end = strchr(reason, '\n')) && end[1] &&
                          (!strncmp(reason, "Exception from ", 15) || !strncmp(reason, "Check '", 7));)
        reason = end + 1;
    return fail(err, theirs->status, "OpenVINO cannot %s: %s", doing, reason);
}

/* ---- Compiling ---- */

typedef struct {
    Document document;
    Kernels kernels;
} Constants;

static const void *borrow_constant(const void *context, size_t index) {
    return ((const Constants *)context)->document.blobs.at[index].bytes;
}

static void make_constant(const void *context, size_t index, void *out) {
    const Constants *constants = context;
    const Blob *blob = &constants->document.blobs.at[index];
    blob_make(blob, &constants->kernels, 0, blob->size, out);
}

static bool on_cpu(const decant_options *options) { return !options->device || !strcmp(options->device, "CPU"); }

static bool compile(Engine *engine, const Constants *constants, const decant_options *options, Error *err) {
    char threads[16];
    snprintf(threads, sizeof threads, "%d", options->threads);
    BridgeProperty properties[5];
    size_t count = 0;
    if (on_cpu(options) || options->exact) properties[count++] = (BridgeProperty){"INFERENCE_PRECISION_HINT", "f32"};
    if (on_cpu(options)) {
        properties[count++] = (BridgeProperty){"KV_CACHE_PRECISION", engine->ir->cache_precision};
        properties[count++] = (BridgeProperty){"ENABLE_CPU_PINNING", "NO"}; /* or two processes would share a core */
        properties[count++] = (BridgeProperty){"INFERENCE_NUM_THREADS", threads};
        if (options->threads) properties[count++] = (BridgeProperty){"ENABLE_HYPER_THREADING", "YES"};
    }
    BridgeRecipe recipe = {constants->document.xml.at,
                           on_cpu(options) ? "CPU" : options->device,
                           properties,
                           count,
                           engine->paged,
                           &constants->kernels,
                           constants,
                           borrow_constant,
                           make_constant};
    Error theirs = {0};
    engine->model = engine->bridge->compile(&recipe, &theirs);
    return engine->model || fail_in_openvino(&theirs, "compile the model", err);
}

/* Untouched pages cost nothing, so each cache is reserved for the whole context. */
static bool bind_caches(Engine *engine, int32_t capacity, Error *err) {
    BridgeInput input;
    for (size_t i = 0; engine->bridge->input(engine->model, i, &input); i++) {
        if (strncmp(input.name, "key_cache.", 10) != 0 && strncmp(input.name, "value_cache.", 12) != 0) continue;
        size_t dims[] = {divide_up((size_t)capacity, BLOCK_TOKENS), (size_t)input.dims[1], (size_t)input.dims[2],
                         (size_t)input.dims[3]};
        Mapping cache = {0};
        if (!vec_reserve(&engine->pages.caches, 1, err) ||
            !mapping_reserve(&cache, dims[0] * dims[1] * dims[2] * dims[3] * input.element_bytes, err))
            return error_wrap(err, "no room for a context of %d tokens; choose a shorter one with -c", capacity);
        engine->pages.caches.at[engine->pages.caches.count++] = cache;
        Error theirs = {0};
        if (!engine->bridge->bind(engine->model, input.name, COUNT(dims), dims, cache.data, &theirs))
            return fail_in_openvino(&theirs, "use the cache", err);
    }
    return true;
}

static bool start(Engine *engine, const decant_graph *graph, int32_t capacity, const decant_options *options,
                  Error *err) {
    if (!on_cpu(options) && (options->weights == DECANT_WEIGHTS_PACKED || options->attention == DECANT_ATTENTION_PAGED))
        return fail(
            err, DECANT_UNSUPPORTED,
            "packed weights and paged attention run only on the CPU; on %s use --weights portable and --attention sdpa",
            options->device);
    engine->paged = on_cpu(options) && options->attention != DECANT_ATTENTION_SDPA;
    Target target = {options, DECANT_FORM_GENAI,
                     .packed = on_cpu(options) && options->weights != DECANT_WEIGHTS_PORTABLE,
                     .keep_output_rows = true};

    Constants constants = {0};
    bool started =
        kernels_select(&constants.kernels, options->cpu, err) && (engine->ir = pipeline_run(graph, &target, err)) &&
        document_write(&constants.document, engine->ir, CONSTANTS_IN_MEMORY) && (engine->bridge = bridge_load(err)) &&
        compile(engine, &constants, options, err) && bind_caches(engine, capacity, err);
    document_free(&constants.document);
    return started;
}

Engine *engine_create(const decant_graph *graph, int32_t capacity, const decant_options *options, Error *err) {
    Engine *engine = heap_array(1, sizeof *engine, err);
    if (engine && start(engine, graph, capacity, options, err)) return engine;
    engine_destroy(engine);
    return NULL;
}

void engine_destroy(Engine *engine) {
    if (!engine) return;
    if (engine->model) engine->bridge->destroy(engine->model);
    ir_destroy(engine->ir);
    for (size_t i = 0; i < engine->pages.caches.count; i++) mapping_close(&engine->pages.caches.at[i]);
    free(engine->pages.caches.at);
    free(engine->pages.blocks.at);
    free(engine->sdpa.ones.at);
    free(engine);
}

int engine_threads(const Engine *engine) { return engine->bridge->threads(engine->model); }

/* ---- Running ---- */

typedef struct {
    const char *name;
    void *data;
    size_t rank, dims[4];
} Binding;

static bool run(Engine *engine, const Binding *bindings, size_t count, const Chunk *chunk, Error *err) {
    Error theirs = {0};
    const Bridge *bridge = engine->bridge;
    bool bound = bridge->bind(engine->model, "output_rows", 4, (size_t[]){1, 1, 1, chunk->logit_rows},
                              engine->output_rows, &theirs);
    for (const Binding *b = bindings; bound && b < bindings + count; b++)
        bound = bridge->bind(engine->model, b->name, b->rank, b->dims, b->data, &theirs);
    return (bound &&
            bridge->infer(engine->model, chunk->logits, chunk->logit_rows * chunk->vocabulary_size, &theirs)) ||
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
    return engine->bridge->reset_state(engine->model, &theirs) || fail_in_openvino(&theirs, "empty the cache", err);
}
