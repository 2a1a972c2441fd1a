/* A reranker's tokenizer, as a graph for OpenVINO GenAI. */
#ifndef BUNDLE_PAIR_GRAPH_H
#define BUNDLE_PAIR_GRAPH_H

#include "ir/ir.h"
#include "tokenizer/pairs.h"

/* From queries and documents to the `input_ids` and `attention_mask` of their pairs, each of at most `limit` tokens.
 * Either input may have one string, which then serves every pair. */
void build_pair_encoder(Ir *g, const Tokenizer *tokenizer, const Metadata *meta, const PairFormat *format,
                        int32_t limit);

#endif
