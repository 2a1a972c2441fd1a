/* Parts an answer into thoughts, text and tool calls while it streams. The result is the same wherever the text is cut,
 * and the work is linear in its length. */
#ifndef ANSWER_PARSER_H
#define ANSWER_PARSER_H

#include "answer/calls.h"
#include "answer/constraint.h"

typedef struct {
    Str template_source;
    const ThoughtMarkers *open_thought; /* the one that the answer starts inside, or NULL */
    const CallFormat *format;           /* of the calls that the prompt asks for. With NULL, a call is text */
    const json_t *tools;                /* an array that outlives the parser, or NULL */

    const Constraint *constraint;           /* outlives the parser; or NULL */
    const ThoughtMarkers *possible_thought; /* the one that may come before a held text, or NULL */
} ParserSetup;

bool parser_has_channels(const ParserSetup *setup); /* Harmony's, which are there with no tools too */

typedef enum { BEFORE_TEXT, IN_THOUGHT, IN_TEXT, IN_CALLS, IN_HEADER, IN_HELD_TEXT } ParserState;

typedef struct {
    AnswerMessage *message;
    bool thinks_in[THOUGHT_KINDS];
    const CallFormat *format; /* NULL if calls are not looked for */
    bool is_harmony;
    bool holds_text; /* the text is to come as it is, and nothing in it is a marker */

    ParserState state;
    const ThoughtMarkers *thought; /* in IN_THOUGHT, unless that is a message of Harmony's */
    int gap_left;                  /* the line breaks that may still come between a thought and a held text */
    CallReader calls;
    Text header;
    Text held; /* what may be the start of a marker */
} AnswerParser;

/* Errors go to the message's. */
void parser_init(AnswerParser *parser, const ParserSetup *setup, AnswerMessage *message);
void parser_free(AnswerParser *parser);

void parser_add(AnswerParser *parser, Str text); /* whole characters of UTF-8 */
void parser_end(AnswerParser *parser);

#endif
