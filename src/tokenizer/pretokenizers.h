/* What BPE does to a text before it merges: the values of tokenizer.ggml.pre. */
#ifndef TOKENIZER_PRETOKENIZERS_H
#define TOKENIZER_PRETOKENIZERS_H

#include "base/base.h"

enum { MAX_PATTERNS = 6 };

typedef enum {
    ADDS_BOS = 1 << 0,       /* unless the file says otherwise */
    ALWAYS_BOS = 1 << 1,     /* whatever it says */
    NO_DEFAULT_BOS = 1 << 2, /* there is none unless a key names it */
    WHOLE_WORDS = 1 << 3,    /* a word that is a token needs no merges */
    WHOLE_BREAKS = 1 << 4,   /* nor does a run of line breaks */
    PLAIN_SPELLING = 1 << 5, /* tokens are spelled as text, and not with a character for each byte */
    MARKS_SPACES = 1 << 6,   /* but for spaces, which are U+2581 */
    LOWERCASES = 1 << 7      /* and what is then no token is unknown */
} PretokenizerFlag;

typedef struct {
    const char *pattern, *replacement;
} Rewrite;

/* Patterns are PCRE2's, in UTF and UCP mode. */
typedef struct {
    const char *names[24];              /* with NULL after the last */
    const char *patterns[MAX_PATTERNS]; /* each cuts the pieces of the one before; what it skips is a piece too */
    unsigned flags;
    Rewrite rewrite; /* made first, if there is one */
} Pretokenizer;

const Pretokenizer *pretokenizer_named(Str name); /* or NULL */
const char *pretokenizer_name(size_t index);      /* NULL past the last */

#endif
