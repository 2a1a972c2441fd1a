#include "runtime/image_inputs.h"

#include "arch/arch.h"

enum { ROPE_AXES = 4 };

void image_inputs_init(ImageInputs *inputs, const Compiled *compiled) {
    for (;;) {
        const BridgeInput *part = compiled_input(compiled, image_part_input(inputs->parts).text);
        if (!part) return;
        inputs->width = (size_t)part->dims[part->rank - 1];
        inputs->parts++;
    }
}

void image_inputs_free(ImageInputs *inputs) {
    free(inputs->rows.at);
    free(inputs->is_text.at);
    free(inputs->rope_positions.at);
}

/* ---- M-RoPE ---- */

typedef struct {
    size_t time, row, column;
} RopePosition;

/* An image takes only as many positions as its longer side has tokens, so later positions trail their cells. */
static RopePosition rope_position(const ImageSpans *spans, size_t cell) {
    size_t lag = 0;
    for (size_t i = 0; spans && i < spans->count && spans->at[i].first <= cell; i++) {
        const ImageSpan *span = &spans->at[i];
        if (cell < span->end) {
            size_t start = span->first - lag;
            size_t index = cell - span->first;
            return (RopePosition){
                .time = start, .row = start + index / span->columns, .column = start + index % span->columns};
        }
        size_t count = span->end - span->first;
        lag += count - MAX(span->columns, count / span->columns);
    }
    size_t position = cell - lag;
    return (RopePosition){.time = position, .row = position, .column = position};
}

/* ---- A step ---- */

/* One token of a step. */
typedef struct {
    const ImageSpans *spans;
    size_t cell;          /* in its sequence */
    size_t index, tokens; /* in the step, and how many that has */
} StepToken;

static void write_position(ImageInputs *inputs, StepToken token) {
    RopePosition position = rope_position(token.spans, token.cell);
    const size_t axes[ROPE_AXES] = {position.time, position.row, position.column, 0};
    for (size_t axis = 0; axis < ROPE_AXES; axis++)
        inputs->rope_positions.at[axis * token.tokens + token.index] = (int32_t)axes[axis];
}

static void write_rows(ImageInputs *inputs, StepToken token) {
    const ImageSpan *span = image_span_at(token.spans, token.cell);
    size_t width = inputs->width;
    inputs->is_text.at[token.index] = span ? 0 : 1;
    for (size_t part = 0; part < inputs->parts; part++) {
        float *row = inputs->rows.at + (part * token.tokens + token.index) * width;
        if (span)
            memcpy(row, span->rows + ((token.cell - span->first) * inputs->parts + part) * width, width * sizeof *row);
        else
            memset(row, 0, width * sizeof *row);
    }
}

static bool fill(ImageInputs *inputs, const Batch *batch, const BlockTables *tables, size_t tokens, Error *err) {
    (void)vec_reserve(&inputs->rows, inputs->parts * tokens * inputs->width, err);
    (void)vec_reserve(&inputs->is_text, tokens, err);
    (void)vec_reserve(&inputs->rope_positions, ROPE_AXES * tokens, err);
    if (failed(err)) return false;
    for (size_t i = 0; i < batch->count; i++) {
        for (size_t t = 0; t < batch->segments[i].count; t++) {
            StepToken token = {.spans = batch->segments[i].images,
                               .cell = (size_t)tables->past_lengths.at[i] + t,
                               .index = (size_t)tables->token_begins.at[i] + t,
                               .tokens = tokens};
            write_rows(inputs, token);
            write_position(inputs, token);
        }
    }
    return true;
}

static bool bind_rows(const Compiled *compiled, const char *name, float *rows, size_t tokens, size_t width,
                      Error *err) {
    const size_t dims[] = {1, 1, tokens, width};
    return compiled_bind_input(compiled, compiled_input(compiled, name), COUNT(dims), dims, rows, err);
}

bool image_inputs_bind(ImageInputs *inputs, const Compiled *compiled, const Batch *batch, const BlockTables *tables,
                       Error *err) {
    if (!inputs->parts) return true;
    size_t tokens = (size_t)tables->token_begins.at[batch->count];
    if (!fill(inputs, batch, tables, tokens, err)) return false;
    for (size_t part = 0; part < inputs->parts; part++) {
        float *rows = inputs->rows.at + part * tokens * inputs->width;
        if (!bind_rows(compiled, image_part_input(part).text, rows, tokens, inputs->width, err)) return false;
    }
    if (!bind_rows(compiled, IS_TEXT_INPUT, inputs->is_text.at, tokens, 1, err)) return false;
    const size_t dims[] = {1, ROPE_AXES, 1, tokens};
    return compiled_bind_input(compiled, compiled_input(compiled, ROPE_POSITIONS_INPUT), COUNT(dims), dims,
                               inputs->rope_positions.at, err);
}
