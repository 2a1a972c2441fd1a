/* The grammar of arguments that come one by one: between tags, as Python's keywords, or in Gemma 4's braces. They may
 * come in any order. The rule that lists them has a parameter, with a bit for each that has come. */
#include <ctype.h>
#include <inttypes.h>

#include "answer/grammar.h"
#include "answer/lark.h"
#include "answer/schema.h"

enum { MAX_ARGUMENTS = 64 }; /* the bits of a rule's parameter */

/* Each argument with a reference has all definitions of its tool, so a grammar can be much larger than the tools. */
enum { MAX_GRAMMAR_BYTES = 2 << 20 };

typedef struct {
    Text *lark;
    const CallStep *pair;
    const json_t *parameters;
    size_t tool;

    /* The argument that is being written */
    size_t number;
    Str key; /* NULL data for any key */
    HeldArgument argument;
} PairWriter;

static bool has_tags(const PairWriter *writer) { return writer->pair->kind == STEP_REPEAT; }

/* The first step of a kind between an argument's tags, or NULL. */
static const CallStep *find_step(const PairWriter *writer, CallStepKind kind) {
    for (const CallStep *step = writer->pair; step->kind != STEP_AGAIN; step++)
        if (step->kind == kind) return step;
    return NULL;
}

/* ---- Keys and values ---- */

static bool is_word(Str key) {
    for (size_t i = 0; i < key.length; i++) {
        uint8_t byte = (uint8_t)key.data[i];
        if (byte < 0x80 && !isalnum(byte) && !is_one_of(key.data[i], "_-.$@")) return false;
    }
    return key.length;
}

static void write_key(const PairWriter *writer) {
    if (!writer->key.data)
        text_format(writer->lark, " /[a-zA-Z0-9_.$@-]{1,64}/");
    else if (is_word(writer->key))
        lark_literal(writer->lark, writer->key);
    else
        fail(writer->lark->err, DECANT_UNSUPPORTED,
             "this model's calls cannot have a parameter named '%.*s'; use letters, digits, _ and -",
             STR_ARGS(writer->key));
}

static void write_strings(Text *lark, const json_t *schema) {
    size_t i;
    const json_t *item;
    const json_t *list = json_object_get(schema, "enum");
    const char *bar = "";
    json_array_foreach(list, i, item) {
        if (json_is_null(item)) continue;
        text_format(lark, "%s", bar);
        lark_literal(lark, json_text(item));
        bar = " |";
    }
    if (list) return;
    text_format(lark, " /(?s:.{%d,})/", (int)json_integer_value(json_object_get(schema, "minLength")));
}

/* Defines the terminal of a string that has no escapes, with what is on both its sides. It ends in `close`. */
static void define_text(const PairWriter *writer, const char *before, const char *after, const char *close,
                        bool with_null) {
    Text *lark = writer->lark;
    const HeldArgument *argument = &writer->argument;
    text_format(lark, "TEXT_%zu_%zu:", writer->tool, writer->number);
    lark_literal(lark, str_of(before));
    text_format(lark, " ((%s", argument->kind == ARGUMENT_ANY ? "ANY" : "");
    for (size_t i = 0; i < argument->string_count; i++) {
        if (i) text_format(lark, " |");
        write_strings(lark, argument->strings[i]);
    }
    text_format(lark, "%s) &", with_null ? " | \"null\"" : "");
    lark_text_without(lark, &close, 1);
    text_format(lark, ")");
    lark_literal(lark, str_of(after));
    lark_literal(lark, str_of(close));
    text_format(lark, "\n");
}

static void write_text(const PairWriter *writer) {
    text_format(writer->lark, " TEXT_%zu_%zu", writer->tool, writer->number);
}

/* Many templates print a boolean as Python does, so their models write it so. */
static void write_json(const PairWriter *writer) {
    const json_t *schema = writer->argument.schema;
    if (json_object_size(schema) == 1 && str_is(json_text(json_object_get(schema, "type")), "boolean"))
        text_format(writer->lark, " /[tT]rue|[fF]alse/");
    else
        lark_json_part(writer->lark, writer->parameters, schema);
}

