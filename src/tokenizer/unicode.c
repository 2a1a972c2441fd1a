#include "tokenizer/unicode.h"

#include <utf8proc.h>

int32_t take_character(Str *text) {
    assert(text->length > 0);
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
    while (text.length) {
        int32_t character = take_character(&text);
        if (lowercase)
            text_append_lowercase(out, character);
        else
            text_append_character(out, character);
    }
}

static bool is_surrogate(Str text) { return text.data[0] == '\xed' && (uint8_t)text.data[1] >= 0xa0; }

/* utf8proc sorts a run of marks in a time that grows with its square. */
static void refuse_runs_of_marks(Str text, Error *err) {
    enum { MAX_MARKS = 64 };
    int marks = 0;
    while (text.length && marks <= MAX_MARKS) {
        utf8proc_category_t kind = utf8proc_category(take_character(&text));
        bool is_mark = kind >= UTF8PROC_CATEGORY_MN && kind <= UTF8PROC_CATEGORY_ME;
        marks = is_mark ? marks + 1 : 0;
    }
    if (marks > MAX_MARKS)
        fail(err, DECANT_BAD_INPUT, "the text has more than %d combining marks in a row; remove some", MAX_MARKS);
}

/* utf8proc takes no surrogates, and nothing composes across one. */
void text_append_composed(Text *out, Str text) {
    Text valid = {.err = out->err};
    refuse_runs_of_marks(text, out->err);
    text_append_characters(&valid, text, false);
    for (Str rest = text_str(&valid); rest.length && !failed(out->err);) {
        size_t length = 0;
        while (length < rest.length && !is_surrogate(str_from(rest, length)))
            length++;
        uint8_t *composed = NULL;
        utf8proc_ssize_t size = utf8proc_map((const uint8_t *)rest.data, (utf8proc_ssize_t)length, &composed,
                                             UTF8PROC_COMPOSE | UTF8PROC_STABLE);
        if (size < 0)
            fail(out->err, DECANT_NO_MEMORY, "out of memory");
        else
            text_append(out, (Str){(const char *)composed, (size_t)size});
        free(composed);
        rest = str_from(rest, length);
        if (rest.length) text_append_character(out, take_character(&rest));
    }
    free(valid.at);
}

size_t announced_length(Str text) {
    assert(text.length > 0);
    uint8_t first = (uint8_t)text.data[0];
    if (first < 0xc0) return 1;
    if (first < 0xe0) return MIN(text.length, 2);
    if (first < 0xf0) return MIN(text.length, 3);
    return MIN(text.length, 4);
}

bool is_white_space(int32_t character) {
    utf8proc_category_t kind = utf8proc_category(character);
    return (character >= '\t' && character <= '\r') || character == 0x85 ||
           (kind >= UTF8PROC_CATEGORY_ZS && kind <= UTF8PROC_CATEGORY_ZP);
}

/* A character of each class. */
enum { LETTER = 0x10000, MARK = 0x101fd, DIGIT = 0x104a0, PUNCTUATION = 0x10100, SYMBOL = 0x1f600, PRIVATE = 0xe000 };

/* What Unicode 15.0 and 15.1 added: llama.cpp knows those, and PCRE2 before 10.43 does not. And the surrogates. */
static const struct NewRange {
    int32_t first, last, stand_in;
} new_ranges[] = {
    {0xcf3, 0xcf3, 0xce3},           {0xece, 0xece, 0xecd},      {0x2ffc, 0x2fff, 0x2ffb},   {0x31ef, 0x31ef, 0x31e3},
    {0xd800, 0xdfff, PRIVATE},       {0x10efd, 0x10eff, MARK},   {0x1123f, 0x11240, LETTER}, {0x11241, 0x11241, MARK},
    {0x11b00, 0x11b09, PUNCTUATION}, {0x11f00, 0x11f01, MARK},   {0x11f02, 0x11f02, LETTER}, {0x11f03, 0x11f03, MARK},
    {0x11f04, 0x11f10, LETTER},      {0x11f12, 0x11f33, LETTER}, {0x11f34, 0x11f3a, MARK},   {0x11f3e, 0x11f42, MARK},
    {0x11f43, 0x11f4f, PUNCTUATION}, {0x11f50, 0x11f59, DIGIT},  {0x1342f, 0x1342f, LETTER}, {0x13440, 0x13440, MARK},
    {0x13441, 0x13446, LETTER},      {0x13447, 0x13455, MARK},   {0x1b132, 0x1b132, LETTER}, {0x1b155, 0x1b155, LETTER},
    {0x1d2c0, 0x1d2d3, DIGIT},       {0x1df25, 0x1df2a, LETTER}, {0x1e030, 0x1e06d, LETTER}, {0x1e08f, 0x1e08f, MARK},
    {0x1e4d0, 0x1e4eb, LETTER},      {0x1e4ec, 0x1e4ef, MARK},   {0x1e4f0, 0x1e4f9, DIGIT},  {0x1f6dc, 0x1f6dc, SYMBOL},
    {0x1f774, 0x1f776, SYMBOL},      {0x1f77b, 0x1f77f, SYMBOL}, {0x1f7d9, 0x1f7d9, SYMBOL}, {0x1fa75, 0x1fa77, SYMBOL},
    {0x1fa87, 0x1fa88, SYMBOL},      {0x1faad, 0x1faaf, SYMBOL}, {0x1fabb, 0x1fabd, SYMBOL}, {0x1fabf, 0x1fabf, SYMBOL},
    {0x1face, 0x1facf, SYMBOL},      {0x1fada, 0x1fadb, SYMBOL}, {0x1fae8, 0x1fae8, SYMBOL}, {0x1faf7, 0x1faf8, SYMBOL},
    {0x2b739, 0x2b739, 0x2b738},     {0x2ebf0, 0x2ee5d, LETTER}, {0x31350, 0x323af, LETTER},
};

static int compare_with_range(const void *key, const void *item) {
    const struct NewRange *range = item;
    int32_t character = *(const int32_t *)key;
    if (character < range->first) return -1;
    return character > range->last ? 1 : 0;
}

int32_t known_stand_in(int32_t character) {
    if (character < new_ranges[0].first) return character;
    const struct NewRange *range =
        bsearch(&character, new_ranges, COUNT(new_ranges), sizeof *new_ranges, compare_with_range);
    return range ? range->stand_in : character;
}
