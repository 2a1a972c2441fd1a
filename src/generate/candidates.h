/* The tokens that may still be picked, with their logits. */
#ifndef GENERATE_CANDIDATES_H
#define GENERATE_CANDIDATES_H

#include "base/memory.h"

typedef struct {
    int32_t token;
    float logit;
} Candidate;

/* Starts out zeroed. Release it with free(candidates.at). */
typedef struct {
    Candidate *at;
    size_t count;
    bool is_sorted; /* likeliest first; otherwise they are in the order of their ids */
    float max_logit;
} Candidates;

/* Makes room to choose `limit` of `width` tokens. A limit of 0 is none. */
bool candidates_reserve(Candidates *candidates, size_t width, size_t limit, Error *err);

/* Takes the `limit` likeliest tokens, sorted; or with no limit, all, unsorted. Those at minus infinity are left out. */
void candidates_choose(Candidates *candidates, const float *logits, size_t width, size_t limit);

/* Of equal logits, the lower id comes first. */
void candidates_sort(Candidates *candidates);

/* A candidate's weight is its probability at that temperature, scaled so that the likeliest has 1. */
double candidates_total_weight(const Candidates *candidates, float temperature);

/* The index of the candidate with which the weights add up to `goal`, or else of the last. */
size_t candidates_reach(const Candidates *candidates, float temperature, double goal);

#endif
