#include "openvino/compiled.h"

#include <stdio.h>

#include "base/options.h"
#include "openvino/fork.h"
#include "openvino/loader.h"

/* OpenVINO's messages come in lines, the first of which only say where they were thrown. */
bool fail_in_openvino(const Error *theirs, const char *doing, Error *err) {
    const char *reason = theirs->message;
    for (const char *end; (end = strchr(reason, '\n')) && end[1] &&
                          (!strncmp(reason, "Exception from ", 15) || !strncmp(reason, "Check '", 7));)
        reason = end + 1;
    return fail(err, theirs->status, "OpenVINO cannot %s: %s", doing, reason);
}

static const void *borrow_constant(const void *serialized, size_t index) {
    return ((const SerializedModel *)serialized)->document.blobs.at[index].bytes;
}

static void make_constant(const void *context, size_t index, void *out) {
    const SerializedModel *serialized = context;
    const Blob *blob = &serialized->document.blobs.at[index];
    blob_make(blob, &serialized->kernels, serialized->threads, 0, blob->size, out);
}

bool serialized_model_make(SerializedModel *serialized, const decant_graph *graph, const Target *target, Error *err) {
    serialized->threads = target->options->threads;
    bool made = kernels_select(&serialized->kernels, target->options->cpu, err) &&
                (serialized->ir = pipeline_run(graph, target, err)) &&
                document_write(&serialized->document, serialized->ir, CONSTANTS_IN_MEMORY);
    serialized->bridged =
        (BridgeDocument){serialized->document.xml.at, &serialized->kernels, serialized, borrow_constant, make_constant};
    return made;
}

void serialized_model_free(SerializedModel *serialized) {
    document_free(&serialized->document);
    ir_destroy(serialized->ir);
}

static bool compile(Compiled *compiled, const decant_options *options, Error *err) {
    const char *cache_precision = compiled->serialized.ir->cache_precision;
    char threads[16];
    snprintf(threads, sizeof threads, "%d", options->threads);
    BridgeProperty properties[6];
    size_t count = 0;
    if (runs_on_cpu(options) || options->exact)
        properties[count++] = (BridgeProperty){"INFERENCE_PRECISION_HINT", "f32"};
    if (options->profile) properties[count++] = (BridgeProperty){"PERF_COUNT", "YES"};
    if (runs_on_cpu(options)) {
        if (cache_precision) properties[count++] = (BridgeProperty){"KV_CACHE_PRECISION", cache_precision};
        properties[count++] = (BridgeProperty){"ENABLE_CPU_PINNING", "NO"}; /* or two processes would share a core */
        properties[count++] = (BridgeProperty){"INFERENCE_NUM_THREADS", threads};
        if (options->threads) properties[count++] = (BridgeProperty){"ENABLE_HYPER_THREADING", "YES"};
    }
    BridgeRecipe recipe = {&compiled->serialized.bridged,
                           runs_on_cpu(options) ? "CPU" : options->device,
                           properties,
                           count,
                           compiled->paged,
                           options->weights != DECANT_WEIGHTS_PORTABLE};
    Error theirs = {0};
    if (!fork_count_model(err)) return false;
    compiled->model = compiled->bridge->compile(&recipe, &theirs);
    if (compiled->model) return true;
    fork_uncount_model();
    return fail_in_openvino(&theirs, "compile the model", err);
}

bool compiled_make(Compiled *compiled, const decant_graph *graph, Target target, Error *err) {
    const decant_options *options = target.options;
    if (!runs_on_cpu(options) &&
        (options->weights == DECANT_WEIGHTS_PACKED || options->attention == DECANT_ATTENTION_PAGED))
        return fail(err, DECANT_UNSUPPORTED,
                    "packed weights and paged attention run only on the CPU; on %s use the option weights set to "
                    "portable and the option attention set to sdpa",
                    options->device);
    target.packed = runs_on_cpu(options) && options->weights != DECANT_WEIGHTS_PORTABLE;
    if (!serialized_model_make(&compiled->serialized, graph, &target, err)) return false;
    const char *obstacle = compiled->serialized.ir->not_pageable;
    if (obstacle && options->attention == DECANT_ATTENTION_PAGED)
        return fail(err, DECANT_UNSUPPORTED, "this model cannot be paged: %s; leave the option attention out",
                    obstacle);
    compiled->paged = target.form == DECANT_FORM_GENAI && runs_on_cpu(options) && !obstacle &&
                      options->attention != DECANT_ATTENTION_SDPA;
    return (compiled->bridge = bridge_load(err)) && compile(compiled, options, err);
}

bool compiled_bind(const Compiled *compiled, const Binding *bindings, size_t count, Error *err) {
    if (!fork_check(err)) return false;
    Error theirs = {0};
    for (const Binding *b = bindings; b < bindings + count; b++)
        if (compiled->bridge->has_input(compiled->model, b->name) &&
            !compiled->bridge->bind(compiled->model, b->name, b->rank, b->dims, b->data, &theirs))
            return fail_in_openvino(&theirs, "take an input", err);
    return true;
}

bool compiled_run(const Compiled *compiled, const char *output, float *values, size_t count, Error *err) {
    if (!fork_check(err)) return false;
    Error theirs = {0};
    if (!compiled->bridge->infer(compiled->model, &theirs)) return fail_in_openvino(&theirs, "run the model", err);
    if (!compiled->bridge->read(compiled->model, output, values, count, &theirs))
        return fail_in_openvino(&theirs, "give an output", err);
    return true;
}

/* A forked child leaves OpenVINO's part to the end of the process. */
void compiled_free(Compiled *compiled) {
    if (compiled->model && !fork_lost_threads()) {
        compiled->bridge->destroy(compiled->model);
        fork_uncount_model();
    }
    serialized_model_free(&compiled->serialized);
}
