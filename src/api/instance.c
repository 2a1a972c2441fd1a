#include "api/instance.h"

#include "api/warnings.h"
#include "base/options.h"
#include "source/graph.h"

/* The scales of a quantized cache are f16 too. */
static bool uses_f16(const decant_graph *graph, const Options *options) {
    bool has_cache = source_input_with_role(graph, DECANT_ROLE_CACHE) != NULL;
    if (options->exact) return has_cache && (options->cache_type_k || options->cache_type_v);
    return has_cache || !runs_on_cpu(options);
}

static void take_adapters(Instance *instance, const Options *options) {
    Backend *backend = &instance->backend;
    adapter_inputs_init(&backend->adapters, &backend->compiled, &instance->runtime, options->adapter_count);
    for (size_t i = 0; i < options->adapter_count; i++)
        instance->adapter_scales.of[i] = options->adapters[i].scale;
}

bool instance_init(Instance *instance, const decant_model *model, Purpose purpose, const Options *options, Error *err) {
    const ModelFacts *facts = &instance->facts;
    instance->model = model;
    instance->graph = arch_build(&model->file, purpose, options, &instance->facts, NULL, err);
    if (!instance->graph) return false;
    size_t capacity = (size_t)facts->context_length;
    if (!backend_init(&instance->backend, instance->graph, capacity, options, err)) return false;

    bool gives_logits = purpose != FOR_EMBEDDINGS;
    RuntimeSetup setup = {.cache = instance->backend.cache,
                          .step = backend_step,
                          .model = &instance->backend,
                          .width = (size_t)(gives_logits ? facts->vocabulary_size : facts->embedding_size),
                          .capacity = capacity,
                          .gives_logits = gives_logits,
                          .uses_f16 = uses_f16(instance->graph, options)};
    if (!runtime_init(&instance->runtime, setup, err)) return false;
    take_adapters(instance, options);
    warn_of_options(facts, options);
    return true;
}

void instance_free(Instance *instance) {
    runtime_free(&instance->runtime);
    backend_free(&instance->backend);
    decant_graph_destroy(instance->graph);
}
