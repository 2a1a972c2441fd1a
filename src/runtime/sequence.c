#include "runtime/sequence.h"

#include <math.h>

#include "base/options.h"
#include "openvino/runner.h"
#include "translate/translate.h"

typedef struct {
    const SourceNode *node;
    VEC(float) mask;
} Input;

struct Sequence {
    Source graph; /* the caller's, but for nodes of its own */
    decant_runner *runner;
    VEC(Input) inputs;
    VEC(decant_binding) bindings; /* one for each of those */
    int32_t ids[CHUNK_TOKENS], positions[CHUNK_TOKENS], output_rows[CHUNK_TOKENS];
    int64_t cache_rows[CHUNK_TOKENS];
};

/* Our attention compiles sooner than OpenVINO's and is faster on a long context. But only the paged form has fast
 * kernels for recurrent layers. */
bool wants_packed_attention(const decant_graph *graph, const decant_options *options) {
    if (options->attention) return options->attention == DECANT_ATTENTION_PACKED;
    if (!runs_on_cpu(options) || options->weights == DECANT_WEIGHTS_PORTABLE) return false;
    bool has_state = false;
    for (const SourceNode *n = graph->nodes.at; n < graph->nodes.at + graph->nodes.count; n++) {
        if (n->op == OP_FLASH_ATTN_EXT && obstacle_to_paging(graph, n)) return true;
        has_state |= n->op == OP_INPUT && n->input.role == DECANT_ROLE_STATE;
    }
    return !has_state;
}

/* ---- Starting ---- */

/* Untouched pages cost nothing, so a cache is reserved for the whole context. */
static void *reserve(Mappings *list, size_t bytes, Error *err) {
    Mapping memory = {0};
    if (mapping_reserve(&memory, bytes, err) && !vec_push(list, memory, err)) mapping_close(&memory);
    return memory.data;
}

static bool add_input(Sequence *sequence, SourceNode *n, size_t capacity, Mappings *caches, Mappings *states,
                      Error *err) {
    decant_binding binding = {.name = n->name};
    size_t bytes = n->type->block_bytes;
    for (size_t axis = 0; axis < AXES; axis++)
        bytes *= (size_t)(binding.shape[axis] = MAX(n->shape[axis], 1));
    switch (n->input.role) {
    case DECANT_ROLE_TOKENS: binding.data = sequence->ids; break;
    case DECANT_ROLE_POSITIONS: binding.data = sequence->positions; break;
    case DECANT_ROLE_OUTPUT_ROWS: binding.data = sequence->output_rows; break;
    case DECANT_ROLE_CACHE_ROWS: binding.data = sequence->cache_rows; break;
    case DECANT_ROLE_CACHE: binding.data = reserve(caches, bytes * capacity, err); break;
    case DECANT_ROLE_STATE: binding.data = reserve(states, bytes, err); break;
    default: break;
    }
    if (failed(err))
        return error_wrap(
            err, "no room for a context of %zu tokens; choose a shorter one with the option context_length", capacity);
    decant_role role = n->input.role;
    n->input.in_place = role != DECANT_ROLE_TOKENS && role != DECANT_ROLE_POSITIONS && role != DECANT_ROLE_OUTPUT_ROWS;
    return vec_push(&sequence->inputs, (Input){.node = n}, err) && vec_push(&sequence->bindings, binding, err);
}

Sequence *sequence_create(const decant_graph *graph, int32_t capacity, const decant_options *options, Mappings *caches,
                          Mappings *states, Error *err) {
    Sequence *sequence = heap_array(1, sizeof *sequence, err);
    if (!sequence) return NULL;
    sequence->graph = *graph;
    SourceNode *nodes = sequence->graph.nodes.at = heap_array(graph->nodes.count, sizeof *nodes, err);
    for (size_t i = 0; i < graph->nodes.count && !failed(err); i++) {
        nodes[i] = graph->nodes.at[i];
        if (nodes[i].op == OP_INPUT) add_input(sequence, &nodes[i], (size_t)capacity, caches, states, err);
    }
    decant_options settings = *options;
    settings.progress = NULL;
    if (!failed(err) && (sequence->runner = runner_create(&sequence->graph, &settings, err))) return sequence;
    sequence_destroy(sequence);
    return NULL;
}

void sequence_destroy(Sequence *sequence) {
    if (!sequence) return;
    decant_runner_destroy(sequence->runner);
    for (size_t i = 0; i < sequence->inputs.count; i++)
        free(sequence->inputs.at[i].mask.at);
    free(sequence->inputs.at);
    free(sequence->bindings.at);
    free(sequence->graph.nodes.at);
    free(sequence);
}

const Compiled *sequence_compiled(const Sequence *sequence) { return &sequence->runner->compiled; }

/* ---- Stepping ---- */

static void fill_mask_row(const decant_input_params *mask, size_t position, size_t cells, float *row) {
    size_t window = (size_t)mask->window, first = 0, i = 0;
    if (window && position >= window)
        first = position - (mask->reach == DECANT_REACH_CHUNK ? position % window : window - 1);
    for (; i < first; i++)
        row[i] = -INFINITY;
    for (; i <= position && mask->distances; i++)
        row[i] = -(float)(position - i);
    for (; i <= position; i++)
        row[i] = 0;
    for (; i < cells; i++)
        row[i] = -INFINITY;
}

static void bind_input(Input *input, const Chunk *chunk, size_t rows, decant_binding *binding, Error *err) {
    size_t cells = chunk->past + chunk->count;
    switch (input->node->input.role) {
    case DECANT_ROLE_STATE: break;
    case DECANT_ROLE_CACHE: binding->shape[1] = (int64_t)cells; break;
    case DECANT_ROLE_OUTPUT_ROWS: binding->shape[0] = (int64_t)rows; break;
    case DECANT_ROLE_MASK:
        if (!vec_reserve(&input->mask, cells * chunk->count, err)) break;
        for (size_t i = 0; i < chunk->count; i++)
            fill_mask_row(&input->node->input, chunk->past + i, cells, input->mask.at + i * cells);
        *binding = (decant_binding){binding->name, {(int64_t)cells, (int64_t)chunk->count, 1, 1}, input->mask.at};
        break;
    default: binding->shape[0] = (int64_t)chunk->count;
    }
}

bool sequence_step(Sequence *sequence, const Chunk *chunk, Error *err) {
    for (size_t i = 0; i < chunk->count; i++) {
        sequence->ids[i] = chunk->tokens[i];
        sequence->cache_rows[i] = sequence->positions[i] = (int32_t)(chunk->past + i);
    }
    size_t rows = chunk->logit_rows;
    for (size_t i = 0; i < rows; i++)
        sequence->output_rows[i] = (int32_t)(chunk->count - rows + i);
    for (size_t i = 0; i < sequence->inputs.count; i++)
        bind_input(&sequence->inputs.at[i], chunk, rows, &sequence->bindings.at[i], err);
    const decant_binding logits = {"logits", {(int64_t)chunk->vocabulary_size, (int64_t)rows, 1, 1}, chunk->logits};
    return !failed(err) &&
           !decant_runner_run(sequence->runner, sequence->bindings.at, sequence->bindings.count, &logits, 1, err);
}
