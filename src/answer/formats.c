#include "answer/formats.h"

#include "answer/cursor.h"
#include "answer/harmony.h"

/* ---- Tool calls ---- */

/* clang-format off */
#define MARKER(spelling) {.kind = STEP_MARKER, .text = (spelling)}
#define KEY_UNTIL(end) {.kind = STEP_KEY, .text = (end)}
#define VALUE_UNTIL(end) {.kind = STEP_VALUE, .text = (end)}
#define LINES_UNTIL(end) {.kind = STEP_LINES, .text = (end)}
#define REPEAT(...) {.kind = STEP_REPEAT}, __VA_ARGS__, {.kind = STEP_AGAIN}
#define NAME {.kind = STEP_NAME}
#define ID {.kind = STEP_ID}
#define IS_STRING {.kind = STEP_IS_STRING}
#define ARGUMENTS {.kind = STEP_ARGUMENTS}
#define CALLS {.kind = STEP_CALLS}
#define ARGUMENTS_IN(how) {.kind = STEP_ARGUMENTS, .notation = NOTATION_##how}
#define CALLS_IN(how) {.kind = STEP_CALLS, .notation = NOTATION_##how}
#define DONE {.kind = STEP_DONE}
#define STEPS(...) {__VA_ARGS__, {.kind = STEP_END}}

static const CallStep hermes[] = STEPS(MARKER("<tool_call>"), CALLS, MARKER("</tool_call>"), DONE);

static const CallStep qwen_tags[] = STEPS(
    MARKER("<tool_call>"), MARKER("<function="), NAME, MARKER(">"),
    REPEAT(MARKER("<parameter="), KEY_UNTIL(">"), LINES_UNTIL("</parameter>")),
    MARKER("</function>"), MARKER("</tool_call>"), DONE);

static const CallStep glm[] = STEPS(
    MARKER("<tool_call>"), NAME,
    REPEAT(MARKER("<arg_key>"), KEY_UNTIL("</arg_key>"), MARKER("<arg_value>"), VALUE_UNTIL("</arg_value>")),
    MARKER("</tool_call>"), DONE);

static const CallStep llama3[] = STEPS(REPEAT(MARKER("<|python_tag|>")), CALLS_IN(JSON_PARAMETERS), DONE);

static const CallStep mistral_list[] = STEPS(MARKER("[TOOL_CALLS]"), CALLS_IN(JSON_LIST), DONE);

static const CallStep mistral_named[] = STEPS(
    MARKER("[TOOL_CALLS]"), NAME, REPEAT(MARKER("[CALL_ID]"), ID), MARKER("[ARGS]"), ARGUMENTS, DONE);

static const CallStep gemma4[] = STEPS(
    MARKER("<|tool_call>"), MARKER("call:"), NAME, ARGUMENTS_IN(GEMMA), MARKER("<tool_call|>"), DONE);

static const CallStep harmony[] = STEPS(ARGUMENTS, DONE);

static const CallStep lfm2[] = STEPS(
    MARKER("<|tool_call_start|>"), CALLS_IN(PYTHON_LIST), MARKER("<|tool_call_end|>"), DONE);

static const CallStep deepseek_r1[] = STEPS(
    MARKER("<｜tool▁calls▁begin｜>"),
    REPEAT(MARKER("<｜tool▁call▁begin｜>"), MARKER("function"), MARKER("<｜tool▁sep｜>"), NAME,
           MARKER("```json"), ARGUMENTS, MARKER("```"), MARKER("<｜tool▁call▁end｜>"), DONE),
    MARKER("<｜tool▁calls▁end｜>"));

static const CallStep deepseek_v3_1[] = STEPS(
    MARKER("<｜tool▁calls▁begin｜>"),
    REPEAT(MARKER("<｜tool▁call▁begin｜>"), NAME, MARKER("<｜tool▁sep｜>"), ARGUMENTS,
           MARKER("<｜tool▁call▁end｜>"), DONE),
    MARKER("<｜tool▁calls▁end｜>"));

