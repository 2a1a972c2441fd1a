/* Errors latch: the first one stays, and callers add context on its way up. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stdarg.h>

#include "base/base.h"
#include "decant.h"

typedef decant_error Error;

static inline bool failed(const Error *err) { return err->status != DECANT_OK; }

/* Each records an error unless there already is one, and returns false. */
bool fail(Error *err, decant_status status, const char *format, ...) PRINTF_LIKE(3);
bool fail_with_list(Error *err, decant_status status, const char *format, va_list args);
bool fail_with_errno(Error *err, const char *format, ...) PRINTF_LIKE(2); /* appends the system's reason */
bool fail_as(Error *err, const Error *other);

/* Puts "context: " before the message, if there is an error. Returns false. */
bool error_wrap(Error *err, const char *format, ...) PRINTF_LIKE(2);

/* How a public function starts: the caller's error, cleared, or a local one where the caller gave none. */
#define ERROR_BEGIN(error) error_clear((error) ? (error) : &(Error){0})
Error *error_clear(Error *err);

/* For steps that can carry on past an error and so report several. */
typedef struct {
    void (*add)(void *user, const Error *problem);
    void *user;
} ProblemSink;

#endif
