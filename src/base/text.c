#include "base/text.h"

#include <stdio.h>
#include <utf8proc.h>

static bool make_room(Text *text, size_t length) {
    if (failed(text->err)) return false;
    return vec_reserve(text, length + 1, text->err);
}

void text_append(Text *text, Str more) {
    if (!make_room(text, more.length)) return;
    memcpy(text->at + text->count, more.data, more.length);
    text->count += more.length;
    text->at[text->count] = '\0';
}

void text_append_character(Text *text, int32_t character) {
    uint8_t bytes[4];
    size_t length = (size_t)utf8proc_encode_char(character, bytes);
    text_append(text, (Str){(const char *)bytes, length});
}

void text_format(Text *text, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (!make_room(text, length)) return;
    va_start(args, format);
    vsnprintf(text->at + text->count, length + 1, format, args);
    va_end(args);
    text->count += length;
}

void text_append_utf8(Text *text, Str more) {
    size_t start = 0; /* of the well-formed run that is yet to be appended */
    size_t at = 0;
    while (at < more.length) {
        utf8proc_int32_t character;
        utf8proc_ssize_t length =
            utf8proc_iterate((const uint8_t *)more.data + at, (utf8proc_ssize_t)(more.length - at), &character);
        if (length > 0) {
            at += (size_t)length;
            continue;
        }
        text_append(text, (Str){more.data + start, at - start});
        text_append(text, str_of("\xef\xbf\xbd"));
        at++;
        start = at;
    }
    text_append(text, (Str){more.data + start, at - start});
}

void text_append_xml(Text *text, Str more) {
    size_t start = 0;
    for (size_t at = 0; at < more.length; at++) {
        int c = (uint8_t)more.data[at];
        if (c >= ' ' && c != '<' && c != '>' && c != '&' && c != '"') continue;
        text_append(text, (Str){more.data + start, at - start});
        char reference[] = {'&', '#', (char)('0' + c / 10), (char)('0' + c % 10), ';'};
        text_append(text, (Str){reference, sizeof reference});
        start = at + 1;
    }
    text_append(text, str_from(more, start));
}
