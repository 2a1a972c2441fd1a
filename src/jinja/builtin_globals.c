/* The functions that every template has: Jinja's, and the two that Transformers adds. */
#include <time.h>

#include "jinja/builtin.h"

static JinjaValue range(JinjaRun *r, const BuiltinCall *c) {
    enum { ARG_START, ARG_STOP, ARG_STEP };
    int64_t at = value_integer(r, c->arg[ARG_START]);
    int64_t stop;
    if (given(c->arg[ARG_STOP])) {
        stop = value_integer(r, c->arg[ARG_STOP]);
    } else { /* a single number is where to stop */
        stop = at;
        at = 0;
    }
    int64_t step = value_integer(r, given_or(c->arg[ARG_STEP], integer_value(1)));
    if (!step) run_fail(r, "the step of a range must not be 0");
    List numbers = {0};
    while ((step < 0 ? at > stop : at < stop) && running(r)) {
        list_push(r, &numbers, integer_value(at));
        if (__builtin_add_overflow(at, step, &at)) break;
    }
    return list_value(r, LIST, numbers);
}

static JinjaValue make_dict(JinjaRun *r, const BuiltinCall *c) {
    Dict dict = {0};
    dict_update(r, &dict, c->all);
    return dict_value(r, c->variant, dict);
}

static JinjaValue raise_exception(JinjaRun *r, const BuiltinCall *c) {
    const char *message = string_utf8(r, value_text(r, sole_argument(c)));
    fail(r->err, DECANT_BAD_INPUT, "it refuses this conversation: %s", message);
    return undefined();
}

static JinjaValue strftime_now(JinjaRun *r, const BuiltinCall *c) {
    const char *format = string_utf8(r, value_string(r, sole_argument(c)));
    time_t seconds = time(NULL);
    struct tm now;
    char text[256];
    size_t length = 0;
    if (localtime_r(&seconds, &now)) length = strftime(text, sizeof text, format, &now);
    if (!length && *format) run_unsupported(r, "the date format '%s'", format);
    run_spend(r, 16 * STEP);
    return string_value(string_from(r, (Str){text, length}, 0));
}

const Builtin global_builtins[] = {
    /* names, roles, parameters, function, variant */
    {"range", FUNCTION, "start stop step", range, 0},
    {"dict", FUNCTION, NULL, make_dict, DICT},
    {"namespace", FUNCTION, NULL, make_dict, NAMESPACE},
    /* Those of Transformers */
    {"raise_exception", FUNCTION, "message", raise_exception, 0},
    {"strftime_now", FUNCTION, "format", strftime_now, 0},
    {0},
};
