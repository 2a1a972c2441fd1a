#include "jinja/value.h"

JinjaValue list_value(JinjaRun *r, ValueKind kind, List list) {
    List *kept = run_allocate(r, 1, sizeof *kept);
    if (!kept) return undefined();
    *kept = list;
    return (JinjaValue){.kind = kind, .list = kept};
}

JinjaValue dict_value(JinjaRun *r, ValueKind kind, Dict dict) {
    Dict *kept = run_allocate(r, 1, sizeof *kept);
    if (!kept) return undefined();
    *kept = dict;
    return (JinjaValue){.kind = kind, .dict = kept};
}

/* ---- Kinds ---- */

const char *kind_name(JinjaValue v) {
    static const char *const names[] = {
        [UNDEFINED] = "an undefined value",
        [NONE] = "none",
        [BOOLEAN] = "a boolean",
        [INTEGER] = "an integer",
        [LARGE_INTEGER] = "an integer of more than 64 bits",
        [REAL] = "a float",
        [STRING] = "a string",
        [LIST] = "a list",
        [TUPLE] = "a tuple",
        [GENERATOR] = "a generator",
        [DICT] = "a dict",
        [NAMESPACE] = "a namespace",
        [LOOP] = "a loop",
        [MACRO] = "a macro",
        [BUILTIN] = "a function",
    };
    return names[v.kind];
}

JinjaValue wrong_kind(JinjaRun *r, JinjaValue v, const char *wanted) {
    if (v.kind == UNDEFINED && v.string.length)
        run_fail(r, "'%.120s' is undefined", string_utf8(r, v.string));
    else
        run_fail(r, "expected %s, but found %s", wanted, kind_name(v));
    return undefined();
}

int64_t value_integer(JinjaRun *r, JinjaValue v) {
    if (is_integer(v)) return v.integer;
    wrong_kind(r, v, "an integer");
    return 0;
}

String value_string(JinjaRun *r, JinjaValue v) {
    if (v.kind == STRING) return v.string;
    wrong_kind(r, v, "a string");
    return (String){0};
}

double value_real(JinjaRun *r, JinjaValue v) {
    if (is_integer(v)) return (double)v.integer;
    if (v.kind == LARGE_INTEGER) return strtod(string_utf8(r, v.string), NULL);
    if (v.kind == REAL) return v.real;
    wrong_kind(r, v, "a number");
    return 0;
}

List value_items(JinjaRun *r, JinjaValue v) {
    if (is_list(v)) return *v.list;
    if (v.kind == DICT) return v.dict->keys;
    if (!is_iterable(v)) wrong_kind(r, v, "something to iterate over");
    List chars = {0};
    if (v.kind != STRING) return chars;
    for (size_t i = 0; i < v.string.length && running(r); i++)
        list_push(r, &chars, string_value(string_slice(v.string, i, i + 1)));
    return chars;
}

/* ---- Truth and order ---- */

bool value_is_true(JinjaValue v) {
    switch (v.kind) {
    case UNDEFINED:
    case NONE: return false;
    case BOOLEAN:
    case INTEGER: return v.integer != 0;
    case REAL: return v.real != 0;
    case STRING: return v.string.length;
    case LIST:
    case TUPLE: return v.list->count;
    case DICT: return v.dict->keys.count;
    default: return true;
    }
}

/* How many items at the start are equal. */
static size_t count_equal(JinjaRun *r, const List *a, const List *b) {
    size_t same = 0;
    if (!run_enter(r)) return 0;
    while (same < MIN(a->count, b->count) && value_equal(r, a->at[same], b->at[same]))
        same++;
    run_leave(r);
    return same;
}

static bool dicts_equal(JinjaRun *r, const Dict *a, const Dict *b) {
    if (a->keys.count != b->keys.count) return false;
    if (!run_enter(r)) return false;
    bool equal = true;
    for (size_t i = 0; i < a->keys.count && equal; i++) {
        const JinjaValue *other = dict_find(r, b, a->keys.at[i]);
        equal = other && value_equal(r, a->values.at[i], *other);
    }
    run_leave(r);
    return equal;
}

