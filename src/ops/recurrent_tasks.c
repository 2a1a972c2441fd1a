#include "ops/recurrent_tasks.h"

#include <inttypes.h>

#include "ops/recurrent.h"

/* ---- Operands as the kernels take them ---- */

/* Whether it is f32 with no gaps in its inner axes, and whole floats between the places of the others. */
static bool suits_kernels(const Strided *x, size_t dense_axes) {
    if (x->type->id != TYPE_F32 || (uintptr_t)x->data % sizeof(float)) return false;
    size_t dense_stride = sizeof(float);
    for (size_t axis = 0; axis < COUNT(x->shape); axis++) {
        size_t stride = x->strides[axis];
        bool suits = axis < dense_axes ? stride == dense_stride : stride && stride % sizeof(float) == 0;
        if (x->shape[axis] > 1 && !suits) return false;
        dense_stride *= x->shape[axis];
    }
    return true;
}

static Strided dense_floats(float *data, const size_t shape[4]) {
    Strided x = {.type = type_of(TYPE_F32), .data = (char *)data};
    size_t stride = sizeof(float);
    for (size_t axis = 0; axis < COUNT(x.shape); axis++) {
        x.shape[axis] = shape[axis];
        x.strides[axis] = stride;
        stride *= shape[axis];
    }
    return x;
}

/* Replaces each operand that does not suit the kernels with a copy in scratch memory. An operand with 0 in `dense_axes`
 * stays as it is. */
static bool prepare_operands(TaskRun *run, const size_t dense_axes[OPERANDS]) {
    bool needs_copy[OPERANDS];
    size_t floats = 0;
    for (size_t i = 0; i < OPERANDS; i++) {
        needs_copy[i] = dense_axes[i] && run->operands[i].type && !suits_kernels(&run->operands[i], dense_axes[i]);
        if (needs_copy[i]) floats += strided_count(&run->operands[i]);
    }
    float *scratch = run->memory->scratch(MAX(floats, 1) * sizeof(float));
    if (!scratch) return fail(run->err, DECANT_NO_MEMORY, "out of memory");
    for (size_t i = 0; i < OPERANDS; i++) {
        if (!needs_copy[i]) continue;
        Strided *x = &run->operands[i];
        if (!strided_load(run->kernels, run->team, x, &(Strided){0}, scratch, run->err)) return false;
        *x = dense_floats(scratch, x->shape);
        scratch += strided_count(x);
    }
    return true;
}

static const float *floats_at(const Strided *x, size_t i1, size_t i2, size_t i3) {
    return (const float *)strided_row(x, i1, i2, i3);
}

static size_t stride_in_floats(const Strided *x, size_t axis) { return x->strides[axis] / sizeof(float); }

/* ---- SSM_CONV ---- */

static Strided transposed(Strided x) {
    Strided turned = x;
    turned.shape[0] = x.shape[1];
    turned.shape[1] = x.shape[0];
    turned.strides[0] = x.strides[1];
    turned.strides[1] = x.strides[0];
    return turned;
}

static Strided tokens_of(Strided x, size_t first, size_t count) {
    x.data += first * x.strides[0];
    x.shape[0] = count;
    return x;
}

enum { SILU_GRAIN = 4 << 10 }; /* floats that are worth a thread */

typedef struct {
    const Kernels *kernels;
    float *x;
} SiluJob;

static void run_silu(const void *context, size_t begin, size_t end) {
    const SiluJob *job = context;
    job->kernels->rows.function[FUNCTION_SILU](job->x + begin, end - begin, job->x + begin);
}

static void apply_silu(const TaskRun *run, float *x, size_t count) {
    parallel_for(run->team, count, SILU_GRAIN, run_silu, &(SiluJob){.kernels = run->kernels, .x = x});
}

