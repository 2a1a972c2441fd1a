/* The functions that every template has: Jinja's, and the two that Transformers adds. */
#include <time.h>

#include "jinja/builtin.h"

static Value range(Run *r, const Call *c) {
    bool from_zero = !given(c->arg[1]);
    int64_t at = from_zero ? 0 : value_integer(r, c->arg[0]), stop = value_integer(r, c->arg[from_zero ? 0 : 1]);
    int64_t step = value_integer(r, given_or(c->arg[2], integer_value(1)));
    if (!step) run_fail(r, "the step of a range must not be 0");
    List numbers = {0};
    while ((step < 0 ? at > stop : at < stop) && running(r)) {
        list_push(r, &numbers, integer_value(at));
        if (__builtin_add_overflow(at, step, &at)) break;
    }
    return list_value(r, LIST, numbers);
}

static Value make_dict(Run *r, const Call *c) {
    Dict dict = {0};
    dict_update(r, &dict, c->all);
    return dict_value(r, c->variant, dict);
}

static Value raise_exception(Run *r, const Call *c) {
    fail(r->err, DECANT_BAD_INPUT, "it refuses this conversation: %s", string_utf8(r, value_text(r, c->arg[0])));
    return undefined();
}

static Value strftime_now(Run *r, const Call *c) {
    const char *format = string_utf8(r, value_string(r, c->arg[0]));
    char text[256];
    struct tm now;
    size_t length = localtime_r(&(time_t){time(NULL)}, &now) ? strftime(text, sizeof text, format, &now) : 0;
    if (!length && *format) run_lacks(r, "the date format '%s'", format);
    run_spend(r, 16 * STEP);
    return string_value(string_from(r, (Str){text, length}, 0));
}

const Builtin global_builtins[] = {
    {"range", FUNCTION, "start stop step", range, 0},      {"dict", FUNCTION, NULL, make_dict, DICT},
    {"namespace", FUNCTION, NULL, make_dict, NAMESPACE},   {"raise_exception", FUNCTION, "message", raise_exception, 0},
    {"strftime_now", FUNCTION, "format", strftime_now, 0}, {0},
};
