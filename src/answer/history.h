/* The unparted text of an earlier answer, passed back as a message's content. */
#ifndef ANSWER_HISTORY_H
#define ANSWER_HISTORY_H

#include "answer/parser.h"
#include "tokenizer/tokenizer.h"

/* Parts each such content of a conversation that the template could not take as it is: one with gpt-oss's channels, or
 * with markers that are control tokens, which would stay plain text there. Returns whether any message changed.
 * `tokenizer` may be NULL. */
bool history_part_answers(json_t *conversation, ParserSetup setup, const Tokenizer *tokenizer, Error *err);

#endif
