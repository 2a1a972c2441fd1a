/* The tokenizer and the detokenizer, as graphs for OpenVINO GenAI. Each borrows from the tokenizer. */
#ifndef BUNDLE_TEXT_GRAPHS_H
#define BUNDLE_TEXT_GRAPHS_H

#include "arch/arch.h"
#include "bundle/strings.h"
#include "tokenizer/tokenizer.h"

/* From a batch of strings to `input_ids` and `attention_mask`. The marks are those that an exported template puts into
 * control tokens. */
void build_encoder(Ir *g, const Tokenizer *tokenizer, const Metadata *meta, const ModelFacts *facts, bool drops_marks);

/* From a batch of ids to `string_output`. */
void build_decoder(Ir *g, const Tokenizer *tokenizer);

/* A token that the decoder skips, if there is one. */
int32_t padding_token(const Vocabulary *vocabulary);

/* ---- The parts of an encoder, for pair_graph.c ---- */

typedef enum { CONTROLS_FOUND, CONTROLS_FOUND_UNLESS_MARKED, CONTROLS_STAY_TEXT } ControlTokens;

Ragged with_spare_text(Ir *g, Ragged texts); /* one more, of one letter */

/* A list of tokens for each text, with no BOS or EOS. */
Ragged encoded_texts(Ir *g, const Tokenizer *tokenizer, const Metadata *meta, Ragged texts, ControlTokens controls);

Value truncation_limit(Ir *g, int32_t limit);
void add_token_results(Ir *g, const Vocabulary *vocabulary, Ragged tokens, bool pads_right);

#endif
