#include "bundle/strings.h"

/* ---- Vectors and constants ---- */

Size any_length(Ir *g) {
    if (g->sizes.names.count) return size_of_symbol(&g->sizes, 1);
    return size_symbol(&g->sizes, "any");
}

Value vector_op(Ir *g, IrOp op, Element element, const char *attributes, uint32_t input_count, Value *inputs) {
    return ir_emit(g, op, (TensorType){element, SHAPE(any_length(g))}, attributes, input_count, inputs);
}

Value i32_scalar(Ir *g, int32_t value) { return ir_constant(g, (TensorType){I32, SCALAR}, &value); }

Value i32_vector(Ir *g, size_t count, const int32_t *values) {
    return ir_constant(g, (TensorType){I32, SHAPE((Size)count)}, count ? values : &(int32_t){0});
}

Value byte_vector(Ir *g, Str bytes) { return ir_constant(g, (TensorType){U8, SHAPE((Size)bytes.length)}, bytes.data); }

Value length_of(Ir *g, Value vector) {
    Value shape = ir_emit(g, IR_SHAPE_OF, (TensorType){I32, SHAPE(1)}, "output_type=\"i32\"", INPUTS(vector));
    return ir_reshape(g, shape, SCALAR);
}

Value places_in(Ir *g, Value vector) {
    return vector_op(g, IR_RANGE, I32, "output_type=\"i32\"",
                     INPUTS(i32_scalar(g, 0), length_of(g, vector), i32_scalar(g, 1)));
}

Value appended(Ir *g, Value vector, Value more) {
    return vector_op(g, IR_CONCAT, ir_element(g, vector), "axis=\"0\"", INPUTS(vector, more));
}

Value sliced(Ir *g, Value vector, int64_t start, int64_t stop, int64_t step) {
    return vector_op(g, IR_SLICE, ir_element(g, vector), NULL,
                     INPUTS(vector, ir_i64s(g, 1, &start), ir_i64s(g, 1, &stop), ir_i64s(g, 1, &step)));
}

Value string_op(Ir *g, IrOp op, const char *outputs, const char *attributes, uint32_t input_count, Value *inputs) {
    TensorType types[6];
    assert(strlen(outputs) <= COUNT(types));
    IrNode node = {.op = op, .inputs = inputs, .input_count = input_count, .outputs = types, .attributes = attributes};
    for (const char *letter = outputs; *letter; letter++)
        types[node.output_count++] = (TensorType){*letter == 'i' ? I32 : U8, SHAPE(any_length(g))};
    return ir_add_node(g, node);
}

Value string_input(Ir *g, const char *name) {
    return ir_parameter(g, name, (TensorType){STRING, SHAPE(any_length(g))}, (decant_input_params){0});
}

Ragged unpacked(Ir *g, Value strings) {
    return ragged_at(string_op(g, IR_UNPACK_STRINGS, "iiu", NULL, INPUTS(strings)), 0);
}

Ragged reversed(Ir *g, Ragged lists) {
    Value total = length_of(g, lists.items);
    return (Ragged){.begins = ir_sub(g, total, lists.ends),
                    .ends = ir_sub(g, total, lists.begins),
                    .items = sliced(g, lists.items, -1, INT32_MIN, -1)};
}

Ragged combined(Ir *g, size_t count, const Ragged *segments) {
    Value *inputs = arena_array(&g->arena, 3 * count + 1, sizeof *inputs, g->err);
    int32_t *segment_ids = ir_scratch(g, (Size)count); /* all 0 */
    if (failed(g->err)) return (Ragged){0};
    uint32_t input_count = 0;
    for (size_t i = 0; i < count; i++) {
        inputs[input_count++] = segments[i].begins;
        inputs[input_count++] = segments[i].ends;
        inputs[input_count++] = segments[i].items;
    }
    inputs[input_count++] = i32_vector(g, count, segment_ids);
    return ragged_at(string_op(g, IR_COMBINE_SEGMENTS, "iiiiii", NULL, input_count, inputs), 0);
}

/* ---- Tables ---- */

bool table_add(Ir *g, TokenTable *table, Str key, int32_t id) {
    if (map_get(&table->places, key) != MAP_ABSENT) return false;
    if (!map_put(&table->places, key, (int32_t)table->keys.count, g->err)) return false;
    if (!vec_push(&table->ids, id, g->err)) return false;
    return vec_push(&table->keys, key, g->err);
}

