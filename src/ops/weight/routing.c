/* Running a program that has experts. Its tokens are sorted by expert, so that each expert's weights are read once for
 * all of them. A batch has the tokens of several experts, on copies of their rows that lie side by side. */
#include "ops/weight/run.h"

/* A batch takes no further expert beyond this, so that its rows stay in the cache. */
enum { BATCH_TOKENS = MIN(128, MAX_TOKENS) };

/* A token's place in the sorted order: its expert, and then its number. */
typedef struct {
    int32_t expert;
    uint32_t token;
} Route;

static int by_expert(const void *left, const void *right) {
    const Route *a = left;
    const Route *b = right;
    if (a->expert != b->expert) return (a->expert > b->expert) - (a->expert < b->expert);
    return (a->token > b->token) - (a->token < b->token);
}

/* Ids and floats are equally long. */
static size_t row_bytes(const ProgramPort *port) { return port->per_token ? port->width * sizeof(float) : 0; }

static size_t bytes_of_ports(const Program *program, size_t begin, size_t end) {
    size_t bytes = 0;
    for (size_t i = begin; i < end; i++)
        bytes += row_bytes(&program->ports[i]);
    return bytes;
}

static size_t port_count(const Program *program) { return program->input_count + program->output_count; }
static size_t bytes_of_routes(size_t tokens) { return round_up(tokens * sizeof(Route), CACHE_LINE); }

/* The routes, and then the copies of each port, which start on a cache line. */
size_t routing_scratch_bytes(const Program *program, size_t tokens) {
    size_t copies = MIN(tokens, MAX_TOKENS) * bytes_of_ports(program, 0, port_count(program));
    return bytes_of_routes(tokens) + round_up(copies, CACHE_LINE) + port_count(program) * CACHE_LINE;
}

/* ---- Copying a batch's rows ---- */

typedef struct {
    const Program *program;
    const Route *routes;
    const ProgramBuffer *theirs, *ours;
} RowCopies;

static void gather_inputs(const void *context, size_t begin, size_t end) {
    const RowCopies *copies = context;
    for (size_t i = 0; i < copies->program->input_count; i++) {
        const ProgramPort *port = &copies->program->ports[i];
        size_t bytes = row_bytes(port);
        if (!bytes) continue;
        for (size_t t = begin; t < end; t++) {
            size_t row = copies->routes[t].token / port->sharers;
            memcpy((char *)copies->ours[i].data + t * bytes, (char *)copies->theirs[i].data + row * bytes, bytes);
        }
    }
}

static void scatter_outputs(const void *context, size_t begin, size_t end) {
    const RowCopies *copies = context;
    for (size_t i = copies->program->input_count; i < port_count(copies->program); i++) {
        size_t bytes = row_bytes(&copies->program->ports[i]);
        for (size_t t = begin; t < end; t++) {
            size_t row = copies->routes[t].token;
            memcpy((char *)copies->theirs[i].data + row * bytes, (char *)copies->ours[i].data + t * bytes, bytes);
        }
    }
}

static size_t copy_grain(size_t bytes) { return divide_up(GRAIN_FLOATS * sizeof(float), MAX(bytes, 1)); }

static void run_routes(ProgramBatch batch, const Route *routes, char *spare) {
    const Program *program = batch.program;
    ProgramBuffer ours[MAX_STEPS];
    for (size_t i = 0; i < port_count(program); i++) {
        size_t bytes = row_bytes(&program->ports[i]);
        ours[i] = bytes ? (ProgramBuffer){.data = spare} : batch.buffers[i];
        spare += round_up(batch.tokens * bytes, CACHE_LINE);
    }
    RowCopies copies = {.program = program, .routes = routes, .theirs = batch.buffers, .ours = ours};
    size_t input_bytes = bytes_of_ports(program, 0, program->input_count);
    size_t output_bytes = bytes_of_ports(program, program->input_count, port_count(program));
    batch.buffers = ours;
    parallel_for(batch.team, batch.tokens, copy_grain(input_bytes), gather_inputs, &copies);
    program_batch_run(&batch);
    parallel_for(batch.team, batch.tokens, copy_grain(output_bytes), scatter_outputs, &copies);
}

/* ---- Making batches ---- */

/* How many routes, up to `most`, have the first one's expert. */
static size_t count_same_expert(const Route *routes, size_t most) {
    size_t count = 1;
    while (count < most && routes[count].expert == routes[0].expert)
        count++;
    return count;
}

/* Takes the runs of at least one expert from `left` routes, and as many more as the products' scratch has room for. */
static void fill_batch(ProgramBatch *batch, ExpertRun *runs, const Route *routes, size_t left, size_t room) {
    batch->tokens = 0;
    batch->run_count = 0;
    while (batch->tokens < left && batch->run_count < MOST_EXPERT_RUNS) {
        size_t first = batch->tokens;
        size_t count = count_same_expert(routes + first, MIN(left - first, MAX_TOKENS));
        size_t bytes = matmul_scratch_bytes(batch->program->widest_product, count, batch->program->has_float_products);
        if (first && (first + count > BATCH_TOKENS || bytes > room)) return;
        runs[batch->run_count++] = (ExpertRun){.expert = routes[first].expert, .first = first, .count = count};
        batch->tokens += count;
        room -= bytes;
    }
}

void routing_run(ProgramBatch batch, size_t tokens, void *scratch) {
    const Program *program = batch.program;
    assert(program->routing);
    const int32_t *ids = input_of(&batch, program->routing->in[PRODUCT_EXPERT_IDS]);
    Route *routes = scratch;
    for (size_t t = 0; t < tokens; t++)
        routes[t] = (Route){.expert = ids[t], .token = (uint32_t)t};
    qsort(routes, tokens, sizeof *routes, by_expert);

    ExpertRun runs[MOST_EXPERT_RUNS];
    batch.runs = runs;
    for (size_t at = 0; at < tokens; at += batch.tokens) {
        fill_batch(&batch, runs, routes + at, tokens - at, product_scratch_bytes(program, tokens));
        run_routes(batch, routes + at, (char *)scratch + bytes_of_routes(tokens));
    }
}
