/* Running any source graph, in the stateless form, on the caller's memory. */
#include <malloc.h>

#include "base/options.h"
#include "openvino/fork.h"
#include "openvino/task_binder.h"

struct decant_runner {
    Compiled compiled;
    TaskBinder binder;
    bool is_bound;
};

static bool start(decant_runner *runner, const decant_graph *graph, const Options *options, Error *err) {
    if (options->form > DECANT_FORM_STATELESS)
        return fail(err, DECANT_BAD_ARGUMENT, "a runner takes only the stateless form");
    Target target = {.options = options, .form = DECANT_FORM_STATELESS, .tasks = true, .guards_cells = true};
    if (!compiled_convert(&runner->compiled, graph, target, err)) return false;
    if (!compiled_compile(&runner->compiled, options, false, err)) return false;
    return task_binder_init(&runner->binder, &runner->compiled, graph, options, err);
}

decant_runner *decant_runner_create(const decant_graph *graph, const decant_options *options, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    if (!options_import(&settings, options, err)) return NULL;
    decant_runner *runner = heap_array(1, sizeof *runner, err);
    if (!runner) return NULL;
    if (start(runner, graph, &settings, err)) return runner;
    decant_runner_destroy(runner);
    return NULL;
}

void decant_runner_destroy(decant_runner *runner) {
    if (!runner) return;
    compiled_free(&runner->compiled);
    task_binder_free(&runner->binder);
    free(runner);
}

/* Gives the count of elements, with the shape in OpenVINO's order in `dims`. */
static size_t measure(const decant_binding *binding, size_t dims[4], Error *err) {
    size_t count = 1;
    for (size_t i = 0; i < 4; i++) {
        dims[3 - i] = (size_t)binding->shape[i];
        if (binding->shape[i] < 0 || __builtin_mul_overflow(count, dims[3 - i], &count))
            fail(err, DECANT_BAD_ARGUMENT, "the shape of %s is negative or too large", binding->name);
    }
    return count;
}

/* A symbol's own input has rank 1. */
static bool bind_input(const Compiled *compiled, const BridgeInput *input, const decant_binding *bindings, size_t count,
                       Error *err) {
    const decant_binding *binding = binding_named(bindings, count, input->name);
    if (!binding) return fail(err, DECANT_BAD_ARGUMENT, "input %s has no binding", input->name);
    size_t dims[4];
    measure(binding, dims, err);
    if (failed(err)) return false;
    return compiled_bind_input(compiled, input, input->rank, dims + COUNT(dims) - input->rank, binding->data, err);
}

static bool bind_all(decant_runner *runner, const decant_binding *bindings, size_t count, Error *err) {
    const Compiled *compiled = &runner->compiled;
    runner->is_bound = false;
    if (!task_binder_bind(&runner->binder, bindings, count, err)) return false;
    for (const BridgeInput *input = compiled->inputs; input < compiled->inputs + compiled->input_count; input++) {
        if (task_binder_gives(&runner->binder, input->name)) continue;
        if (!bind_input(compiled, input, bindings, count, err)) return false;
    }
    runner->is_bound = true;
    return true;
}

/* A task that failed has a better reason than OpenVINO's. */
static bool infer(decant_runner *runner, Error *err) {
    const Compiled *compiled = &runner->compiled;
    Error *from_task = error_clear(&runner->binder.table.err);
    Error theirs = {0};
    if (compiled->bridge->infer(compiled->model, &theirs)) return true;
    fail_as(err, from_task);
    return fail_in_openvino(&theirs, "run the graph", err);
}

static bool copy_output(const Compiled *compiled, const decant_binding *binding, Error *err) {
    size_t dims[4];
    size_t count = measure(binding, dims, err);
    if (failed(err)) return false;
    BridgeOutput output;
    Error theirs = {0};
    if (!compiled->bridge->output(compiled->model, binding->name, count, &output, &theirs))
        return fail_in_openvino(&theirs, "give an output", err);
    if (count) memcpy(binding->data, output.data, output.bytes);
    return true;
}

decant_status decant_runner_run(decant_runner *runner, const decant_binding *inputs, size_t input_count,
                                const decant_binding *outputs, size_t output_count, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    if (!fork_check(err)) return err->status;
    if (inputs || !runner->is_bound) bind_all(runner, inputs, inputs ? input_count : 0, err);
    if (!failed(err)) infer(runner, err);
    for (size_t i = 0; i < output_count && !failed(err); i++)
        copy_output(&runner->compiled, &outputs[i], err);
    return err->status;
}

decant_status decant_runner_release_memory(decant_runner *runner, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    if (!fork_check(err)) return err->status;
    const Compiled *compiled = &runner->compiled;
    Error theirs = {0};
    if (!compiled->bridge->release_memory(compiled->model, &theirs)) fail_in_openvino(&theirs, "release memory", err);
    chains_release_memory(compiled->serialized.chains);
    malloc_trim(0); /* glibc would keep it for this model's own thread, where no other runner can use it */
    return err->status;
}
