/* Loops shared among threads. */
#ifndef OPS_TEAM_H
#define OPS_TEAM_H

#include <stddef.h>

typedef struct {
    int threads;
    /* Calls work(job) `threads` times, at once if it can, and waits for them all. */
    void (*fork)(int threads, void (*work)(void *job), void *job);
} Team;

/* A team that starts its threads for each loop, for where OpenVINO has none to lend. 0 means one for each core. */
Team team_of_new_threads(int threads);

/* Gives memory that lasts until the thread calls it again, or NULL. */
typedef void *Scratch(size_t bytes);

typedef void RangeBody(const void *context, size_t begin, size_t end);

/* Covers [0, count) with calls of `body`. Ranges start long and shrink to `grain`, so threads stream through memory
 * and still finish together; a thread that starts late just takes less. */
void parallel_for(const Team *team, size_t count, size_t grain, RangeBody *body, const void *context);

#endif
