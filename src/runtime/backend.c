#include "runtime/backend.h"

#include <unistd.h>

#include "base/cgroups.h"
#include "base/options.h"
#include "source/page.h"

/* NULL for the default. */
static const Type *row_type(decant_cache_type type) {
    switch (type) {
    case DECANT_CACHE_F16: return type_of(TYPE_F16);
    case DECANT_CACHE_Q8_0: return type_of(TYPE_Q8_0);
    case DECANT_CACHE_Q4_0: return type_of(TYPE_Q4_0);
    default: return NULL;
    }
}

bool page_for_options(decant_graph *graph, const decant_options *options, CacheLayout *layout, Error *err) {
    CacheTypes types = {
        .keys = row_type(options->cache_type_k), .values = row_type(options->cache_type_v), .exact = options->exact};
    return source_page(graph, types, layout, err);
}

static size_t bytes_with_undo(const CacheLayout *layout, size_t tokens, size_t sequences) {
    size_t bytes = cache_bytes_for(layout, tokens, sequences);
    size_t snapshot_bytes = layout->has_snapshots ? MOST_UNDOABLE * layout->states.entry_bytes : 0;
    return bytes + MIN(snapshot_bytes, SIZE_MAX - bytes);
}

/* Conversations that do not fit side by side are read anew in every turn. So each sequence has room for a whole
 * context, as far as a modest share of the machine allows; and whatever the machine, one of them has. */
static size_t default_cache_limit(const CacheLayout *layout, size_t capacity, size_t sequences, size_t machine_bytes) {
    size_t for_one_context = bytes_with_undo(layout, capacity, sequences);
    size_t for_a_context_each = bytes_with_undo(layout, sequences * capacity, sequences);
    return MAX(for_one_context, MIN(for_a_context_each, machine_bytes / 4));
}

/* A process that takes more than its container has is killed. */
static size_t usable_memory(void) {
    size_t physical = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    size_t limit = cgroup_memory_limit("");
    return limit ? MIN(limit, physical) : physical;
}

/* OpenVINO asks for untouched memory as large as each input, which the system refuses beyond what the machine has. */
static size_t cache_limit_for(const CacheLayout *layout, size_t capacity, const decant_options *options) {
    size_t machine_bytes = usable_memory();
    size_t limit = options->cache_limit;
    if (!limit) limit = default_cache_limit(layout, capacity, parallel_count(options), machine_bytes);
    return MIN(limit, machine_bytes);
}

/* ---- Choosing the attention ---- */

/* Ours compiles sooner than OpenVINO's, is faster on a long context, and keeps the meaning of any mask. */
bool takes_our_attention(const decant_options *options) {
    if (!runs_on_cpu(options) || options->weights == DECANT_WEIGHTS_PORTABLE) return false;
    return options->attention == DECANT_ATTENTION_DEFAULT || options->attention == DECANT_ATTENTION_PACKED;
}

/* `ir` is the converted model, which knows whether OpenVINO can page it. Gives the default after an error. */
static decant_attention choose_attention(const decant_options *options, const Ir *ir, Error *err) {
    if (takes_our_attention(options)) return DECANT_ATTENTION_PACKED;
    if (ir->not_pageable && options->attention == DECANT_ATTENTION_PAGED) {
        fail(err, DECANT_UNSUPPORTED, "this model cannot be paged: %s; leave the option attention out",
             ir->not_pageable);
        return DECANT_ATTENTION_DEFAULT;
    }
    bool can_page = runs_on_cpu(options) && !ir->not_pageable && options->attention != DECANT_ATTENTION_SDPA;
    return can_page ? DECANT_ATTENTION_PAGED : DECANT_ATTENTION_SDPA;
}

static bool check_own_cache_options(const decant_options *options, decant_attention attention, Error *err) {
    if (attention != DECANT_ATTENTION_SDPA || !options->cache_limit) return true;
    return fail(err, DECANT_UNSUPPORTED,
                "under SDPA the cache is OpenVINO's, and takes no limit; use the option context_length in place of the "
                "option cache_limit");
}

/* ---- Starting ---- */

static bool convert(Backend *backend, decant_graph *graph, const decant_options *options, Error *err) {
    Target target = {.options = options, .form = DECANT_FORM_GENAI, .keep_output_rows = true};
    if (takes_our_attention(options)) {
        if (!page_for_options(graph, options, &backend->layout, err)) return false;
        if (!hidden_states_init(&backend->hidden, graph, options->exact, &backend->layout, err)) return false;
        target.form = DECANT_FORM_STATELESS;
        target.is_paged = true;
    }
    return compiled_convert(&backend->compiled, graph, target, err);
}

static bool create_cache(Backend *backend, size_t capacity, const decant_options *options, Error *err) {
    backend->cache = cache_create(&backend->layout, cache_limit_for(&backend->layout, capacity, options), err);
    if (backend->cache) return true;
    if (options->cache_limit) return error_wrap(err, "no room for the cache; lower the option cache_limit");
    return error_wrap(err, "no room for a context of %zu tokens; choose a shorter one with the option context_length",
                      capacity);
}

bool backend_init(Backend *backend, decant_graph *graph, size_t capacity, const decant_options *options, Error *err) {
    if (!convert(backend, graph, options, err)) return false;
    decant_attention attention = choose_attention(options, backend->compiled.serialized.ir, err);
    if (failed(err) || !check_own_cache_options(options, attention, err)) return false;

    bool openvino_pages = attention == DECANT_ATTENTION_PAGED;
    if (!compiled_compile(&backend->compiled, options, openvino_pages, err)) return false;
    if (openvino_pages && !read_openvino_layout(&backend->compiled, &backend->layout, err)) return false;
    image_inputs_init(&backend->images, &backend->compiled);
    backend->layout.is_opaque = attention == DECANT_ATTENTION_SDPA;
    if (!create_cache(backend, capacity, options, err)) return false;

    if (attention == DECANT_ATTENTION_SDPA)
        backend->executor = stateful_executor_create(&backend->compiled, graph, err);
    else
        backend->executor = paged_executor_create(&backend->compiled, graph, backend->cache, err);
    return backend->executor != NULL;
}

void backend_free(Backend *backend) {
    if (backend->executor) backend->executor->class->destroy(backend->executor);
    compiled_free(&backend->compiled);
    cache_destroy(backend->cache);
    cache_layout_free(&backend->layout);
    hidden_states_free(&backend->hidden);
    image_inputs_free(&backend->images);
    adapter_inputs_free(&backend->adapters);
}

const float *backend_step(void *model, const Batch *batch, const BlockTables *tables, size_t floats, Error *err) {
    Backend *backend = model;
    if (!hidden_states_bind(&backend->hidden, &backend->compiled, batch, err)) return NULL;
    if (!image_inputs_bind(&backend->images, &backend->compiled, batch, tables, err)) return NULL;
    if (!adapter_inputs_bind(&backend->adapters, &backend->compiled, batch, err)) return NULL;
    if (!backend->executor->class->run(backend->executor, batch, tables, err)) return NULL;
    if (!hidden_states_write(&backend->hidden, &backend->compiled, backend->cache, batch, err)) return NULL;
    return compiled_main_output(&backend->compiled, floats, err);
}

void backend_read_hidden(const Backend *backend, SequenceId id, size_t position, float *out) {
    hidden_states_read(&backend->hidden, &backend->compiled, backend->cache, id, position, out);
}
