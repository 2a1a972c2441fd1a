/* Which tokens a step runs. */
#include "generate/scheduler.h"

/* However slow the machine, prompts may add so many tokens to a step. The weights that it reads anyway cost more. */
enum { FEWEST_PROMPT_TOKENS = 8 };

static size_t tokens_left(const Scheduler *scheduler, const Request *request) {
    return request->tokens.count - cache_length(scheduler_cache(scheduler), request->sequence);
}

bool scheduler_is_answering(const Scheduler *scheduler, const Request *request) {
    return request->outcome.made_tokens && tokens_left(scheduler, request) == 1;
}

size_t scheduler_checkpoint_length(const Scheduler *scheduler, const Request *request, CheckpointKind kind) {
    if (!cache_layout_forgets(cache_layout(scheduler_cache(scheduler)))) return 0;
    if (kind == CHECKPOINT_BRANCH) return request->branch;
    return request_turn_length(request);
}

/* ---- Sharing a budget of tokens ---- */

/* The rest of the image that the request has come to, if its tokens see both ways and so cannot be parted; or 0. */
static size_t indivisible_tokens(const Scheduler *scheduler, const Request *request) {
    size_t length = cache_length(scheduler_cache(scheduler), request->sequence);
    const ImageSpan *image = image_span_at(&request->images, length);
    return image && image->sees_both_ways ? image->end - length : 0;
}

static size_t shortest_segment(const Scheduler *scheduler, const Request *request) {
    return MAX(indivisible_tokens(scheduler, request), 1);
}

/* A segment ends at the next such image or checkpoint, if that comes before the request's last token. */
static size_t longest_segment(const Scheduler *scheduler, const Request *request) {
    size_t indivisible = indivisible_tokens(scheduler, request);
    if (indivisible) return indivisible;
    size_t length = cache_length(scheduler_cache(scheduler), request->sequence);
    size_t end = request->tokens.count;
    for (const ImageSpan *image = request->images.at; image < vec_end(&request->images); image++) {
        if (image->sees_both_ways && image->first > length) end = MIN(end, image->first);
    }
    for (CheckpointKind kind = 0; kind < CHECKPOINT_KINDS; kind++) {
        size_t checkpoint = scheduler_checkpoint_length(scheduler, request, kind);
        if (checkpoint > length) end = MIN(end, checkpoint);
    }
    return end - length;
}

static Segment segment_of(const Scheduler *scheduler, Request *request, size_t count) {
    size_t length = cache_length(scheduler_cache(scheduler), request->sequence);
    return (Segment){.sequence = request->sequence,
                     .tokens = request->tokens.at + length,
                     .count = count,
                     .outputs = length + count == request->tokens.count ? 1 : 0,
                     .results = request->logits,
                     .images = &request->images};
}

static size_t tokens_wanted(const Scheduler *scheduler, size_t member) {
    return longest_segment(scheduler, scheduler->members[member]) - scheduler->segments[member].count;
}

/* Gives how many of the offered tokens it took. */
static size_t lengthen_segment(Scheduler *scheduler, size_t member, size_t offered) {
    size_t taken = MIN(offered, tokens_wanted(scheduler, member));
    Segment *segment = &scheduler->segments[member];
    *segment = segment_of(scheduler, scheduler->members[member], segment->count + taken);
    return taken;
}

/* Both give `count` if no member wants more tokens. */
static size_t oldest_reader(const Scheduler *scheduler, size_t count) {
    size_t member = 0;
    while (member < count && !tokens_wanted(scheduler, member))
        member++;
    return member;
}

static size_t reader_nearest_its_end(const Scheduler *scheduler, size_t count) {
    size_t nearest = count;
    size_t fewest = SIZE_MAX;
    for (size_t member = 0; member < count; member++) {
        size_t left = tokens_left(scheduler, scheduler->members[member]);
        if (left >= fewest || !tokens_wanted(scheduler, member)) continue;
        nearest = member;
        fewest = left;
    }
    return nearest;
}

/* Lists the running requests, and gives their count. Of those that have come to an image which cannot be parted, only
 * the oldest takes part, or a step would have no bound. */
