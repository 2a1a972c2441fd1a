/* Running a program that has experts. Its tokens are sorted by expert, so that each expert's weights are read
 * once for all of them. Within such a batch, a product with experts is a plain one. */
#include "ops/weight/run.h"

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

size_t routing_scratch_bytes(const Program *program, size_t tokens) {
    size_t bytes = 0;
    for (size_t i = 0; i < program->input_count + program->output_count; i++)
        bytes += row_bytes(&program->ports[i]);
    return round_up(tokens * sizeof(Route) + MIN(tokens, MAX_TOKENS) * bytes, CACHE_LINE);
}

static void gather_rows(char *to, const char *from, size_t bytes, const Route *routes, size_t count) {
    for (size_t t = 0; t < count; t++)
        memcpy(to + t * bytes, from + routes[t].token * bytes, bytes);
}

static void scatter_rows(char *to, const char *from, size_t bytes, const Route *routes, size_t count) {
    for (size_t t = 0; t < count; t++)
        memcpy(to + routes[t].token * bytes, from + t * bytes, bytes);
}

/* Runs one expert's tokens, on copies of their rows that lie side by side in `spare`. */
static void run_routes(ProgramBatch batch, const Route *routes, char *spare) {
    const Program *program = batch.program;
    const ProgramBuffer *theirs = batch.buffers;
    size_t port_count = program->input_count + program->output_count;
    ProgramBuffer ours[MAX_STEPS];
    for (size_t i = 0; i < port_count; i++) {
        size_t bytes = row_bytes(&program->ports[i]);
        ours[i] = bytes ? (ProgramBuffer){.data = spare} : theirs[i];
        if (i < program->input_count) gather_rows(spare, theirs[i].data, bytes, routes, batch.tokens);
        spare += batch.tokens * bytes;
    }
    batch.buffers = ours;
    batch.expert = routes->expert;
    program_batch_run(&batch);
    for (size_t i = program->input_count; i < port_count; i++)
        scatter_rows(theirs[i].data, ours[i].data, row_bytes(&program->ports[i]), routes, batch.tokens);
}

/* How many routes, up to `most`, have the first one's expert. */
static size_t count_same_expert(const Route *routes, size_t most) {
    size_t count = 1;
    while (count < most && routes[count].expert == routes[0].expert)
        count++;
    return count;
}

void routing_run(ProgramBatch batch, size_t tokens, void *scratch) {
    const Program *program = batch.program;
    assert(program->routing);
    const Place *ids_place = &program->places[program->routing->in[PRODUCT_EXPERT_IDS]];
    const int32_t *ids = batch.buffers[ids_place->at].data;
    Route *routes = scratch;
    for (size_t t = 0; t < tokens; t++)
        routes[t] = (Route){.expert = ids[t], .token = (uint32_t)t};
    qsort(routes, tokens, sizeof *routes, by_expert);
    for (size_t at = 0; at < tokens; at += batch.tokens) {
        batch.tokens = count_same_expert(routes + at, MIN(tokens - at, MAX_TOKENS));
        run_routes(batch, routes + at, (char *)(routes + tokens));
    }
}
