/* The parts of an answer, collected into a message and handed to the caller's callbacks. White space next to a marker
 * is no part of them, so white space waits for what follows it. */
#ifndef ANSWER_MESSAGE_H
#define ANSWER_MESSAGE_H

#include "base/json.h"

typedef enum { PART_THOUGHTS, PART_TEXT, PART_KINDS } PartKind;

typedef struct {
    Text text;
    size_t sent;       /* how much of `text` the callback has had */
    Text white;        /* what came after `text` */
    bool after_marker; /* since the end of `text` */
} AnswerPart;

typedef struct {
    Error *err;
    decant_answer_options callbacks;
    bool declined; /* a callback returned false, so none is called again */
    AnswerPart parts[PART_KINDS];
    json_t *calls;    /* in OpenAI's form */
    json_t *used_ids; /* as the keys of an object */
    uint64_t id_state;
} AnswerMessage;

/* New ids follow from `seed`, and differ from those in the array `history`. */
void message_init(AnswerMessage *message, const json_t *history, Str seed, Error *err);
void message_free(AnswerMessage *message);

void message_add(AnswerMessage *message, PartKind kind, Str text);
void message_add_held_text(AnswerMessage *message, Str text); /* with all its white space */
void message_add_marker(AnswerMessage *message);
void message_add_call(AnswerMessage *message, const json_t *call); /* as literal_add_call makes it */

/* Hands over what is new. It must end in a whole character. */
void message_flush(AnswerMessage *message);
void message_end(AnswerMessage *message);

static inline bool message_has_text(const AnswerMessage *message) { return message->parts[PART_TEXT].text.count; }

/* The assistant's message, as OpenAI's API has it. */
json_t *message_json(const AnswerMessage *message);

#endif
