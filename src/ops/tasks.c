#include "ops/tasks.h"

#include "ops/recurrent_tasks.h"

size_t task_rows(const TaskTable *table, size_t number, size_t output) {
    assert(number < table->count && output < MOST_TASK_OUTPUTS);
    return table->tasks[number].rows[output];
}

static bool run_load(TaskRun *run) {
    const Strided *x = run->operands;
    return strided_load(run->kernels, run->team, &x[COPY_VIEW], &x[COPY_IDS], run->memory->outputs[0], run->err);
}

static bool run_store(TaskRun *run) {
    const Strided *x = run->operands;
    return strided_store(run->kernels, run->team, &x[COPY_VIEW], &x[COPY_IDS], x[COPY_ELEMENTS].data, run->err);
}

static bool run_clear(TaskRun *run) {
    strided_clear(&run->operands[COPY_VIEW]);
    return true;
}

static bool run_attention(TaskRun *run) {
    const Strided *x = run->operands;
    Attention attention = {.q = x[ATTENTION_Q],
                           .k = x[ATTENTION_K],
                           .v = x[ATTENTION_V],
                           .mask = x[ATTENTION_MASK],
                           .sinks = x[ATTENTION_SINKS],
                           .cells = x[ATTENTION_CELLS],
                           .params = run->params.attention,
                           .out = run->memory->outputs[0]};
    return attention_run(&attention, 1, run->kernels, run->team, run->memory->scratch, run->err);
}

static bool (*const runners[])(TaskRun *run) = {
    [TASK_LOAD] = run_load,
    [TASK_STORE] = run_store,
    [TASK_CLEAR] = run_clear,
    [TASK_ATTENTION] = run_attention,
    [TASK_CONVOLUTION] = run_convolution_task,
    [TASK_WINDOW] = run_window_task,
    [TASK_SELECTIVE_SCAN] = run_selective_scan_task,
    [TASK_DELTA_NET] = run_delta_net_task,
    [TASK_WKV7] = run_wkv7_task,
    [TASK_LINEAR_ATTENTION] = run_linear_attention_task,
};

bool task_run(TaskTable *table, size_t number, const Team *team, const TaskMemory *memory) {
    assert(number < table->count);
    if (table->progress && !table->progress(table->user, number, table->count))
        return fail(&table->err, DECANT_CANCELLED, "the run was cancelled");

    const Task *task = &table->tasks[number];
    TaskRun run = {
        .params = task->params, .memory = memory, .kernels = table->kernels, .team = team, .err = &table->err};
    for (size_t i = 0; i < OPERANDS; i++) {
        const Operand *operand = &task->operands[i];
        run.operands[i] = operand->view;
        if (operand->port) run.operands[i].data = (char *)memory->inputs[operand->port] + operand->offset;
    }
    return runners[task->kind](&run);
}
