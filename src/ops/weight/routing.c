/* Running a program that has experts. Its tokens are sorted by expert, so that each expert's weights are read
 * once for all of them. Within such a batch, a product with experts is a plain one. */
#include "ops/weight/run.h"

/* A token's place in the sorted order: its expert, and then its number. */
typedef struct {
    int32_t expert;
    uint32_t token;
} Route;

static int by_expert(const void *left, const void *right) {
    const Route *a = left, *b = right;
    return a->expert != b->expert ? (a->expert > b->expert) - (a->expert < b->expert)
                                  : (a->token > b->token) - (a->token < b->token);
}

/* Ids and floats are equally long. */
static size_t row_bytes(const Port *port) { return port->per_token ? port->width * sizeof(float) : 0; }

size_t routing_scratch_bytes(const Program *program, size_t tokens) {
    size_t bytes = 0;
    for (size_t i = 0; i < program->input_count + program->output_count; i++)
        bytes += row_bytes(&program->ports[i]);
    return round_up(tokens * sizeof(Route) + MIN(tokens, MAX_TOKENS) * bytes, CACHE_LINE);
}

static void run_routes(Batch batch, const Route *routes, char *spare) {
    const Program *program = batch.program;
    const Buffer *theirs = batch.buffers;
    size_t port_count = program->input_count + program->output_count;
    Buffer ours[MAX_STEPS];
    for (size_t i = 0; i < port_count; i++) {
        size_t bytes = row_bytes(&program->ports[i]);
        ours[i] = bytes ? (Buffer){.data = spare} : theirs[i];
        for (size_t t = 0; t < batch.tokens && i < program->input_count; t++)
            memcpy(spare + t * bytes, (const char *)theirs[i].data + routes[t].token * bytes, bytes);
        spare += batch.tokens * bytes;
    }
    batch.buffers = ours;
    batch.expert = routes->expert;
    batch_run(&batch);
    for (size_t i = program->input_count; i < port_count; i++) {
        size_t bytes = row_bytes(&program->ports[i]);
        for (size_t t = 0; t < batch.tokens; t++)
            memcpy((char *)theirs[i].data + routes[t].token * bytes, (const char *)ours[i].data + t * bytes, bytes);
    }
}

void routing_run(Batch batch, size_t tokens, void *scratch) {
    const int32_t *ids = batch.buffers[batch.program->places[batch.program->routing->in[2]].at].data;
    Route *routes = scratch;
    for (size_t t = 0; t < tokens; t++)
        routes[t] = (Route){ids[t], (uint32_t)t};
    qsort(routes, tokens, sizeof *routes, by_expert);
    for (size_t at = 0; at < tokens; at += batch.tokens) {
        size_t most = MIN(tokens - at, MAX_TOKENS);
        for (batch.tokens = 1; batch.tokens < most && routes[at + batch.tokens].expert == routes[at].expert;)
            batch.tokens++;
        run_routes(batch, routes + at, (char *)(routes + tokens));
    }
}
