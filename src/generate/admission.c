/* Which sequence a request gets, and when. */
#include "generate/scheduler.h"

/* A shared start is worth a wait or a checkpoint if it has so many tokens. */
enum { WORTH_SHARING = BLOCK_TOKENS };

/* ---- Kept sequences ---- */

static void release_kept(Scheduler *scheduler, size_t index) {
    KeptSequence *kept = scheduler->kept.at;
    runtime_release(scheduler->runtime, kept[index].id);
    scheduler->kept.count--;
    memmove(kept + index, kept + index + 1, (scheduler->kept.count - index) * sizeof *kept);
}

bool scheduler_evict(Scheduler *scheduler) {
    if (!scheduler->kept.count) return false;
    release_kept(scheduler, 0);
    return true;
}

static void keep(Scheduler *scheduler, const Request *request) {
    SequenceId id = request->sequence;
    if (!runtime_rewind(scheduler->runtime, id, SIZE_MAX)) { /* which drops what is not sound */
        runtime_release(scheduler->runtime, id);
        return;
    }
    if (scheduler->kept.count == scheduler->parallel) scheduler_evict(scheduler);
    scheduler->kept.at[scheduler->kept.count++] = (KeptSequence){.id = id, .turn_length = request_turn_length(request)};
}

static void move_to_front(Scheduler *scheduler, size_t index) {
    KeptSequence *kept = scheduler->kept.at;
    KeptSequence moved = kept[index];
    memmove(kept + 1, kept, index * sizeof *kept);
    kept[0] = moved;
}

/* Once a fork has all of a kept sequence, that is of no more use. If it has only the prompt, as when a template
 * rewrites the last answer, the sequence is the next to go, so that it does not push out another conversation's. */
static void note_fork(Scheduler *scheduler, SequenceId source, size_t length) {
    for (size_t i = 0; i < scheduler->kept.count; i++) {
        if (scheduler->kept.at[i].id != source) continue;
        if (length == cache_length(scheduler_cache(scheduler), source))
            release_kept(scheduler, i);
        else if (length >= scheduler->kept.at[i].turn_length)
            move_to_front(scheduler, i);
        return;
    }
}

void scheduler_retire(Scheduler *scheduler, Request *request) {
    if (request->sequence == 0)
        runtime_sequence(scheduler->runtime, 0)->owner = OWNER_CALLER;
    else if (request->sequence != NO_SEQUENCE)
        keep(scheduler, request);
    request->sequence = NO_SEQUENCE;
}

void scheduler_preempt(Scheduler *scheduler, Request *request) {
    runtime_rewind(scheduler->runtime, request->sequence, 0);
    scheduler_retire(scheduler, request);
}

/* ---- Shared starts ---- */

/* A request's last token is always run, for its logits, so it does not count. */
static size_t shared_length(const Request *request, const int32_t *tokens, size_t count) {
    size_t most = MIN(request->tokens.count - 1, count);
    size_t length = 0;
    while (length < most && tokens[length] == request->tokens.at[length])
        length++;
    return length;
}

typedef struct {
    SequenceId source;
    size_t reachable; /* of the request's tokens, by a fork of that */
    size_t shared;    /* with any sequence, even one that cannot go back there */
} PrefixMatch;

static PrefixMatch match_prefix(const Scheduler *scheduler, const Request *request) {
    const Runtime *runtime = scheduler->runtime;
    size_t candidates = request->takes_sequence_0 ? 1 : runtime->sequences.count;
    PrefixMatch best = {.source = 0};
    for (SequenceId id = 0; (size_t)id < candidates; id++) {
        const Sequence *sequence = &runtime->sequences.at[id];
        if (sequence->owner == OWNER_NONE) continue;
        if (!same_adapter_scales(&sequence->adapter_scales, &request->adapter_scales)) continue;
        size_t shared = shared_length(request, sequence->tokens.at, sequence->tokens.count);
        size_t reachable = runtime_reachable(runtime, id, shared);
        best.shared = MAX(best.shared, shared);
        if (reachable <= best.reachable) continue;
        best.source = id;
        best.reachable = reachable;
    }
    return best;
}

/* Looks for a running request that is about to read more of this one's tokens, and tells it where the two part. One
 * that is answering has only a token to read, and is not worth the wait. */
static bool find_leader(Scheduler *scheduler, const Request *request, size_t reachable) {
    if (request->takes_sequence_0) return false;
    for (size_t i = 0; i < scheduler->requests.count; i++) {
        Request *leader = scheduler->requests.at[i];
        if (leader->sequence == NO_SEQUENCE) continue;
        if (!same_adapter_scales(&leader->adapter_scales, &request->adapter_scales)) continue;
        size_t read = cache_length(scheduler_cache(scheduler), leader->sequence);
        size_t shared = shared_length(request, leader->tokens.at, leader->tokens.count);
        if (shared < WORTH_SHARING || shared <= MAX(read + 1, reachable)) continue;
        if (leader->branch <= read || shared < leader->branch) leader->branch = shared;
        return true;
    }
    return false;
}

