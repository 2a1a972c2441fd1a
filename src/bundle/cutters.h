/* Each kind of tokenizer, in the ops of OpenVINO Tokenizers.
 *
 * Those ops follow Hugging Face's rules, which are not quite llama.cpp's. So none of them is given the vocabulary as it
 * is. Each gets a table made so that its result is llama.cpp's, and the table's rows are then turned into tokens. */
#ifndef BUNDLE_CUTTERS_H
#define BUNDLE_CUTTERS_H

#include "bundle/strings.h"
#include "tokenizer/models.h"

typedef struct {
    Ir *g;
    const Tokenizer *tokenizer;
    const Metadata *meta;
    TokenTable words;   /* pieces that are one token, whatever cutting them would give */
    TokenTable parts;   /* what the other pieces are cut into. A part with NO_TOKEN is dropped */
    size_t stray_count; /* of the last parts, which are no tokens but stand for several */
    Value stray_tokens; /* a row for each after an empty one, filled up with NO_TOKEN */
} Cutting;

typedef struct {
    const TokenizerModel *model;

    /* Normalizes the pieces and splits them into words. It may fill `words`. */
    void (*split)(Cutting *c, Pieces *pieces);

    /* Fills `parts`, and gives the list of its rows for each row of pieces. */
    Ragged (*cut)(Cutting *c, Pieces rows);
} Cutter;

const Cutter *cutter_for(const Tokenizer *tokenizer); /* NULL if those ops cannot do it */

static inline bool is_continuation_byte(char byte) { return (byte & 0xc0) == 0x80; } /* of UTF-8 */

/* ---- merges.c ---- */

Ragged cut_bpe(Cutting *c, Pieces rows);
Ragged cut_sentencepiece(Cutting *c, Pieces rows);

/* Each lasts as long as the graph. */
Str kept(Ir *g, Str text);
Str one_byte(Ir *g, int byte);

#endif
