/* The agenda of a compiled model that has task ops, worked out from the memory and the sizes of one call. */
#ifndef RUNTIME_SCHEDULE_H
#define RUNTIME_SCHEDULE_H

#include "runtime/compiled.h"

/* It starts out zeroed, must not move, and always needs freeing. It borrows the model and the graph. */
typedef struct {
    Agenda agenda, *address; /* the latter is what the model's input holds */
    const Compiled *compiled;
    const decant_graph *graph;
    int64_t *values; /* of each symbol, from 0 */
} Schedule;

bool schedule_make(Schedule *schedule, const Compiled *compiled, const decant_graph *graph,
                   const decant_options *options, Error *err);
void schedule_free(Schedule *schedule);

/* Fails unless the bindings agree about every symbol, and each task's operands lie inside their memory. */
bool schedule_bind(Schedule *schedule, const decant_binding *bindings, size_t count, Error *err);

/* Whether that binds this input of the compiled model: the agenda's, or a symbol's own. */
bool schedule_gives(const Schedule *schedule, const char *input);

const decant_binding *binding_named(const decant_binding *bindings, size_t count, const char *name); /* or NULL */

#endif
