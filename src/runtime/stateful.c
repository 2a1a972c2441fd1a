/* The executor for SDPA, which runs on any device. The model keeps its one sequence in variables, or is an encoder that
 * keeps nothing. */
#include "runtime/token_inputs.h"

typedef struct {
    Executor base;
    TokenInputs tokens;
    const BridgeInput *attention_mask, *beams;
    VEC(int64_t) ones;
    int32_t beam;
} StatefulExecutor;

static bool bind_mask(StatefulExecutor *executor, size_t length, Error *err) {
    while (executor->ones.count < length) {
        if (!vec_push(&executor->ones, 1, err)) return false;
    }
    return compiled_bind_list(executor->base.compiled, executor->attention_mask, executor->ones.at, length, err);
}

static bool run(Executor *base, const Batch *batch, const BlockTables *tables, Error *err) {
    assert(batch->count == 1);
    StatefulExecutor *executor = (StatefulExecutor *)base;
    const Compiled *compiled = base->compiled;
    size_t past = (size_t)tables->past_lengths.at[0];
    if (!past && !compiled_reset_state(compiled, err)) return false;
    if (!token_inputs_bind(&executor->tokens, compiled, batch, tables, err)) return false;
    if (!bind_mask(executor, past + batch->segments[0].count, err)) return false;
    if (!compiled_bind_list(compiled, executor->beams, &executor->beam, 1, err)) return false;
    return compiled_run(compiled, err);
}

static void destroy(Executor *base) {
    StatefulExecutor *executor = (StatefulExecutor *)base;
    token_inputs_free(&executor->tokens);
    free(executor->ones.at);
    free(executor);
}

Executor *stateful_executor_create(const Compiled *compiled, const decant_graph *graph, Error *err) {
    static const ExecutorClass class = {.run = run, .destroy = destroy};
    StatefulExecutor *executor = heap_array(1, sizeof *executor, err);
    if (!executor) return NULL;
    executor->base = (Executor){&class, compiled};
    token_inputs_init(&executor->tokens, compiled, graph);
    executor->attention_mask = compiled_input(compiled, "attention_mask");
    executor->beams = compiled_input(compiled, "beam_idx");
    return &executor->base;
}
