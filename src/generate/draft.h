/* The guessed tokens of one request, and how many of them are worth a place in the next step.
 *
 * A drafter says how sure it is of each token. A request keeps a record of how often such guesses came true, which
 * turns that into a chance. A draft grows while its next token would raise the tokens to be expected for the step's
 * cost. No clock is read, so a run can be repeated. */
#ifndef GENERATE_DRAFT_H
#define GENERATE_DRAFT_H

#include "cache/batch.h"

enum {
    EXACT_STEP_TOKENS = 16, /* up to so many in a step, a token's logits do not depend on the others */
    MOST_DRAFTED = EXACT_STEP_TOKENS - 1,
    CONFIDENCE_LEVELS = 8
};

/* Recent guesses count most. */
typedef struct {
    float tries;
    float surplus; /* of hits, over those that were expected */
} GuessRecord;

/* Costs are in steps of the model with one token. */
typedef struct {
    float verifying; /* of each further token in a step */
    float guessing;  /* of each token that a drafter adds */
} DraftCosts;

/* It starts out zeroed, and lasts as long as its request. */
typedef struct {
    /* What a drafter reads */
    SequenceId sequence; /* the model's, which holds all of `past` but the last token */
    const int32_t *past; /* the prompt and the answer so far */
    size_t past_count;
    size_t turn_length; /* of `past`, so much is likely to start the conversation's next prompt too */
    size_t most_read;   /* a draft model that lacks more of `past` reads only so much now, and guesses nothing */
    bool is_given_up;   /* set this after a failure that would come again; the request then gets no more drafts */

    int32_t tokens[MOST_DRAFTED];
    float confidences[MOST_DRAFTED];
    size_t count;
    size_t worthwhile; /* the first so many are to be verified */
    size_t limit;

    /* Of the step with the worthwhile tokens */
    DraftCosts costs;
    float chance; /* that all are accepted */
    float expected_tokens, step_cost;

    GuessRecord by_confidence[CONFIDENCE_LEVELS], overall;
} Draft;

/* ---- For drafters ---- */

bool draft_wants_token(const Draft *draft);

/* `confidence` is the drafter's own idea of the chance that the token is right, if those before it are. */
void draft_add(Draft *draft, int32_t token, float confidence);

/* Adds the token with the greatest logit. Gives false, and adds none, if the logits are not finite. */
bool draft_add_likeliest(Draft *draft, const float *logits, size_t width);

/* ---- For the scheduler ---- */

/* Empties the draft, for a step that has `step_tokens` without any drafts. */
void draft_begin(Draft *draft, DraftCosts costs, size_t step_tokens, size_t limit);

/* Records whether token `index` was the one picked, verified or not, and gives that. */
bool draft_check(Draft *draft, size_t index, int32_t picked);

#endif
