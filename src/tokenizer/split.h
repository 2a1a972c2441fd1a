/* A pre-tokenizer, compiled. */
#ifndef TOKENIZER_SPLIT_H
#define TOKENIZER_SPLIT_H

#include "base/text.h"
#include "tokenizer/pretokenizers.h"

typedef struct {
    const Pretokenizer *kind;
    struct pcre2_real_code_8 *codes[MAX_PATTERNS], *rewrite;
} Splitter;

bool splitter_init(Splitter *splitter, const Pretokenizer *kind, Error *err);
void splitter_free(Splitter *splitter);

/* Calls `on_word` for each word of `text` until `err` is set. The text must be UTF-8, but may have surrogates. */
void splitter_run(const Splitter *splitter, Str text, void (*on_word)(void *user, Str word), void *user, Error *err);

#endif
