/* Characters, as llama.cpp reads them. */
#ifndef TOKENIZER_UNICODE_H
#define TOKENIZER_UNICODE_H

#include "base/text.h"

#define WORD_MARK "\xe2\x96\x81" /* U+2581, which SentencePiece has in place of a space */

enum { REPLACEMENT_CHARACTER = 0xfffd };

/* Takes the first character off a text that is not empty. A byte that starts none gives U+FFFD; a surrogate counts. */
int32_t take_character(Str *text);

void text_append_lowercase(Text *out, int32_t character);

/* Appends `text` as those characters. */
void text_append_characters(Text *out, Str text, bool lowercase);

/* The same in Unicode's form NFC. */
void text_append_composed(Text *out, Str text);

/* The length that the first byte announces, whatever follows it. */
size_t announced_length(Str text);

/* A character of the same class and length that PCRE2 and utf8proc are sure to know; mostly the character itself. */
int32_t known_stand_in(int32_t character);

bool is_white_space(int32_t character);

#endif
