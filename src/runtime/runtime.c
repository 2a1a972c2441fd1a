#include "runtime/runtime.h"

#include <math.h>

bool runtime_init(Runtime *runtime, RuntimeSetup setup, Error *err) {
    runtime->setup = setup;
    return vec_push(&runtime->sequences, (Sequence){.owner = OWNER_CALLER}, err);
}

void runtime_free(Runtime *runtime) {
    for (size_t i = 0; i < runtime->sequences.count; i++)
        free(runtime->sequences.at[i].tokens.at);
    free(runtime->sequences.at);
}

/* ---- Sequences ---- */

size_t runtime_reachable(const Runtime *runtime, SequenceId id, size_t length) {
    return cache_reachable(runtime->setup.cache, id, MIN(length, runtime_sequence(runtime, id)->sound_length));
}

size_t runtime_rewind(Runtime *runtime, SequenceId id, size_t length) {
    Sequence *sequence = runtime_sequence(runtime, id);
    length = cache_rewind(runtime->setup.cache, id, MIN(length, sequence->sound_length));
    sequence->tokens.count = length;
    sequence->sound_length = length;
    sequence->is_spoilt = false;
    return length;
}

SequenceId runtime_fork(Runtime *runtime, SequenceId id, size_t length, SequenceOwner owner, Error *err) {
    if (cache_layout(runtime->setup.cache)->is_opaque) {
        fail(err, DECANT_UNSUPPORTED,
             "under SDPA a context holds only one sequence; for more, run on the CPU with packed weights and leave the "
             "option attention out");
        return NO_SEQUENCE;
    }
    length = runtime_reachable(runtime, id, length);
    Sequence fork = {.owner = owner, .sound_length = length};
    fork.adapter_scales = runtime_sequence(runtime, id)->adapter_scales;
    SequenceId fork_id = NO_SEQUENCE;
    (void)vec_reserve(&runtime->sequences, 1, err);
    (void)vec_reserve(&fork.tokens, length, err);
    if (!failed(err)) fork_id = cache_fork(runtime->setup.cache, id, length, err);
    if (fork_id == NO_SEQUENCE) {
        free(fork.tokens.at);
        return NO_SEQUENCE;
    }

    if (length) memcpy(fork.tokens.at, runtime_sequence(runtime, id)->tokens.at, length * sizeof *fork.tokens.at);
    fork.tokens.count = length;
    assert((size_t)fork_id <= runtime->sequences.count);
    if ((size_t)fork_id == runtime->sequences.count) runtime->sequences.count++;
    runtime->sequences.at[fork_id] = fork;
    if (runtime->observer.forked) runtime->observer.forked(runtime->observer.user, id, fork_id, length);
    return fork_id;
}

void runtime_release(Runtime *runtime, SequenceId id) {
    assert(id != 0);
    Sequence *sequence = runtime_sequence(runtime, id);
    cache_release(runtime->setup.cache, id);
    free(sequence->tokens.at);
    *sequence = (Sequence){.owner = OWNER_NONE};
    if (runtime->observer.released) runtime->observer.released(runtime->observer.user, id);
}

void runtime_set_adapter_scales(Runtime *runtime, SequenceId id, const AdapterScales *scales) {
    Sequence *sequence = runtime_sequence(runtime, id);
    if (same_adapter_scales(&sequence->adapter_scales, scales)) return;
    assert(!sequence->tokens.count);
    sequence->adapter_scales = *scales;
    if (runtime->observer.released) runtime->observer.released(runtime->observer.user, id);
}

/* ---- Steps ---- */

/* Minus infinity is how a model rules a token out, so it is sound for all tokens but one. The first loop never ends
 * early, so that the compiler can use vectors. */
static bool row_is_sound(const float *logits, size_t width) {
    int32_t all_below_infinity = -1;
    for (size_t i = 0; i < width; i++)
        all_below_infinity &= -(logits[i] < INFINITY);
    if (!all_below_infinity) return false;
    for (size_t i = 0; i < width; i++) {
        if (logits[i] > -INFINITY) return true;
    }
    return false;
}

static bool logits_are_sound(const float *logits, size_t rows, size_t width) {
    for (size_t row = 0; row < rows; row++) {
        if (!row_is_sound(logits + row * width, width)) return false;
    }
    return true;
}

static void append_tokens(Sequence *sequence, const Segment *segment) {
    memcpy(sequence->tokens.at + sequence->tokens.count, segment->tokens, segment->count * sizeof *segment->tokens);
    sequence->tokens.count += segment->count;
}

static void take_results(const Runtime *runtime, const Segment *segment, const float *results) {
    Sequence *sequence = runtime_sequence(runtime, segment->sequence);
    size_t width = runtime->setup.width;
    if (segment->outputs) memcpy(segment->results, results, segment->outputs * width * sizeof *results);
    sequence->has_sound_logits =
        !runtime->setup.gives_logits || logits_are_sound(results, rows_computed(segment), width);
    bool was_sound = sequence->sound_length == sequence->tokens.count - segment->count;
    if (was_sound && sequence->has_sound_logits) sequence->sound_length = sequence->tokens.count;
}

bool runtime_make_room(Runtime *runtime, const Batch *batch) {
    while (!cache_has_room(runtime->setup.cache, batch)) {
        if (!runtime->evict || !runtime->evict(runtime->evict_user)) return false;
    }
    return true;
}

bool runtime_step(Runtime *runtime, const Batch *batch, Error *err) {
    const RuntimeSetup *setup = &runtime->setup;
    const Segment *end = batch->segments + batch->count;
    size_t rows = 0;
    for (const Segment *segment = batch->segments; segment < end; segment++) {
        Sequence *sequence = runtime_sequence(runtime, segment->sequence);
        assert(!sequence->is_spoilt && segment->count > 0 && segment->outputs <= segment->count);
        if (!vec_reserve(&sequence->tokens, segment->count, err)) return false;
        rows += rows_computed(segment);
    }
    runtime_make_room(runtime, batch);
    const BlockTables *tables = cache_reserve(setup->cache, batch, err);
    if (!tables) return false;
    const float *results = setup->step(setup->model, batch, tables, rows * setup->width, err);
    cache_commit(setup->cache, batch);

    for (const Segment *segment = batch->segments; segment < end; segment++) {
        Sequence *sequence = runtime_sequence(runtime, segment->sequence);
        append_tokens(sequence, segment);
        if (results) {
            take_results(runtime, segment, results);
            results += rows_computed(segment) * setup->width;
        } else {
            sequence->is_spoilt = true;
            sequence->sound_length = 0;
        }
    }
    return results != NULL;
}

bool fail_not_finite(const Runtime *runtime, const char *results, Error *err) {
    return fail_values_not_finite(runtime->setup.uses_f16, results, err);
}

bool fail_values_not_finite(bool uses_f16, const char *results, Error *err) {
    const char *cause = "the weights are probably damaged";
    if (uses_f16)
        cause = "a value may have overflowed f16, so try the option exact. If that fails too, the weights are damaged";
    return fail(err, DECANT_BAD_INPUT,
                "%s are not finite (infinite, or not numbers): %s; download or make the file again", results, cause);
}
