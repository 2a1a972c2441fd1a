#include "answer/parser.h"

#include "answer/harmony.h"

/* Longer than any real header of Harmony's. */
enum { MAX_HEADER_BYTES = 512 };

bool parser_has_channels(const ParserSetup *setup) {
    const CallFormat *format = setup->format ? setup->format : call_format_of(setup->template_source);
    return format && format->style == CALLS_HARMONY;
}

static void follow_constraint(AnswerParser *parser, const ParserSetup *setup) {
    const Constraint *constraint = setup->constraint;
    if (!json_array_size(constraint->tools)) parser->format = NULL;
    parser->calls.held_tools = constraint->tools;
    parser->holds_text = constraint->holds_text;
    if (constraint->holds_text && !setup->open_thought) parser->thought = setup->possible_thought;
}

void parser_init(AnswerParser *parser, const ParserSetup *setup, AnswerMessage *message) {
    *parser = (AnswerParser){.message = message,
                             .format = setup->format,
                             .is_harmony = parser_has_channels(setup),
                             .state = setup->open_thought ? IN_THOUGHT : BEFORE_TEXT,
                             .thought = setup->open_thought,
                             .header.err = message->err,
                             .held.err = message->err};
    for (size_t i = 0; i < THOUGHT_KINDS; i++)
        parser->thinks_in[i] = thought_markers_apply(&thought_markers[i], setup->template_source);
    calls_init(&parser->calls, parser->format, setup->tools, message);
    if (setup->constraint) follow_constraint(parser, setup);
    if (setup->open_thought) message_add_marker(message);
}

void parser_free(AnswerParser *parser) {
    calls_free(&parser->calls);
    free(parser->header.at);
    free(parser->held.at);
}

/* Each try_ function below looks for markers at the cursor, and acts on one that is there. */

static Match enter_if(Match match, AnswerParser *parser, ParserState state) {
    if (match != MATCH_YES) return match;
    message_add_marker(parser->message);
    parser->state = state;
    return match;
}

/* ---- Harmony ---- */

static Match try_message_end(AnswerParser *parser, AnswerCursor *cursor) {
    static const char *const ends[] = {"<|end|>", "<|call|>", "<|return|>"};
    for (size_t i = 0; i < COUNT(ends); i++) {
        Match match = enter_if(cursor_skip(cursor, ends[i]), parser, IN_TEXT);
        if (match != MATCH_NO) return match;
    }
    return MATCH_NO;
}

static Match try_header_at(AnswerParser *parser, const AnswerCursor *cursor, const char *opening) {
    Match match = enter_if(cursor_match(cursor, opening), parser, IN_HEADER);
    if (match == MATCH_YES) parser->is_harmony = true;
    return match;
}

static Match try_harmony(AnswerParser *parser, AnswerCursor *cursor) {
    static const char *const openings[] = {HARMONY_START, HARMONY_CHANNEL, HARMONY_MESSAGE};
    for (size_t i = 0; i < COUNT(openings); i++) {
        Match match = try_header_at(parser, cursor, openings[i]);
        if (match != MATCH_NO) return match;
    }
    return try_message_end(parser, cursor);
}

/* A message to anything but one of the tools is text, with its recipient in front. */
static void end_header(AnswerParser *parser, bool has_message) {
    Text words = {.err = parser->message->err};
    HarmonyHeader header = harmony_read_header(text_str(&parser->header), &words);
    parser->state = IN_TEXT;
    parser->thought = NULL;
    if (!has_message) {
        if (words.count) message_add(parser->message, PART_TEXT, text_str(&parser->header));
    } else if (header.tool.length && parser->format && parser->format->style == CALLS_HARMONY) {
        calls_begin(&parser->calls, header.tool, text_str(&words));
        parser->state = IN_CALLS;
    } else if (words.count) {
        message_add(parser->message, PART_TEXT, text_str(&words));
    } else if (header.is_thought) {
        parser->state = IN_THOUGHT;
    } else if (parser->holds_text) {
        parser->state = IN_HELD_TEXT;
    }
    parser->header.count = 0;
    free(words.at);
}

static bool read_header(AnswerParser *parser, AnswerCursor *cursor) {
    Match message = cursor_skip(cursor, HARMONY_MESSAGE);
    if (message == MATCH_MAYBE) return false;
    if (message == MATCH_YES) {
        end_header(parser, true);
        return true;
    }
    Match end = cursor_match(cursor, "<|end|>");
    if (end == MATCH_MAYBE) return false;
    bool is_between_characters = ((uint8_t)cursor->rest.data[0] & 0xc0) != 0x80;
    if (end == MATCH_YES || (parser->header.count >= MAX_HEADER_BYTES && is_between_characters))
        end_header(parser, false);
    else
        text_append(&parser->header, cursor_take(cursor, 1));
    return true;
}

/* ---- Thoughts, text and calls ---- */

/* A closing marker alone is what is left of an empty thought. */
static Match try_thought(AnswerParser *parser, AnswerCursor *cursor) {
    for (size_t i = 0; i < THOUGHT_KINDS; i++) {
        if (!parser->thinks_in[i]) continue;
        parser->thought = &thought_markers[i];
        Match match = enter_if(cursor_skip(cursor, parser->thought->open), parser, IN_THOUGHT);
        if (match == MATCH_NO) match = enter_if(cursor_skip(cursor, parser->thought->close), parser, BEFORE_TEXT);
        if (match != MATCH_NO) return match;
    }
    return MATCH_NO;
}

