/* The filters for all that can be iterated over, and the methods of lists. */
#include "jinja/builtin.h"

/* One part of a path is an index if it is all digits, and else a name. */
static JinjaValue key_of_part(String part) {
    int64_t index = 0;
    for (size_t i = 0; i < part.length; i++) {
        Char c = char_at(part, i);
        if (!char_is_digit(c) || index >= INT32_MAX) return string_value(part);
        index = index * 10 + c - '0';
    }
    return integer_value(index);
}

/* What a path such as "function.name" or "parts.0" leads to in `item`. With no path, that is the item. */
static JinjaValue follow_path(JinjaRun *r, JinjaValue item, JinjaValue path) {
    if (is_nothing(path)) return item;
    if (path.kind != STRING) return value_item(r, item, path);
    String s = path.string;
    size_t start = 0;
    while (start <= s.length && run_spend(r, s.length)) {
        size_t end = start;
        while (end < s.length && char_at(s, end) != '.')
            end++;
        item = value_item(r, item, key_of_part(string_slice(s, start, end)));
        start = end + 1;
    }
    return item;
}

JinjaValue sort_key(JinjaRun *r, JinjaValue v, bool case_sensitive) {
    if (v.kind != STRING || case_sensitive) return v;
    String lower = {0};
    string_append_cased(r, &lower, v.string, LOWER);
    return string_value(lower);
}

static List keys_of(JinjaRun *r, List items, JinjaValue case_sensitive, JinjaValue path) {
    List keys = {0};
    for (size_t i = 0; i < items.count && running(r); i++)
        list_push(r, &keys, sort_key(r, follow_path(r, items.at[i], path), value_is_true(case_sensitive)));
    return keys;
}

static List copy_of(JinjaRun *r, JinjaValue v) {
    List copy = {0};
    list_extend(r, &copy, value_items(r, v));
    return copy;
}

/* ---- Filters ---- */

static JinjaValue length(JinjaRun *r, const BuiltinCall *c) {
    if (c->self.kind == STRING) return integer_value((int64_t)c->self.string.length);
    return integer_value((int64_t)value_items(r, c->self).count);
}

static JinjaValue to_list(JinjaRun *r, const BuiltinCall *c) { return list_value(r, LIST, copy_of(r, c->self)); }

static JinjaValue end_item(JinjaRun *r, const BuiltinCall *c) {
    List items = value_items(r, c->self);
    if (!items.count) return undefined();
    return c->variant == LEFT ? items.at[0] : items.at[items.count - 1];
}

static JinjaValue reverse(JinjaRun *r, const BuiltinCall *c) {
    JinjaValue forward = c->self;
    if (forward.kind != STRING) forward = list_value(r, GENERATOR, value_items(r, forward));
    return value_slice(r, forward, none(), none(), integer_value(-1));
}

static JinjaValue join(JinjaRun *r, const BuiltinCall *c) {
    enum { ARG_SEPARATOR, ARG_ATTRIBUTE };
    List items = value_items(r, c->self);
    String separator = value_text(r, c->arg[ARG_SEPARATOR]);
    String out = {0};
    for (size_t i = 0; i < items.count && run_spend(r, 2); i++) {
        if (i) string_append(r, &out, separator);
        string_append(r, &out, value_text(r, follow_path(r, items.at[i], c->arg[ARG_ATTRIBUTE])));
    }
    return string_value(out);
}

static JinjaValue sum(JinjaRun *r, const BuiltinCall *c) {
    enum { ARG_ATTRIBUTE, ARG_START };
    List items = value_items(r, c->self);
    JinjaValue total = given_or(c->arg[ARG_START], integer_value(0));
    for (size_t i = 0; i < items.count && run_spend(r, STEP); i++)
        total = operate(r, ADD, total, follow_path(r, items.at[i], c->arg[ARG_ATTRIBUTE]));
    return total;
}

static JinjaValue extreme(JinjaRun *r, const BuiltinCall *c) {
    enum { ARG_CASE_SENSITIVE, ARG_ATTRIBUTE };
    List items = value_items(r, c->self);
    List keys = keys_of(r, items, c->arg[ARG_CASE_SENSITIVE], c->arg[ARG_ATTRIBUTE]);
    size_t best = 0;
    for (size_t i = 1; i < keys.count; i++)
        if (value_is_true(operate(r, c->variant, keys.at[i], keys.at[best]))) best = i;
    return items.count ? items.at[best] : undefined();
}

