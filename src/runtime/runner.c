/* Running any source graph, in the stateless form, on the caller's memory. */
#include "base/options.h"
#include "runtime/compiled.h"

struct decant_runner {
    Compiled compiled;
};

decant_runner *decant_runner_create(const decant_graph *graph, const decant_options *options, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    if (!options_import(&settings, options, err)) return NULL;
    if (settings.form > DECANT_FORM_STATELESS) fail(err, DECANT_BAD_ARGUMENT, "a runner takes only the stateless form");
    decant_runner *runner = failed(err) ? NULL : heap_array(1, sizeof *runner, err);
    if (runner &&
        compiled_make(&runner->compiled, graph, (Target){.options = &settings, .form = DECANT_FORM_STATELESS}, err))
        return runner;
    decant_runner_destroy(runner);
    return NULL;
}

void decant_runner_destroy(decant_runner *runner) {
    if (!runner) return;
    compiled_free(&runner->compiled);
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
static bool bind(const Compiled *compiled, const BridgeInput *input, const decant_binding *bindings, size_t count,
                 Error *err) {
    const decant_binding *binding = bindings;
    while (binding < bindings + count && strcmp(binding->name, input->name) != 0) binding++;
    if (binding == bindings + count) return fail(err, DECANT_BAD_ARGUMENT, "input %s has no binding", input->name);
    size_t dims[4];
    measure(binding, dims, err);
    Error theirs = {0};
    return !failed(err) && (compiled->bridge->bind(compiled->model, input->name, input->rank, dims + 4 - input->rank,
                                                   binding->data, &theirs) ||
                            fail_in_openvino(&theirs, "take an input", err));
}

decant_status decant_runner_run(decant_runner *runner, const decant_binding *inputs, size_t input_count,
                                const decant_binding *outputs, size_t output_count, decant_error *error) {
    Error *err = ERROR_BEGIN(error), theirs = {0};
    const Compiled *compiled = &runner->compiled;
    BridgeInput input;
    for (size_t i = 0; compiled->bridge->input(compiled->model, i, &input); i++)
        if (!bind(compiled, &input, inputs, input_count, err)) return err->status;
    if (!compiled->bridge->infer(compiled->model, &theirs)) fail_in_openvino(&theirs, "run the graph", err);
    for (const decant_binding *output = outputs; output < outputs + output_count && !failed(err); output++) {
        size_t dims[4], count = measure(output, dims, err);
        if (!failed(err) && !compiled->bridge->read(compiled->model, output->name, output->data, count, &theirs))
            fail_in_openvino(&theirs, "give an output", err);
    }
    return err->status;
}
