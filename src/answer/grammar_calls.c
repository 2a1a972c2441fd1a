/* The grammar of tool calls, from a format's steps. Models differ in their line breaks, so a GAP may come before each
 * marker and bracket. */
#include "answer/grammar.h"
#include "answer/harmony.h"
#include "answer/lark.h"
#include "prompt/conversation.h"

/* The rules of one tool's call. */
typedef struct {
    Text *lark;
    const json_t *tool;
    size_t number;
    const CallStep *pair; /* for grammar_write_arguments, once the call has used its rule */
} CallWriter;

static Str name_of(const json_t *tool) { return json_text(json_object_get(tool, "name")); }

static void write_json_arguments(const CallWriter *writer) {
    lark_json(writer->lark, json_object_get(writer->tool, "parameters"));
}

static void write_pairs(CallWriter *writer, const CallStep *pair, const char *open, const char *close) {
    writer->pair = pair;
    text_format(writer->lark, " \"%s\" arguments_%zu \"%s\"", open, writer->number, close);
}

/* A name needs no escapes. */
static void write_whole_call(CallWriter *writer, const CallStep *step) {
    Str name = name_of(writer->tool);
    if (step->notation == NOTATION_PYTHON_LIST) {
        lark_literal(writer->lark, name);
        write_pairs(writer, step, "(", ")");
        return;
    }
    text_format(writer->lark, " \"{\\\"name\\\": \\\"%.*s\\\", \\\"%s\\\": \"", (int)name.length, name.data,
                step->notation == NOTATION_JSON_PARAMETERS ? "parameters" : "arguments");
    write_json_arguments(writer);
    text_format(writer->lark, " \"}\"");
}

static bool repeats(const CallStep *repeat, CallStepKind kind) {
    if (repeat->kind != STEP_REPEAT) return false;
    const CallStep *end = call_step_partner(repeat);
    for (const CallStep *step = repeat; step < end; step++)
        if (step->kind == kind) return true;
    return false;
}

/* Up to the step that says that the call is done. */
static void write_steps(CallWriter *writer, const CallStep *step) {
    Text *lark = writer->lark;
    for (; step->kind != STEP_DONE; step++) {
        if (repeats(step, STEP_KEY)) {
            write_pairs(writer, step, "", "");
            step = call_step_partner(step);
            continue;
        }
        switch (step->kind) {
        case STEP_MARKER: lark_marker(lark, step->text); break;
        case STEP_REPEAT: text_format(lark, " ("); break;
        case STEP_AGAIN: text_format(lark, ")?"); break;
        case STEP_NAME: lark_literal(lark, name_of(writer->tool)); break;
        case STEP_ID: text_format(lark, " /[a-zA-Z0-9]{9}/"); break;
        case STEP_CALLS:
            if (step->notation == NOTATION_JSON) text_format(lark, " GAP?");
            write_whole_call(writer, step);
            break;
        default:
            assert(step->kind == STEP_ARGUMENTS);
            text_format(lark, " GAP?");
            if (step->notation == NOTATION_GEMMA)
                write_pairs(writer, step, "{", "}");
            else
                write_json_arguments(writer);
        }
    }
}

/* The recipient comes before the channel or after it. */
static void write_harmony_header(const CallWriter *writer) {
    Str name = name_of(writer->tool);
    Text *lark = writer->lark;
    size_t number = writer->number;
    text_format(lark, "RECIPIENT_%zu: \" %sfunctions.%.*s\"\n", number, HARMONY_RECIPIENT, (int)name.length, name.data);
    text_format(lark, "HEADER_%zu: (RECIPIENT_%zu COMMENTARY | COMMENTARY RECIPIENT_%zu) HEADER_END\n", number, number,
                number);
}

static bool is_list(const CallStep *step) {
    return step->notation == NOTATION_JSON_LIST || step->notation == NOTATION_PYTHON_LIST;
}

static void write_call(CallWriter *writer, const CallFormat *format, const CallStep *first) {
    if (format->style == CALLS_HARMONY) write_harmony_header(writer);
    text_format(writer->lark, "call_%zu:", writer->number);
    if (format->style == CALLS_HARMONY) text_format(writer->lark, " HEADER_%zu", writer->number);
    if (is_list(first))
        write_whole_call(writer, first);
    else
        write_steps(writer, first);
    text_format(writer->lark, "\n");
    if (writer->pair) grammar_write_arguments(writer->pair, writer->tool, writer->number, writer->lark);
}

static const CallStep *after_opening(const CallFormat *format) {
    if (format->style == CALLS_HARMONY) return format->steps;
    if (format->style == CALLS_BARE) return call_step_partner(format->steps) + 1;
    return format->steps + 1;
}

static void write_closing(Text *lark, const CallStep *step) {
    for (; step->kind == STEP_MARKER; step++)
        lark_marker(lark, step->text);
}

/* Calls follow each other inside a pair of markers, as the items of a list, or each with the opening. Gives the first
 * step of one. */
static const CallStep *write_row_of_calls(const CallFormat *format, bool has_one_call, Text *lark) {
    const CallStep *first = after_opening(format);
    text_format(lark, "calls:");
    if (repeats(first, STEP_DONE)) {
        text_format(lark, " call%s", has_one_call ? "" : "+");
        write_closing(lark, call_step_partner(first) + 1);
        first++;
    } else if (is_list(first)) {
        text_format(lark, " GAP? \"[\" call%s \"]\"", has_one_call ? "" : " (/, ?/ call)*");
        write_closing(lark, first + 1);
    } else {
        text_format(lark, " call%s", has_one_call ? "" : " (GAP? OPENING call)*");
    }
    text_format(lark, " GAP?\n"); /* so that a line break does not oblige the model to make another call */
    return first;
}

void grammar_write_calls(const CallFormat *format, const Constraint *constraint, Text *lark) {
    const CallStep *first = write_row_of_calls(format, format->has_one_call || constraint->has_one_call, lark);
    if (format->style == CALLS_HARMONY) {
        text_format(lark, "COMMENTARY: \"%scommentary\"\n", HARMONY_CHANNEL);
        text_format(lark, "HEADER_END: (\" json\" | \" \"? \"<|constrain|>json\")? \"%s\"\n", HARMONY_MESSAGE);
    }
    size_t count = json_array_size(constraint->tools);
    text_format(lark, "call: call_0");
    for (size_t i = 1; i < count; i++)
        text_format(lark, " | call_%zu", i);
    text_format(lark, "\n");
    for (size_t i = 0; i < count && !failed(lark->err); i++) {
        CallWriter writer = {.lark = lark, .tool = function_of(json_array_get(constraint->tools, i)), .number = i};
        write_call(&writer, format, first);
        if (lark->err->status == DECANT_UNSUPPORTED)
            error_wrap(lark->err, "tool '%.*s'", STR_ARGS(name_of(writer.tool)));
    }
}
