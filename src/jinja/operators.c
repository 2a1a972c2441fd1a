#include "jinja/operators.h"

#include <math.h>

#include "jinja/print.h"

/* ---- Numbers ---- */

static bool power_overflows(int64_t base, int64_t exponent, int64_t *result) {
    for (*result = 1; exponent; exponent /= 2) {
        if (exponent % 2 && __builtin_mul_overflow(*result, base, result)) return true;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) return true;
    }
    return false;
}

/* Division rounds down, so a remainder has the sign of the divisor. */
static bool overflows(Operator op, int64_t a, int64_t b, int64_t *result) {
    if (op == ADD) return __builtin_add_overflow(a, b, result);
    if (op == SUBTRACT) return __builtin_sub_overflow(a, b, result);
    if (op == MULTIPLY) return __builtin_mul_overflow(a, b, result);
    if (op == POWER) return power_overflows(a, b, result);
    if (!b || (a == INT64_MIN && b == -1)) return true;
    bool rounded_up = a % b && (a < 0) != (b < 0);
    *result = op == MODULO ? a % b + (rounded_up ? b : 0) : a / b - rounded_up;
    return false;
}

static double real_result(Operator op, double a, double b) {
    double rest = op == MODULO || op == FLOOR_DIVIDE ? fmod(a, b) : 0;
    if (rest != 0 && (rest < 0) != (b < 0)) rest += b;
    switch (op) {
    case ADD: return a + b;
    case SUBTRACT: return a - b;
    case MULTIPLY: return a * b;
    case DIVIDE: return a / b;
    case FLOOR_DIVIDE: return round((a - rest) / b);
    case MODULO: return rest;
    default: return pow(a, b);
    }
}

static Value calculate(Run *r, Operator op, Value a, Value b) {
    if (a.kind == LARGE_INTEGER || b.kind == LARGE_INTEGER) run_lacks(r, "an integer of more than 64 bits");
    double x = value_real(r, a), y = value_real(r, b);
    if (y == 0 && (op == DIVIDE || op == FLOOR_DIVIDE || op == MODULO)) run_fail(r, "division by zero");
    if (!is_integer(a) || !is_integer(b) || op == DIVIDE || (op == POWER && y < 0))
        return real_value(real_result(op, x, y));
    int64_t result = 0;
    if (overflows(op, a.integer, b.integer, &result)) run_lacks(r, "an integer of more than 64 bits");
    return integer_value(result);
}

/* ---- Strings and lists ---- */

static bool is_sequence(Value v) { return v.kind == STRING || v.kind == LIST || v.kind == TUPLE; }

static Value concatenate(Run *r, Value a, Value b) {
    String text = value_text(r, a);
    string_append(r, &text, value_text(r, b));
    return string_value(text);
}

static Value add_sequences(Run *r, Value a, Value b) {
    if (b.kind != a.kind) return wrong_kind(r, b, kind_name(a));
    if (a.is_markup || b.is_markup) {
        Value sum = concatenate(r, value_escaped(r, a), value_escaped(r, b));
        sum.is_markup = true;
        return sum;
    }
    if (a.kind == STRING) return concatenate(r, a, b);
    List sum = {0};
    list_extend(r, &sum, *a.list);
    list_extend(r, &sum, *b.list);
    return list_value(r, a.kind, sum);
}

static Value repeat(Run *r, Value v, int64_t times) {
    String text = {0};
    List items = {0};
    for (int64_t i = 0; i < times && value_is_true(v) && running(r); i++) {
        if (v.kind == STRING)
            string_append(r, &text, v.string);
        else
            list_extend(r, &items, *v.list);
    }
    return v.kind == STRING ? string_value(text) : list_value(r, v.kind, items);
}

static bool contains(Run *r, Value whole, Value part) {
    if (whole.kind == STRING) return string_find(r, whole.string, value_string(r, part), 0) != NOT_FOUND;
    return list_find(r, value_items(r, whole), part) != NOT_FOUND;
}

Value operate(Run *r, Operator op, Value a, Value b) {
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