/* ---- Memory ---- */

/* What the running requests will take for the prompts that they are reading. */
static size_t promised_bytes(const Scheduler *scheduler) {
    const Cache *cache = scheduler_cache(scheduler);
    size_t bytes = 0;
    for (size_t i = 0; i < scheduler->requests.count; i++) {
        const Request *request = scheduler->requests.at[i];
        if (request->sequence == NO_SEQUENCE) continue;
        size_t length = cache_length(cache, request->sequence);
        if (length + 1 < request->tokens.count)
            bytes += cache_bytes_for(cache_layout(cache), request->tokens.count - length, 1);
    }
    return bytes;
}

/* What the cache would hold if all kept sequences were evicted. */
static size_t bytes_without_kept(const Scheduler *scheduler) {
    SequenceId ids[CHUNK_TOKENS];
    for (size_t i = 0; i < scheduler->kept.count; i++)
        ids[i] = scheduler->kept.at[i].id;
    Cache *cache = scheduler_cache(scheduler);
    return cache_used_bytes(cache) - cache_bytes_only_in(cache, ids, scheduler->kept.count);
}

/* Nobody knows how long an answer will be, so only its start is counted. Nothing is evicted until a step needs that. */
static bool has_room_for(const Scheduler *scheduler, const Request *request, size_t reused) {
    const Cache *cache = scheduler_cache(scheduler);
    size_t needed = cache_bytes_for(cache_layout(cache), request->tokens.count - reused + BLOCK_TOKENS, 1);
    return needed + promised_bytes(scheduler) <= cache_limit(cache) - bytes_without_kept(scheduler);
}

/* ---- Admitting ---- */

static SequenceId take_sequence(Scheduler *scheduler, Request *request, PrefixMatch match) {
    Runtime *runtime = scheduler->runtime;
    if (request->takes_sequence_0) {
        runtime_rewind(runtime, 0, match.reachable);
        runtime_sequence(runtime, 0)->owner = OWNER_SCHEDULER;
        return 0;
    }
    return runtime_fork(runtime, match.source, match.reachable, OWNER_SCHEDULER, &request->err);
}

static void give_back_sequence(Scheduler *scheduler, SequenceId id) {
    if (id == 0)
        runtime_sequence(scheduler->runtime, 0)->owner = OWNER_CALLER;
    else
        runtime_release(scheduler->runtime, id);
}

typedef enum { ADMITTED, FOLLOWS, BLOCKED, FAILED } Admission;

/* The fork comes first, so that what it shares with a kept sequence does not count as room. A request that would run
 * alone always may try. */
static Admission admit(Scheduler *scheduler, Request *request, bool is_alone) {
    if (request->takes_sequence_0 && runtime_sequence(scheduler->runtime, 0)->owner != OWNER_CALLER) return BLOCKED;
    PrefixMatch match = match_prefix(scheduler, request);
    if (find_leader(scheduler, request, match.reachable)) return FOLLOWS;
    SequenceId sequence = take_sequence(scheduler, request, match);
    if (sequence == NO_SEQUENCE) return FAILED;

    if (!is_alone && !has_room_for(scheduler, request, match.reachable)) {
        give_back_sequence(scheduler, sequence);
        return BLOCKED;
    }
    request->sequence = sequence;
    runtime_set_adapter_scales(scheduler->runtime, sequence, &request->adapter_scales);
    note_fork(scheduler, match.source, match.reachable);
    request->branch = match.shared >= match.reachable + WORTH_SHARING ? match.shared : 0;
    request_begin(request, match.reachable);
    return ADMITTED;
}

/* No request overtakes one that is blocked, and one that follows another holds its place. */
void scheduler_admit(Scheduler *scheduler) {
    size_t places_taken = 0;
    for (size_t i = 0; i < scheduler->requests.count; i++) {
        if (scheduler->requests.at[i]->sequence != NO_SEQUENCE) places_taken++;
    }
    for (size_t i = 0; i < scheduler->requests.count && places_taken < scheduler->parallel; i++) {
        Request *request = scheduler->requests.at[i];
        if (request->is_done || request->sequence != NO_SEQUENCE) continue;
        Admission admission = admit(scheduler, request, places_taken == 0);
        if (admission == BLOCKED) return;
        if (admission == FAILED)
            request_end(request, DECANT_STOP_CALLER);
        else
            places_taken++;
    }
}
