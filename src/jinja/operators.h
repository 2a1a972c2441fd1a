/* What the signs in an expression do: arithmetic, comparing, and taking a value apart. */
#ifndef JINJA_OPERATORS_H
#define JINJA_OPERATORS_H

#include "jinja/value.h"

typedef enum {
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    FLOOR_DIVIDE,
    MODULO,
    POWER,
    CONCATENATE,
    EQUAL,
    UNEQUAL,
    LESS,
    AT_MOST,
    GREATER,
    AT_LEAST,
    IN,
    NOT_IN
} Operator;

JinjaValue operate(JinjaRun *r, Operator op, JinjaValue a, JinjaValue b);

/* ---- access.c ---- */

/* `v.name` tries a method before a key, and `v[key]` a key before a method. What is not there is undefined. */
JinjaValue value_attribute(JinjaRun *r, JinjaValue v, String name);
JinjaValue value_item(JinjaRun *r, JinjaValue v, JinjaValue key);

JinjaValue value_slice(JinjaRun *r, JinjaValue v, JinjaValue start, JinjaValue stop, JinjaValue step);

/* ---- format.c ---- */

JinjaValue format_with_percent(JinjaRun *r, String format, JinjaValue values); /* format % values */

#endif
