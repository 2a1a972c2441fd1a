/* The inside of a TaskTable, for those who write and run one. */
#ifndef OPS_TASK_TABLE_H
#define OPS_TASK_TABLE_H

#include "ops/attention/attention.h"
#include "ops/tasks.h"

enum { OPERANDS = MOST_TASK_INPUTS - 1 };

typedef enum {
    TASK_LOAD,
    TASK_STORE,
    TASK_CLEAR,
    TASK_ATTENTION,
    TASK_CONVOLUTION,
    TASK_WINDOW, /* some neighbouring tokens of a convolution's input, which become its next state */
    TASK_SELECTIVE_SCAN,
    TASK_DELTA_NET,
    TASK_WKV7,
    TASK_LINEAR_ATTENTION
} TaskKind;

/* The operands of a load, a store and a clear. The ids may be left out, and only a store has elements. */
enum { COPY_VIEW, COPY_IDS, COPY_ELEMENTS };

/* Of a convolution, whose biases may be left out; and of a window, which has only the first two. The input comes in
 * two parts, each [tokens, channels, sequences] in ggml's order. Without the first, the second has it all. */
enum { CONVOLUTION_PAST, CONVOLUTION_X, CONVOLUTION_FILTERS, CONVOLUTION_BIASES };

/* These follow the inputs of FLASH_ATTN_EXT, SSM_SCAN, GATED_DELTA_NET, RWKV_WKV7 and GATED_LINEAR_ATTN. With the
 * bonus, the last is RWKV_WKV6. */
enum { ATTENTION_Q, ATTENTION_K, ATTENTION_V, ATTENTION_MASK, ATTENTION_SINKS, ATTENTION_CELLS };
enum { SSM_STATES, SSM_X, SSM_DT, SSM_A, SSM_B, SSM_C, SSM_IDS };
enum { DELTA_NET_Q, DELTA_NET_K, DELTA_NET_V, DELTA_NET_GATES, DELTA_NET_BETAS, DELTA_NET_STATES };
enum { RWKV_R, RWKV_DECAYS, RWKV_K, RWKV_V, RWKV_A, RWKV_B, RWKV_STATES };
enum { GATED_K, GATED_V, GATED_Q, GATED_DECAYS, GATED_STATES, GATED_BONUS };

/* The outputs of those with states. The states are [snapshots, sequences] of them, the newest snapshot first. */
enum { RECURRENCE_Y, RECURRENCE_STATES };

typedef union {
    decant_attention_params attention;
    struct {
        size_t snapshots;
        float scale; /* of linear attention */
    } recurrence;
    bool ends_in_silu; /* of a convolution */
    struct {
        size_t tokens, later_tokens; /* those in it, and those of the input that come after it */
    } window;
} TaskParams;

typedef struct {
    Strided view;
    size_t port, offset; /* unless the port is 0, the view's data is at that offset in that input of the op */
} Operand;

typedef struct {
    TaskKind kind;
    TaskParams params;
    Operand operands[OPERANDS];
    size_t rows[MOST_TASK_OUTPUTS];
} Task;

struct TaskTable {
    const Kernels *kernels;
    Task *tasks;
    size_t count;
    bool (*progress)(void *user, uint64_t done, uint64_t total); /* asked before each task; false cancels */
    void *user;
    Error err;
};

/* One run of a task, with the addresses of all its operands. */
typedef struct {
    Strided operands[OPERANDS];
    TaskParams params;
    const TaskMemory *memory;
    const Kernels *kernels;
    const Team *team;
    Error *err;
} TaskRun;

#endif
