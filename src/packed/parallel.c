#include "packed/parallel.h"

#include <stdatomic.h>

#include "base/base.h"

typedef struct {
    RangeBody *body;
    const void *context;
    size_t count, grain, shares;
    atomic_size_t next;
} Loop;

static void take_ranges(void *job) {
    Loop *loop = job;
    size_t begin = atomic_load(&loop->next);
    while (begin < loop->count) {
        size_t left = loop->count - begin, end = begin + MIN(left, MAX(left / loop->shares, loop->grain));
        if (!atomic_compare_exchange_weak(&loop->next, &begin, end)) continue;
        loop->body(loop->context, begin, end);
        begin = end;
    }
}

void parallel_for(const Team *team, size_t count, size_t grain, RangeBody *body, const void *context) {
    grain = MAX(grain, 1);
    size_t threads = MIN((size_t)team->threads, count / grain);
    if (threads <= 1) {
        body(context, 0, count);
        return;
    }
    Loop loop = {body, context, count, grain, 2 * threads, 0};
    team->fork((int)threads, take_ranges, &loop);
}
