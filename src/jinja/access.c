/* Attributes, items and slices. */
#include "jinja/builtin.h"

static JinjaValue loop_attribute(const LoopState *loop, String name) {
    int64_t index = (int64_t)loop->index;
    int64_t count = (int64_t)loop->items.count;
    if (string_is(name, "index")) return integer_value(index + 1);
    if (string_is(name, "index0")) return integer_value(index);
    if (string_is(name, "revindex")) return integer_value(count - index);
    if (string_is(name, "revindex0")) return integer_value(count - index - 1);
    if (string_is(name, "first")) return boolean_value(index == 0);
    if (string_is(name, "last")) return boolean_value(index == count - 1);
    if (string_is(name, "length")) return integer_value(count);
    if (string_is(name, "depth")) return integer_value(1);
    if (string_is(name, "depth0")) return integer_value(0);
    if (string_is(name, "previtem") && index > 0) return loop->items.at[index - 1];
    if (string_is(name, "nextitem") && index + 1 < count) return loop->items.at[index + 1];
    return undefined_named(name);
}

static JinjaValue method_of(JinjaRun *r, JinjaValue v, String name) {
    static const BuiltinRole roles[BUILTIN + 1] = {
        [STRING] = OF_STRING, [LIST] = OF_LIST, [TUPLE] = OF_TUPLE, [DICT] = OF_DICT, [LOOP] = OF_LOOP};
    const Builtin *row = builtin_find(r, roles[v.kind], name);
    if (!row) return undefined_named(name);
    JinjaValue *self = run_allocate(r, 1, sizeof *self);
    if (!self) return undefined_named(name);
    *self = v;
    return (JinjaValue){.kind = BUILTIN, .builtin = {.row = row, .self = self}};
}

static const JinjaValue *entry_of(JinjaRun *r, JinjaValue v, JinjaValue key) {
    return v.kind == DICT || v.kind == NAMESPACE ? dict_find(r, v.dict, key) : NULL;
}

JinjaValue value_attribute(JinjaRun *r, JinjaValue v, String name) {
    if (v.kind == UNDEFINED) return wrong_kind(r, v, "something with attributes");
    JinjaValue method = method_of(r, v, name);
    if (method.kind == BUILTIN) return method;
    const JinjaValue *entry = entry_of(r, v, string_value(name));
    if (entry) return *entry;
    if (v.kind == LOOP) return loop_attribute(v.loop, name);
    return undefined_named(name);
}

static int64_t length_of(JinjaValue v) {
    assert(v.kind == STRING || is_list(v));
    return (int64_t)(v.kind == STRING ? v.string.length : v.list->count);
}

JinjaValue value_item(JinjaRun *r, JinjaValue v, JinjaValue key) {
    if (v.kind == UNDEFINED) return wrong_kind(r, v, "something with items");
    const JinjaValue *entry = entry_of(r, v, key);
    if (entry) return *entry;
    if (key.kind == STRING) return value_attribute(r, v, key.string);
    if (!is_integer(key) || (v.kind != STRING && !is_list(v))) return undefined();
    int64_t index = key.integer;
    if (index < 0) index += length_of(v);
    if (index < 0 || index >= length_of(v)) return undefined();
    return is_list(v) ? v.list->at[index] : string_value(string_slice(v.string, (size_t)index, (size_t)index + 1));
}

/* Going backwards, a bound runs from length - 1 down to -1. One that is none is as far out as can be. */
static int64_t bound_of(JinjaRun *r, JinjaValue bound, int64_t length, bool backwards, bool is_start) {
    int64_t lowest = backwards ? -1 : 0;
    int64_t highest = backwards ? length - 1 : length;
    if (bound.kind == NONE && is_start) return backwards ? highest : lowest;
    if (bound.kind == NONE) return backwards ? lowest : highest;
    int64_t index = value_integer(r, bound);
    if (index < 0) index += length;
    if (index < 0) return lowest;
    return MIN(index, highest);
}

JinjaValue value_slice(JinjaRun *r, JinjaValue v, JinjaValue start, JinjaValue stop, JinjaValue step) {
    if (v.kind != STRING && !is_list(v)) return wrong_kind(r, v, "a string or a list to slice");
    int64_t length = length_of(v);
    int64_t stride = step.kind == NONE ? 1 : value_integer(r, step);
    if (!stride) run_fail(r, "the step of a slice must not be 0");
    stride = MAX(MIN(stride, INT32_MAX), -INT32_MAX);
    bool backwards = stride < 0;
    int64_t from = bound_of(r, start, length, backwards, true);
    int64_t to = bound_of(r, stop, length, backwards, false);
    if (v.kind == STRING && stride == 1) return string_value(string_slice(v.string, (size_t)from, (size_t)to));
    String text = {0};
    List items = {0};
    for (int64_t i = from; (backwards ? i > to : i < to) && running(r); i += stride) {
        if (v.kind == STRING)
            string_append_char(r, &text, v.string.at[i]);
        else
            list_push(r, &items, v.list->at[i]);
    }
    if (v.kind == STRING) return string_value(text);
    return list_value(r, v.kind, items);
}
