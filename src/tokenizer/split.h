/* Pre-tokenizers: the patterns that cut text into the words that BPE works on. */
#ifndef TOKENIZER_SPLIT_H
#define TOKENIZER_SPLIT_H

#include "base/error.h"

enum { MAX_PATTERNS = 2 };

typedef struct {
    const char *names[8];               /* values of tokenizer.ggml.pre */
    const char *patterns[MAX_PATTERNS]; /* each cuts the pieces of the one before; what it skips is a piece too */
    bool adds_bos;                      /* unless the file says otherwise */
    bool whole_words_first;             /* a word that is a token needs no merges */
} Pretokenizer;

typedef struct {
    const Pretokenizer *kind;
    struct pcre2_real_code_8 *codes[MAX_PATTERNS];
} Splitter;

bool splitter_init(Splitter *splitter, Str name, Error *err);
void splitter_free(Splitter *splitter);

/* Calls `on_word` for each word of `text`, which must be valid UTF-8, until `err` is set. */
void splitter_run(const Splitter *splitter, Str text, void (*on_word)(void *user, Str word), void *user, Error *err);

#endif
