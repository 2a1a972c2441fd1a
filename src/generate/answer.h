/* The inside of a decant_answer. Its text goes through a stream, for stop strings and UTF-8, and then through the
 * parser.
 */
#ifndef GENERATE_ANSWER_H
#define GENERATE_ANSWER_H

#include "answer/parser.h"
#include "generate/stream.h"

struct decant_answer {
    Error err; /* that of all its parts */
    const Tokenizer *tokenizer;
    Arena stops;
    json_t *tools;
    Constraint constraint;
    Stream stream;
    AnswerParser parser;
    AnswerMessage message;
    bool has_ended;
};

bool answer_check_open(const decant_answer *answer, Error *err);

/* After a lack of memory an answer has lost text, so every later call fails too. */
void answer_add(decant_answer *answer, Str text, Error *err);
void answer_end(decant_answer *answer, Error *err);

bool answer_has_stopped(const decant_answer *answer);
decant_stop answer_stop(const decant_answer *answer); /* why it has */

#endif
