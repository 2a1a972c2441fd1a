/* Text to tokens and back, with llama.cpp's results. The public functions are in decant.h. */
#ifndef TOKENIZER_TOKENIZER_H
#define TOKENIZER_TOKENIZER_H

#include "base/text.h"
#include "tokenizer/vocabulary.h"

typedef decant_tokenizer Tokenizer;
typedef VEC(int32_t) Ids;

/* The tokenizer borrows from `meta`. `pretokenizer`, unless it is NULL, replaces the one that the file names. */
Tokenizer *tokenizer_create(const Metadata *meta, const char *pretokenizer, Error *err);

const Vocabulary *tokenizer_vocabulary(const Tokenizer *tokenizer);

/* Of the special tokens, all but those that the file has as ordinary words. */
static inline bool is_escaped_in_data(const Token *token) {
    return token->kind != TOKEN_USER_DEFINED || token->is_control_in_file;
}

/* Whether the tokenizer makes a control token of some spelling even where it does not look for one. */
bool tokenizer_finds_controls(const Tokenizer *tokenizer, Error *err);

/* Appends `text` with a byte that is no UTF-8 inside each control token's spelling, so that it stays text. */
void tokenizer_escape(const Tokenizer *tokenizer, Str text, Text *out);
enum { ESCAPE_BYTE = 0xff };

/* Each appends a text's tokens, with no BOS or EOS. In data, the spelling of a control token stays text. */
void tokenizer_encode_trusted(const Tokenizer *tokenizer, Str text, Ids *ids, Error *err);
void tokenizer_encode_data(const Tokenizer *tokenizer, Str text, Ids *ids, Error *err);

/* Appends the tokens of a chat's prompt, in which text may be escaped. It gets a BOS if the model wants one, and the
 * template gave none. */
void tokenizer_encode_chat(const Tokenizer *tokenizer, Str prompt, Ids *ids, Error *err);

/* The same for a later part of the prompt, which gets no BOS. */
void tokenizer_encode_chat_part(const Tokenizer *tokenizer, Str part, Ids *ids, Error *err);

#endif
