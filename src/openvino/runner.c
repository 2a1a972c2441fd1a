/* Running any source graph, in the stateless form, on the caller's memory. */
#include "openvino/runner.h"

#include "base/options.h"
#include "openvino/fork.h"

decant_runner *runner_create(const decant_graph *graph, const decant_options *options, Error *err) {
    decant_runner *runner = heap_array(1, sizeof *runner, err);
    Target target = {.options = options, .form = DECANT_FORM_STATELESS, .tasks = true, .guards_cells = true};
    if (runner && compiled_make(&runner->compiled, graph, target, err) &&
        task_binder_init(&runner->binder, &runner->compiled, graph, options, err))
        return runner;
    decant_runner_destroy(runner);
    return NULL;
}

decant_runner *decant_runner_create(const decant_graph *graph, const decant_options *options, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    if (!options_import(&settings, options, err)) return NULL;
    if (settings.form > DECANT_FORM_STATELESS) fail(err, DECANT_BAD_ARGUMENT, "a runner takes only the stateless form");
    return failed(err) ? NULL : runner_create(graph, &settings, err);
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
    Error theirs = {0};
    return !failed(err) && (compiled->bridge->bind(compiled->model, input->name, input->rank, dims + 4 - input->rank,
                                                   binding->data, &theirs) ||
                            fail_in_openvino(&theirs, "take an input", err));
}

static bool bind_all(decant_runner *runner, const decant_binding *bindings, size_t count, Error *err) {
    const Compiled *compiled = &runner->compiled;
    BridgeInput input;
    task_binder_bind(&runner->binder, bindings, count, err);
    for (size_t i = 0; !failed(err) && compiled->bridge->input(compiled->model, i, &input); i++)
        if (!task_binder_gives(&runner->binder, input.name)) bind_input(compiled, &input, bindings, count, err);
    return runner->is_bound = !failed(err);
}

decant_status decant_runner_run(decant_runner *runner, const decant_binding *inputs, size_t input_count,
                                const decant_binding *outputs, size_t output_count, decant_error *error) {
    Error *err = ERROR_BEGIN(error), theirs = {0};
    const Compiled *compiled = &runner->compiled;
    if (!fork_check(err)) return err->status;
    if ((inputs || !runner->is_bound) && !bind_all(runner, inputs, inputs ? input_count : 0, err)) return err->status;
    Error *from_task = error_clear(&runner->binder.table.err);
    if (!compiled->bridge->infer(compiled->model, &theirs)) {
        fail_as(err, from_task);
        fail_in_openvino(&theirs, "run the graph", err);
    }
    for (const decant_binding *output = outputs; output < outputs + output_count && !failed(err); output++) {
        size_t dims[4], count = measure(output, dims, err);
        if (!failed(err) && !compiled->bridge->read(compiled->model, output->name, output->data, count, &theirs))
            fail_in_openvino(&theirs, "give an output", err);
    }
    return err->status;
}
