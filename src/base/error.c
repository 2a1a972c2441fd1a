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
    while (*text) {
        utf8proc_int32_t character;
        utf8proc_ssize_t length =
            utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)strnlen(text, 4), &character);
        if (length < 0) {
            *text = '?';
            length = 1;
        } else if (utf8proc_category(character) == UTF8PROC_CATEGORY_CC) {
            memset(text, ' ', (size_t)length);
        }
        text += length;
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

bool fail_as(Error *err, const Error *other) {
    if (failed(other)) fail(err, other->status, "%s", other->message);
    return false;
}

bool fail_with_errno(Error *err, const char *format, ...) {
    int number = errno;
    char what[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    char buffer[128];
    const char *reason = strerror_r(number, buffer, sizeof buffer);
    return fail(err, number == ENOMEM ? DECANT_NO_MEMORY : DECANT_FAILED, "%s: %s", what, reason);
}

bool error_wrap(Error *err, const char *format, ...) {
    if (!failed(err)) return false;
    Error inner = *err;
    char context[sizeof err->message / 2];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    error_clear(err);
    return fail(err, inner.status, "%s: %s", context, inner.message);
}
