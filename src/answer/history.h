/* The unparted text of an earlier answer, passed back as a message's content. */
#ifndef ANSWER_HISTORY_H
#define ANSWER_HISTORY_H

#include "base/json.h"
#include "tokenizer/tokenizer.h"

/* Parts each such content of a conversation that the template could not take as it is: one with gpt-oss's channels, or
 * with markers that are control tokens, which would stay plain text there. Returns whether any message changed.
 * `tokenizer` may be NULL. */
bool history_part_answers(json_t *conversation, Str template_source, const Tokenizer *tokenizer, Error *err);

#endif
