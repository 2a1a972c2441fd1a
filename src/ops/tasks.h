/* The ops that work on the caller's own memory: attention, recurrent layers, and the loads and stores of strided views.
 *
 * Where that memory is and how it is laid out changes from call to call, while the compiled model stays. So such an op
 * has only a number, and its first input holds the address of a table, which has the task of that number. These ops
 * exist only as links of chains. */
#ifndef OPS_TASKS_H
#define OPS_TASKS_H

#include "ops/weight/program.h"

#define TASK_OP_TYPE "DecantTask"

typedef struct TaskTable TaskTable;

enum {
    MOST_TASK_INPUTS = 8, /* that hold the task table or an operand. Any others only make the op wait */
    MOST_TASK_OUTPUTS = 2
};

/* The memory of one run of an op. */
typedef struct {
    const void *inputs[MOST_TASK_INPUTS];
    void *outputs[MOST_TASK_OUTPUTS];
    void *(*scratch)(size_t bytes); /* gives memory that lasts until it is called again, or NULL */
} TaskMemory;

/* Each output of an op is [rows, width]. A store writes nothing to its one: that is there for others to wait for. */
size_t task_rows(const TaskTable *table, size_t number, size_t output);

/* After a failure the table has the reason, and the inference must stop. */
bool task_run(TaskTable *table, size_t number, const Team *team, const TaskMemory *memory);

#endif
