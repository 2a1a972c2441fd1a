/* The sequences that a context's caller feeds itself. */
#include "api/context.h"
#include "base/options.h"
#include "runtime/feed.h"

_Static_assert(DECANT_MOST_UNDOABLE == MOST_UNDOABLE, "the header states the cache's limit");

static bool is_callers(const decant_context *context, int32_t id) {
    const Runtime *runtime = &context->instance.runtime;
    return id >= 0 && (size_t)id < runtime->sequences.count && runtime->sequences.at[id].owner == OWNER_CALLER;
}

static bool check_sequence(const decant_context *context, int32_t id, Error *err) {
    if (is_callers(context, id)) return true;
    if (id == 0)
        return fail(err, DECANT_BAD_ARGUMENT, "a request is running on sequence 0; let it finish, or destroy it");
    return fail(err, DECANT_BAD_ARGUMENT, "there is no sequence %d; decant_sequence_fork makes one", id);
}

/* ---- Forking and rewinding ---- */

int32_t decant_sequence_fork(decant_context *context, int32_t sequence, size_t length, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    SequenceId fork = NO_SEQUENCE;
    if (context_check_idle(context, err) && check_sequence(context, sequence, err))
        fork = runtime_fork(&context->instance.runtime, sequence, length, OWNER_CALLER, err);
    model_blame(context->instance.model, err);
    return fork;
}

size_t decant_sequence_rewind(decant_context *context, int32_t sequence, size_t length) {
    if (!is_callers(context, sequence)) return 0;
    return runtime_rewind(&context->instance.runtime, sequence, length);
}

size_t decant_sequence_length(const decant_context *context, int32_t sequence) {
    if (!is_callers(context, sequence)) return 0;
    return cache_length(context->instance.backend.cache, sequence);
}

void decant_sequence_release(decant_context *context, int32_t sequence) {
    if (sequence == 0)
        decant_sequence_rewind(context, 0, 0);
    else if (is_callers(context, sequence))
        runtime_release(&context->instance.runtime, sequence);
}

decant_status decant_context_reset(decant_context *context, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    if (check_sequence(context, 0, err)) decant_sequence_rewind(context, 0, 0);
    return model_blame(context->instance.model, err);
}

/* ---- Feeding ---- */

static bool holds_image(const Sequence *sequence) {
    for (size_t i = 0; i < sequence->tokens.count; i++) {
        if (is_image_token(sequence->tokens.at[i])) return true;
    }
    return false;
}

static bool check_segment(const decant_context *context, const Segment *segment, Error *err) {
    if (!check_sequence(context, segment->sequence, err)) return false;
    if (segment->outputs > segment->count || (segment->outputs && !segment->results))
        return fail(err, DECANT_BAD_ARGUMENT, "logits need a buffer, and a token for each row");
    if (segment->undoable > MIN(segment->count, MOST_UNDOABLE))
        return fail(err, DECANT_BAD_ARGUMENT,
                    "%zu of %zu tokens cannot be undoable; a segment may have at most %d such", segment->undoable,
                    segment->count, MOST_UNDOABLE);
    if (segment->undoable && !cache_layout_can_undo(&context->instance.backend.layout))
        return fail(
            err, DECANT_UNSUPPORTED,
            "on this model only packed attention can undo tokens; run on the CPU with packed weights, and leave "
            "the option attention out");
    const Sequence *sequence = runtime_sequence(&context->instance.runtime, segment->sequence);
    if (sequence->is_spoilt)
        return fail(err, DECANT_FAILED, "an earlier step failed half-way; reset the context, or rewind the sequence");
    if (context->instance.facts.image_parts && holds_image(sequence)) /* later positions depend on its grid */
        return fail(err, DECANT_UNSUPPORTED,
                    "the sequence holds an image, so only a generation can continue it; or reset the context");
    return model_check_tokens(&context->instance.facts, sequence->tokens.count, segment->tokens, segment->count, err);
}

static bool check_segments(const decant_context *context, const Segment *segments, size_t count, Error *err) {
    bool *is_fed = heap_array(context->instance.runtime.sequences.count, sizeof *is_fed, err);
    for (size_t i = 0; i < count && !failed(err); i++) {
        SequenceId id = segments[i].sequence;
        if (!check_segment(context, &segments[i], err)) break;
        if (is_fed[id]) fail(err, DECANT_BAD_ARGUMENT, "sequence %d comes twice in one batch; join its segments", id);
        is_fed[id] = true;
    }
    free(is_fed);
    return !failed(err);
}

static void feed(decant_context *context, const Segment *segments, size_t count, Error *err) {
    if (!context_check_idle(context, err) || !check_segments(context, segments, count, err)) return;
    Instance *instance = &context->instance;
    for (const Segment *segment = segments; segment < segments + count; segment++) {
        if (runtime_sequence(&instance->runtime, segment->sequence)->tokens.count) continue;
        runtime_set_adapter_scales(&instance->runtime, segment->sequence, &instance->adapter_scales);
    }
    runtime_feed(&instance->runtime, segments, count, err);
}

decant_status decant_context_feed(decant_context *context, const int32_t *tokens, size_t count, float *logits,
                                  size_t logit_rows, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Segment segment = {.sequence = 0, .tokens = tokens, .count = count, .outputs = logit_rows, .results = logits};
    feed(context, &segment, 1, err);
    return model_blame(context->instance.model, err);
}

/* NULL after an error. */
static Segment *import_segments(const decant_batch *batch, Error *err) {
    if (batch->segment_size < sizeof(decant_segment)) {
        fail(err, DECANT_BAD_ARGUMENT, "the batch has no size of segments; start from DECANT_BATCH_INIT");
        return NULL;
    }
    Segment *segments = heap_array(batch->segment_count, sizeof *segments, err);
    for (size_t i = 0; i < batch->segment_count && !failed(err); i++) {
        decant_segment theirs;
        const char *at = (const char *)batch->segments + i * batch->segment_size;
        struct_import(&theirs, sizeof theirs, at, batch->segment_size, err);
        segments[i] = (Segment){.sequence = theirs.sequence,
                                .tokens = theirs.tokens,
                                .count = theirs.count,
                                .undoable = theirs.undoable,
                                .outputs = theirs.logit_rows,
                                .results = theirs.logits};
    }
    if (!failed(err)) return segments;
    free(segments);
    return NULL;
}

decant_status decant_context_run(decant_context *context, const decant_batch *batch, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    decant_batch ours;
    if (!struct_import(&ours, sizeof ours, batch, batch->size, err)) return err->status;
    Segment *segments = import_segments(&ours, err);
    if (segments) feed(context, segments, ours.segment_count, err);
    free(segments);
    return model_blame(context->instance.model, err);
}
