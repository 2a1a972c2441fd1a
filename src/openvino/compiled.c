#include "openvino/compiled.h"

#include <stdio.h>

#include "base/cores.h"
#include "base/options.h"
#include "openvino/fork.h"
#include "openvino/loader.h"

static bool says_only_where(const char *line) {
    return str_starts(str_of(line), "Exception from ") || str_starts(str_of(line), "Check '");
}

/* OpenVINO's messages come in lines, the first of which only say where they were thrown. */
bool fail_in_openvino(const Error *theirs, const char *doing, Error *err) {
    const char *reason = theirs->message;
    while (says_only_where(reason)) {
        const char *end = strchr(reason, '\n');
        if (!end || !end[1]) break;
        reason = end + 1;
    }
    return fail(err, theirs->status, "OpenVINO cannot %s: %s", doing, reason);
}

/* ---- Converting ---- */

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
    if (!kernels_select(&serialized->kernels, target->options->cpu, err)) return false;
    serialized->chains = heap_array(1, sizeof *serialized->chains, err);
    if (!serialized->chains) return false;
    serialized->chains->kernels = serialized->kernels;
    serialized->chains->is_timed = target->options->profile;
    Target with_chains = *target;
    with_chains.chains = serialized->chains;
    serialized->ir = pipeline_run(graph, &with_chains, err);
    if (!serialized->ir || !document_write(&serialized->document, serialized->ir, CONSTANTS_IN_MEMORY)) return false;
    serialized->bridged = (BridgeDocument){.xml = serialized->document.xml.at,
                                           .kernels = &serialized->kernels,
                                           .chains = serialized->chains->chains.at,
                                           .constants = serialized,
                                           .borrow = borrow_constant,
                                           .make = make_constant};
    return true;
}

void serialized_model_free(SerializedModel *serialized) {
    document_free(&serialized->document);
    ir_destroy(serialized->ir);
    if (serialized->chains) chains_free(serialized->chains);
    free(serialized->chains);
}

bool compiled_convert(Compiled *compiled, const decant_graph *graph, Target target, Error *err) {
    const decant_options *options = target.options;
    bool needs_cpu = options->weights == DECANT_WEIGHTS_PACKED || options->attention == DECANT_ATTENTION_PAGED;
    if (needs_cpu && !runs_on_cpu(options))
        return fail(err, DECANT_UNSUPPORTED,
                    "packed weights and paged attention run only on the CPU; on %s use the option weights set to "
                    "portable and the option attention set to sdpa",
                    options->device);
    target.packed = runs_on_cpu(options) && options->weights != DECANT_WEIGHTS_PORTABLE;
    return serialized_model_make(&compiled->serialized, graph, &target, err);
}

/* ---- Compiling ---- */

static BridgeInput describe_parameter(const Ir *ir, const char *name) {
    TensorType type = ir_type(ir, ir_find(ir, &ir->parameters, name));
    BridgeInput input = {
        .name = name, .element_bytes = element_info(type.element)->bits / 8, .rank = (size_t)type.shape.rank};
    assert(input.rank <= COUNT(input.dims));
    for (size_t axis = 0; axis < input.rank; axis++)
        input.dims[axis] = MAX(type.shape.dims[axis], -1);
    return input;
}

static bool list_inputs(Compiled *compiled, Error *err) {
    const Chains *chains = compiled->serialized.chains;
    const BridgeInput *bridged = compiled->bridge->inputs(compiled->model, &compiled->bridged_input_count);
    size_t most = compiled->bridged_input_count + chains->parameters.count;
    compiled->inputs = heap_array(most, sizeof *compiled->inputs, err);
    compiled->parameters = heap_array(most, sizeof(ChainParameter *), err);
    if (failed(err)) return false;
    for (size_t i = 0; i < compiled->bridged_input_count; i++)
        compiled->inputs[compiled->input_count++] = bridged[i];
    for (size_t i = 0; i < chains->parameters.count; i++) {
        const char *name = chains->parameters.at[i].name;
        if (compiled_input(compiled, name)) continue;
        compiled->inputs[compiled->input_count++] = describe_parameter(compiled->serialized.ir, name);
    }
    for (size_t i = 0; i < compiled->input_count; i++)
        compiled->parameters[i] = chains_parameter(chains, compiled->inputs[i].name);
    return true;
}

bool compiled_compile(Compiled *compiled, const decant_options *options, bool openvino_pages, Error *err) {
    compiled->bridge = bridge_load(err);
    if (!compiled->bridge) return false;
    const char *cache_precision = compiled->serialized.ir->cache_precision;
    char threads[16];
    snprintf(threads, sizeof threads, "%d", options->threads ? options->threads : core_limit());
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
    BridgeRecipe recipe = {.document = &compiled->serialized.bridged,
                           .device = runs_on_cpu(options) ? "CPU" : options->device,
                           .properties = properties,
                           .property_count = count,
                           .paged = openvino_pages};
    Error theirs = {0};
    if (!fork_count_model(err)) return false;
    compiled->model = compiled->bridge->compile(&recipe, &theirs);
    if (!compiled->model) {
        fork_uncount_model();
        return fail_in_openvino(&theirs, "compile the model", err);
    }
    return list_inputs(compiled, err);
}