#define DSML_INVOKES                                                                                        \
    REPEAT(MARKER("<｜DSML｜invoke name=\""), NAME, MARKER("\">"),                                           \
           REPEAT(MARKER("<｜DSML｜parameter name=\""), KEY_UNTIL("\""), MARKER("string=\""), IS_STRING,     \
                  MARKER("\">"), VALUE_UNTIL("</｜DSML｜parameter>")),                                       \
           MARKER("</｜DSML｜invoke>"), DONE)

static const CallStep deepseek_v3_2[] = STEPS(
    MARKER("<｜DSML｜function_calls>"), DSML_INVOKES, MARKER("</｜DSML｜function_calls>"));

static const CallStep deepseek_v4[] = STEPS(MARKER("<｜DSML｜tool_calls>"), DSML_INVOKES, MARKER("</｜DSML｜tool_calls>"));
/* clang-format on */

/* The first row whose signature is all there wins. One without steps is a format that a later row would mistake for its
 * own. */
static const CallFormat call_formats[] = {
    {.signature = {"<|channel|>", "<|message|>", "<|call|>"},
     .steps = harmony,
     .style = CALLS_HARMONY,
     .has_one_call = true},
    {.signature = {"<|tool_call>call:"}, .steps = gemma4},
    {.signature = {"<tool_call>", "<function=", "<parameter="}, .steps = qwen_tags},
    {.signature = {"<tool_call>", "<arg_key>"}, .steps = glm},
    {.signature = {"｜DSML｜", "function_calls>"}, .steps = deepseek_v3_2},
    {.signature = {"｜DSML｜", "tool_calls>"}, .steps = deepseek_v4},
    {.signature = {"<｜tool▁calls▁begin｜>", "```json"}, .steps = deepseek_r1},
    {.signature = {"<｜tool▁calls▁begin｜>"}, .steps = deepseek_v3_1},
    {.signature = {"[TOOL_CALLS]", "[ARGS]"}, .steps = mistral_named},
    {.signature = {"[TOOL_CALLS]"}, .steps = mistral_list},
    {.signature = {"<|tool_call_start|>"}, .steps = lfm2},
    {.signature = {"<|tool_list_start|>"}, .steps = lfm2},
    {.signature = {"List of tools: [", "<|im_start|>"}, .steps = lfm2},
    {.signature = {"<function="}},     /* Functionary and Seed */
    {.signature = {"<tool_calls>"}},   /* Apriel */
    {.signature = {"<use_mcp_tool>"}}, /* MiroThinker */
    {.signature = {"<tool_call>", "</tool_call>"}, .steps = hermes},
    {.signature = {"Environment: ipython", "\"parameters\": "},
     .steps = llama3,
     .style = CALLS_BARE,
     .has_one_call = true},
};

static bool has_signature(const CallFormat *format, Str source) {
    for (size_t i = 0; i < COUNT(format->signature); i++)
        if (format->signature[i] && !str_holds(source, str_of(format->signature[i]))) return false;
    return true;
}

const CallFormat *call_format_of(Str template_source) {
    for (size_t i = 0; i < COUNT(call_formats); i++) {
        const CallFormat *format = &call_formats[i];
        if (!has_signature(format, template_source)) continue;
        return format->steps ? format : NULL;
    }
    return NULL;
}

const CallFormat *call_format_hermes(void) { return call_format_of(str_of("<tool_call></tool_call>")); }

const char *call_format_opening(const CallFormat *format) {
    for (const CallStep *step = format->steps; step->kind != STEP_END; step++)
        if (step->kind == STEP_MARKER) return step->text;
    return NULL;
}

const CallStep *call_step_partner(const CallStep *step) {
    assert(step->kind == STEP_REPEAT || step->kind == STEP_AGAIN);
    int direction = step->kind == STEP_REPEAT ? 1 : -1;
    int depth = 0;
    for (;; step += direction) {
        if (step->kind == STEP_REPEAT) depth++;
        if (step->kind == STEP_AGAIN) depth--;
        if (!depth) return step;
    }
}

