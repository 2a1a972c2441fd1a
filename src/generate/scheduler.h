/* Continuous batching. Each step gives every running request its next token, and fills the rest of its budget with
 * prompts. While any request is answering, that budget is what the pace has time for. An image whose tokens see both
 * ways is read whole, whatever the budget, but only one in a step.
 *
 * A request waits for its turn, for memory, or for another to read the start that their prompts share. It then forks
 * the sequence that has most of its prompt. When the cache is full, the sequences of finished requests go first, and
 * then those of the youngest running ones, which wait again and later read their tokens anew.
 *
 * Drafts come last, and take only what is left of a short step and of the cache. */
#ifndef GENERATE_SCHEDULER_H
#define GENERATE_SCHEDULER_H

#include "generate/drafter.h"
#include "generate/pace.h"
#include "generate/request.h"

typedef struct {
    Drafter *drafter;   /* or NULL */
    size_t most_tokens; /* in one draft */
    float token_cost;   /* of each further token in a step, where a step with one costs 1 */
} Speculation;

/* The sequence of a finished request. */
typedef struct {
    SequenceId id;
    size_t turn_length; /* a prompt that shares so much of it goes on with its conversation */
} KeptSequence;

/* It starts out zeroed, must not move, and always needs freeing. It borrows the runtime, the drafter and the
 * requests. */
typedef struct {
    Runtime *runtime;
    size_t parallel;         /* the most requests that run at once, and the most finished sequences that are kept */
    VEC(Request *) requests; /* those that are not done, the oldest first */
    VEC(KeptSequence) kept;  /* the next to be evicted first */
    bool is_stepping;
    Speculation speculation;
    Pace pace;
    double (*clock)(void); /* in seconds; tests put in their own */

    /* One step's batch */
    Segment *segments;
    Request **members;
    int32_t draft_tokens[EXACT_STEP_TOKENS]; /* of the segments that have drafts */
    float *draft_logits;                     /* a row for each of those */
} Scheduler;

static inline Cache *scheduler_cache(const Scheduler *scheduler) { return scheduler->runtime->setup.cache; }

bool scheduler_init(Scheduler *scheduler, Runtime *runtime, size_t parallel, Error *err);
void scheduler_free(Scheduler *scheduler); /* requests that are left count as stopped by the caller */

bool scheduler_add(Scheduler *scheduler, Request *request, Error *err);
void scheduler_remove(Scheduler *scheduler, Request *request); /* one that is not done; it calls nothing back */

/* Each step with any request takes one further. A failure is the affected requests' own. */
void scheduler_step(Scheduler *scheduler);

/* ---- admission.c ---- */

/* Releases the first kept sequence. Gives false if there is none. */
bool scheduler_evict(Scheduler *scheduler);

/* Gives sequences to the waiting requests that can start. */
void scheduler_admit(Scheduler *scheduler);

/* Takes a request's sequence from it, and keeps that for later prompts. */
void scheduler_retire(Scheduler *scheduler, Request *request);

/* The same, but the sequence's memory is released. */
void scheduler_preempt(Scheduler *scheduler, Request *request);

/* ---- planning.c ---- */

/* Fills the members and their segments, and makes room for those in the cache. Gives false only if one request is left,
 * and not even its next token fits. */
bool scheduler_plan(Scheduler *scheduler, Batch *batch);

/* Whether a running request has begun its answer, and has only its last token to feed. */
bool scheduler_is_answering(const Scheduler *scheduler, const Request *request);

/* The length at which the request wants a checkpoint of that kind, or 0. */
size_t scheduler_checkpoint_length(const Scheduler *scheduler, const Request *request, CheckpointKind kind);

/* ---- speculation.c ---- */

bool scheduler_use_drafter(Scheduler *scheduler, Speculation speculation, Error *err);

/* Lengthens the segments of a batch that fits by their requests' drafts, which are their undoable tokens. */
void scheduler_add_drafts(Scheduler *scheduler, const Batch *batch);
void scheduler_count_drafts(Scheduler *scheduler, const Batch *batch); /* once it has run */

/* Gives the request a token from its segment's logits, and one more for each drafted one that it agrees with. */
void scheduler_pick_tokens(Scheduler *scheduler, Request *request, const Segment *segment);

/* For logits that are not finite, which may be the draft's fault. The request runs its token again, with none. */
void scheduler_take_back_draft(Scheduler *scheduler, Request *request);

/* What a callback should take for the sequence's length: that without the drafted tokens which are still to come. */
size_t scheduler_verified_length(const Scheduler *scheduler, SequenceId id);

#endif
