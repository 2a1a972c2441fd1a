/* Adding drafts to a step, and verifying them.
 *
 * A request picks from each row of logits just as it would after a step of its own, and goes on to the next row only if
 * it picked the token that was drafted. So its answer does not depend on the drafts. */
#include "generate/scheduler.h"

bool scheduler_use_drafter(Scheduler *scheduler, Speculation speculation, Error *err) {
    assert(cache_layout_can_undo(cache_layout(scheduler_cache(scheduler))) && speculation.most_tokens <= MOST_DRAFTED);
    scheduler->speculation = speculation;
    scheduler->draft_logits = heap_array(EXACT_STEP_TOKENS * scheduler->runtime->setup.width, sizeof(float), err);
    return scheduler->draft_logits != NULL;
}

/* ---- Drafting ---- */

/* It has only its last token to feed, and wants no checkpoint after that. */
static bool takes_drafts(const Scheduler *scheduler, const Request *request) {
    size_t length = cache_length(scheduler_cache(scheduler), request->sequence);
    if (!scheduler_is_answering(scheduler, request) || request->draft.is_given_up) return false;
    if (request->branch > length) return false;
    return runtime_sequence(scheduler->runtime, request->sequence)->sound_length == length;
}

/* Each drafted token could give the answer one more, and takes a place in the context. */
static size_t most_drafted(const Scheduler *scheduler, const Request *request) {
    if (!takes_drafts(scheduler, request)) return 0;
    size_t most = MIN(scheduler->speculation.most_tokens, scheduler->runtime->setup.capacity - request->tokens.count);
    if (request->job.max_tokens) most = MIN(most, request->job.max_tokens - request->outcome.made_tokens - 1);
    return most;
}

/* Beside other requests, a draft model reads a long prompt over several steps. It is taken to be as slow as the model.
 */
static size_t most_read(const Scheduler *scheduler, const Batch *batch, const Request *request) {
    if (batch->count == 1) return SIZE_MAX;
    size_t share = pace_tokens(&scheduler->pace, (double)request->tokens.count) / batch->count;
    return MAX(share, 2 * EXACT_STEP_TOKENS);
}

static void ask_drafter(Scheduler *scheduler, const Batch *batch, size_t step_tokens, size_t room) {
    Drafter *drafter = scheduler->speculation.drafter;
    DraftCosts costs = {.verifying = scheduler->speculation.token_cost, .guessing = drafter->token_cost};
    Draft *drafts[MOST_DRAFTED];
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        Request *request = scheduler->members[i];
        Draft *draft = &request->draft;
        draft->sequence = request->sequence;
        draft->past = request->tokens.at;
        draft->past_count = request->tokens.count;
        draft->turn_length = request_turn_length(request);
        draft->most_read = most_read(scheduler, batch, request);
        size_t limit = MIN(room, most_drafted(scheduler, request));
        draft_begin(draft, costs, step_tokens, limit);
        if (draft_wants_token(draft)) drafts[count++] = draft;
    }
    if (count) drafter->class->propose(drafter, drafts, count);
}

/* Gives the segments their drafts, each cut to `longest`, and gives how many tokens that adds. With more than `room`,
 * the segments are not fit to run. */
static size_t place_drafts(Scheduler *scheduler, const Batch *batch, size_t longest, size_t room) {
    size_t added = 0;
    size_t row = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const Request *request = scheduler->members[i];
        const Draft *draft = &request->draft;
        if (!draft->worthwhile) continue;
        size_t count = MIN(draft->worthwhile, longest);
        added += count;
        if (added > room) break;

        int32_t *tokens = scheduler->draft_tokens + row;
        tokens[0] = draft->past[draft->past_count - 1];
        memcpy(tokens + 1, draft->tokens, count * sizeof *tokens);
        scheduler->segments[i] = (Segment){.sequence = request->sequence,
                                           .tokens = tokens,
                                           .count = 1 + count,
                                           .undoable = count,
                                           .outputs = 1 + count,
                                           .results = scheduler->draft_logits + row * scheduler->runtime->setup.width,
                                           .images = &request->images};
        row += 1 + count;
    }
    return added;
}

void scheduler_add_drafts(Scheduler *scheduler, const Batch *batch) {
    if (!scheduler->speculation.drafter) return;
    size_t step_tokens = 0;
    for (size_t i = 0; i < batch->count; i++)
        step_tokens += batch->segments[i].count;
    size_t room = EXACT_STEP_TOKENS - MIN(step_tokens, EXACT_STEP_TOKENS);
    ask_drafter(scheduler, batch, step_tokens, room);

    for (size_t longest = room; longest; longest--) {
        bool fits_step = place_drafts(scheduler, batch, longest, room) <= room;
        if (fits_step && cache_has_room(scheduler_cache(scheduler), batch)) return;
    }
    place_drafts(scheduler, batch, 0, room);
}

/* ---- Verifying ---- */

void scheduler_count_drafts(Scheduler *scheduler, const Batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        Request *request = scheduler->members[i];
        request->unverified = batch->segments[i].undoable;
        request->outcome.drafted_tokens += request->unverified;
    }
}

/* Leaves the sequence as if it had never had the drafted tokens from there on. */
static void cut_draft(Scheduler *scheduler, Request *request, size_t length) {
    runtime_rewind(scheduler->runtime, request->sequence, length);
    cache_drop_undo(scheduler_cache(scheduler), request->sequence);
    request->unverified = 0;
}

void scheduler_take_back_draft(Scheduler *scheduler, Request *request) {
    request->draft.is_given_up = true;
    cut_draft(scheduler, request, request->tokens.count - 1);
}

/* Gives whether the row after `row` is the request's next. The first token of a draft that had no place in the step
 * still shows whether it would have been right. */
static bool pick_from_row(Scheduler *scheduler, Request *request, const Segment *segment, size_t row) {
    const RuntimeSetup *setup = &scheduler->runtime->setup;
    int32_t token = request_advance(request, segment->results + row * setup->width, setup->capacity);
    if (row == request->draft.count) return false;
    bool is_hit = draft_check(&request->draft, row, token);
    if (!is_hit || !request->unverified) return false;

    request->outcome.accepted_tokens++;
    if (request->is_done) return false;
    if (request_is_cancelled(request)) request_end(request, DECANT_STOP_CALLER);
    return !request->is_done;
}

void scheduler_pick_tokens(Scheduler *scheduler, Request *request, const Segment *segment) {
    size_t length = request->tokens.count;
    size_t row = 0;
    while (pick_from_row(scheduler, request, segment, row)) {
        row++;
        request->unverified--;
    }
    if (segment->undoable) cut_draft(scheduler, request, length + row);
}

size_t scheduler_verified_length(const Scheduler *scheduler, SequenceId id) {
    size_t length = cache_length(scheduler_cache(scheduler), id);
    for (size_t i = 0; i < scheduler->requests.count; i++) {
        const Request *request = scheduler->requests.at[i];
        if (request->sequence == id) length -= request->unverified;
    }
    return length;
}
