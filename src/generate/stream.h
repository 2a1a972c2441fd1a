/* An answer's text, from the pieces of its tokens. It holds back a part of a character, and what may turn out to be a
 * stop string. */
#ifndef GENERATE_STREAM_H
#define GENERATE_STREAM_H

#include "base/text.h"

typedef struct {
    const Str *stops; /* none is empty */
    size_t stop_count;
    Text held, ready;
    bool stopped; /* a stop string came up; it and all after it were dropped */
} Stream;

bool stream_check_stops(const char *const *stops, size_t stop_count, Error *err);

/* It copies any stops into the arena, and records all errors in `err`. */
Stream stream_make(const char *const *stops, size_t stop_count, Arena *arena, Error *err);
void stream_free(Stream *stream);

/* Each gives the text that is now certain, as well-formed UTF-8. That lasts until the next call. */
Str stream_add(Stream *stream, Str piece);
Str stream_finish(Stream *stream); /* drops a character that was cut off */

#endif
