/* What the functions on a model share. */
#ifndef API_MODEL_H
#define API_MODEL_H

#include "arch/arch.h"
#include "gguf/model.h"

/* Puts the model's path before any error that is about the model, and returns the status. */
decant_status model_blame(const decant_model *model, Error *err);

/* The file of the vision encoder alone: that of `mmproj`, or with none of `model`. It may be `bundled`, which starts
 * out zeroed and always needs closing. */
const ModelFile *model_encoder_file(const decant_model *model, const decant_model *mmproj, ModelFile *bundled,
                                    Error *err);

bool model_check_length(const ModelFacts *facts, size_t past, size_t count, Error *err);

/* Whether the tokens are in the vocabulary, and fit the context after `past` others. */
bool model_check_tokens(const ModelFacts *facts, size_t past, const int32_t *tokens, size_t count, Error *err);

#endif
