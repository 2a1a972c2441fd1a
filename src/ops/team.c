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
        size_t left = loop->count - begin;
        size_t end = begin + MIN(left, MAX(left / loop->shares, loop->grain));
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
    Loop loop = {.body = body, .context = context, .count = count, .grain = grain, .shares = 2 * threads};
    team->fork((int)threads, take_ranges, &loop);
}

/* ---- Threads of our own ---- */

enum { MOST_THREADS = 64 };

typedef struct {
    void (*work)(void *job);
    void *job;
} ThreadWork;

static void *run_thread(void *argument) {
    const ThreadWork *call = argument;
    call->work(call->job);
    return NULL;
}

/* The caller's thread makes up for any that cannot start. */
static void fork_and_join(int threads, void (*work)(void *job), void *job) {
    pthread_t others[MOST_THREADS];
    ThreadWork call = {work, job};
    int started = 0;
    for (; started < threads - 1; started++) {
        if (pthread_create(&others[started], NULL, run_thread, &call)) break;
    }
    for (int i = started; i < threads; i++)
        work(job);
    for (int i = 0; i < started; i++)
        pthread_join(others[i], NULL);
}

static int core_count(void) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores)) return 1;
    return CPU_COUNT(&cores);
}

Team team_of_new_threads(int threads) {
    if (!threads) threads = core_count();
    return (Team){.threads = MIN(threads, MOST_THREADS), .fork = fork_and_join};
}
