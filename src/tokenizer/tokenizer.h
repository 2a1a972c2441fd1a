/* Text to tokens and back, with llama.cpp's results. The public functions are in decant.h. */
#ifndef TOKENIZER_TOKENIZER_H
#define TOKENIZER_TOKENIZER_H

#include "gguf/metadata.h"

/* The tokenizer borrows from `meta`. */
decant_tokenizer *tokenizer_create(const Metadata *meta, Error *err);

bool tokenizer_ends_answer(const decant_tokenizer *tokenizer, int32_t token);

#endif
