/* ggml's recurrent ops as tasks: from their operands, of any strides and several sequences, to recurrent.h. */
#ifndef OPS_RECURRENT_TASKS_H
#define OPS_RECURRENT_TASKS_H

#include "ops/task_table.h"

/* Each may change the run's operands. */
bool run_convolution_task(TaskRun *run);
bool run_window_task(TaskRun *run);
bool run_selective_scan_task(TaskRun *run);
bool run_delta_net_task(TaskRun *run);
bool run_wkv7_task(TaskRun *run);
bool run_linear_attention_task(TaskRun *run);

#endif
