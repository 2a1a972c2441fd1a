/* The outline of an answer: a thought, and then text or calls. */
#include "answer/grammar.h"

#include "answer/harmony.h"
#include "answer/lark.h"

static bool may_call(const ParserSetup *setup) { return setup->format && json_array_size(setup->constraint->tools); }

/* ---- Harmony ---- */

static void write_harmony(const ParserSetup *setup, Text *lark) {
    static const char *const markers[] = {HARMONY_START, HARMONY_CHANNEL, HARMONY_MESSAGE,
                                          "<|end|>",     "<|call|>",      "<|return|>"};
    const Constraint *constraint = setup->constraint;
    text_format(lark, "PROSE:");
    lark_text_without(lark, markers, COUNT(markers));
    text_format(lark, "\nTHOUGHT: \"%sanalysis%s\" PROSE \"<|end|>%sassistant\"\n", HARMONY_CHANNEL, HARMONY_MESSAGE,
                HARMONY_START);
    text_format(lark, "FINAL: \"%sfinal\" \" <|constrain|>json\"? \"%s\"\n", HARMONY_CHANNEL, HARMONY_MESSAGE);
    text_format(lark, "start: THOUGHT? (");
    if (!constraint->needs_call) text_format(lark, "FINAL %s", constraint->holds_text ? "@text" : "PROSE");
    if (may_call(setup)) text_format(lark, "%scalls", constraint->needs_call ? "" : " | ");
    text_format(lark, ")\n");
}

/* ---- All other formats ---- */

static void write_thought(const ParserSetup *setup, Text *lark) {
    const ThoughtMarkers *markers = setup->open_thought ? setup->open_thought : setup->possible_thought;
    if (!markers) {
        text_format(lark, "start: answer\n");
        return;
    }
    if (setup->open_thought) {
        text_format(lark, "start: THOUGHT answer\n");
    } else {
        text_format(lark, "start: (thought_opening THOUGHT)? answer\nthought_opening[lazy]:");
        lark_literal(lark, str_of(markers->open));
        text_format(lark, "\n");
    }
    text_format(lark, "THOUGHT:");
    lark_text_without(lark, &markers->close, 1);
    lark_literal(lark, str_of(markers->close));
    text_format(lark, " /\\n{0,%d}/\n", THOUGHT_GAP);
}

/* Text that opens no call. */
static void write_prose(const ParserSetup *setup, Text *lark) {
    const char *opening = setup->format ? call_format_opening(setup->format) : NULL;
    text_format(lark, "PROSE:");
    if (opening)
        lark_text_without(lark, &opening, 1);
    else
        text_format(lark, " ANY");
    if (may_call(setup) && setup->format->style == CALLS_BARE) text_format(lark, " & ~(/[ \\t\\r\\n]*\\{/ ANY)");
    text_format(lark, "\n");
}

/* Beside a held text, which may be JSON, a call needs its marker. */
static void write_text_or_calls(const ParserSetup *setup, Text *lark) {
    const Constraint *constraint = setup->constraint;
    bool is_bare = setup->format->style == CALLS_BARE;
    text_format(lark, "OPENING:");
    lark_literal(lark, str_of(call_format_opening(setup->format)));
    text_format(lark, "\n");
    if (constraint->needs_call) {
        text_format(lark, "answer: OPENING%s calls\n", is_bare ? "?" : "");
    } else if (constraint->holds_text) {
        text_format(lark, "calls_opening[lazy]: OPENING\nanswer: @text | calls_opening calls\n");
    } else {
        text_format(lark, "PREAMBLE: PROSE OPENING\nanswer: PROSE | PREAMBLE%s calls\n", is_bare ? "?" : "");
    }
}

static void write_marked(const ParserSetup *setup, Text *lark) {
    write_thought(setup, lark);
    write_prose(setup, lark);
    if (may_call(setup))
        write_text_or_calls(setup, lark);
    else
        text_format(lark, "answer: %s\n", setup->constraint->holds_text ? "@text" : "PROSE");
}

void grammar_write(const ParserSetup *setup, Text *lark) {
    if (setup->constraint->needs_call && !setup->format) {
        fail(lark->err, DECANT_UNSUPPORTED,
             "a call cannot be forced, as the chat template's format of tool calls is not one of Decant's");
        return;
    }
    /* To force bytes, llguidance would spell out all of a{1000000} at once, and would need to encode text. */
    text_format(lark, "%%llguidance {\"no_forcing\": true}\n%s", LARK_TERMINALS);
    if (parser_has_channels(setup))
        write_harmony(setup, lark);
    else
        write_marked(setup, lark);
    if (may_call(setup)) grammar_write_calls(setup->format, setup->constraint, lark);
}
