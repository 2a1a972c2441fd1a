/* A file's tokens: their spellings, their kinds, and which of them begin and end a text. */
#ifndef TOKENIZER_VOCABULARY_H
#define TOKENIZER_VOCABULARY_H

#include "gguf/metadata.h"

/* The file's own numbers. */
typedef enum { TOKEN_NORMAL = 1, TOKEN_UNKNOWN, TOKEN_CONTROL, TOKEN_USER_DEFINED } TokenKind;

typedef struct {
    Str text; /* as the file spells it */
    TokenKind kind;
    bool ends_answer;
} Token;

typedef struct {
    Token *tokens;
    int32_t count, bos, eos;
    Map by_text;
    VEC(const Token *) specials; /* tokens that are found in text by their spelling, longest first */
} Vocabulary;

/* `bos` and `eos` come in holding the tokenizer's defaults. */
bool vocabulary_read(Vocabulary *vocabulary, const Metadata *meta, Error *err);
void vocabulary_free(Vocabulary *vocabulary);

#endif