/* Where a format tells strings from other values, this is the other kind. */
static bool has_literals(const HeldArgument *argument) {
    return argument->kind != ARGUMENT_TEXT || argument->may_be_null;
}

static void write_literal(const PairWriter *writer) {
    if (writer->argument.kind == ARGUMENT_TEXT)
        text_format(writer->lark, " \"null\"");
    else
        write_json(writer);
}

/* ---- One argument ---- */

static const char *edge_of(const CallStep *value) { return value->kind == STEP_LINES ? "\n" : ""; }

static void write_tagged_value(const PairWriter *writer, const CallStep *step, bool is_text) {
    if (is_text) {
        write_text(writer);
        return;
    }
    lark_literal(writer->lark, str_of(edge_of(step)));
    write_literal(writer);
    lark_literal(writer->lark, str_of(edge_of(step)));
    lark_literal(writer->lark, str_of(step->text));
}

static void write_tags(const PairWriter *writer, bool is_text) {
    Text *lark = writer->lark;
    for (const CallStep *step = writer->pair + 1; step->kind != STEP_AGAIN; step++) {
        switch (step->kind) {
        case STEP_MARKER: lark_marker(lark, step->text); break;
        case STEP_KEY:
            write_key(writer);
            lark_literal(lark, str_of(step->text));
            break;
        case STEP_IS_STRING: text_format(lark, " \"%s\"", is_text ? "true" : "false"); break;
        default:
            assert(step->kind == STEP_VALUE || step->kind == STEP_LINES);
            write_tagged_value(writer, step, is_text);
        }
    }
}

/* Tags that do not say whether a value is a string allow only one way to write it, which the parser then expects. */
static void define_tagged_pair(const PairWriter *writer) {
    const HeldArgument *argument = &writer->argument;
    const CallStep *value = find_step(writer, STEP_LINES);
    if (!value) value = find_step(writer, STEP_VALUE);
    bool tells_strings = find_step(writer, STEP_IS_STRING);
    bool has_text = argument->kind != ARGUMENT_JSON;
    if (has_text)
        define_text(writer, edge_of(value), edge_of(value), value->text, argument->may_be_null && !tells_strings);
    text_format(writer->lark, "pair_%zu_%zu:", writer->tool, writer->number);
    write_tags(writer, has_text);
    if (has_text && tells_strings && has_literals(argument)) {
        text_format(writer->lark, " |");
        write_tags(writer, false);
    }
}

static void define_gemma_pair(const PairWriter *writer) {
    bool has_text = writer->argument.kind != ARGUMENT_JSON;
    if (has_text) define_text(writer, GEMMA_QUOTE, "", GEMMA_QUOTE, false);
    text_format(writer->lark, "pair_%zu_%zu:", writer->tool, writer->number);
    write_key(writer);
    text_format(writer->lark, " \":\" (");
    if (has_text) write_text(writer);
    if (has_text && has_literals(&writer->argument)) text_format(writer->lark, " |");
    if (has_literals(&writer->argument)) write_literal(writer);
    text_format(writer->lark, ")");
}

static void define_python_pair(const PairWriter *writer) {
    text_format(writer->lark, "pair_%zu_%zu:", writer->tool, writer->number);
    write_key(writer);
    text_format(writer->lark, " \"=\"");
    write_json(writer);
}

static void define_pair(PairWriter *writer, Str key, const json_t *schema) {
    Text *lark = writer->lark;
    writer->key = key;
    writer->argument = held_argument(writer->parameters, schema);
    if (has_tags(writer))
        define_tagged_pair(writer);
    else if (writer->pair->notation == NOTATION_GEMMA)
        define_gemma_pair(writer);
    else
        define_python_pair(writer);
    text_format(lark, "\n");
    writer->number++;
    if (lark->count > MAX_GRAMMAR_BYTES)
        fail(lark->err, DECANT_UNSUPPORTED, "the grammar has over %d bytes; give fewer tools, or smaller $defs",
             MAX_GRAMMAR_BYTES);
}

/* ---- All arguments ---- */

