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

Value operate(Run *r, Operator op, Value a, Value b);

/* ---- access.c ---- */

/* `v.name` tries a method before a key, and `v[key]` a key before a method. What is not there is undefined. */
Value value_attribute(Run *r, Value v, String name);
Value value_item(Run *r, Value v, Value key);

Value value_slice(Run *r, Value v, Value start, Value stop, Value step);

/* ---- format.c ---- */

Value format_with_percent(Run *r, String format, Value values); /* format % values */

#endif
