/* Sharing the work of some attentions among threads. */
#include <inttypes.h>
#include <stdatomic.h>

#include "ops/attention/job.h"

enum { LINE_BYTES = LINE_STEP * sizeof(float), GRAIN_MERGES = 4 };

/* The work that is worth a thread, which is far less if that stands by already. */
enum { GRAIN_WHEN_FORKED = 4 << 10, GRAIN_WITH_FORK = 48 << 10 };

typedef struct {
    AttentionJob job;
    AttentionPlan plan;
    size_t first_item, first_merge; /* among those of all jobs */
    size_t first_float;             /* of its shared memory */
} PlannedJob;

/* The scratch memory holds every job's shared floats, and then each worker's own. */
typedef struct {
    PlannedJob *jobs;
    size_t job_count, item_count, merge_count, work;
    size_t shared_floats, worker_floats;
    float *scratch;
    atomic_size_t *next_item;
} ItemQueue;

static bool has_results(const Attention *a) { return a->q.shape[1] && a->q.shape[2] && a->q.shape[3] && a->v.shape[0]; }

static bool check_cells(const AttentionJob *job, Error *err) {
    if (!job->a->cells.type) return true;
    size_t count = job->a->k.shape[1];
    for (size_t stream = 0; stream < job->streams; stream++) {
        for (size_t column = 0; column < job->columns; column++) {
            int64_t cell = cell_at(job, stream, column);
            if (cell >= (int64_t)count)
                return fail(err, DECANT_BAD_INPUT, "cell %" PRId64 " is outside a cache of %zu", cell, count);
        }
    }
    return true;
}

/* A tile costs as much however few lanes of its vectors are used, but less for each query on a short text. */
static bool has_few_queries(const AttentionJob *job) {
    if (job->tokens <= (job->a->blocks ? MOST_INVARIANT_TOKENS : 1)) return true;
    return rows_in_group(job) <= (job->columns > 2 * BLOCK_TOKENS ? 24 : 12);
}

static void enqueue(ItemQueue *queue, const AttentionJob *job) {
    AttentionPlan plan = has_few_queries(job) ? plan_decode(job) : plan_prefill(job);
    queue->jobs[queue->job_count++] = (PlannedJob){.job = *job,
                                                   .plan = plan,
                                                   .first_item = queue->item_count,
                                                   .first_merge = queue->merge_count,
                                                   .first_float = queue->shared_floats};
    queue->item_count += plan.item_count;
    queue->merge_count += plan.merge_count;
    queue->work += work_of(job);
    queue->shared_floats += plan.shared_floats;
    queue->worker_floats = MAX(queue->worker_floats, plan.worker_floats);
}

/* A masked cell can harm a sum only by making it NaN. So the guard is paid for only once that has happened. */
static void run_item(const PlannedJob *planned, size_t item, float *own, float *shared) {
    const AttentionPlan *plan = &planned->plan;
    bool is_finite = plan->run_item(&planned->job, plan, item, own, shared);
    if (is_finite) return;
    AttentionJob guarded = planned->job;
    guarded.guarded = true;
    plan->run_item(&guarded, plan, item, own, shared);
}

static float *memory_of(const ItemQueue *queue, size_t worker) {
    return queue->scratch + queue->shared_floats + worker * queue->worker_floats;
}

/* Items differ too much in length for the team's own ranges. So each item of this phase is a turn at the queue, which
 * starts with the queue's item of the same number. */
static void take_turns(const void *context, int worker, size_t begin, size_t end) {
    const ItemQueue *queue = context;
    float *own = memory_of(queue, (size_t)worker);
    for (size_t turn = begin; turn < end; turn++) {
        const PlannedJob *planned = queue->jobs;
        for (size_t item = turn; item < queue->item_count; item = atomic_fetch_add(queue->next_item, 1)) {
            while (item >= planned->first_item + planned->plan.item_count)
                planned++;
            run_item(planned, item - planned->first_item, own, queue->scratch + planned->first_float);
        }
    }
}

static void merge_queries(const void *context, int worker, size_t begin, size_t end) {
    const ItemQueue *queue = context;
    float *own = memory_of(queue, (size_t)worker);
    const PlannedJob *planned = queue->jobs;
    for (size_t query = begin; query < end; query++) {
        while (query >= planned->first_merge + planned->plan.merge_count)
            planned++;
        const float *shared = queue->scratch + planned->first_float;
        planned->plan.merge(&planned->job, &planned->plan, query - planned->first_merge, own, shared);
    }
}

bool attention_run_after(Phase before, const Attention *list, size_t count, const Kernels *kernels, const Team *team,
                         Scratch *scratch, Error *err) {
    assert(count <= MOST_ATTENTIONS);
    size_t threads = (size_t)team->threads;
    size_t grain = team->crew ? GRAIN_WHEN_FORKED : GRAIN_WITH_FORK;
    PlannedJob jobs[MOST_ATTENTIONS];
    alignas(LINE_BYTES) atomic_size_t next_item = 0;
    ItemQueue queue = {.jobs = jobs, .next_item = &next_item};
    for (const Attention *a = list; a < list + count; a++) {
        if (!has_results(a)) continue;
        AttentionJob job = attention_job(a, kernels, divide_up(threads, count), grain);
        if (!check_cells(&job, err)) return false;
        enqueue(&queue, &job);
    }

    char *memory = scratch(LINE_BYTES + (queue.shared_floats + threads * queue.worker_floats) * sizeof(float));
    if (!memory) return fail(err, DECANT_NO_MEMORY, "out of memory");
    queue.scratch = (float *)(memory + -(uintptr_t)memory % LINE_BYTES);
    size_t turns = MIN(MIN(threads, queue.item_count), MAX(queue.work / grain, 1));
    atomic_store(&next_item, turns);
    Phase phases[] = {before,
                      {.count = turns, .grain = 1, .run = take_turns, .job = &queue},
                      {.count = queue.merge_count, .grain = GRAIN_MERGES, .run = merge_queries, .job = &queue}};
    team_run(team, phases, COUNT(phases));
    return true;
}

bool attention_run(const Attention *list, size_t count, const Kernels *kernels, const Team *team, Scratch *scratch,
                   Error *err) {
    return attention_run_after((Phase){0}, list, count, kernels, team, scratch, err);
}
