/* Which sequence a request gets, and when. */
#include "generate/scheduler.h"

/* A shared start is worth a wait or a checkpoint if it has so many tokens. */
enum { WORTH_SHARING = BLOCK_TOKENS };

/* ---- Kept sequences ---- */

static void release_kept(Scheduler *scheduler, size_t index) {
    SequenceId *kept = scheduler->kept.at;
    runtime_release(scheduler->runtime, kept[index]);
    scheduler->kept.count--;
    memmove(kept + index, kept + index + 1, (scheduler->kept.count - index) * sizeof *kept);
}

bool scheduler_evict(Scheduler *scheduler) {
    if (!scheduler->kept.count) return false;
    release_kept(scheduler, 0);
    return true;
}

static void keep(Scheduler *scheduler, SequenceId id) {
    if (!runtime_rewind(scheduler->runtime, id, SIZE_MAX)) { /* which drops what is not sound */
        runtime_release(scheduler->runtime, id);
        return;
    }
    if (scheduler->kept.count == scheduler->parallel) scheduler_evict(scheduler);
    scheduler->kept.at[scheduler->kept.count++] = id;
}

/* Once a fork has all of a kept sequence, as with the next turn of a chat, that is of no more use. */
static void release_if_kept(Scheduler *scheduler, SequenceId id) {
    for (size_t i = 0; i < scheduler->kept.count; i++) {
        if (scheduler->kept.at[i] != id) continue;
        release_kept(scheduler, i);
        return;
    }
}

void scheduler_retire(Scheduler *scheduler, Request *request) {
    if (request->sequence == 0)
        runtime_sequence(scheduler->runtime, 0)->owner = OWNER_CALLER;
    else if (request->sequence != NO_SEQUENCE)
        keep(scheduler, request->sequence);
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

/* Nobody knows how long an answer will be, so only its start is counted. */
static bool make_room_for(Scheduler *scheduler, const Request *request, size_t reused) {
    const Cache *cache = scheduler_cache(scheduler);
    size_t needed = cache_bytes_for(cache_layout(cache), request->tokens.count - reused + BLOCK_TOKENS, 1);
    needed += promised_bytes(scheduler);
    while (needed > cache_limit(cache) - cache_used_bytes(cache)) {
        if (!scheduler_evict(scheduler)) return false;
    }
    return true;
}

/* ---- Admitting ---- */

static SequenceId take_sequence(Scheduler *scheduler, Request *request, PrefixMatch match) {
    Runtime *runtime = scheduler->runtime;
    if (request->takes_sequence_0) {
        runtime_rewind(runtime, 0, match.reachable);
        runtime_sequence(runtime, 0)->owner = OWNER_SCHEDULER;
        return 0;
    }
    SequenceId fork = runtime_fork(runtime, match.source, match.reachable, OWNER_SCHEDULER, &request->err);
    bool has_all = match.reachable == cache_length(scheduler_cache(scheduler), match.source);
    if (fork != NO_SEQUENCE && has_all) release_if_kept(scheduler, match.source);
    return fork;
}

typedef enum { ADMITTED, FOLLOWS, BLOCKED, FAILED } Admission;

/* The fork comes before making room, which may evict its source; for the same reason it is kept if the request must
 * wait. A request that would run alone always may try. */
static Admission admit(Scheduler *scheduler, Request *request, bool is_alone) {
    if (request->takes_sequence_0 && runtime_sequence(scheduler->runtime, 0)->owner != OWNER_CALLER) return BLOCKED;
    PrefixMatch match = match_prefix(scheduler, request);
    if (find_leader(scheduler, request, match.reachable)) return FOLLOWS;
    SequenceId sequence = take_sequence(scheduler, request, match);
    if (sequence == NO_SEQUENCE) return FAILED;

    bool has_room = make_room_for(scheduler, request, match.reachable);
    request->sequence = sequence;
    if (!has_room && !is_alone) {
        scheduler_retire(scheduler, request);
        return BLOCKED;
    }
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
