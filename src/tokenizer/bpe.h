/* Byte-level BPE, as in GPT-2. Tokens and merges spell each byte as one printable character. */
#ifndef TOKENIZER_BPE_H
#define TOKENIZER_BPE_H

#include "base/text.h"
#include "tokenizer/split.h"
#include "tokenizer/vocabulary.h"

typedef VEC(int32_t) Ids;

typedef struct {
    Splitter splitter;
    Map ranks; /* "left right" to its place in the list of merges */
} Bpe;

bool bpe_read(Bpe *bpe, const Metadata *meta, Error *err);
void bpe_free(Bpe *bpe);

/* Appends the tokens of `text`, which holds no special token. */
void bpe_encode(const Bpe *bpe, const Vocabulary *vocabulary, Str text, Ids *ids, Error *err);

/* Appends the bytes that a token's spelling stands for. */
void bpe_decode(Str spelling, Text *out);

#endif