static JinjaValue unique(JinjaRun *r, const BuiltinCall *c) {
    enum { ARG_CASE_SENSITIVE, ARG_ATTRIBUTE };
    List items = value_items(r, c->self);
    List keys = keys_of(r, items, c->arg[ARG_CASE_SENSITIVE], c->arg[ARG_ATTRIBUTE]);
    List kept = {0};
    for (size_t i = 0; i < keys.count; i++)
        if (list_find(r, keys, keys.at[i]) == i) list_push(r, &kept, items.at[i]);
    return list_value(r, GENERATOR, kept);
}

typedef struct {
    JinjaRun *r;
    const JinjaValue *keys;
    bool descending;
} Ordering;

static int in_order(const void *left, const void *right, void *context) {
    const Ordering *ordering = context;
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;
    int order = value_compare(ordering->r, ordering->keys[a], ordering->keys[b]);
    if (!order) return ORDER(a, b); /* equal keys keep their places */
    return ordering->descending ? -order : order;
}

List list_sorted(JinjaRun *r, List items, List keys, bool descending) {
    List sorted = {0};
    size_t *order = run_allocate(r, items.count, sizeof *order);
    if (!order) return sorted;
    for (size_t i = 0; i < items.count; i++)
        order[i] = i;
    assert(keys.count == items.count);
    Ordering ordering = {.r = r, .keys = keys.at, .descending = descending};
    qsort_r(order, items.count, sizeof *order, in_order, &ordering);
    for (size_t i = 0; i < items.count; i++)
        list_push(r, &sorted, items.at[order[i]]);
    return sorted;
}

static JinjaValue sort(JinjaRun *r, const BuiltinCall *c) {
    enum { ARG_REVERSE, ARG_CASE_SENSITIVE, ARG_ATTRIBUTE };
    List items = value_items(r, c->self);
    List keys = keys_of(r, items, c->arg[ARG_CASE_SENSITIVE], c->arg[ARG_ATTRIBUTE]);
    return list_value(r, LIST, list_sorted(r, items, keys, value_is_true(c->arg[ARG_REVERSE])));
}

/* Applies the filter or test that the argument at `position` names, with the arguments after it. */
static JinjaValue apply_named(JinjaRun *r, BuiltinRole role, JinjaValue item, const CallArguments *all,
                              size_t position) {
    assert(position < all->positional.count);
    size_t count = all->positional.count - position - 1;
    CallArguments rest = {.positional = list_view(all->positional.at + position + 1, count), .named = all->named};
    return builtin_apply(r, role, value_string(r, all->positional.at[position]), item, &rest);
}

/* As in Jinja, what is false counts as empty here, even if it cannot be iterated over. */
static List items_if_any(JinjaRun *r, JinjaValue v) { return value_is_true(v) ? value_items(r, v) : (List){0}; }

static JinjaValue map_attribute(JinjaRun *r, const BuiltinCall *c) {
    enum { ARG_ATTRIBUTE, ARG_DEFAULT };
    JinjaValue found = follow_path(r, c->self, c->arg[ARG_ATTRIBUTE]);
    if (found.kind == UNDEFINED && !is_nothing(c->arg[ARG_DEFAULT])) return c->arg[ARG_DEFAULT];
    return found;
}

/* The arguments name a filter if any is positional, and else an attribute. */
static JinjaValue map_item(JinjaRun *r, JinjaValue item, const CallArguments *all) {
    static const Builtin by_attribute = {
        .names = "map", .roles = FILTER, .parameters = "attribute default", .function = map_attribute};
    if (all->positional.count) return apply_named(r, FILTER, item, all, 0);
    return builtin_call(r, &by_attribute, item, all);
}

static JinjaValue map(JinjaRun *r, const BuiltinCall *c) {
    List items = items_if_any(r, c->self);
    List mapped = {0};
    for (size_t i = 0; i < items.count && running(r); i++)
        list_push(r, &mapped, map_item(r, items.at[i], c->all));
    return list_value(r, GENERATOR, mapped);
}

enum { REJECTS = 1, BY_ATTRIBUTE = 2 };