bool run_convolution_task(TaskRun *run) {
    Strided *past = &run->operands[CONVOLUTION_PAST];
    Strided *x = &run->operands[CONVOLUTION_X];
    const Strided *filters = &run->operands[CONVOLUTION_FILTERS];
    const Strided *biases = &run->operands[CONVOLUTION_BIASES];
    size_t length = filters->shape[0];
    if (!past->type) {
        *past = tokens_of(*x, 0, length - 1);
        *x = tokens_of(*x, length - 1, x->shape[0] - (length - 1));
    }
    assert(past->shape[0] == length - 1);

    /* The kernel has the channels innermost. */
    *past = transposed(*past);
    *x = transposed(*x);
    static const size_t dense_axes[OPERANDS] = {
        [CONVOLUTION_PAST] = 2, [CONVOLUTION_X] = 1, [CONVOLUTION_FILTERS] = 2, [CONVOLUTION_BIASES] = 1};
    if (!prepare_operands(run, dense_axes)) return false;

    Convolution convolution = {.tokens = x->shape[1],
                               .channels = x->shape[0],
                               .length = length,
                               .filters = floats_at(filters, 0, 0, 0),
                               .biases = biases->type ? floats_at(biases, 0, 0, 0) : NULL,
                               .out = run->memory->outputs[0],
                               .x_stride = stride_in_floats(x, 1)};
    for (size_t sequence = 0; sequence < x->shape[2]; sequence++) {
        convolution.x = floats_at(x, 0, sequence, 0);
        convolution.state = floats_at(past, 0, sequence, 0);
        convolution_run(&convolution, run->team);
        size_t count = convolution.tokens * convolution.channels;
        if (run->params.ends_in_silu) apply_silu(run, convolution.out, count);
        convolution.out += count;
    }
    return true;
}

/* Its operands are f32, and its output is [tokens, channels, sequences] like them. */
bool run_window_task(TaskRun *run) {
    const Strided *past = &run->operands[CONVOLUTION_PAST];
    const Strided *x = &run->operands[CONVOLUTION_X];
    size_t tokens = run->params.window.tokens;
    size_t end = past->shape[0] + x->shape[0] - run->params.window.later_tokens;
    size_t channels = x->shape[1];
    for (size_t sequence = 0; sequence < x->shape[2]; sequence++) {
        float *out = (float *)run->memory->outputs[0] + sequence * channels * tokens;
        for (size_t i = 0; i < tokens; i++) {
            size_t token = end - tokens + i;
            Strided one =
                token < past->shape[0] ? tokens_of(*past, token, 1) : tokens_of(*x, token - past->shape[0], 1);
            for (size_t channel = 0; channel < channels; channel++)
                memcpy(&out[channel * tokens + i], strided_row(&one, channel, sequence, 0), sizeof(float));
        }
    }
    return true;
}

/* ---- Sequences and snapshots ---- */

/* Some tokens of one sequence, which take it from one state to another. */
typedef struct {
    size_t sequence, first_token, tokens;
    const float *state;
    float *next_state, *out;
} Stretch;

typedef void StretchRunner(const TaskRun *run, const Stretch *stretch);

/* Snapshot k is the state before the last k tokens. So all but the oldest are one token on from the one before, or the
 * same as it while the tokens have not begun. `x` has the shape of the outputs. */
static void run_sequence(const TaskRun *run, StretchRunner *run_stretch, const Strided *x, size_t sequence,
                         const Strided *states, size_t first_state) {
    size_t tokens = x->shape[2];
    size_t token_floats = x->shape[0] * x->shape[1];
    size_t state_floats = states->shape[0] * states->shape[1] * states->shape[2];
    float *outputs = run->memory->outputs[RECURRENCE_Y];
    float *snapshots = run->memory->outputs[RECURRENCE_STATES];

    Stretch stretch = {.sequence = sequence, .state = floats_at(states, 0, 0, first_state)};
    for (size_t snapshot = run->params.recurrence.snapshots; snapshot--;) {
        size_t end = tokens - MIN(snapshot, tokens);
        stretch.tokens = end - stretch.first_token;
        stretch.next_state = snapshots + (snapshot * x->shape[3] + sequence) * state_floats;
        stretch.out = outputs + (sequence * tokens + stretch.first_token) * token_floats;
        run_stretch(run, &stretch);
        stretch.first_token = end;
        stretch.state = stretch.next_state;
    }
}