static const char *separator_of(const PairWriter *writer) { return has_tags(writer) ? "" : " /, ?/"; }

static void define_any_keys(PairWriter *writer, const json_t *schema) {
    size_t tool = writer->tool;
    define_pair(writer, (Str){0}, schema);
    text_format(writer->lark, "arguments_%zu: (pair_%zu_0 (%s pair_%zu_0)*)?\n", tool, tool, separator_of(writer),
                tool);
}

/* The first `required_count` must come, and none may come twice. */
static void define_any_order(const PairWriter *writer, size_t required_count) {
    Text *lark = writer->lark;
    size_t tool = writer->tool;
    text_format(lark, "arguments_%zu:%s", tool, required_count ? "" : " \"\" |");
    for (size_t i = 0; i < writer->number; i++)
        text_format(lark, "%s pair_%zu_%zu more_%zu::0x%" PRIx64, i ? " |" : "", tool, i, tool, UINT64_C(1) << i);
    text_format(lark, "\nmore_%zu::_: \"\"", tool);
    if (required_count) text_format(lark, " %%if is_ones([0:%zu])", required_count);
    for (size_t i = 0; i < writer->number; i++)
        text_format(lark, "\n  |%s pair_%zu_%zu more_%zu::set_bit(%zu) %%if bit_clear(%zu)", separator_of(writer), tool,
                    i, tool, i, i);
    text_format(lark, "\n");
}

static bool check_keywords(const json_t *parameters, Error *err) {
    static const char known[] = "type properties required additionalProperties $defs x-guidance title description";
    const char *keyword;
    const json_t *value;
    json_object_foreach((json_t *)parameters, keyword, value) {
        if (str_is_among(str_of(keyword), known)) continue;
        return fail(err, DECANT_UNSUPPORTED,
                    "this model's calls cannot be held to '%.*s' at the top of the parameters; put it in a property",
                    STR_ARGS(str_of(keyword)));
    }
    return true;
}

static bool is_among(Str key, const json_t *keys, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (str_equal(json_text(json_array_get(keys, i)), key)) return true;
    return false;
}

static void define_named_pair(PairWriter *writer, Str key) {
    Error *err = writer->lark->err;
    if (writer->number == MAX_ARGUMENTS)
        fail(err, DECANT_UNSUPPORTED, "this model's calls can be held to at most %d properties", MAX_ARGUMENTS);
    if (!failed(err)) define_pair(writer, key, schema_of_argument(writer->parameters, key));
}

static void define_named_keys(PairWriter *writer) {
    const json_t *required = json_object_get(writer->parameters, "required");
    for (size_t i = 0; i < json_array_size(required) && !failed(writer->lark->err); i++) {
        Str key = json_text(json_array_get(required, i));
        if (!is_among(key, required, i)) define_named_pair(writer, key);
    }
    size_t required_count = writer->number;
    const char *name;
    size_t length;
    const json_t *schema;
    json_object_keylen_foreach(json_object_get(writer->parameters, "properties"), name, length, schema) {
        Str key = {name, length};
        if (failed(writer->lark->err)) return;
        if (!json_is_false(schema) && !is_among(key, required, json_array_size(required)))
            define_named_pair(writer, key);
    }
    if (writer->number)
        define_any_order(writer, required_count);
    else
        text_format(writer->lark, "arguments_%zu: \"\"\n", writer->tool);
}

/* A tool that names any keys gets no others. */
void grammar_write_arguments(const CallStep *pair, const json_t *tool, size_t number, Text *lark) {
    const json_t *parameters = json_object_get(tool, "parameters");
    if (!check_keywords(parameters, lark->err)) return;
    PairWriter writer = {.lark = lark, .pair = pair, .parameters = parameters, .tool = number};
    const json_t *others = json_object_get(parameters, "additionalProperties");
    bool names_keys = json_object_size(json_object_get(parameters, "properties")) ||
                      json_array_size(json_object_get(parameters, "required"));
    if (names_keys || json_is_false(others))
        define_named_keys(&writer);
    else
        define_any_keys(&writer, others);
}
