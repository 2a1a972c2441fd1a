/* What may follow `is`. */
#include "jinja/builtin.h"

#define KIND(kind) (1 << (kind))

/* As in Jinja, an undefined value is a sequence, an empty one, and can be called, though that fails. */
enum {
    INTEGERS = KIND(INTEGER) | KIND(LARGE_INTEGER),
    NUMBERS = KIND(BOOLEAN) | INTEGERS | KIND(REAL),
    SEQUENCES = KIND(UNDEFINED) | KIND(STRING) | KIND(LIST) | KIND(TUPLE) | KIND(DICT),
    CALLABLES = KIND(UNDEFINED) | KIND(LOOP) | KIND(MACRO) | KIND(BUILTIN)
};

static JinjaValue is_of_kind(JinjaRun *r, const BuiltinCall *c) {
    return boolean_value(c->variant & KIND(c->self.kind));
}
static JinjaValue is_escaped(JinjaRun *r, const BuiltinCall *c) { return boolean_value(c->self.is_markup); }
static JinjaValue compares(JinjaRun *r, const BuiltinCall *c) {
    return operate(r, c->variant, c->self, sole_argument(c));
}

static JinjaValue is_boolean(JinjaRun *r, const BuiltinCall *c) {
    return boolean_value(c->self.kind == BOOLEAN && c->self.integer == c->variant);
}

static JinjaValue leaves_remainder(JinjaRun *r, const BuiltinCall *c) {
    JinjaValue remainder = operate(r, MODULO, c->self, given_or(sole_argument(c), integer_value(2)));
    return operate(r, EQUAL, remainder, integer_value(c->variant));
}

static JinjaValue is_same(JinjaRun *r, const BuiltinCall *c) {
    JinjaValue a = c->self;
    JinjaValue b = sole_argument(c);
    if (a.kind != b.kind) return boolean_value(false);
    if (is_list(a)) return boolean_value(a.list == b.list);
    if (a.kind == DICT) return boolean_value(a.dict == b.dict);
    return boolean_value(value_equal(r, a, b));
}

const Builtin test_builtins[] = {
    /* names, roles, parameters, function, variant */
    {"defined", TEST, "", is_of_kind, ~(unsigned)KIND(UNDEFINED)},
    {"undefined", TEST, "", is_of_kind, KIND(UNDEFINED)},
    {"none", TEST, "", is_of_kind, KIND(NONE)},
    {"boolean", TEST, "", is_of_kind, KIND(BOOLEAN)},
    {"integer", TEST, "", is_of_kind, INTEGERS},
    {"float", TEST, "", is_of_kind, KIND(REAL)},
    {"number", TEST, "", is_of_kind, NUMBERS},
    {"string", TEST, "", is_of_kind, KIND(STRING)},
    {"mapping", TEST, "", is_of_kind, KIND(DICT)},
    {"sequence", TEST, "", is_of_kind, SEQUENCES},
    {"iterable", TEST, "", is_of_kind, SEQUENCES | KIND(GENERATOR) | KIND(LOOP)},
    {"callable", TEST, "", is_of_kind, CALLABLES},
    {"escaped", TEST, "", is_escaped, 0},
    {"true", TEST, "", is_boolean, true},
    {"false", TEST, "", is_boolean, false},
    {"even", TEST, "", leaves_remainder, 0},
    {"odd", TEST, "", leaves_remainder, 1},
    {"divisibleby", TEST, "num", leaves_remainder, 0},
    {"sameas", TEST, "other", is_same, 0},
    {"eq equalto ==", TEST, "other", compares, EQUAL},
    {"ne !=", TEST, "other", compares, UNEQUAL},
    {"lt lessthan <", TEST, "other", compares, LESS},
    {"le <=", TEST, "other", compares, AT_MOST},
    {"gt greaterthan >", TEST, "other", compares, GREATER},
    {"ge >=", TEST, "other", compares, AT_LEAST},
    {"in", TEST, "seq", compares, IN},
    {0},
};
