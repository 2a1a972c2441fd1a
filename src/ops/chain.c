#include "ops/links.h"
#include "ops/weight/steps.h"

const char *link_name(LinkKind kind) {
    static const char *const names[LINK_KINDS] = {[LINK_WEIGHT] = WEIGHT_OP_TYPE,
                                                  [LINK_ATTENTION] = ATTENTION_OP_TYPE,
                                                  [LINK_RECURRENCE] = RECURRENCE_OP_TYPE,
                                                  [LINK_TASK] = TASK_OP_TYPE,
                                                  [LINK_GATHER] = "Gather"};
    return names[kind];
}

const ChainOutput *chain_outputs(const Chain *chain, size_t *count) {
    *count = chain->outputs.count;
    return chain->outputs.at;
}

static ChainValue *input_of(const Chain *chain, const Link *link, size_t input) {
    assert(input < link->input_count);
    return &chain->values.at[link->ports[input]];
}

static ChainValue *output_of(const Chain *chain, const Link *link, size_t output) {
    assert(output < link->output_count);
    return &chain->values.at[link->ports[link->input_count + output]];
}

static TaskTable *table_of(const Chain *chain, const Link *link) {
    TaskTable *table;
    memcpy(&table, input_of(chain, link, 0)->memory.data, sizeof(TaskTable *));
    return table;
}

static size_t tokens_of(const Chain *chain, const Link *link) {
    return input_of(chain, link, 0)->memory.elements / link->program->ports[0].width;
}

/* ---- Sizes and memory ---- */

static size_t rows_of_output(const Chain *chain, const Link *link, size_t output) {
    switch (link->kind) {
    case LINK_WEIGHT: return tokens_of(chain, link);
    case LINK_TASK: return task_rows(table_of(chain, link), link->task, output);
    case LINK_GATHER: return input_of(chain, link, GATHERED_IDS)->memory.elements;
    default: return input_of(chain, link, 0)->memory.elements / paged_op_first_width(link->paged);
    }
}

static bool grow_buffer(ChainBuffer *buffer, size_t elements, Error *err) {
    if (buffer->data && buffer->elements >= elements) return true;
    free(buffer->data);
    buffer->data = NULL;
    if (elements < SIZE_MAX / 8) buffer->data = aligned_alloc(CACHE_LINE, round_up(4 * elements + 1, CACHE_LINE));
    buffer->elements = elements;
    if (buffer->data) return true;
    return fail(err, DECANT_NO_MEMORY, "out of memory");
}

static bool measure_link(Chain *chain, const Link *link, size_t *output_rows, Error *err) {
    for (size_t i = 0; i < link->output_count; i++) {
        ChainValue *value = output_of(chain, link, i);
        size_t rows = rows_of_output(chain, link, i);
        if (__builtin_mul_overflow(rows, value->width, &value->memory.elements))
            return fail(err, DECANT_NO_MEMORY, "out of memory");
        if (value->home == HOME_OUTPUT)
            output_rows[value->at] = rows;
        else if (!grow_buffer(&chain->all->buffers.at[value->at], value->memory.elements, err))
            return false;
    }
    return true;
}

bool chain_begin(Chain *chain, const ProgramBuffer *inputs, size_t *rows, Error *err) {
    for (size_t i = 0; i < chain->outputs.count; i++)
        rows[i] = (size_t)MAX(chain->outputs.at[i].rows, 0);
    for (ChainValue *value = chain->values.at; value < vec_end(&chain->values); value++) {
        if (value->home == HOME_INPUT) value->memory = inputs[value->at];
        if (value->home == HOME_PARAMETER) value->memory = chain->all->parameters.at[value->at].memory;
    }
    for (const Link *link = chain->links.at; link < vec_end(&chain->links); link++) {
        if (!measure_link(chain, link, rows, err)) return false;
    }
    return true;
}

static void place_values(Chain *chain, void *const *outputs) {
    for (ChainValue *value = chain->values.at; value < vec_end(&chain->values); value++) {
        if (value->home == HOME_OUTPUT) value->memory.data = outputs[value->at];
        if (value->home == HOME_BUFFER) value->memory.data = chain->all->buffers.at[value->at].data;
    }
}

/* ---- Running ---- */

typedef struct {
    const Chain *chain;
    const Team *team;
    Scratch *scratch;
    Error *err;
} ChainRun;

static void list_ports(const Chain *chain, const Link *link, ProgramBuffer *buffers) {
    for (size_t i = 0; i < link->input_count + link->output_count; i++)
        buffers[i] = chain->values.at[link->ports[i]].memory;
}

void chain_foresee_weights(Chain *chain) {
    Upcoming next = {0};
    for (size_t i = chain->links.count; i--;) {
        Link *link = &chain->links.at[i];
        if (link->kind != LINK_WEIGHT) continue;
        link->next_weights = next;
        ProgramBuffer buffers[MAX_STEPS];
        list_ports(chain, link, buffers);
        if (link->program->widest_product) next = program_first_weights(link->program, buffers);
    }
}

