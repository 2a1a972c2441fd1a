#include "jinja/operators.h"

#include <math.h>

#include "jinja/print.h"

/* ---- Numbers ---- */

/* By repeated squaring. */
static bool power_overflows(int64_t base, int64_t exponent, int64_t *result) {
    *result = 1;
    for (; exponent; exponent /= 2) {
        if (exponent % 2) {
            if (__builtin_mul_overflow(*result, base, result)) return true;
        }
        if (exponent > 1) {
            if (__builtin_mul_overflow(base, base, &base)) return true;
        }
    }
    return false;
}

/* Division rounds down, so a remainder has the sign of the divisor. */
static bool overflows(Operator op, int64_t a, int64_t b, int64_t *result) {
    if (op == ADD) return __builtin_add_overflow(a, b, result);
    if (op == SUBTRACT) return __builtin_sub_overflow(a, b, result);
    if (op == MULTIPLY) return __builtin_mul_overflow(a, b, result);
    if (op == POWER) return power_overflows(a, b, result);
    assert(op == FLOOR_DIVIDE || op == MODULO);
    if (!b || (a == INT64_MIN && b == -1)) return true;
    int64_t quotient = a / b;
    int64_t remainder = a % b;
    if (remainder && (a < 0) != (b < 0)) { /* C rounded up */
        quotient--;
        remainder += b;
    }
    *result = op == MODULO ? remainder : quotient;
    return false;
}

static double real_remainder(double a, double b) {
    double rest = fmod(a, b);
    if (rest != 0 && (rest < 0) != (b < 0)) rest += b;
    return rest;
}

static double real_result(Operator op, double a, double b) {
    switch (op) {
    case ADD: return a + b;
    case SUBTRACT: return a - b;
    case MULTIPLY: return a * b;
    case DIVIDE: return a / b;
    case FLOOR_DIVIDE: return round((a - real_remainder(a, b)) / b);
    case MODULO: return real_remainder(a, b);
    default: return pow(a, b);
    }
}

static JinjaValue calculate(JinjaRun *r, Operator op, JinjaValue a, JinjaValue b) {
    if (a.kind == LARGE_INTEGER || b.kind == LARGE_INTEGER) run_unsupported(r, "an integer of more than 64 bits");
    double x = value_real(r, a);
    double y = value_real(r, b);
    if (y == 0 && (op == DIVIDE || op == FLOOR_DIVIDE || op == MODULO)) run_fail(r, "division by zero");
    if (!is_integer(a) || !is_integer(b) || op == DIVIDE || (op == POWER && y < 0))
        return real_value(real_result(op, x, y));
    int64_t result = 0;
    if (overflows(op, a.integer, b.integer, &result)) run_unsupported(r, "an integer of more than 64 bits");
    return integer_value(result);
}

/* ---- Strings and lists ---- */

static bool is_sequence(JinjaValue v) { return v.kind == STRING || v.kind == LIST || v.kind == TUPLE; }

static JinjaValue concatenate(JinjaRun *r, JinjaValue a, JinjaValue b) {
    String text = value_text(r, a);
    string_append(r, &text, value_text(r, b));
    return string_value(text);
}

static JinjaValue add_sequences(JinjaRun *r, JinjaValue a, JinjaValue b) {
    if (b.kind != a.kind) return wrong_kind(r, b, kind_name(a));
    if (a.is_markup || b.is_markup) {
        JinjaValue sum = concatenate(r, value_escaped(r, a), value_escaped(r, b));
        sum.is_markup = true;
        return sum;
    }
    if (a.kind == STRING) return concatenate(r, a, b);
    return list_value(r, a.kind, list_sum(r, a.list, *b.list));
}

static JinjaValue repeat_string(JinjaRun *r, String s, int64_t times) {
    String text = {0};
    if (!s.length) return string_value(text);
    for (int64_t i = 0; i < times && running(r); i++)
        string_append(r, &text, s);
    return string_value(text);
}

/* An empty sequence would cost no work, so no limit would end its loop. */
static JinjaValue repeat(JinjaRun *r, JinjaValue v, int64_t times) {
    assert(is_sequence(v));
    if (v.kind == STRING) return repeat_string(r, v.string, times);
    List items = {0};
    if (!v.list->count) return list_value(r, v.kind, items);
    for (int64_t i = 0; i < times && running(r); i++)
        list_extend(r, &items, *v.list);
    return list_value(r, v.kind, items);
}

static bool contains(JinjaRun *r, JinjaValue whole, JinjaValue part) {
    if (whole.kind == STRING) return string_find(r, whole.string, value_string(r, part), 0) != NOT_FOUND;
    return list_find(r, value_items(r, whole), part) != NOT_FOUND;
}

JinjaValue operate(JinjaRun *r, Operator op, JinjaValue a, JinjaValue b) {
    switch (op) {
    case EQUAL: return boolean_value(value_equal(r, a, b));
    case UNEQUAL: return boolean_value(!value_equal(r, a, b));
    case LESS: return boolean_value(value_compare(r, a, b) < 0);
    case AT_MOST: return boolean_value(value_compare(r, a, b) <= 0);
    case GREATER: return boolean_value(value_compare(r, a, b) > 0);
    case AT_LEAST: return boolean_value(value_compare(r, a, b) >= 0);
    case IN: return boolean_value(contains(r, b, a));
    case NOT_IN: return boolean_value(!contains(r, b, a));
    case CONCATENATE: return concatenate(r, a, b);
    default: break;
    }
    if (op == ADD && is_sequence(a)) return add_sequences(r, a, b);
    if (op == MULTIPLY && is_sequence(a)) return repeat(r, a, value_integer(r, b));
    if (op == MULTIPLY && is_sequence(b)) return repeat(r, b, value_integer(r, a));
    if (op == MODULO && a.kind == STRING) return format_with_percent(r, a.string, b);
    return calculate(r, op, a, b);
}
