#include "generate/candidates.h"

#include <math.h>

enum { GROUP_LOGITS = 32 }; /* that are passed over at once */

bool candidates_reserve(Candidates *candidates, size_t width, size_t limit, Error *err) {
    size_t capacity = limit ? MIN(limit, width) : width;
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

/* ---- The likeliest few, in a heap with the least likely at its top ---- */

static void heap_add(Candidate *heap, size_t count, Candidate added) {
    size_t place = count;
    for (; place && likelier_first(&heap[(place - 1) / 2], &added) < 0; place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = added;
}

static void heap_replace_top(Candidate *heap, size_t count, Candidate added) {
    size_t place = 0;
    for (size_t child = 1; child < count; child = 2 * place + 1) {
        if (child + 1 < count && likelier_first(&heap[child], &heap[child + 1]) < 0) child++;
        if (likelier_first(&heap[child], &added) < 0) break;
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = added;
}

/* It never ends early, so that the compiler can use vectors. */
static bool any_above(const float *logits, size_t count, float bar) {
    int32_t any = 0;
    for (size_t i = 0; i < count; i++)
        any |= -(logits[i] > bar);
    return any != 0;
}

/* Once the heap is full, its top is the bar to get in, and most groups have no token above that. */
static void choose_likeliest(Candidates *candidates, const float *logits, size_t width, size_t limit) {
    Candidate *heap = candidates->at;
    size_t count = 0;
    float bar = -INFINITY;
    for (size_t first = 0; first < width; first += GROUP_LOGITS) {
        size_t end = MIN(first + GROUP_LOGITS, width);
        if (!any_above(logits + first, end - first, bar)) continue;
        for (size_t i = first; i < end; i++) {
            if (!(logits[i] > bar)) continue;
            Candidate candidate = {.token = (int32_t)i, .logit = logits[i]};
            if (count < limit)
                heap_add(heap, count++, candidate);
            else
                heap_replace_top(heap, count, candidate);
            if (count == limit) bar = heap[0].logit;
        }
    }
    sort(heap, count);
    candidates->count = count;
    candidates->is_sorted = true;
    candidates->max_logit = count ? heap[0].logit : -INFINITY;
}

/* ---- Choosing and weighing ---- */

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
