#include "generate/candidates.h"

#include <math.h>

bool candidates_reserve(Candidates *candidates, size_t width, size_t limit, Error *err) {
    size_t capacity = limit ? MIN(2 * limit, width) : width;
    candidates->at = heap_array(capacity, sizeof *candidates->at, err);
    return candidates->at != NULL;
}

static int likelier_first(const void *left, const void *right) {
    const Candidate *a = left;
    const Candidate *b = right;
    if (a->logit > b->logit) return -1;
    if (a->logit < b->logit) return 1;
    return a->token - b->token;
}

static void sort(Candidate *at, size_t count) { qsort(at, count, sizeof *at, likelier_first); }

void candidates_sort(Candidates *candidates) {
    if (!candidates->is_sorted) sort(candidates->at, candidates->count);
    candidates->is_sorted = true;
}

static void choose_all(Candidates *candidates, const float *logits, size_t width) {
    size_t count = 0;
    float max_logit = -INFINITY;
    for (size_t i = 0; i < width; i++) {
        if (logits[i] > max_logit) max_logit = logits[i];
        if (logits[i] > -INFINITY) candidates->at[count++] = (Candidate){(int32_t)i, logits[i]};
    }
    candidates->count = count;
    candidates->is_sorted = false;
    candidates->max_logit = max_logit;
}

/* Whenever there are twice too many, the worse half goes. That raises the bar to get in, so few tokens ever do. */
static void choose_likeliest(Candidates *candidates, const float *logits, size_t width, size_t limit) {
    Candidate *at = candidates->at;
    size_t count = 0;
    float bar = -INFINITY;
    for (size_t i = 0; i < width; i++) {
        if (!(logits[i] > bar)) continue;
        at[count++] = (Candidate){(int32_t)i, logits[i]};
        if (count < 2 * limit) continue;
        sort(at, count);
        count = limit;
        bar = at[limit - 1].logit;
    }
    sort(at, count);
    candidates->count = MIN(count, limit);
    candidates->is_sorted = true;
    candidates->max_logit = count ? at[0].logit : -INFINITY;
}

void candidates_choose(Candidates *candidates, const float *logits, size_t width, size_t limit) {
    if (limit)
        choose_likeliest(candidates, logits, width, limit);
    else
        choose_all(candidates, logits, width);
}

static double weight_of(const Candidates *candidates, size_t index, float temperature) {
    return expf((candidates->at[index].logit - candidates->max_logit) / temperature);
}

double candidates_total_weight(const Candidates *candidates, float temperature) {
    double total = 0;
    for (size_t i = 0; i < candidates->count; i++)
        total += weight_of(candidates, i, temperature);
    return total;
}

size_t candidates_reach(const Candidates *candidates, float temperature, double goal) {
    assert(candidates->count > 0);
    size_t last = candidates->count - 1;
    for (size_t i = 0; i < last; i++) {
        goal -= weight_of(candidates, i, temperature);
        if (goal <= 0) return i;
    }
    return last;
}
