/* A growing string. After a failure, recorded in `err`, appending does nothing. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/memory.h"

typedef struct {
    Error *err;
    char *at; /* terminated once anything was appended; release it with free */
    size_t count, capacity;
} Text;

void text_append(Text *text, Str more);
void text_append_character(Text *text, int32_t character); /* as UTF-8 */
void text_format(Text *text, const char *format, ...) PRINTF_LIKE(2);

static inline void text_append_byte(Text *text, char byte) { text_append(text, (Str){&byte, 1}); }

/* Appends `more` with U+FFFD in place of each byte that is not part of a well-formed character. */
void text_append_utf8(Text *text, Str more);

/* Appends `more` as it must stand inside an XML attribute. */
void text_append_xml(Text *text, Str more);

static inline Str text_str(const Text *text) { return (Str){text->at ? text->at : "", text->count}; }

#endif