/* ---- Thoughts ---- */

const ThoughtMarkers thought_markers[THOUGHT_KINDS] = {
    {.open = "<think>", .close = "</think>"},
    {.open = "[THINK]", .close = "[/THINK]"},                            /* Mistral */
    {.open = "<|channel>thought", .close = "<channel|>"},                /* Gemma 4 */
    {.open = "<seed:think>", .close = "</seed:think>"},                  /* Seed */
    {.open = "<|START_THINKING|>", .close = "<|END_THINKING|>"},         /* Cohere */
    {.open = "<|inner_prefix|>", .close = "<|inner_suffix|>"},           /* Apertus */
    {.open = "◁think▷", .close = "◁/think▷"},                            /* Kimi VL */
    {.open = "<thought>", .close = "</thought>", .needs_mention = true}, /* EXAONE Deep */
    /* Apriel */
    {.open = "Here are my reasoning steps:", .close = "[BEGIN FINAL RESPONSE]", .needs_mention = true},
};

bool thought_markers_apply(const ThoughtMarkers *markers, Str template_source) {
    return !markers->needs_mention || str_holds(template_source, str_of(markers->open));
}

const ThoughtMarkers *thought_opened_by(Str prompt, Str template_source) {
    prompt = without_white_edges(prompt);
    for (size_t i = 0; i < THOUGHT_KINDS; i++) {
        const ThoughtMarkers *markers = &thought_markers[i];
        if (str_ends(prompt, markers->open) && thought_markers_apply(markers, template_source)) return markers;
    }
    return NULL;
}

static const ThoughtMarkers *thought_markers_of_model(Str template_source, const Tokenizer *tokenizer) {
    for (size_t i = 0; i < THOUGHT_KINDS; i++)
        if (str_holds(template_source, str_of(thought_markers[i].open))) return &thought_markers[i];
    if (!tokenizer) return NULL;
    for (size_t i = 0; i < THOUGHT_KINDS; i++) {
        const ThoughtMarkers *markers = &thought_markers[i];
        bool is_token = token_spelled(tokenizer_vocabulary(tokenizer), str_of(markers->close)) != MAP_ABSENT;
        if (is_token && !markers->needs_mention) return markers;
    }
    return NULL;
}

const ThoughtMarkers *thought_possible_after(Str prompt, Str template_source, const Tokenizer *tokenizer) {
    const ThoughtMarkers *markers = thought_markers_of_model(template_source, tokenizer);
    if (markers && str_ends(without_white_edges(prompt), markers->close)) return NULL;
    return markers;
}

/* ---- Markers that are control tokens ---- */

static bool is_in_steps(Str spelling, const CallStep *steps) {
    for (const CallStep *step = steps; step->kind != STEP_END; step++)
        if (step->text && str_holds(str_of(step->text), spelling)) return true;
    return false;
}

static bool is_in_a_marker(Str spelling) {
    for (size_t i = 0; i < COUNT(call_formats); i++)
        if (call_formats[i].steps && is_in_steps(spelling, call_formats[i].steps)) return true;
    for (size_t i = 0; i < THOUGHT_KINDS; i++) {
        if (str_holds(str_of(thought_markers[i].open), spelling)) return true;
        if (str_holds(str_of(thought_markers[i].close), spelling)) return true;
    }
    return str_is(spelling, GEMMA_QUOTE) || str_is_among(spelling, HARMONY_MARKERS);
}

bool is_marker_token(const Token *token) {
    return token->kind == TOKEN_CONTROL && !token->ends_answer && token->text.length && is_in_a_marker(token->text);
}

Str answer_piece(const Tokenizer *tokenizer, int32_t token) {
    Str piece;
    piece.data = decant_tokenizer_piece(tokenizer, token, &piece.length);
    if (!piece.data) return piece;
    const Token *entry = &tokenizer_vocabulary(tokenizer)->tokens[token];
    return is_marker_token(entry) ? entry->text : piece;
}
