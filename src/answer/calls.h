/* Reads tool calls by a format's steps, as their text arrives. It looks at each byte a bounded number of times: what
 * turns out to be no call goes into the message as text, and is not read again. */
#ifndef ANSWER_CALLS_H
#define ANSWER_CALLS_H

#include "answer/cursor.h"
#include "answer/formats.h"
#include "answer/message.h"

typedef enum { VALUE_BY_SCHEMA, VALUE_STRING, VALUE_STRING_OR_NULL, VALUE_LITERAL } ValueType;

typedef struct {
    const CallFormat *format;
    const json_t *tools;
    const json_t *held_tools; /* those of a constraint, which decides how values are written; or NULL */
    AnswerMessage *message;

    const CallStep *step;
    Text raw;          /* all since the last certain call */
    size_t step_start; /* in `raw` */
    bool made_call;

    /* Inside brackets */
    size_t depth;
    const char *quote; /* that of the open string, or NULL */

    /* The call so far */
    Text name, id, key, arguments;
    const json_t *tool; /* of that name, or NULL */
    ValueType value_type;
    json_t *calls; /* those of STEP_CALLS */
} CallReader;

void calls_init(CallReader *reader, const CallFormat *format, const json_t *tools, AnswerMessage *message);
void calls_free(CallReader *reader);

/* Goes to the first step. Where the steps have no name, `name` is the tool's, and `raw` the words that gave it. */
void calls_begin(CallReader *reader, Str name, Str raw);

/* True once the calls are over, well or badly; false if it needs more text. */
bool calls_read(CallReader *reader, AnswerCursor *cursor);

#endif
