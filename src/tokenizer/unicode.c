#include "tokenizer/unicode.h"

#include <utf8proc.h>

int32_t take_character(Str *text) {
    const uint8_t *bytes = (const uint8_t *)text->data;
    int32_t character;
    utf8proc_ssize_t length = utf8proc_iterate(bytes, (utf8proc_ssize_t)text->length, &character);
    if (length < 0 && text->length >= 3 && bytes[0] == 0xed && bytes[1] >> 6 == 2 && bytes[2] >> 6 == 2) {
        character = 0xd000 | (bytes[1] & 63) << 6 | (bytes[2] & 63);
        length = 3;
    }
    *text = str_from(*text, (size_t)MAX(length, 1));
    return length < 0 ? REPLACEMENT_CHARACTER : character;
}

void text_append_lowercase(Text *out, int32_t character) {
    text_append_character(out, utf8proc_tolower(character));
    if (character == 0x130) text_append_character(out, 0x307); /* the dot of a capital I stays */
}

void text_append_characters(Text *out, Str text, bool lowercase) {
    text_append(out, str_of(""));
    while (text.length) (lowercase ? text_append_lowercase : text_append_character)(out, take_character(&text));
}

size_t announced_length(Str text) {
    uint8_t first = (uint8_t)text.data[0];
    size_t length = first < 0xc0 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    return MIN(length, text.length);
}

bool is_white_space(int32_t character) {
    utf8proc_category_t kind = utf8proc_category(character);
    return (character >= '\t' && character <= '\r') || character == 0x85 ||
           (kind >= UTF8PROC_CATEGORY_ZS && kind <= UTF8PROC_CATEGORY_ZP);
}
