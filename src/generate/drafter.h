/* What guesses the next tokens of answers, for the model to verify in one step. A guess can only change the speed. */
#ifndef GENERATE_DRAFTER_H
#define GENERATE_DRAFTER_H

#include "generate/draft.h"
#include "runtime/runtime.h"

typedef struct Drafter Drafter;

typedef struct {
    /* Adds tokens to each draft while draft_wants_token() says so, or until it has no guess. No sequence comes twice.
     * It cannot fail: a drafter that lacks memory, or whose model fails, adds fewer.
     *
     * It is not called in every step, and a sequence may since have been fed, rewound, or released and made anew. So a
     * drafter that remembers sequences compares their tokens. */
    void (*propose)(Drafter *drafter, Draft *const *drafts, size_t count);
    void (*destroy)(Drafter *drafter);
} DrafterClass;

struct Drafter {
    const DrafterClass *class;
    float token_cost; /* of guessing one token, where a step of the model with one token costs 1 */
};

Drafter *ngram_drafter_create(Error *err);

/* It borrows the draft model's runtime, and observes the target's. */
Drafter *model_drafter_create(Runtime *runtime, Runtime *target, float token_cost, Error *err);

/* The sequence of the draft model that follows one of the target's, or NO_SEQUENCE. */
SequenceId model_drafter_mirror(const Drafter *drafter, SequenceId id);

/* The same kind of drafter, for runtimes whose models are Backends, built FOR_MTP and FOR_HIDDEN_STATES. */
Drafter *mtp_drafter_create(Runtime *runtime, Runtime *target, float token_cost, Error *err);

#endif
