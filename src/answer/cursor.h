/* A place in a text of which more may be yet to come. */
#ifndef ANSWER_CURSOR_H
#define ANSWER_CURSOR_H

#include "base/base.h"

typedef struct {
    Str rest;
    bool is_last; /* nothing follows `rest` */
} AnswerCursor;

typedef enum { MATCH_NO, MATCH_MAYBE, MATCH_YES } Match;

/* Whether `marker` comes next. Only the text that is yet to come can settle a MATCH_MAYBE. */
static inline Match cursor_match(const AnswerCursor *cursor, const char *marker) {
    size_t length = strlen(marker);
    if (memcmp(cursor->rest.data, marker, MIN(length, cursor->rest.length)) != 0) return MATCH_NO;
    if (cursor->rest.length >= length) return MATCH_YES;
    return cursor->is_last ? MATCH_NO : MATCH_MAYBE;
}

static inline Str cursor_take(AnswerCursor *cursor, size_t length) {
    assert(length <= cursor->rest.length);
    return str_take(&cursor->rest, length);
}

/* As cursor_match, but moves past a marker that is there. */
static inline Match cursor_skip(AnswerCursor *cursor, const char *marker) {
    Match match = cursor_match(cursor, marker);
    if (match == MATCH_YES) cursor_take(cursor, strlen(marker));
    return match;
}

#endif
