#include "runtime/token_inputs.h"

#include "source/graph.h"

static const BridgeInput *input_with_role(const Compiled *compiled, const Source *graph, decant_role role) {
    const SourceNode *node = source_input_with_role(graph, role);
    return node ? compiled_input(compiled, node->name) : NULL;
}

/* The genai form has put inputs of its own in place of the first two. */
void token_inputs_init(TokenInputs *inputs, const Compiled *compiled, const decant_graph *graph) {
    inputs->tokens.input = compiled_input(compiled, "input_ids");
    inputs->positions.input = compiled_input(compiled, "position_ids");
    inputs->output_rows.input = input_with_role(compiled, graph, DECANT_ROLE_OUTPUT_ROWS);
    inputs->token_types.input = compiled_input(compiled, TOKEN_TYPES_INPUT);
    if (inputs->tokens.input) return;
    inputs->tokens.input = input_with_role(compiled, graph, DECANT_ROLE_TOKENS);
    inputs->positions.input = input_with_role(compiled, graph, DECANT_ROLE_POSITIONS);
}

void token_inputs_free(TokenInputs *inputs) {
    free(inputs->tokens.bytes.at);
    free(inputs->token_types.bytes.at);
    free(inputs->positions.bytes.at);
    free(inputs->output_rows.bytes.at);
}

static bool start_list(IntegerInput *list, size_t count, Error *err) {
    list->bytes.count = 0;
    return vec_reserve(&list->bytes, count * sizeof(int64_t), err);
}

static void append(IntegerInput *list, size_t value) {
    if (!list->input) return;
    void *end = list->bytes.at + list->bytes.count;
    if (list->input->element_bytes == sizeof(int64_t))
        *(int64_t *)end = (int64_t)value;
    else
        *(int32_t *)end = (int32_t)value;
    list->bytes.count += list->input->element_bytes;
}

static bool bind_list(const IntegerInput *list, const Compiled *compiled, Error *err) {
    if (!list->input) return true;
    return compiled_bind_list(compiled, list->input, list->bytes.at, list->bytes.count / list->input->element_bytes,
                              err);
}

bool token_inputs_bind(TokenInputs *inputs, const Compiled *compiled, const Batch *batch, const BlockTables *tables,
                       Error *err) {
    size_t count = (size_t)tables->token_begins.at[batch->count];
    start_list(&inputs->tokens, count, err);
    start_list(&inputs->token_types, count, err);
    start_list(&inputs->positions, count, err);
    start_list(&inputs->output_rows, count, err);
    if (failed(err)) return false;

    for (size_t i = 0; i < batch->count; i++) {
        const Segment *segment = &batch->segments[i];
        for (size_t t = 0; t < segment->count; t++) {
            size_t cell = (size_t)tables->past_lengths.at[i] + t;
            const ImageSpan *image = image_span_at(segment->images, cell);
            int32_t token = image ? 0 : segment->tokens[t]; /* Gemma 4's layers read token 0's rows for an image */
            append(&inputs->tokens, (size_t)token);
            append(&inputs->token_types, image && image->sees_both_ways);
            append(&inputs->positions, cell);
        }
        size_t end = (size_t)tables->token_begins.at[i + 1];
        for (size_t row = end - rows_computed(segment); row < end; row++)
            append(&inputs->output_rows, row);
    }
    if (!bind_list(&inputs->tokens, compiled, err)) return false;
    if (!bind_list(&inputs->token_types, compiled, err)) return false;
    if (!bind_list(&inputs->positions, compiled, err)) return false;
    return bind_list(&inputs->output_rows, compiled, err);
}
