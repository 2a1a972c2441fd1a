/* One step of continuous batching. */
#include "generate/scheduler.h"

#include "base/clock.h"

static bool evict_for_runtime(void *scheduler) { return scheduler_evict(scheduler); }

bool scheduler_init(Scheduler *scheduler, Runtime *runtime, size_t parallel, Error *err) {
    assert(parallel >= 1 && parallel <= CHUNK_TOKENS);
    scheduler->runtime = runtime;
    scheduler->parallel = parallel;
    scheduler->clock = monotonic_seconds;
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

/* ---- Running ---- */

static void follow_up(Scheduler *scheduler, Request *request, const Segment *segment) {
    Runtime *runtime = scheduler->runtime;
    size_t length = cache_length(scheduler_cache(scheduler), request->sequence);
    size_t prompt_read = MIN(length, request->job.prompt_length);
    if (prompt_read > request->outcome.reused_tokens + request->outcome.read_tokens)
        request->outcome.read_tokens = prompt_read - request->outcome.reused_tokens;
    for (CheckpointKind kind = 0; kind < CHECKPOINT_KINDS; kind++) {
        if (scheduler_checkpoint_length(scheduler, request, kind) == length)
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

static bool reads_prompt(const Scheduler *scheduler, const Batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        if (!scheduler_is_answering(scheduler, scheduler->members[i])) return true;
    }
    return false;
}

static bool run_and_time(Scheduler *scheduler, const Batch *batch, Error *err) {
    bool is_reading = reads_prompt(scheduler, batch);
    StepLoad load = step_load(scheduler_cache(scheduler), batch);
    double start = scheduler->clock();
    if (!runtime_step(scheduler->runtime, batch, err)) return false;
    double seconds = scheduler->clock() - start;
    if (is_reading)
        pace_record_reading(&scheduler->pace, load, seconds);
    else
        pace_record_answering(&scheduler->pace, seconds);
    return true;
}

static void run_batch(Scheduler *scheduler, const Batch *batch) {
    Error err = {0};
    scheduler_add_drafts(scheduler, batch);
    if (run_and_time(scheduler, batch, &err)) scheduler_count_drafts(scheduler, batch);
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
    if (!scheduler_plan(scheduler, &batch))
        end_for_lack_of_room(scheduler, scheduler->members[0]);
    else if (batch.count)
        run_batch(scheduler, &batch);
    drop_finished(scheduler);
    scheduler->is_stepping = false;
}
