#include "ops/team.h"

#include <pthread.h>
#include <sched.h>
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

/* ---- Threads of our own ---- */

enum { MOST_THREADS = 64 };

typedef struct {
    void (*work)(void *job);
    void *job;
} Task;

static void *run_task(void *task) {
    ((Task *)task)->work(((Task *)task)->job);
    return NULL;
}

/* The caller's thread makes up for any that cannot start. */
static void fork_and_join(int threads, void (*work)(void *job), void *job) {
    pthread_t others[MOST_THREADS];
    Task task = {work, job};
    int started = 0;
    while (started < threads - 1 && !pthread_create(&others[started], NULL, run_task, &task))
        started++;
    for (int i = started; i < threads; i++)
        work(job);
    while (started)
        pthread_join(others[--started], NULL);
}

Team team_of_new_threads(int threads) {
    cpu_set_t cores;
    if (!threads) threads = sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
    return (Team){MIN(threads, MOST_THREADS), fork_and_join};
}