/* The arguments are an attribute if the variant has one, then the name of a test if any, and then the test's own. */
static JinjaValue select_items(JinjaRun *r, const BuiltinCall *c) {
    bool by_attribute = c->variant & BY_ATTRIBUTE;
    bool rejects = c->variant & REJECTS;
    List items = items_if_any(r, c->self);
    List arguments = c->all->positional;
    if (by_attribute && !arguments.count) run_fail(r, "selectattr and rejectattr need the name of an attribute");
    size_t test_at = by_attribute ? 1 : 0;
    List kept = {0};
    for (size_t i = 0; i < items.count && run_spend(r, 2); i++) {
        JinjaValue verdict = items.at[i];
        if (by_attribute) verdict = follow_path(r, verdict, arguments.at[0]);
        if (arguments.count > test_at) verdict = apply_named(r, TEST, verdict, c->all, test_at);
        if (value_is_true(verdict) != rejects) list_push(r, &kept, items.at[i]);
    }
    return list_value(r, GENERATOR, kept);
}

/* ---- Methods ---- */

static JinjaValue append(JinjaRun *r, const BuiltinCall *c) {
    list_push(r, c->self.list, sole_argument(c));
    return none();
}

static JinjaValue extend(JinjaRun *r, const BuiltinCall *c) {
    list_extend(r, c->self.list, value_items(r, sole_argument(c)));
    return none();
}

static JinjaValue insert(JinjaRun *r, const BuiltinCall *c) {
    enum { ARG_INDEX, ARG_ITEM };
    JinjaValue before = value_slice(r, c->self, none(), c->arg[ARG_INDEX], none());
    List list = value_items(r, before);
    list_push(r, &list, c->arg[ARG_ITEM]);
    JinjaValue after = value_slice(r, c->self, c->arg[ARG_INDEX], none(), none());
    list_extend(r, &list, value_items(r, after));
    *c->self.list = list;
    return none();
}

static JinjaValue pop(JinjaRun *r, const BuiltinCall *c) {
    List *list = c->self.list;
    int64_t index = value_integer(r, given_or(sole_argument(c), integer_value(-1)));
    if (index < 0) index += (int64_t)list->count;
    if (index < 0 || index >= (int64_t)list->count) run_fail(r, "the list has no such item to pop");
    if (!running(r)) return undefined();
    JinjaValue item = list->at[index];
    list_remove(r, list, (size_t)index);
    return item;
}

static JinjaValue index_of(JinjaRun *r, const BuiltinCall *c) {
    size_t at = list_find(r, *c->self.list, sole_argument(c));
    if (at == NOT_FOUND) run_fail(r, "the list does not hold what index looks for");
    return integer_value((int64_t)at);
}

static JinjaValue count(JinjaRun *r, const BuiltinCall *c) {
    int64_t found = 0;
    for (size_t i = 0; i < c->self.list->count; i++)
        if (value_equal(r, c->self.list->at[i], sole_argument(c))) found++;
    return integer_value(found);
}

static JinjaValue cycle(JinjaRun *r, const BuiltinCall *c) {
    List choices = c->all->positional;
    if (!choices.count) return wrong_kind(r, none(), "items to cycle");
    return choices.at[c->self.loop->index % choices.count];
}

const Builtin list_builtins[] = {
    /* names, roles, parameters, function, variant */
    {"length count", FILTER, "", length, 0},
    {"list", FILTER, "", to_list, 0},
    {"first", FILTER, "", end_item, LEFT},
    {"last", FILTER, "", end_item, RIGHT},
    {"reverse", FILTER, "", reverse, 0},
    {"join", FILTER, "d attribute", join, 0},
    {"sum", FILTER, "attribute start", sum, 0},
    {"min", FILTER, "case_sensitive attribute", extreme, LESS},
    {"max", FILTER, "case_sensitive attribute", extreme, GREATER},
    {"unique", FILTER, "case_sensitive attribute", unique, 0},
    {"sort", FILTER, "reverse case_sensitive attribute", sort, 0},
    {"map", FILTER, NULL, map, 0},
    {"select", FILTER, NULL, select_items, 0},
    {"reject", FILTER, NULL, select_items, REJECTS},
    {"selectattr", FILTER, NULL, select_items, BY_ATTRIBUTE},
    {"rejectattr", FILTER, NULL, select_items, BY_ATTRIBUTE | REJECTS},
    {"copy", OF_LIST, "", to_list, 0},
    {"append", OF_LIST, "item", append, 0},
    {"extend", OF_LIST, "items", extend, 0},
    {"insert", OF_LIST, "index item", insert, 0},
    {"pop", OF_LIST, "index", pop, 0},
    {"index", OF_LIST | OF_TUPLE, "item", index_of, 0},
    {"count", OF_LIST | OF_TUPLE, "item", count, 0},
    {"cycle", OF_LOOP, NULL, cycle, 0},
    {0},
};
