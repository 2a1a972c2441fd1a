/* Sharing the work of some attentions among threads. */
#include <inttypes.h>
#include <stdatomic.h>

#include "ops/attention/job.h"

enum { LINE_BYTES = LINE_STEP * sizeof(float) };

typedef struct {
    AttentionJob job;
    AttentionPlan plan;
    size_t first_item;  /* among those of all jobs */
    size_t first_float; /* of its shared memory */
} PlannedJob;

/* The scratch memory holds every job's shared floats, and then each worker's own. */
typedef struct {
    PlannedJob jobs[MOST_ATTENTIONS];
    size_t job_count, item_count;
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

/* One tile costs about as much as 30 queries that each read the cache alone, where the reading counts as one more. */
static AttentionPlan choose_plan(const AttentionJob *job) {
    bool has_few_queries = job->tokens == 1 || job->tokens * (job->group + 1) <= 30;
    return has_few_queries ? plan_decode(job) : plan_prefill(job);
}

static void enqueue(ItemQueue *queue, const AttentionJob *job) {
    AttentionPlan plan = choose_plan(job);
    queue->jobs[queue->job_count++] =
        (PlannedJob){.job = *job, .plan = plan, .first_item = queue->item_count, .first_float = queue->shared_floats};
    queue->item_count += plan.item_count;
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

static void take_items(const void *context, size_t worker, size_t end) {
    const ItemQueue *queue = context;
    float *own = queue->scratch + queue->shared_floats + worker * queue->worker_floats;
    const PlannedJob *planned = queue->jobs;
    for (;;) {
        size_t item = atomic_fetch_add(queue->next_item, 1);
        if (item >= queue->item_count) return;
        while (item >= planned->first_item + planned->plan.item_count)
            planned++;
        run_item(planned, item - planned->first_item, own, queue->scratch + planned->first_float);
    }
}

bool attention_run(const Attention *list, size_t count, const Kernels *kernels, const Team *team, Scratch *scratch,
                   Error *err) {
    assert(count <= MOST_ATTENTIONS);
    atomic_size_t next_item = 0;
    ItemQueue queue = {.next_item = &next_item};
    for (const Attention *a = list; a < list + count; a++) {
        if (!has_results(a)) continue;
        AttentionJob job = attention_job(a, kernels, (size_t)team->threads);
        if (!check_cells(&job, err)) return false;
        enqueue(&queue, &job);
    }
    if (!queue.item_count) return true;

    size_t workers = MIN((size_t)team->threads, queue.item_count);
    char *memory = scratch(LINE_BYTES + (queue.shared_floats + workers * queue.worker_floats) * sizeof(float));
    if (!memory) return fail(err, DECANT_NO_MEMORY, "out of memory");
    queue.scratch = (float *)(memory + -(uintptr_t)memory % LINE_BYTES);
    parallel_for(team, workers, 1, take_items, &queue);

    for (const PlannedJob *planned = queue.jobs; planned < queue.jobs + queue.job_count; planned++) {
        if (planned->plan.finish)
            planned->plan.finish(&planned->job, &planned->plan, queue.scratch + planned->first_float);
    }
    return true;
}