static void run_weight_op(const ChainRun *run, const Link *link) {
    ProgramBuffer buffers[MAX_STEPS];
    list_ports(run->chain, link, buffers);
    size_t tokens = tokens_of(run->chain, link);
    void *scratch = run->scratch(program_scratch_bytes(link->program, tokens));
    if (scratch)
        program_run_before(&link->next_weights, link->program, run->team, buffers, tokens, scratch, run->err);
    else
        fail(run->err, DECANT_NO_MEMORY, "out of memory");
}

static void run_paged_op(const ChainRun *run, const Link *link) {
    ProgramBuffer buffers[MOST_PAGED_INPUTS + 1];
    list_ports(run->chain, link, buffers);
    float *out = output_of(run->chain, link, 0)->memory.data;
    paged_op_run(link->paged, &run->chain->all->kernels, run->team, buffers, out, run->scratch, run->err);
}

/* The table has the reason for a failure. */
static void run_task(const ChainRun *run, const Link *link) {
    TaskMemory memory = {.scratch = run->scratch};
    for (size_t i = 0; i < MIN(link->input_count, MOST_TASK_INPUTS); i++)
        memory.inputs[i] = input_of(run->chain, link, i)->memory.data;
    for (size_t i = 0; i < link->output_count; i++)
        memory.outputs[i] = output_of(run->chain, link, i)->memory.data;
    if (!task_run(table_of(run->chain, link), link->task, run->team, &memory))
        fail(run->err, DECANT_FAILED, "a task failed");
}

/* As OpenVINO's Gather does, it counts a negative id from the end, and gives zeroes for one that is out of range. */
static void gather(const Chain *chain, const Link *link) {
    const ChainValue *out = output_of(chain, link, 0);
    ProgramBuffer from = input_of(chain, link, GATHERED_ROWS)->memory;
    ProgramBuffer ids = input_of(chain, link, GATHERED_IDS)->memory;
    int64_t rows = (int64_t)(from.elements / out->width);
    for (size_t i = 0; i < ids.elements; i++) {
        int64_t id = ((const int32_t *)ids.data)[i];
        if (id < 0) id += rows;
        float *to = (float *)out->memory.data + i * out->width;
        if (id >= 0 && id < rows)
            memcpy(to, (const float *)from.data + (size_t)id * out->width, out->width * sizeof *to);
        else
            memset(to, 0, out->width * sizeof *to);
    }
}

static void run_link(const ChainRun *run, const Link *link) {
    switch (link->kind) {
    case LINK_WEIGHT: run_weight_op(run, link); break;
    case LINK_TASK: run_task(run, link); break;
    case LINK_GATHER: gather(run->chain, link); break;
    default: run_paged_op(run, link); break;
    }
}

static void run_links(const Team *team, void *job) {
    ChainRun *run = job;
    Chains *all = run->chain->all;
    run->team = team;
    for (const Link *link = run->chain->links.at; link < vec_end(&run->chain->links) && !failed(run->err); link++) {
        int64_t start = all->is_timed ? monotonic_nanoseconds() : 0;
        run_link(run, link);
        if (all->is_timed) all->seconds[link->kind] += 1e-9 * (double)(monotonic_nanoseconds() - start);
    }
}

/* A lone link knows best whether a fork pays. */
bool chain_run(Chain *chain, void *const *outputs, const Team *team, Scratch *scratch, Error *err) {
    place_values(chain, outputs);
    Team metered = *team;
    if (chain->all->is_timed) metered.meter = &chain->all->meter;
    ChainRun run = {.chain = chain, .scratch = scratch, .err = err};
    if (chain->links.count == 1)
        run_links(&metered, &run);
    else
        team_keep(&metered, run_links, &run);
    return !failed(err);
}

/* ---- All chains of a model ---- */

ChainParameter *chains_parameter(const Chains *chains, const char *name) {
    for (ChainParameter *parameter = chains->parameters.at; parameter < vec_end(&chains->parameters); parameter++) {
        if (!strcmp(parameter->name, name)) return parameter;
    }
    return NULL;
}

const ProgramBuffer *chains_result(const Chains *chains, const char *name) {
    for (const ChainResult *result = chains->results.at; result < vec_end(&chains->results); result++) {
        if (!strcmp(result->name, name)) return &result->chain->values.at[result->value].memory;
    }
    return NULL;
}

void chains_release_memory(Chains *chains) {
    for (ChainBuffer *buffer = chains->buffers.at; buffer < vec_end(&chains->buffers); buffer++) {
        free(buffer->data);
        *buffer = (ChainBuffer){0};
    }
}

static void chain_free(Chain *chain) {
    for (const Link *link = chain->links.at; link < vec_end(&chain->links); link++) {
        if (link->kind == LINK_WEIGHT) program_destroy(link->program);
    }
    free(chain->links.at);
    free(chain->values.at);
    free(chain->outputs.at);
}

void chains_free(Chains *chains) {
    chains_release_memory(chains);
    for (size_t i = 0; i < chains->chains.count; i++)
        chain_free(chains->chains.at[i]);
    free(chains->chains.at);
    free(chains->buffers.at);
    free(chains->parameters.at);
    free(chains->results.at);
    arena_free(&chains->arena);
}
