/* Recurrent layers for a ragged batch. Each segment goes from one slot of the store to another, by way of a slot for
 * each snapshot. */
#include "ops/paged/op.h"

/* Some tokens of one segment, with the states before and after them. */
typedef struct {
    size_t first, count;
    const float *state;
    float *next_state;
} TokenRun;

static const float *rows_of(const PagedCall *call, size_t operand, const TokenRun *run, size_t width) {
    return call->operands[operand] + run->first * width;
}

static float *results_of(const PagedCall *call, const TokenRun *run) {
    return call->out + run->first * call->op->width;
}

static void convolve(const PagedCall *call, const TokenRun *run) {
    Convolution convolution = call->op->convolution;
    convolution.tokens = run->count;
    convolution.x = rows_of(call, CONVOLVE_X, run, convolution.channels);
    convolution.filters = call->operands[CONVOLVE_FILTERS];
    convolution.state = run->state;
    convolution.next_state = run->next_state;
    convolution.out = results_of(call, run);
    convolution_run(&convolution, call->team);
}

static void scan_selectively(const PagedCall *call, const TokenRun *run) {
    SelectiveScan scan = call->op->scan;
    scan.tokens = run->count;
    scan.x = rows_of(call, SCAN_X, run, scan.heads * scan.head_size);
    scan.dt = rows_of(call, SCAN_DT, run, scan.heads);
    scan.a = call->operands[SCAN_A];
    scan.b = rows_of(call, SCAN_B, run, scan.groups * scan.state_size);
    scan.c = rows_of(call, SCAN_C, run, scan.groups * scan.state_size);
    scan.state = run->state;
    scan.next_state = run->next_state;
    scan.out = results_of(call, run);
    selective_scan_run(&scan, call->kernels, call->team);
}

static void apply_delta_rule(const PagedCall *call, const TokenRun *run) {
    DeltaNet net = call->op->delta_net;
    net.tokens = run->count;
    net.q = rows_of(call, DELTA_Q, run, net.key_heads * net.key_size);
    net.k = rows_of(call, DELTA_K, run, net.key_heads * net.key_size);
    net.v = rows_of(call, DELTA_V, run, net.heads * net.value_size);
    net.log_decays = rows_of(call, DELTA_LOG_DECAYS, run, net.heads * (net.decay_for_each_key ? net.key_size : 1));
    net.rates = rows_of(call, DELTA_RATES, run, net.heads);
    net.state = run->state;
    net.next_state = run->next_state;
    net.out = results_of(call, run);
    delta_net_run(&net, call->kernels, call->team);
}

static void apply_wkv7(const PagedCall *call, const TokenRun *run) {
    Wkv7 wkv = call->op->wkv7;
    size_t width = call->op->width;
    wkv.tokens = run->count;
    wkv.r = rows_of(call, WKV_R, run, width);
    wkv.decays = rows_of(call, WKV_DECAYS, run, width);
    wkv.k = rows_of(call, WKV_K, run, width);
    wkv.v = rows_of(call, WKV_V, run, width);
    wkv.a = rows_of(call, WKV_A, run, width);
    wkv.b = rows_of(call, WKV_B, run, width);
    wkv.state = run->state;
    wkv.next_state = run->next_state;
    wkv.out = results_of(call, run);
    wkv7_run(&wkv, call->kernels, call->team);
}

static void attend_linearly(const PagedCall *call, const TokenRun *run) {
    LinearAttention attention = call->op->linear_attention;
    size_t width = call->op->width;
    attention.tokens = run->count;
    attention.q = rows_of(call, LINEAR_Q, run, width);
    attention.k = rows_of(call, LINEAR_K, run, width);
    attention.v = rows_of(call, LINEAR_V, run, width);
    attention.decays = rows_of(call, LINEAR_DECAYS, run, width);
    attention.bonus = call->operands[LINEAR_BONUS];
    attention.state = run->state;
    attention.next_state = run->next_state;
    attention.out = results_of(call, run);
    linear_attention_run(&attention, call->kernels, call->team);
}

static void run_tokens(const PagedCall *call, const TokenRun *run) {
    switch (call->op->kind) {
    case PAGED_CONVOLUTION: convolve(call, run); break;
    case PAGED_SELECTIVE_SCAN: scan_selectively(call, run); break;
    case PAGED_DELTA_NET: apply_delta_rule(call, run); break;
    case PAGED_WKV7: apply_wkv7(call, run); break;
    case PAGED_LINEAR_ATTENTION: attend_linearly(call, run); break;
    case PAGED_ATTENTION: assert(false);
    }
}

static float *state_in(const PagedCall *call, int32_t slot) {
    return (float *)call->store + (size_t)slot * call->op->state_floats;
}

/* The slots to write come newest first, so the oldest state is made first and each later one from that. */
static void run_segment(const PagedCall *call, size_t segment) {
    const int32_t *slots = call->entries + call->entry_begins[segment];
    const int32_t *written = slots + 1;
    size_t written_count = (size_t)(call->entry_begins[segment + 1] - call->entry_begins[segment]) - 1;
    size_t end = (size_t)call->token_begins[segment + 1];
    TokenRun run = {.first = (size_t)call->token_begins[segment], .state = state_in(call, slots[0])};
    for (size_t tokens_after = written_count; tokens_after--;) {
        run.count = end - tokens_after - run.first;
        run.next_state = state_in(call, written[tokens_after]);
        run_tokens(call, &run);
        run.first += run.count;
        run.state = run.next_state;
    }
}

void paged_recurrence_run(const PagedCall *call) {
    for (size_t segment = 0; segment < call->segment_count; segment++)
        run_segment(call, segment);
}
