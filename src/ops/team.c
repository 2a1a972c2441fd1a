/* Worker 0 leads: it posts one phase at a time, works on it, and waits for its last piece. The others help whenever
 * they get to run, and nobody waits for one that holds no piece. */
#include "ops/team.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <time.h>

#include "base/base.h"
#include "base/cores.h"
#include "ops/meter.h"

enum { MOST_WORKERS = 512 };

/* ---- Waiting ---- */

enum { SPINS = 500, YIELDS = 2000, NAP_NANOSECONDS = 50000 };

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Most waits last microseconds. In a longer one the awaited thread may lack a core, so this one gives up its own. */
static void wait_a_little(unsigned *turns) {
    if (*turns >= SPINS + YIELDS) {
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
        return;
    }
    if (*turns < SPINS)
        relax();
    else
        sched_yield();
    ++*turns;
}

/* While one thread works alone, the others keep memory busy. Each takes no more than its own cache can hold. */
enum { MOST_PREFETCHED = 256 << 10, LINES_AT_A_TIME = 8 };

typedef struct {
    const char *next, *end;
} Prefetch;

static Prefetch own_part_of(const Upcoming *upcoming, int worker, int workers) {
    size_t all_rows = 0;
    for (size_t i = 0; i < MOST_UPCOMING; i++)
        all_rows += upcoming->matrices[i].rows;
    size_t row = all_rows * (size_t)worker / (size_t)workers;
    for (size_t i = 0; i < MOST_UPCOMING; i++) {
        size_t rows = upcoming->matrices[i].rows;
        if (row >= rows) {
            row -= rows;
            continue;
        }
        size_t row_bytes = upcoming->matrices[i].row_bytes;
        size_t bytes = MIN(rows - row, all_rows / (size_t)workers) * row_bytes;
        const char *start = upcoming->matrices[i].data + row * row_bytes;
        return (Prefetch){.next = start, .end = start + MIN(bytes, MOST_PREFETCHED)};
    }
    return (Prefetch){0};
}

