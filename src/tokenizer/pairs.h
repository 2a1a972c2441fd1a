/* How a query and a document become one text for a reranker, as they do in llama-server. */
#ifndef TOKENIZER_PAIRS_H
#define TOKENIZER_PAIRS_H

#include "tokenizer/tokenizer.h"

/* The plain text of a template on either side of a placeholder. It is encoded together with what fills that. */
typedef struct {
    Str before, after;
} Surround;

/* A pair is: opening, query, middle, document, closing. It starts out zeroed, and always needs freeing. */
typedef struct {
    Ids opening, middle, closing;
    Surround query, document;
    bool has_template;
} PairFormat;

/* It borrows from `meta`. */
bool pair_format_init(PairFormat *format, const Tokenizer *tokenizer, const Metadata *meta, Error *err);
void pair_format_free(PairFormat *format);

/* With no token between them, the two are encoded as one text, unless the query has to be cut. */
static inline bool is_one_text(const PairFormat *format) { return !format->middle.count; }

static inline size_t frame_length(const PairFormat *format) {
    return format->opening.count + format->middle.count + format->closing.count;
}

/* Appends a pair's tokens. Beyond `limit` of them the longer text loses its end, and the frame stays. */
void pair_encode(const PairFormat *format, const Tokenizer *tokenizer, Str query, Str document, size_t limit, Ids *ids,
                 Error *err);

#endif
