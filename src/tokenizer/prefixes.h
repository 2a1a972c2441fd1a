/* Finding every token that a text starts with. */
#ifndef TOKENIZER_PREFIXES_H
#define TOKENIZER_PREFIXES_H

#include "base/memory.h"

typedef struct {
    Str text;
    int32_t id;
} Prefix;

/* Push the tokens, and then sort them. */
typedef VEC(Prefix) Prefixes;
void prefixes_sort(Prefixes *prefixes);

/* The tokens that go on as the text has so far. */
typedef struct {
    const Prefix *begin, *end;
    Str text;
    size_t matched;
} PrefixWalk;

static inline PrefixWalk prefixes_of(const Prefixes *prefixes, Str text) {
    return (PrefixWalk){.begin = prefixes->at, .end = vec_end(prefixes), .text = text};
}

/* The next longer token; or NULL. */
const Prefix *next_prefix(PrefixWalk *walk);

const Prefix *longest_prefix(const Prefixes *prefixes, Str text); /* or NULL */

#endif
