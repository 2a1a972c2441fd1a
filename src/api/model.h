/* What the functions on a model share. */
#ifndef API_MODEL_H
#define API_MODEL_H

#include "arch/arch.h"
#include "gguf/model.h"

/* Puts the model's path before any error that is about the model, and returns the status. */
decant_status model_blame(const decant_model *model, Error *err);

bool model_check_length(const ModelFacts *facts, size_t past, size_t count, Error *err);

/* Whether the tokens are in the vocabulary, and fit the context after `past` others. */
bool model_check_tokens(const ModelFacts *facts, size_t past, const int32_t *tokens, size_t count, Error *err);

#endif