static void prefetch_a_little(Prefetch *prefetch) {
    size_t bytes = MIN((size_t)(prefetch->end - prefetch->next), (size_t)LINES_AT_A_TIME * CACHE_LINE);
    for (size_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch(prefetch->next + at, 0, 2);
    prefetch->next += bytes;
}

/* What only one thread knows. */
typedef struct {
    int number;
    Prefetch prefetch;
} Worker;

static void wait_usefully(Worker *worker, unsigned *turns) {
    if (worker->prefetch.next != worker->prefetch.end)
        prefetch_a_little(&worker->prefetch);
    else
        wait_a_little(turns);
}

/* ---- Sharing a phase, in pieces of one grain ---- */

typedef struct {
    uint32_t begin, end;
} Pieces;

/* What nobody has claimed yet of one worker's part. */
typedef struct {
    alignas(CACHE_LINE) _Atomic uint64_t pieces;
} Part;

typedef struct Crew {
    int workers;
    TeamMeter *meter;
    Lead *lead;
    void *job;

    alignas(CACHE_LINE) Phase phase; /* may be read only by one who holds a piece of it */
    atomic_size_t posted;            /* how many phases so far */
    atomic_bool dismissed;

    alignas(CACHE_LINE) atomic_size_t unfinished; /* pieces */
    Part parts[MOST_WORKERS];
} Crew;

static uint64_t pack(Pieces pieces) { return (uint64_t)pieces.end << 32 | pieces.begin; }
static Pieces unpack(uint64_t word) { return (Pieces){.begin = (uint32_t)word, .end = (uint32_t)(word >> 32)}; }

/* Takes half of what is left, so that ranges start long and the threads still finish together. The owner takes the
 * front, and so streams through memory. */
static bool claim(Part *part, bool is_owner, Pieces *claimed) {
    uint64_t word = atomic_load(&part->pieces);
    for (;;) {
        Pieces left = unpack(word);
        if (left.begin == left.end) return false;
        uint32_t count = MAX((left.end - left.begin) / 2, 1);
        *claimed = left;
        if (is_owner) {
            left.begin += count;
            claimed->end = left.begin;
        } else {
            left.end -= count;
            claimed->begin = left.end;
        }
        if (atomic_compare_exchange_weak(&part->pieces, &word, pack(left))) return true;
    }
}

static void work_on_part(Crew *crew, Worker *worker, int owner) {
    const Phase *phase = &crew->phase;
    size_t finished = 0;
    Pieces pieces;
    while (claim(&crew->parts[owner], worker->number == owner, &pieces)) {
        if (crew->meter && !finished) meter_enter(crew->meter);
        size_t end = MIN(pieces.end * phase->grain, phase->count);
        phase->run(phase->job, worker->number, pieces.begin * phase->grain, end);
        finished += pieces.end - pieces.begin;
    }
    if (!finished) return;
    if (crew->meter) meter_leave(crew->meter);
    if (phase->upcoming) worker->prefetch = own_part_of(phase->upcoming, worker->number, crew->workers);
    atomic_fetch_sub(&crew->unfinished, finished);
}

/* Stops at a new phase, in which the worker's own part comes first again. */
static void work_on_phase(Crew *crew, Worker *worker, size_t number) {
    for (int i = 0; i < crew->workers && atomic_load(&crew->posted) == number; i++)
        work_on_part(crew, worker, (worker->number + i) % crew->workers);
}

static void share_phase(Crew *crew, const Phase *phase) {
    assert(!crew->unfinished);
    if (crew->meter) crew->meter->shared_nanoseconds -= monotonic_nanoseconds();
    crew->phase = *phase;
    crew->phase.grain = MAX(phase->grain, 1) * divide_up(phase->count, UINT32_MAX);
    size_t count = divide_up(phase->count, crew->phase.grain);
    atomic_store_explicit(&crew->unfinished, count, memory_order_relaxed);
    size_t workers = (size_t)crew->workers;
    for (size_t i = 0; i < workers; i++) {
        Pieces part = {.begin = (uint32_t)(count * i / workers), .end = (uint32_t)(count * (i + 1) / workers)};
        atomic_store_explicit(&crew->parts[i].pieces, pack(part), memory_order_release);
    }
    size_t number = atomic_load(&crew->posted) + 1;
    atomic_store_explicit(&crew->posted, number, memory_order_release);

    Worker leader = {.number = 0};
    work_on_phase(crew, &leader, number);
    unsigned turns = 0;
    while (atomic_load(&crew->unfinished))
        wait_usefully(&leader, &turns);
    if (crew->meter) crew->meter->shared_nanoseconds += monotonic_nanoseconds();
}

/* ---- Keeping threads ---- */

static void help(Crew *crew, Worker *worker) {
    size_t seen = 0;
    unsigned turns = 0;
    while (!atomic_load(&crew->dismissed)) {
        size_t number = atomic_load(&crew->posted);
        if (number == seen) {
            wait_usefully(worker, &turns);
            continue;
        }
        work_on_phase(crew, worker, number);
        seen = number;
        turns = 0;
    }
}

static void join_crew(void *job, int worker) {
    Crew *crew = job;
    if (worker) {
        help(crew, &(Worker){.number = worker});
        return;
    }
    crew->lead(&(Team){.threads = crew->workers, .crew = crew}, crew->job);
    atomic_store(&crew->dismissed, true);
}

void team_keep(const Team *team, Lead *lead, void *job) {
    if (team->crew || team->threads <= 1) {
        lead(team, job);
        return;
    }
    Crew crew; /* whose parts are set with each phase */
    crew.workers = MIN(team->threads, MOST_WORKERS);
    crew.meter = team->meter;
    crew.lead = lead;
    crew.job = job;
    atomic_init(&crew.posted, 0);
    atomic_init(&crew.dismissed, false);
    atomic_init(&crew.unfinished, 0);
    team->fork(crew.workers, join_crew, &crew);
}

/* ---- Running phases ---- */

typedef struct {
    const Phase *at;
    size_t count;
} Phases;

static size_t useful_threads(const Phase *phase) { return phase->count / MAX(phase->grain, 1); }

static void lead_phases(const Team *team, void *job) {
    const Phases *phases = job;
    for (const Phase *phase = phases->at; phase < phases->at + phases->count; phase++) {
        if (team->crew && useful_threads(phase) > 1)
            share_phase(team->crew, phase);
        else if (phase->count)
            phase->run(phase->job, 0, 0, phase->count);
    }
}

void team_run(const Team *team, const Phase *phases, size_t count) {
    size_t useful = 1;
    for (size_t i = 0; i < count; i++)
        useful = MAX(useful, useful_threads(&phases[i]));
    Team needed = *team;
    needed.threads = (int)MIN((size_t)team->threads, useful);
    team_keep(&needed, lead_phases, &(Phases){.at = phases, .count = count});
}

typedef struct {
    RangeBody *body;
    const void *context;
} Loop;

static void run_loop(const void *job, int worker, size_t begin, size_t end) {
    const Loop *loop = job;
    loop->body(loop->context, begin, end);
}

void parallel_for(const Team *team, size_t count, size_t grain, RangeBody *body, const void *context) {
    Loop loop = {.body = body, .context = context};
    team_run(team, &(Phase){.count = count, .grain = grain, .run = run_loop, .job = &loop}, 1);
}

/* ---- Threads of our own ---- */

enum { MOST_NEW_THREADS = 64 };

typedef struct {
    pthread_t thread;
    Work *work;
    void *job;
    int worker;
} NewThread;

static void *run_thread(void *argument) {
    const NewThread *call = argument;
    call->work(call->job, call->worker);
    return NULL;
}

/* The caller's thread makes up for any that cannot start. */
static void fork_and_join(int threads, Work *work, void *job) {
    NewThread calls[MOST_NEW_THREADS];
    int started = 1;
    for (; started < threads; started++) {
        NewThread *call = &calls[started];
        *call = (NewThread){.work = work, .job = job, .worker = started};
        if (pthread_create(&call->thread, NULL, run_thread, call)) break;
    }
    work(job, 0);
    for (int i = started; i < threads; i++)
        work(job, i);
    for (int i = 1; i < started; i++)
        pthread_join(calls[i].thread, NULL);
}

Team team_of_new_threads(int threads) {
    if (!threads) threads = usable_cores();
    return (Team){.threads = MIN(threads, MOST_NEW_THREADS), .fork = fork_and_join};
}
