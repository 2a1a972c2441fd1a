/* The task table of a compiled model that has task ops, worked out from the memory and the sizes of one call. */
#ifndef OPENVINO_TASK_BINDER_H
#define OPENVINO_TASK_BINDER_H

#include "openvino/compiled.h"

/* It starts out zeroed, must not move, and always needs freeing. It borrows the model and the graph. */
typedef struct {
    TaskTable table;
    TaskTable *address; /* of that table, as the model's input holds it */
    const Compiled *compiled;
    const decant_graph *graph;
    int64_t *values; /* of each symbol, from 0 */
} TaskBinder;

bool task_binder_init(TaskBinder *binder, const Compiled *compiled, const decant_graph *graph,
                      const decant_options *options, Error *err);
void task_binder_free(TaskBinder *binder);

/* Fails unless the bindings agree about every symbol, and each task's operands lie inside their memory. */
bool task_binder_bind(TaskBinder *binder, const decant_binding *bindings, size_t count, Error *err);

/* Whether that binds this input of the compiled model: the task table's, or a symbol's own. */
bool task_binder_gives(const TaskBinder *binder, const char *input);

const decant_binding *binding_named(const decant_binding *bindings, size_t count, const char *name); /* or NULL */

#endif
