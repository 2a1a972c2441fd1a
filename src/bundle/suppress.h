/* GenAI has no setting for the tokens that a file says must never be picked. */
#ifndef BUNDLE_SUPPRESS_H
#define BUNDLE_SUPPRESS_H

#include "ir/ir.h"
#include "tokenizer/vocabulary.h"

/* Lowers their logits in a model of the genai form. */
void suppress_tokens(Ir *g, const Vocabulary *vocabulary);

#endif
