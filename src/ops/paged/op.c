#include "ops/paged/op.h"

size_t paged_op_first_width(const PagedOp *op) { return op->first_width; }

bool paged_op_run(const PagedOp *op, const Kernels *kernels, const Team *team, const ProgramBuffer *inputs, float *out,
                  Scratch *scratch, Error *err) {
    ProgramBuffer ports[PAGED_PORTS] = {{0}};
    for (size_t port = 0; port < PAGED_PORTS; port++) {
        if (op->has_port[port]) ports[port] = *inputs++;
    }
    PagedCall call = {.op = op,
                      .kernels = kernels,
                      .team = team,
                      .store = ports[PAGED_STORE].data,
                      .value_store = ports[PAGED_VALUE_STORE].data,
                      .segment_count = ports[PAGED_TOKEN_BEGINS].elements - 1,
                      .token_begins = ports[PAGED_TOKEN_BEGINS].data,
                      .past_lengths = ports[PAGED_PAST_LENGTHS].data,
                      .entries = ports[PAGED_ENTRIES].data,
                      .entry_begins = ports[PAGED_ENTRY_BEGINS].data,
                      .token_types = ports[PAGED_TOKEN_TYPES].data,
                      .out = out};
    for (size_t i = 0; i < PAGED_OPERANDS; i++)
        call.operands[i] = ports[i].data;
    assert((size_t)call.token_begins[call.segment_count] * op->first_width == ports[0].elements);

    if (op->kind == PAGED_ATTENTION) return paged_attention_run(&call, scratch, err);
    paged_recurrence_run(&call);
    return true;
}
