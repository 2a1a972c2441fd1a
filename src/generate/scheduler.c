/* One step of continuous batching. */
#include "generate/scheduler.h"

static bool evict_for_runtime(void *scheduler) { return scheduler_evict(scheduler); }

bool scheduler_init(Scheduler *scheduler, Runtime *runtime, size_t parallel, Error *err) {
    assert(parallel >= 1 && parallel <= CHUNK_TOKENS);
    scheduler->runtime = runtime;
    scheduler->parallel = parallel;
    runtime->evict = evict_for_runtime;
    runtime->evict_user = scheduler;
    scheduler->segments = heap_array(parallel, sizeof *scheduler->segments, err);
    scheduler->members = heap_array(parallel, sizeof *scheduler->members, err);
    (void)vec_reserve(&scheduler->kept, parallel, err);
    return !failed(err);
}

void scheduler_free(Scheduler *scheduler) {
    while (scheduler->requests.count)
        scheduler_remove(scheduler, scheduler->requests.at[0]);
    free(scheduler->requests.at);
    free(scheduler->kept.at);
    free(scheduler->segments);
    free(scheduler->members);
    free(scheduler->draft_logits);
}

/* ---- The list of requests ---- */

bool scheduler_add(Scheduler *scheduler, Request *request, Error *err) {
    if (cache_layout(scheduler_cache(scheduler))->is_opaque) request->takes_sequence_0 = true;
    return vec_push(&scheduler->requests, request, err);
}

static void drop_finished(Scheduler *scheduler) {
    size_t count = 0;
    for (size_t i = 0; i < scheduler->requests.count; i++) {
        Request *request = scheduler->requests.at[i];
        if (request->is_done)
            scheduler_retire(scheduler, request);
        else
            scheduler->requests.at[count++] = request;
    }
    scheduler->requests.count = count;
}

void scheduler_remove(Scheduler *scheduler, Request *request) {
    assert(!scheduler->is_stepping);
    request->is_done = true;
    request->outcome.stop = DECANT_STOP_CALLER;
    drop_finished(scheduler);
}

static void end_cancelled(Scheduler *scheduler) {
    for (size_t i = 0; i < scheduler->requests.count; i++) {
        Request *request = scheduler->requests.at[i];
        if (request_is_cancelled(request)) request_end(request, DECANT_STOP_CALLER);
    }
    drop_finished(scheduler);
}

/* ---- Planning ---- */

/* The length at which the request wants a checkpoint of that kind, or 0. */
static size_t checkpoint_length(const Scheduler *scheduler, const Request *request, CheckpointKind kind) {
    if (!cache_layout_forgets(cache_layout(scheduler_cache(scheduler)))) return 0;
    if (kind == CHECKPOINT_BRANCH) return request->branch;
    return request_turn_length(request);
}

/* It ends at the next checkpoint, if that comes sooner. */
static Segment next_segment(const Scheduler *scheduler, Request *request, size_t room) {
    size_t length = cache_length(scheduler_cache(scheduler), request->sequence);
    size_t end = MIN(length + room, request->tokens.count);
    for (CheckpointKind kind = 0; kind < CHECKPOINT_KINDS; kind++) {
        size_t checkpoint = checkpoint_length(scheduler, request, kind);
        if (checkpoint > length) end = MIN(end, checkpoint);
    }
    return (Segment){.sequence = request->sequence,
                     .tokens = request->tokens.at + length,
                     .count = end - length,
                     .outputs = end == request->tokens.count ? 1 : 0,
                     .results = request->logits};
}

/* Each running request has one token of the budget set aside, so that none stalls; the oldest take the rest. */
static Batch plan_batch(Scheduler *scheduler, size_t budget) {
    size_t count = 0;
    for (size_t i = 0; i < scheduler->requests.count; i++) {
        Request *request = scheduler->requests.at[i];
        if (request->sequence != NO_SEQUENCE) scheduler->members[count++] = request;
    }
    size_t spare = budget - count;
    for (size_t i = 0; i < count; i++) {
        scheduler->segments[i] = next_segment(scheduler, scheduler->members[i], 1 + spare);
        spare -= scheduler->segments[i].count - 1;
    }
    return (Batch){.segments = scheduler->segments, .count = count};
}

