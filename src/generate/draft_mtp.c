/* Drafts from the file's MTP layer. That is a draft model which takes a hidden state with each token: the one before
 * that token. As far as the target has run, the states are the target's; from there on they are the layer's own. */
#include "arch/arch.h"
#include "generate/drafter.h"
#include "runtime/backend.h"

typedef struct {
    Drafter base;
    Drafter *inner; /* of a draft model, whose steps come through here */
    Runtime *runtime;
    Backend *layer;
    const Backend *target;
    size_t width;

    Draft *const *drafts; /* during propose() */
    size_t count;
    float *own_states;   /* a row for each of those: the state after its latest token */
    VEC(float) previous; /* one step's input */
} MtpDrafter;

/* ---- A step of the layer ---- */

static size_t draft_index_of(const MtpDrafter *drafter, const Segment *segment) {
    size_t index = 0;
    while (model_drafter_mirror(drafter->inner, drafter->drafts[index]->sequence) != segment->sequence) {
        index++;
        assert(index < drafter->count);
    }
    return index;
}

static void read_state_before(const MtpDrafter *drafter, size_t index, size_t position, float *out) {
    const Draft *draft = drafter->drafts[index];
    if (position == 0)
        memset(out, 0, drafter->width * sizeof *out);
    else if (position < draft->past_count)
        backend_read_hidden(drafter->target, draft->sequence, position - 1, out);
    else
        memcpy(out, drafter->own_states + index * drafter->width, drafter->width * sizeof *out);
}

static bool bind_previous_states(MtpDrafter *drafter, const Batch *batch, const BlockTables *tables, Error *err) {
    size_t rows = (size_t)tables->token_begins.at[batch->count];
    if (!vec_reserve(&drafter->previous, rows * drafter->width, err)) return false;
    float *row = drafter->previous.at;
    for (size_t i = 0; i < batch->count; i++) {
        size_t index = draft_index_of(drafter, &batch->segments[i]);
        size_t past = (size_t)tables->past_lengths.at[i];
        for (size_t t = 0; t < batch->segments[i].count; t++) {
            read_state_before(drafter, index, past + t, row);
            row += drafter->width;
        }
    }
    const Compiled *compiled = &drafter->layer->compiled;
    const size_t dims[] = {1, 1, rows, drafter->width};
    return compiled_bind_input(compiled, compiled_input(compiled, HIDDEN_INPUT), COUNT(dims), dims,
                               drafter->previous.at, err);
}

static bool keep_own_states(MtpDrafter *drafter, const Batch *batch, Error *err) {
    assert(batch_rows_computed(batch) == batch->count);
    size_t width = drafter->width;
    const float *states = compiled_output(&drafter->layer->compiled, HIDDEN_OUTPUT, batch->count * width, err);
    if (!states) return false;
    for (size_t i = 0; i < batch->count; i++) {
        size_t index = draft_index_of(drafter, &batch->segments[i]);
        memcpy(drafter->own_states + index * width, states + i * width, width * sizeof *states);
    }
    return true;
}

static const float *step(void *model, const Batch *batch, const BlockTables *tables, size_t floats, Error *err) {
    MtpDrafter *drafter = model;
    if (!bind_previous_states(drafter, batch, tables, err)) return NULL;
    const float *logits = backend_step(drafter->layer, batch, tables, floats, err);
    if (!logits || !keep_own_states(drafter, batch, err)) return NULL;
    return logits;
}

/* ---- The drafter ---- */

/* Even a guess that proves right is read again, with the target's state in place of the layer's own. */
static void forget_guesses(const MtpDrafter *drafter, const Draft *draft) {
    SequenceId mirror = model_drafter_mirror(drafter->inner, draft->sequence);
    if (mirror != NO_SEQUENCE) runtime_rewind(drafter->runtime, mirror, draft->past_count);
}

static void propose(Drafter *base, Draft *const *drafts, size_t count) {
    assert(count <= MOST_DRAFTED);
    MtpDrafter *drafter = (MtpDrafter *)base;
    drafter->drafts = drafts;
    drafter->count = count;
    drafter->inner->class->propose(drafter->inner, drafts, count);
    for (size_t i = 0; i < count; i++) {
        if (drafts[i]->count) forget_guesses(drafter, drafts[i]);
    }
}

static void destroy(Drafter *base) {
    MtpDrafter *drafter = (MtpDrafter *)base;
    if (drafter->inner) drafter->inner->class->destroy(drafter->inner);
    free(drafter->own_states);
    free(drafter->previous.at);
    free(drafter);
}

Drafter *mtp_drafter_create(Runtime *runtime, Runtime *target, float token_cost, Error *err) {
    assert(runtime->setup.step == backend_step && target->setup.step == backend_step);
    static const DrafterClass class = {.propose = propose, .destroy = destroy};
    MtpDrafter *drafter = heap_array(1, sizeof *drafter, err);
    if (!drafter) return NULL;
    drafter->base = (Drafter){.class = &class, .token_cost = token_cost};
    drafter->runtime = runtime;
    drafter->layer = runtime->setup.model;
    drafter->target = target->setup.model;
    drafter->width = drafter->target->hidden.width;
    drafter->own_states = heap_array(MOST_DRAFTED * drafter->width, sizeof *drafter->own_states, err);
    if (!failed(err)) drafter->inner = model_drafter_create(runtime, target, token_cost, err);
    if (failed(err)) {
        destroy(&drafter->base);
        return NULL;
    }
    runtime->setup.step = step;
    runtime->setup.model = drafter;
    return &drafter->base;
}
