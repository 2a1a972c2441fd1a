#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <utf8proc.h>

Error *error_clear(Error *err) {
    err->status = DECANT_OK;
    err->message[0] = '\0';
    return err;
}

/* Messages quote files, and end up on terminals. So they are well-formed UTF-8, with no control characters. */
static void make_printable(char *text) {
    for (utf8proc_ssize_t length; *text; text += length) {
        utf8proc_int32_t character;
        length = utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)strnlen(text, 4), &character);
        if (length < 0)
            memset(text, '?', (size_t)(length = 1));
        else if (utf8proc_category(character) == UTF8PROC_CATEGORY_CC)
            memset(text, ' ', (size_t)length);
    }
}

bool fail_with_list(Error *err, decant_status status, const char *format, va_list args) {
    if (failed(err)) return false;
    err->status = status;
    vsnprintf(err->message, sizeof err->message, format, args);
    make_printable(err->message);
    return false;
}

bool fail(Error *err, decant_status status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    fail_with_list(err, status, format, args);
    va_end(args);
    return false;
}

bool fail_as(Error *err, const Error *other) { return failed(other) && fail(err, other->status, "%s", other->message); }

bool fail_with_errno(Error *err, const char *format, ...) {
    int number = errno;
    char what[sizeof err->message], reason[128];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    return fail(err, number == ENOMEM ? DECANT_NO_MEMORY : DECANT_FAILED, "%s: %s", what,
                strerror_r(number, reason, sizeof reason));
}

bool error_wrap(Error *err, const char *format, ...) {
    if (!failed(err)) return false;
    Error inner = *err;
    char context[sizeof err->message / 2];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    return fail(error_clear(err), inner.status, "%s: %s", context, inner.message);
}
