/* The ways in which models mark their thoughts and their tool calls. */
#ifndef ANSWER_FORMATS_H
#define ANSWER_FORMATS_H

#include "tokenizer/tokenizer.h"

/* A format of tool calls is a list of steps, each of which reads one thing. White space may come before any but a
 * value. */
typedef enum {
    STEP_END,
    STEP_MARKER, /* `text` itself */
    STEP_REPEAT, /* the steps up to the matching STEP_AGAIN, as often as the first of them, a marker, is there */
    STEP_AGAIN,
    STEP_NAME,      /* the tool's name */
    STEP_ID,        /* the call's id */
    STEP_KEY,       /* an argument's name, up to and with `text` */
    STEP_IS_STRING, /* "true" or "false", about the next value */
    STEP_VALUE,     /* an argument's value, unquoted, up to and with `text` */
    STEP_LINES,     /* the same, between two line breaks that are no part of it */
    STEP_ARGUMENTS, /* all arguments, as an object */
    STEP_CALLS,     /* a whole call as an object, or a list of calls */
    STEP_DONE       /* what was read so far is certain to be a call */
} CallStepKind;

/* How a model writes STEP_ARGUMENTS or STEP_CALLS. The parser takes any; a grammar asks for the model's own. */
typedef enum {
    NOTATION_JSON,            /* for a call, {"name": "f", "arguments": {"n": 1}} */
    NOTATION_JSON_PARAMETERS, /* {"name": "f", "parameters": {"n": 1}} */
    NOTATION_JSON_LIST,       /* [{"name": "f", "arguments": {"n": 1}}] */
    NOTATION_PYTHON_LIST,     /* [f(n=1)] */
    NOTATION_GEMMA            /* {n:1} */
} Notation;

typedef struct {
    CallStepKind kind;
    Notation notation;
    const char *text;
} CallStep;

/* The STEP_AGAIN of a STEP_REPEAT, or the other way round. */
const CallStep *call_step_partner(const CallStep *step);

typedef enum {
    CALLS_MARKED, /* a call opens with the first marker of the steps */
    CALLS_BARE,   /* an answer that starts with a brace may be a call too */
    CALLS_HARMONY /* a message's header names the tool: see harmony.h */
} CallStyle;

typedef struct {
    const char *signature[3]; /* a template in this format holds all of them */
    const CallStep *steps;
    CallStyle style;
    bool has_one_call; /* its templates take back no more in a message, so any other stays text */
} CallFormat;

/* NULL if the template has no tool calls, or has them in a format that we lack. */
const CallFormat *call_format_of(Str template_source);
const CallFormat *call_format_hermes(void);
const char *call_format_opening(const CallFormat *format); /* NULL for CALLS_HARMONY */

/* Gemma 4 puts this on both sides of a string, and escapes nothing. */
#define GEMMA_QUOTE "<|\"|>"

typedef struct {
    const char *open, *close;
    bool needs_mention; /* ordinary words, which count only if the template has them too */
} ThoughtMarkers;

enum { THOUGHT_KINDS = 9 };
extern const ThoughtMarkers thought_markers[THOUGHT_KINDS];

/* Whether a model with this template may think between them. Many templates do not mention their model's markers. */
bool thought_markers_apply(const ThoughtMarkers *markers, Str template_source);

/* The markers of the thought that the end of a prompt opens, or NULL. */
const ThoughtMarkers *thought_opened_by(Str prompt, Str template_source);

/* The markers of a thought that the model may open after a prompt: those that its template or its vocabulary has.
 * NULL if there are none, or if the prompt ends by closing a thought. `tokenizer` may be NULL. */
const ThoughtMarkers *thought_possible_after(Str prompt, Str template_source, const Tokenizer *tokenizer);

/* Whether a token is a control token that is all or part of a marker of any format. */
bool is_marker_token(const Token *token);

/* What a token adds to an answer: its piece, or such a token's spelling. NULL data if it is outside the vocabulary. */
Str answer_piece(const Tokenizer *tokenizer, int32_t token);

#endif
