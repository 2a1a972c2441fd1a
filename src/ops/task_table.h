/* The inside of an TaskTable, for those who write and run one. */
#ifndef OPS_TASK_TABLE_H
#define OPS_TASK_TABLE_H

#include "ops/attention/attention.h"
#include "ops/tasks.h"

enum { OPERANDS = MOST_TASK_INPUTS - 1 };

typedef enum {
    TASK_LOAD,     /* view, ids or none */
    TASK_STORE,    /* view, ids or none, the contiguous elements */
    TASK_CLEAR,    /* view */
    TASK_ATTENTION /* as FLASH_ATTN_EXT */
} TaskKind;

typedef struct {
    Strided view;
    size_t port, offset; /* unless the port is 0, the view's data is at that offset in that input of the op */
} Operand;

typedef struct {
    TaskKind kind;
    Operand operands[OPERANDS];
    decant_attention_params attention;
    size_t rows;
} Task;

struct TaskTable {
    const Kernels *kernels;
    Task *tasks;
    size_t count;
    bool (*progress)(void *user, uint64_t done, uint64_t total); /* asked before each task; false cancels */
    void *user;
    Error err;
};

#endif
