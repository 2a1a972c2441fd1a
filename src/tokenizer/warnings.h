#ifndef TOKENIZER_WARNINGS_H
#define TOKENIZER_WARNINGS_H

#include "base/options.h"
#include "tokenizer/tokenizer.h"

/* Tells the options' `notice` of each flaw in the keys that the tokenizer was made from. */
void warn_of_tokenizer(const Tokenizer *tokenizer, const Metadata *meta, const Options *options);

#endif
