#include "ops/task_table.h"

size_t task_rows(const TaskTable *table, size_t number) { return table->tasks[number].rows; }

bool task_run(TaskTable *table, size_t number, const Team *team, const void *const inputs[], void *out,
              void *(*scratch)(size_t bytes)) {
    Error *err = &table->err;
    if (table->progress && !table->progress(table->user, number, table->count))
        return fail(err, DECANT_CANCELLED, "the run was cancelled");

    const Task *task = &table->tasks[number];
    Strided x[OPERANDS];
    for (size_t i = 0; i < OPERANDS; i++) {
        const Operand *operand = &task->operands[i];
        x[i] = operand->view;
        if (operand->port) x[i].data = (char *)inputs[operand->port] + operand->offset;
    }
    if (task->kind == TASK_LOAD) return strided_load(table->kernels, team, &x[0], &x[1], out, err);
    if (task->kind == TASK_STORE) return strided_store(table->kernels, team, &x[0], &x[1], x[2].data, err);
    if (task->kind == TASK_CLEAR) {
        strided_clear(&x[0]);
        return true;
    }

    Attention attention = {.q = x[0],
                           .k = x[1],
                           .v = x[2],
                           .mask = x[3],
                           .sinks = x[4],
                           .cells = x[5],
                           .params = task->attention,
                           .out = out};
    return attention_run(&attention, 1, table->kernels, team, scratch, err);
}
