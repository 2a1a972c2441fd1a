/* SentencePiece's compiled normalizer: the one way to tell OpenVINO Tokenizers just what becomes of each character. */
#ifndef BUNDLE_CHARACTER_MAP_H
#define BUNDLE_CHARACTER_MAP_H

#include "tokenizer/tokenizer.h"

/* Appends what stands in place of a character. */
typedef void CharacterRule(const Tokenizer *tokenizer, int32_t character, Text *out);

void character_map_make(const Tokenizer *tokenizer, CharacterRule *rule, Text *out);

#endif