/* A window holds all of a step's tokens, so a shorter step may fit where a longer one does not. */
static bool shrink_to_fit(Scheduler *scheduler, Batch *batch) {
    assert(batch->count == 1);
    for (size_t budget = batch->segments[0].count; budget; budget /= 2) {
        *batch = plan_batch(scheduler, budget);
        if (cache_has_room(scheduler_cache(scheduler), batch)) return true;
    }
    return false;
}

/* Gives false only if one request is left, and not even its next token fits. */
static bool plan_batch_that_fits(Scheduler *scheduler, Batch *batch) {
    for (;;) {
        *batch = plan_batch(scheduler, CHUNK_TOKENS);
        if (runtime_make_room(scheduler->runtime, batch)) return true;
        if (batch->count == 1) break;
        scheduler_preempt(scheduler, scheduler->members[batch->count - 1]);
    }
    if (shrink_to_fit(scheduler, batch)) return true;
    cache_drop_checkpoints(scheduler_cache(scheduler), batch->segments[0].sequence);
    return shrink_to_fit(scheduler, batch);
}

/* ---- Running ---- */

static void follow_up(Scheduler *scheduler, Request *request, const Segment *segment) {
    Runtime *runtime = scheduler->runtime;
    size_t length = cache_length(scheduler_cache(scheduler), request->sequence);
    size_t prompt_read = MIN(length, request->job.prompt_length);
    if (prompt_read > request->outcome.reused_tokens + request->outcome.read_tokens)
        request->outcome.read_tokens = prompt_read - request->outcome.reused_tokens;
    for (CheckpointKind kind = 0; kind < CHECKPOINT_KINDS; kind++) {
        if (checkpoint_length(scheduler, request, kind) == length)
            cache_checkpoint(scheduler_cache(scheduler), request->sequence, kind);
    }
    if (!segment->outputs) return;

    if (runtime_sequence(runtime, request->sequence)->has_sound_logits) {
        scheduler_pick_tokens(scheduler, request, segment);
    } else if (segment->undoable) {
        scheduler_take_back_draft(scheduler, request);
    } else {
        fail_not_finite(runtime, "the logits", &request->err);
        request_end(request, DECANT_STOP_CALLER);
    }
}

static void run_batch(Scheduler *scheduler, const Batch *batch) {
    Error err = {0};
    scheduler_add_drafts(scheduler, batch);
    if (runtime_step(scheduler->runtime, batch, &err)) scheduler_count_drafts(scheduler, batch);
    for (size_t i = 0; i < batch->count; i++) {
        Request *request = scheduler->members[i];
        fail_as(&request->err, &err);
        if (failed(&err))
            request_end(request, DECANT_STOP_CALLER);
        else
            follow_up(scheduler, request, &batch->segments[i]);
    }
}

static void end_for_lack_of_room(Scheduler *scheduler, Request *request) {
    if (!request->outcome.made_tokens) fail_at_limit(scheduler_cache(scheduler), &request->err);
    request_end(request, DECANT_STOP_CONTEXT_FULL);
}

void scheduler_step(Scheduler *scheduler) {
    assert(!scheduler->is_stepping);
    scheduler->is_stepping = true;
    end_cancelled(scheduler);
    scheduler_admit(scheduler);
    Batch batch;
    if (!plan_batch_that_fits(scheduler, &batch))
        end_for_lack_of_room(scheduler, scheduler->members[0]);
    else if (batch.count)
        run_batch(scheduler, &batch);
    drop_finished(scheduler);
    scheduler->is_stepping = false;
}