void table_free(TokenTable *table) {
    free(table->keys.at);
    free(table->ids.at);
    map_free(&table->places);
}

Ragged string_constants(Ir *g, size_t count, const Str *strings) {
    int32_t *bounds = ir_scratch(g, (Size)count + 1);
    Text bytes = {.err = g->err};
    for (size_t i = 0; i < count && !failed(g->err); i++) {
        text_append(&bytes, strings[i]);
        if (bytes.count > INT32_MAX) fail(g->err, DECANT_UNSUPPORTED, "the vocabulary is too large to export");
        bounds[i + 1] = (int32_t)bytes.count;
    }
    Ragged constants = {0};
    if (!failed(g->err)) {
        constants.begins = ir_table(g, I32, SHAPE((Size)count), bounds);
        constants.ends = ir_table(g, I32, SHAPE((Size)count), bounds + 1);
        constants.items = byte_vector(g, text_str(&bytes));
    }
    free(bytes.at);
    return constants;
}

Value looked_up(Ir *g, Ragged text, const TokenTable *table) {
    Value none = i32_scalar(g, NO_TOKEN);
    if (!table->keys.count) return ir_binary(g, IR_MINIMUM, text.begins, none);
    Ragged keys = string_constants(g, table->keys.count, table->keys.at);
    return string_op(g, IR_VOCAB_ENCODER, "i", NULL,
                     INPUTS(RAGGED(text), RAGGED(keys), i32_vector(g, table->keys.count, table->ids.at), none));
}

/* ---- Steps on pieces ---- */

/* Not a Convert: OpenVINO rewrites one to boolean so that it reads its source's first output, whichever it had. */
Value is_skipped(Ir *g, Pieces pieces) {
    return ir_binary(g, IR_GREATER, pieces.skips, ir_constant(g, (TensorType){U8, SCALAR}, &(uint8_t){0}));
}

void skip_where(Ir *g, Pieces *p, Value condition) {
    p->skips = ir_binary(g, IR_MAXIMUM, p->skips, ir_convert(g, condition, U8));
}

static void split(Ir *g, Pieces *p, const char *pattern, const char *behaviour) {
    const char *attributes =
        arena_format(&g->arena, g->err, "behaviour=\"%s\" invert=\"false\" max_splits=\"-1\"", behaviour);
    Value op = string_op(g, IR_REGEX_SPLIT, "iiiiuu", attributes,
                         INPUTS(PIECES(*p), p->skips, byte_vector(g, str_of(pattern))));
    *p = (Pieces){.row_begins = ir_port(op, PORT_ROW_BEGINS),
                  .row_ends = ir_port(op, PORT_ROW_ENDS),
                  .text = ragged_at(op, PORT_TEXT),
                  .skips = ir_port(op, PORT_SKIPS)};
}

void split_at(Ir *g, Pieces *pieces, const char *pattern) { split(g, pieces, pattern, "isolate"); }
void cut_out(Ir *g, Pieces *pieces, const char *pattern) { split(g, pieces, pattern, "remove"); }

static void normalize(Ir *g, Pieces *p, IrOp op, uint32_t input_count, Value *inputs) {
    p->text = ragged_at(string_op(g, op, "iiuu", NULL, input_count, inputs), 0);
}

void replace_all(Ir *g, Pieces *p, const char *pattern, const char *replacement) {
    normalize(g, p, IR_REGEX_REPLACE,
              INPUTS(RAGGED(p->text), p->skips, byte_vector(g, str_of(pattern)), byte_vector(g, str_of(replacement))));
}

void map_characters(Ir *g, Pieces *p, Str character_map) {
    normalize(g, p, IR_CHARACTER_MAP, INPUTS(RAGGED(p->text), p->skips, byte_vector(g, character_map)));
}

void compose_characters(Ir *g, Pieces *p) { normalize(g, p, IR_COMPOSE, INPUTS(RAGGED(p->text), p->skips)); }

void spell_bytes(Ir *g, Pieces *p) {
    Value op = string_op(g, IR_BYTES_TO_CHARS, "iiiiuu", NULL, INPUTS(PIECES(*p), p->skips));
    p->text = ragged_at(op, PORT_TEXT);
}