/* ---- SSM_SCAN ---- */

static void run_scan_stretch(const TaskRun *run, const Stretch *stretch) {
    const Strided *x = &run->operands[SSM_X];
    const Strided *a = &run->operands[SSM_A];
    const Strided *b = &run->operands[SSM_B];
    const Strided *c = &run->operands[SSM_C];
    size_t token = stretch->first_token;
    size_t sequence = stretch->sequence;
    SelectiveScan scan = {.tokens = stretch->tokens,
                          .heads = x->shape[1],
                          .head_size = x->shape[0],
                          .groups = b->shape[1],
                          .state_size = b->shape[0],
                          .decay_for_each_state = a->shape[0] > 1,
                          .x = floats_at(x, 0, token, sequence),
                          .dt = floats_at(&run->operands[SSM_DT], token, sequence, 0),
                          .a = floats_at(a, 0, 0, 0),
                          .b = floats_at(b, 0, token, sequence),
                          .c = floats_at(c, 0, token, sequence),
                          .state = stretch->state,
                          .next_state = stretch->next_state,
                          .out = stretch->out,
                          .x_stride = stride_in_floats(x, 2),
                          .b_stride = stride_in_floats(b, 2),
                          .c_stride = stride_in_floats(c, 2)};
    selective_scan_run(&scan, run->kernels, run->team);
}

bool run_selective_scan_task(TaskRun *run) {
    static const size_t dense_axes[OPERANDS] = {
        [SSM_STATES] = 3, [SSM_X] = 2, [SSM_DT] = 2, [SSM_A] = 2, [SSM_B] = 2, [SSM_C] = 2};
    if (!prepare_operands(run, dense_axes)) return false;
    const Strided *states = &run->operands[SSM_STATES];
    const Strided *x = &run->operands[SSM_X];
    const Strided *ids = &run->operands[SSM_IDS];
    for (size_t sequence = 0; sequence < x->shape[3]; sequence++) {
        int64_t id = ids->type ? read_integer(ids->type, ids->data + sequence * ids->strides[0]) : (int64_t)sequence;
        if ((uint64_t)id >= states->shape[3])
            return fail(run->err, DECANT_BAD_INPUT, "id %" PRId64 " is outside a table of %zu states", id,
                        states->shape[3]);
        run_sequence(run, run_scan_stretch, x, sequence, states, (size_t)id);
    }
    return true;
}

/* ---- GATED_DELTA_NET ---- */

static void run_delta_stretch(const TaskRun *run, const Stretch *stretch) {
    const Strided *q = &run->operands[DELTA_NET_Q];
    const Strided *k = &run->operands[DELTA_NET_K];
    const Strided *v = &run->operands[DELTA_NET_V];
    size_t token = stretch->first_token;
    size_t sequence = stretch->sequence;
    size_t key_sequence = sequence / (v->shape[3] / k->shape[3]); /* neighbours may share their queries and keys */
    DeltaNet net = {.tokens = stretch->tokens,
                    .heads = v->shape[1],
                    .key_heads = k->shape[1],
                    .key_size = k->shape[0],
                    .value_size = v->shape[0],
                    .decay_for_each_key = run->operands[DELTA_NET_GATES].shape[0] > 1,
                    .q = floats_at(q, 0, token, key_sequence),
                    .k = floats_at(k, 0, token, key_sequence),
                    .v = floats_at(v, 0, token, sequence),
                    .log_decays = floats_at(&run->operands[DELTA_NET_GATES], 0, token, sequence),
                    .rates = floats_at(&run->operands[DELTA_NET_BETAS], 0, token, sequence),
                    .state = stretch->state,
                    .next_state = stretch->next_state,
                    .out = stretch->out,
                    .q_stride = stride_in_floats(q, 2),
                    .k_stride = stride_in_floats(k, 2),
                    .v_stride = stride_in_floats(v, 2)};
    delta_net_run(&net, run->kernels, run->team);
}