/* A forked child leaves OpenVINO's part to the end of the process. */
void compiled_free(Compiled *compiled) {
    if (compiled->model && !fork_lost_threads()) {
        compiled->bridge->destroy(compiled->model);
        fork_uncount_model();
    }
    serialized_model_free(&compiled->serialized);
    free(compiled->inputs);
    free(compiled->parameters);
}

/* ---- Inputs ---- */

const BridgeInput *compiled_input(const Compiled *compiled, const char *name) {
    for (size_t i = 0; i < compiled->input_count; i++) {
        if (!strcmp(compiled->inputs[i].name, name)) return &compiled->inputs[i];
    }
    return NULL;
}

bool compiled_bind_input(const Compiled *compiled, const BridgeInput *input, size_t rank, const size_t *dims,
                         void *data, Error *err) {
    if (!input) return true;
    size_t index = (size_t)(input - compiled->inputs);
    if (!fork_check(err)) return false;
    if (compiled->parameters[index]) {
        ProgramBuffer memory = {.data = data, .elements = 1};
        for (size_t axis = 0; axis < rank; axis++)
            memory.elements *= dims[axis];
        compiled->parameters[index]->memory = memory;
    }
    if (index >= compiled->bridged_input_count) return true;
    Error theirs = {0};
    if (compiled->bridge->bind(compiled->model, index, rank, dims, data, &theirs)) return true;
    return fail_in_openvino(&theirs, "take an input", err);
}

bool compiled_bind_list(const Compiled *compiled, const BridgeInput *input, void *data, size_t count, Error *err) {
    if (!input) return true;
    const size_t dims[] = {1, 1, 1, count};
    assert(input->rank <= COUNT(dims));
    return compiled_bind_input(compiled, input, input->rank, dims + COUNT(dims) - input->rank, data, err);
}

/* ---- Running ---- */

bool compiled_run(const Compiled *compiled, Error *err) {
    if (!fork_check(err)) return false;
    Error theirs = {0};
    if (compiled->bridge->infer(compiled->model, &theirs)) return true;
    return fail_in_openvino(&theirs, "run the model", err);
}

bool compiled_reset_state(const Compiled *compiled, Error *err) {
    if (!fork_check(err)) return false;
    Error theirs = {0};
    if (compiled->bridge->reset_state(compiled->model, &theirs)) return true;
    return fail_in_openvino(&theirs, "empty the cache", err);
}

const float *compiled_output(const Compiled *compiled, const char *name, size_t count, Error *err) {
    const ProgramBuffer *result = chains_result(compiled->serialized.chains, name);
    if (result && result->elements == count) return result->data;
    if (result) {
        fail(err, DECANT_FAILED, "%s has %zu values instead of %zu", name, result->elements, count);
        return NULL;
    }
    BridgeOutput output;
    Error theirs = {0};
    if (compiled->bridge->output(compiled->model, name, count, &output, &theirs)) return output.data;
    fail_in_openvino(&theirs, "give an output", err);
    return NULL;
}

const float *compiled_main_output(const Compiled *compiled, size_t count, Error *err) {
    const Ir *ir = compiled->serialized.ir;
    return compiled_output(compiled, ir->nodes.at[ir->main_result].name, count, err);
}

/* ---- Profiles ---- */

typedef struct {
    BridgeReport *report;
    void *user;
} Reporter;

static void report_unless_chain(void *reporter, const char *op, double seconds) {
    const Reporter *to = reporter;
    if (strcmp(op, CHAIN_OP_TYPE) != 0) to->report(to->user, op, seconds);
}

bool compiled_profile(const Compiled *compiled, BridgeReport *report, void *user, Error *err) {
    if (!fork_check(err)) return false;
    const Chains *chains = compiled->serialized.chains;
    for (LinkKind kind = 0; kind < LINK_KINDS; kind++) {
        if (chains->seconds[kind] > 0) report(user, link_name(kind), chains->seconds[kind]);
    }
    Reporter reporter = {.report = report, .user = user};
    Error theirs = {0};
    if (compiled->bridge->profile(compiled->model, report_unless_chain, &reporter, &theirs)) return true;
    return fail_in_openvino(&theirs, "give its profile", err);
}

bool compiled_thread_seconds(const Compiled *compiled, double *shared, double *parallel) {
    const Chains *chains = compiled->serialized.chains;
    if (!chains->is_timed || !chains->chains.count) return false;
    *shared = 1e-9 * (double)chains->meter.shared_nanoseconds;
    *parallel = 1e-9 * (double)chains->meter.parallel_nanoseconds;
    return true;
}
