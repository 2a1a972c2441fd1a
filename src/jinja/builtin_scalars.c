/* The filters for numbers, and `default`. */
#include <math.h>
#include <stdio.h>

#include "jinja/builtin.h"

static JinjaValue or_default(JinjaRun *r, const BuiltinCall *c) {
    enum { ARG_DEFAULT, ARG_BOOLEAN };
    bool replaces_false = value_is_true(c->arg[ARG_BOOLEAN]);
    bool is_missing = c->self.kind == UNDEFINED || (replaces_false && !value_is_true(c->self));
    return is_missing ? given_or(c->arg[ARG_DEFAULT], string_value((String){0})) : c->self;
}

/* A number as it is, the one that a string spells, or else none. */
static JinjaValue number_in(JinjaRun *r, JinjaValue v) {
    if (v.kind == UNDEFINED) return wrong_kind(r, v, "a number");
    if (v.kind != STRING) return is_number(v) ? v : none();
    const char *text = string_utf8(r, string_strip(r, v.string, NULL, BOTH));
    if (!*text || strpbrk(text, "xX(")) return none();
    char *end;
    long long integer = strtoll(text, &end, 10);
    if (!*end && integer > INT64_MIN && integer < INT64_MAX) return integer_value(integer);
    double real = strtod(text, &end);
    return *end ? none() : real_value(real);
}

static JinjaValue to_integer(JinjaRun *r, const BuiltinCall *c) {
    JinjaValue v = number_in(r, c->self);
    if (is_integer(v)) return integer_value(v.integer);
    if (v.kind == LARGE_INTEGER) return v;
    if (v.kind != REAL || !isfinite(v.real)) return given_or(sole_argument(c), integer_value(0));
    if (fabs(v.real) < 0x1p63) return integer_value((int64_t)v.real);
    run_unsupported(r, "an integer of more than 64 bits");
    return undefined();
}

static JinjaValue to_real(JinjaRun *r, const BuiltinCall *c) {
    JinjaValue v = number_in(r, c->self);
    return is_number(v) ? real_value(value_real(r, v)) : given_or(sole_argument(c), real_value(0));
}

static JinjaValue absolute(JinjaRun *r, const BuiltinCall *c) {
    double real = value_real(r, c->self);
    return operate(r, MULTIPLY, c->self, integer_value(signbit(real) ? -1 : 1));
}

/* The usual rounding goes by decimal digits, as Python's does. */
static JinjaValue rounded(JinjaRun *r, const BuiltinCall *c) {
    enum { ARG_PRECISION, ARG_METHOD };
    double x = value_real(r, c->self);
    int64_t decimals = value_integer(r, given_or(c->arg[ARG_PRECISION], integer_value(0)));
    if (decimals < 0 || decimals > 20) run_unsupported(r, "rounding to %lld decimals", (long long)decimals);
    if (!run_spend(r, 64 * STEP)) return undefined();
    String method = value_text(r, c->arg[ARG_METHOD]);
    double scale = pow(10, (double)decimals);
    if (string_is(method, "ceil")) return real_value(ceil(x * scale) / scale);
    if (string_is(method, "floor")) return real_value(floor(x * scale) / scale);
    if (is_integer(c->self)) return integer_value(c->self.integer);
    if (c->self.kind == LARGE_INTEGER) return c->self;
    char text[340];
    snprintf(text, sizeof text, "%.*f", (int)decimals, x);
    return real_value(strtod(text, NULL));
}

const Builtin scalar_builtins[] = {
    /* names, roles, parameters, function, variant */
    {"default d", FILTER, "default_value boolean", or_default, 0},
    {"int", FILTER, "default", to_integer, 0},
    {"float", FILTER, "default", to_real, 0},
    {"abs", FILTER, "", absolute, 0},
    {"round", FILTER, "precision method", rounded, 0},
    {0},
};