bool run_delta_net_task(TaskRun *run) {
    static const size_t dense_axes[OPERANDS] = {[DELTA_NET_Q] = 2,     [DELTA_NET_K] = 2,     [DELTA_NET_V] = 2,
                                                [DELTA_NET_GATES] = 3, [DELTA_NET_BETAS] = 3, [DELTA_NET_STATES] = 3};
    if (!prepare_operands(run, dense_axes)) return false;
    const Strided *v = &run->operands[DELTA_NET_V];
    for (size_t sequence = 0; sequence < v->shape[3]; sequence++)
        run_sequence(run, run_delta_stretch, v, sequence, &run->operands[DELTA_NET_STATES], sequence);
    return true;
}

/* ---- RWKV and linear attention. The tokens of all sequences share one axis. ---- */

/* Of an operand with no gaps. */
static const float *stretch_of(const TaskRun *run, size_t operand, const Stretch *stretch) {
    const float *outputs = run->memory->outputs[RECURRENCE_Y];
    return floats_at(&run->operands[operand], 0, 0, 0) + (stretch->out - outputs);
}

/* The first operand has heads of the common size, and the states have the sequences on axis 1. */
static bool run_joined_sequences(TaskRun *run, StretchRunner *run_stretch, size_t states_operand) {
    static const size_t dense_axes[OPERANDS] = {4, 4, 4, 4, 4, 4, 4};
    if (!prepare_operands(run, dense_axes)) return false;
    const Strided *given = &run->operands[states_operand];
    size_t size = run->operands[0].shape[0];
    size_t heads = run->operands[0].shape[1];
    size_t sequences = given->shape[1];
    size_t tokens = run->operands[0].shape[2] / MAX(sequences, 1);
    Strided outputs = {.shape = {size, heads, tokens, sequences}};
    Strided states = dense_floats((float *)given->data, (size_t[]){size, size, heads, sequences});
    for (size_t sequence = 0; sequence < sequences; sequence++)
        run_sequence(run, run_stretch, &outputs, sequence, &states, sequence);
    return true;
}

static void run_wkv7_stretch(const TaskRun *run, const Stretch *stretch) {
    Wkv7 wkv = {.tokens = stretch->tokens,
                .heads = run->operands[RWKV_K].shape[1],
                .size = run->operands[RWKV_K].shape[0],
                .r = stretch_of(run, RWKV_R, stretch),
                .decays = stretch_of(run, RWKV_DECAYS, stretch),
                .k = stretch_of(run, RWKV_K, stretch),
                .v = stretch_of(run, RWKV_V, stretch),
                .a = stretch_of(run, RWKV_A, stretch),
                .b = stretch_of(run, RWKV_B, stretch),
                .state = stretch->state,
                .next_state = stretch->next_state,
                .out = stretch->out};
    wkv7_run(&wkv, run->kernels, run->team);
}

bool run_wkv7_task(TaskRun *run) { return run_joined_sequences(run, run_wkv7_stretch, RWKV_STATES); }

static void run_linear_attention_stretch(const TaskRun *run, const Stretch *stretch) {
    const Strided *bonus = &run->operands[GATED_BONUS];
    LinearAttention attention = {.tokens = stretch->tokens,
                                 .heads = run->operands[GATED_K].shape[1],
                                 .size = run->operands[GATED_K].shape[0],
                                 .scale = run->params.recurrence.scale,
                                 .q = stretch_of(run, GATED_Q, stretch),
                                 .k = stretch_of(run, GATED_K, stretch),
                                 .v = stretch_of(run, GATED_V, stretch),
                                 .decays = stretch_of(run, GATED_DECAYS, stretch),
                                 .bonus = bonus->type ? floats_at(bonus, 0, 0, 0) : NULL,
                                 .state = stretch->state,
                                 .next_state = stretch->next_state,
                                 .out = stretch->out};
    linear_attention_run(&attention, run->kernels, run->team);
}

bool run_linear_attention_task(TaskRun *run) {
    return run_joined_sequences(run, run_linear_attention_stretch, GATED_STATES);
}
