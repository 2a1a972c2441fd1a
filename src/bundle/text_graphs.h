/* The tokenizer and the detokenizer, as graphs for OpenVINO GenAI. Each borrows from the tokenizer. */
#ifndef BUNDLE_TEXT_GRAPHS_H
#define BUNDLE_TEXT_GRAPHS_H

#include "arch/arch.h"
#include "ir/ir.h"
#include "tokenizer/tokenizer.h"

/* From a batch of strings to `input_ids` and `attention_mask`. The marks are those that an exported template puts into
 * control tokens. */
void build_encoder(Ir *g, const Tokenizer *tokenizer, const Metadata *meta, const ModelFacts *facts, bool drops_marks);

/* From a batch of ids to `string_output`. */
void build_decoder(Ir *g, const Tokenizer *tokenizer);

/* A token that the decoder skips, if there is one. */
int32_t padding_token(const Vocabulary *vocabulary);

#endif