static size_t list_members(Scheduler *scheduler) {
    size_t count = 0;
    bool has_image = false;
    for (size_t i = 0; i < scheduler->requests.count; i++) {
        Request *request = scheduler->requests.at[i];
        if (request->sequence == NO_SEQUENCE) continue;
        if (indivisible_tokens(scheduler, request)) {
            if (has_image) continue;
            has_image = true;
        }
        scheduler->members[count++] = request;
    }
    return count;
}

/* Each member has its shortest segment, even beyond the budget, so that none stalls. The oldest prompt gets half of the
 * rest, so that it cannot starve. What remains goes to the shortest, which then need not wait for a long one. */
static Batch share_budget(Scheduler *scheduler, size_t budget) {
    size_t count = list_members(scheduler);
    size_t spare = budget;
    for (size_t member = 0; member < count; member++) {
        Request *request = scheduler->members[member];
        scheduler->segments[member] = segment_of(scheduler, request, shortest_segment(scheduler, request));
        spare -= MIN(spare, scheduler->segments[member].count);
    }
    size_t oldest = oldest_reader(scheduler, count);
    if (oldest < count) spare -= lengthen_segment(scheduler, oldest, spare / 2);
    while (spare) {
        size_t nearest = reader_nearest_its_end(scheduler, count);
        if (nearest == count) break;
        spare -= lengthen_segment(scheduler, nearest, spare);
    }
    return (Batch){.segments = scheduler->segments, .count = count};
}

/* ---- The bound of time ---- */

static bool has_answers(const Scheduler *scheduler, const Batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        if (scheduler_is_answering(scheduler, scheduler->members[i])) return true;
    }
    return false;
}

/* When a prompt comes again, only its last token is run. That has the same logits if it first ran in a short step too,
 * and so a seed repeats its answer. Beside other requests it would not in any case. */
static Batch with_last_token_apart(Scheduler *scheduler, Batch batch) {
    if (batch.count != 1 || !batch.segments[0].outputs || batch.segments[0].count <= EXACT_STEP_TOKENS) return batch;
    return share_budget(scheduler, batch.segments[0].count - 1);
}

/* Where the answers alone use up the time, prompts may still double a step, or they would hardly move. A smaller budget
 * is shared in another way, perhaps among deeper tokens, so it is checked again. */
static Batch plan_timely_batch(Scheduler *scheduler) {
    Batch batch = share_budget(scheduler, CHUNK_TOKENS);
    if (!has_answers(scheduler, &batch)) return with_last_token_apart(scheduler, batch);
    size_t least_budget = MAX(batch.count, FEWEST_PROMPT_TOKENS);
    for (size_t i = 0; i < batch.count; i++)
        least_budget += shortest_segment(scheduler, scheduler->members[i]);
    for (;;) {
        StepLoad load = step_load(scheduler_cache(scheduler), &batch);
        size_t budget = MAX(pace_tokens(&scheduler->pace, load.depth), least_budget);
        if (load.tokens <= budget) return batch;
        batch = share_budget(scheduler, budget);
    }
}

/* ---- The bound of memory ---- */

/* A window holds all of a step's tokens, so a shorter step may fit where a longer one does not. */
static bool shrink_to_fit(Scheduler *scheduler, Batch *batch) {
    assert(batch->count == 1);
    for (size_t budget = batch->segments[0].count; budget; budget /= 2) {
        *batch = share_budget(scheduler, budget);
        if (cache_has_room(scheduler_cache(scheduler), batch)) return true;
    }
    return false;
}

/* It holds memory, though it may be no member of this step. */
static Request *youngest_running(const Scheduler *scheduler) {
    Request *youngest = NULL;
    for (size_t i = 0; i < scheduler->requests.count; i++) {
        if (scheduler->requests.at[i]->sequence != NO_SEQUENCE) youngest = scheduler->requests.at[i];
    }
    return youngest;
}

bool scheduler_plan(Scheduler *scheduler, Batch *batch) {
    for (;;) {
        *batch = plan_timely_batch(scheduler);
        if (runtime_make_room(scheduler->runtime, batch)) return true;
        Request *youngest = youngest_running(scheduler);
        if (youngest == scheduler->members[0]) break;
        scheduler_preempt(scheduler, youngest);
    }
    if (shrink_to_fit(scheduler, batch)) return true;
    cache_drop_checkpoints(scheduler_cache(scheduler), batch->segments[0].sequence);
    return shrink_to_fit(scheduler, batch);
}
