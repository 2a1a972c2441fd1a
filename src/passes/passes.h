/* The passes over the IR, one in each file. pipeline.c has their order. Each records its errors in g->err. */
#ifndef PASSES_PASSES_H
#define PASSES_PASSES_H

#include "ir/build.h"
#include "passes/pipeline.h"

typedef void Pass(Ir *g, const Target *target);

Pass pass_call_back, pass_make_stateful, pass_adapt_to_genai, pass_pool, pass_lower_set_rows, pass_lower_sizes,
    pass_adapt_to_npu, pass_mark_precise, pass_chain;

/* The inputs of the Concat by which make-stateful grows a cache. */
enum { GROWN_PAST_ROWS, GROWN_NEW_ROWS };

/* Whether the model is made for GenAI's NPU pipeline; and an error if that would throw, or give wrong results. */
bool is_for_npu(const Target *target);
void check_for_npu(const decant_graph *graph, const Target *target, Error *err);

#endif