static Match try_calls_at(AnswerParser *parser, const AnswerCursor *cursor, const char *opening) {
    Match match = cursor_match(cursor, opening);
    if (match != MATCH_YES) return match;
    calls_begin(&parser->calls, str_of(""), str_of(""));
    parser->state = IN_CALLS;
    return match;
}

static Match try_in_text(AnswerParser *parser, AnswerCursor *cursor) {
    if (parser->is_harmony) return try_harmony(parser, cursor);
    if (!parser->format) return MATCH_NO;
    return try_calls_at(parser, cursor, call_format_opening(parser->format));
}

/* Thoughts count only before the text, so that an answer can speak of their markers. */
static Match try_before_text(AnswerParser *parser, AnswerCursor *cursor) {
    Match match = try_thought(parser, cursor);
    if (match == MATCH_NO) match = try_header_at(parser, cursor, HARMONY_CHANNEL);
    if (match == MATCH_NO && parser->is_harmony) match = try_header_at(parser, cursor, HARMONY_RECIPIENT);
    if (match == MATCH_NO && parser->format && parser->format->style == CALLS_BARE)
        match = try_calls_at(parser, cursor, "{");
    if (match == MATCH_NO) match = try_in_text(parser, cursor);
    return match;
}

/* A call in a thought is only a thought. */
static Match try_in_thought(AnswerParser *parser, AnswerCursor *cursor) {
    if (!parser->thought) return try_harmony(parser, cursor);
    Match match = enter_if(cursor_skip(cursor, parser->thought->close), parser, BEFORE_TEXT);
    if (match != MATCH_YES) return match;
    parser->thought = NULL;
    parser->gap_left = THOUGHT_GAP;
    return match;
}

static Match try_markers(AnswerParser *parser, AnswerCursor *cursor) {
    if (parser->state == IN_THOUGHT) return try_in_thought(parser, cursor);
    if (parser->state == BEFORE_TEXT) return try_before_text(parser, cursor);
    assert(parser->state == IN_TEXT);
    return try_in_text(parser, cursor);
}

static bool read_prose(AnswerParser *parser, AnswerCursor *cursor) {
    Match match = try_markers(parser, cursor);
    if (match != MATCH_NO) return match == MATCH_YES;
    Str byte = cursor_take(cursor, 1);
    message_add(parser->message, parser->state == IN_THOUGHT ? PART_THOUGHTS : PART_TEXT, byte);
    if (parser->state == BEFORE_TEXT && !is_white(byte.data[0])) parser->state = IN_TEXT;
    return true;
}

/* Takes just what the grammar allows before a held text: one thought, the gap after it, or calls in its place. */
static bool read_before_held_text(AnswerParser *parser, AnswerCursor *cursor) {
    if (parser->gap_left && cursor_skip(cursor, "\n") == MATCH_YES) {
        parser->gap_left--;
        return true;
    }
    Match match = MATCH_NO;
    if (parser->thought) match = enter_if(cursor_skip(cursor, parser->thought->open), parser, IN_THOUGHT);
    if (match == MATCH_NO) match = try_in_text(parser, cursor);
    if (match == MATCH_NO) parser->state = IN_HELD_TEXT;
    return match != MATCH_MAYBE;
}

static bool read_held_text(AnswerParser *parser, AnswerCursor *cursor) {
    message_add_held_text(parser->message, cursor_take(cursor, cursor->rest.length));
    return true;
}

static bool read_calls(AnswerParser *parser, AnswerCursor *cursor) {
    if (!calls_read(&parser->calls, cursor)) return false;
    parser->holds_text = false; /* calls come in its place */
    if (parser->format->has_one_call && parser->calls.made_call) parser->format = NULL;
    parser->state = message_has_text(parser->message) ? IN_TEXT : BEFORE_TEXT;
    return true;
}

/* False if it can get no further with the text that there is. */
static bool advance(AnswerParser *parser, AnswerCursor *cursor) {
    if (failed(parser->message->err)) return false;
    if (parser->state == IN_CALLS) return read_calls(parser, cursor);
    if (!cursor->rest.length) return false;
    if (parser->state == IN_HEADER) return read_header(parser, cursor);
    if (parser->state == IN_HELD_TEXT) return read_held_text(parser, cursor);
    if (parser->state == BEFORE_TEXT && parser->holds_text && !parser->is_harmony)
        return read_before_held_text(parser, cursor);
    return read_prose(parser, cursor);
}

static void read_held(AnswerParser *parser, bool is_last) {
    AnswerCursor cursor = {.rest = text_str(&parser->held), .is_last = is_last};
    while (advance(parser, &cursor))
        continue;
    if (cursor.rest.length) memmove(parser->held.at, cursor.rest.data, cursor.rest.length);
    parser->held.count = cursor.rest.length;
}

void parser_add(AnswerParser *parser, Str text) {
    text_append(&parser->held, text);
    read_held(parser, false);
    message_flush(parser->message);
}

void parser_end(AnswerParser *parser) {
    read_held(parser, true);
    if (parser->state == IN_HEADER) end_header(parser, false);
    message_end(parser->message);
}
