#include "packed/agenda.h"

size_t task_rows(const Agenda *agenda, size_t number) { return agenda->tasks[number].rows; }

bool task_run(Agenda *agenda, size_t number, const Team *team, const void *const inputs[], void *out,
              void *(*scratch)(size_t bytes)) {
    Error *err = &agenda->err;
    if (agenda->progress && !agenda->progress(agenda->user, number, agenda->count))
        return fail(err, DECANT_CANCELLED, "the run was cancelled");

    const Task *task = &agenda->tasks[number];
    Strided x[OPERANDS];
    for (size_t i = 0; i < OPERANDS; i++) {
        const Operand *operand = &task->operands[i];
        x[i] = operand->view;
        if (operand->port) x[i].data = (char *)inputs[operand->port] + operand->offset;
    }
    if (task->kind == TASK_LOAD) return strided_load(agenda->kernels, team, &x[0], &x[1], out, err);
    if (task->kind == TASK_STORE) return strided_store(agenda->kernels, team, &x[0], &x[1], x[2].data, err);
    if (task->kind == TASK_CLEAR) {
        strided_clear(&x[0]);
        return true;
    }

    Attention attention = {x[0], x[1], x[2], x[3], x[4], x[5], task->attention, out};
    void *memory = scratch(attention_scratch_bytes(&attention, agenda->kernels, team) + 1);
    return memory ? attention_run(&attention, agenda->kernels, team, memory, err)
                  : fail(err, DECANT_NO_MEMORY, "out of memory");
}
