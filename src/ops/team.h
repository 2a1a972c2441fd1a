/* Work shared among threads. This header is also the bridge's. */
#ifndef OPS_TEAM_H
#define OPS_TEAM_H

#include <stddef.h>

typedef void Work(void *job, int worker);

typedef struct {
    int threads;
    /* Calls work(job, worker) for each worker below `threads`, at once if it can, and waits for them all. The calling
     * thread starts with worker 0. */
    void (*fork)(int threads, Work *work, void *job);
    struct Crew *crew;       /* the threads that are forked already, within team_keep; else NULL */
    struct TeamMeter *meter; /* or NULL */
} Team;

/* A team that starts its threads for each fork, for where OpenVINO has none to lend. 0 means one for each core. */
Team team_of_new_threads(int threads);

/* Gives memory that lasts until the thread calls it again, or NULL. */
typedef void *Scratch(size_t bytes);

/* The rows of some matrices, one after the other, which a later phase will share out and read once. */
enum { MOST_UPCOMING = 4 };
typedef struct {
    struct {
        const char *data;
        size_t rows, row_bytes;
    } matrices[MOST_UPCOMING]; /* any that are not needed have no rows */
} Upcoming;

/* Items 0 to count - 1, which calls of `run` cover in ranges. A range begins at a multiple of `grain`, the fewest items
 * that are worth handing to another thread. `worker` is below the team's count of threads, and no two calls have the
 * same at once. `run` must not use the team. */
typedef struct {
    size_t count, grain;
    void (*run)(const void *job, int worker, size_t begin, size_t end);
    const void *job;
    const Upcoming *upcoming; /* or NULL. A thread that waits after this phase prefetches its own part of them */
} Phase;

/* Runs the phases one after another, with at most one fork. A phase ends when its items are done, whichever threads
 * have come. Each worker goes through its own part of the items, which is the same in every call, and then takes from
 * the ends of the others' parts. */
void team_run(const Team *team, const Phase *phases, size_t count);

/* Forks once, and calls `lead` on this thread with a team whose threads stand by, so that team_run forks no more. */
typedef void Lead(const Team *kept, void *job);
void team_keep(const Team *team, Lead *lead, void *job);

/* One phase, for a body that need not know its worker. */
typedef void RangeBody(const void *context, size_t begin, size_t end);
void parallel_for(const Team *team, size_t count, size_t grain, RangeBody *body, const void *context);

#endif
