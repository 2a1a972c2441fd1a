/* How many tokens a step may have while somebody is waiting for the next word of an answer.
 *
 * That follows from the time of the last step that read a prompt. Its fixed costs count as its tokens', so the estimate
 * for a longer step errs on the safe side, and a few steps settle on the time that is aimed at. */
#ifndef GENERATE_PACE_H
#define GENERATE_PACE_H

#include "cache/cache.h"

/* It starts out zeroed. */
typedef struct {
    double token_seconds;  /* 0 before the first step */
    double depth;          /* at which those were measured */
    double answer_seconds; /* of the last step that read no prompt */
    bool is_stale;         /* such a step came last */
} Pace;

/* What a batch asks of the model. */
typedef struct {
    size_t tokens;
    double depth; /* the mean, over its tokens, of their sequences' lengths before it */
} StepLoad;

StepLoad step_load(const Cache *cache, const Batch *batch); /* of a batch that has not run yet */

void pace_record_reading(Pace *pace, StepLoad load, double seconds);
void pace_record_answering(Pace *pace, double seconds);

/* The tokens at that depth that a step has time for: from 0 to CHUNK_TOKENS. */
size_t pace_tokens(const Pace *pace, double depth);

#endif