bool value_equal(JinjaRun *r, JinjaValue a, JinjaValue b) {
    if (!run_spend(r, 2)) return false;
    if (is_integer(a) && is_integer(b)) return a.integer == b.integer;
    if (a.kind == LARGE_INTEGER && b.kind == LARGE_INTEGER) return !string_compare(r, a.string, b.string);
    if (is_number(a) && is_number(b)) return value_real(r, a) == value_real(r, b);
    if (a.kind != b.kind) return false;
    switch (a.kind) {
    case STRING: return a.string.length == b.string.length && !string_compare(r, a.string, b.string);
    case LIST:
    case TUPLE: return a.list->count == b.list->count && count_equal(r, a.list, b.list) == a.list->count;
    case GENERATOR: return a.list == b.list;
    case DICT: return dicts_equal(r, a.dict, b.dict);
    case NAMESPACE: return a.dict == b.dict;
    case LOOP: return a.loop == b.loop;
    case MACRO: return a.macro.node == b.macro.node;
    case BUILTIN: return a.builtin.row == b.builtin.row;
    default: return true;
    }
}

int value_compare(JinjaRun *r, JinjaValue a, JinjaValue b) {
    while (a.kind == b.kind && is_list(a) && run_spend(r, STEP)) {
        size_t same = count_equal(r, a.list, b.list);
        if (same == MIN(a.list->count, b.list->count)) return ORDER(a.list->count, b.list->count);
        a = a.list->at[same];
        b = b.list->at[same];
    }
    if (!run_spend(r, 2)) return 0;
    if (is_integer(a) && is_integer(b)) return ORDER(a.integer, b.integer);
    if (a.kind == STRING) return string_compare(r, a.string, value_string(r, b));
    double x = value_real(r, a);
    double y = value_real(r, b);
    return ORDER(x, y);
}

/* ---- Lists and dicts ---- */

static bool make_room(JinjaRun *r, List *list) {
    if (list->count < list->capacity) return run_spend(r, 2);
    size_t capacity = 2 * list->count + 2;
    JinjaValue *larger = run_allocate(r, capacity, sizeof *larger);
    if (!larger) return false;
    if (list->count) memcpy(larger, list->at, list->count * sizeof *larger);
    *list = (List){.at = larger, .count = list->count, .capacity = capacity};
    return true;
}

void list_push(JinjaRun *r, List *list, JinjaValue item) {
    if (!make_room(r, list)) return;
    list->at[list->count++] = item;
}

void list_extend(JinjaRun *r, List *list, List more) {
    for (size_t i = 0; i < more.count && running(r); i++)
        list_push(r, list, more.at[i]);
}

/* The sum takes over the room after `first`, so `items = items + [more]` in a loop takes linear time. */
List list_sum(JinjaRun *r, List *first, List second) {
    first->is_shared = true;
    List sum = *first;
    first->capacity = first->count;
    list_extend(r, &sum, second);
    return sum;
}

void list_remove(JinjaRun *r, List *list, size_t index) {
    assert(index < list->count);
    if (list->is_shared) {
        List copy = {0};
        list_extend(r, &copy, *list);
        if (!running(r)) return;
        *list = copy;
    }
    run_spend(r, 2 * (list->count - index));
    list->count--;
    memmove(list->at + index, list->at + index + 1, (list->count - index) * sizeof *list->at);
}

size_t list_find(JinjaRun *r, List list, JinjaValue item) {
    for (size_t i = 0; i < list.count && running(r); i++)
        if (value_equal(r, list.at[i], item)) return i;
    return NOT_FOUND;
}

JinjaValue *dict_find(JinjaRun *r, const Dict *dict, JinjaValue key) {
    size_t index = list_find(r, dict->keys, key);
    return index == NOT_FOUND ? NULL : &dict->values.at[index];
}

void dict_add(JinjaRun *r, Dict *dict, JinjaValue key, JinjaValue value) {
    assert(dict->keys.count == dict->values.count);
    if (!make_room(r, &dict->keys)) return;
    if (!make_room(r, &dict->values)) return;
    dict->keys.at[dict->keys.count++] = key;
    dict->values.at[dict->values.count++] = value;
}

void dict_set(JinjaRun *r, Dict *dict, JinjaValue key, JinjaValue value) {
    JinjaValue *known = dict_find(r, dict, key);
    if (known)
        *known = value;
    else
        dict_add(r, dict, key, value);
}
