/* The filters for all that can be iterated over, and the methods of lists. */
#include "jinja/builtin.h"

/* The part of `item` that a path such as "function.name" or "parts.0" leads to. With no path, that is the item. */
static Value part_at(Run *r, Value item, Value path) {
    if (path.kind != STRING) return is_nothing(path) ? item : value_item(r, item, path);
    String s = path.string;
    for (size_t start = 0, end = 0; start <= s.length && run_spend(r, s.length); start = ++end) {
        int64_t index = 0;
        for (; end < s.length && char_at(s, end) != '.'; end++) {
            Char c = char_at(s, end);
            index = index >= 0 && index < INT32_MAX && char_is_digit(c) ? index * 10 + c - '0' : -1;
        }
        item = value_item(r, item, index >= 0 ? integer_value(index) : string_value(string_slice(s, start, end)));
    }
    return item;
}

Value sort_key(Run *r, Value v, bool case_sensitive) {
    if (v.kind != STRING || case_sensitive) return v;
    String lower = {0};
    string_append_cased(r, &lower, v.string, LOWER);
    return string_value(lower);
}

static List keys_of(Run *r, List items, Value case_sensitive, Value path) {
    List keys = {0};
    for (size_t i = 0; i < items.count && running(r); i++)
        list_push(r, &keys, sort_key(r, part_at(r, items.at[i], path), value_is_true(case_sensitive)));
    return keys;
}

static List copy_of(Run *r, Value v) {
    List copy = {0};
    list_extend(r, &copy, value_items(r, v));
    return copy;
}

/* ---- Filters ---- */

static Value length(Run *r, const Call *c) {
    return integer_value((int64_t)(c->self.kind == STRING ? c->self.string.length : value_items(r, c->self).count));
}

static Value to_list(Run *r, const Call *c) { return list_value(r, LIST, copy_of(r, c->self)); }

static Value end_item(Run *r, const Call *c) {
    List items = value_items(r, c->self);
    return items.count ? items.at[c->variant == LEFT ? 0 : items.count - 1] : undefined();
}

static Value reverse(Run *r, const Call *c) {
    Value forward = c->self.kind == STRING ? c->self : list_value(r, GENERATOR, value_items(r, c->self));
    return value_slice(r, forward, none(), none(), integer_value(-1));
}

static Value join(Run *r, const Call *c) {
    List items = value_items(r, c->self);
    String separator = value_text(r, c->arg[0]), out = {0};
    for (size_t i = 0; i < items.count && run_spend(r, 2); i++) {
        if (i) string_append(r, &out, separator);
        string_append(r, &out, value_text(r, part_at(r, items.at[i], c->arg[1])));
    }
    return string_value(out);
}

static Value sum(Run *r, const Call *c) {
    List items = value_items(r, c->self);
    Value total = given_or(c->arg[1], integer_value(0));
    for (size_t i = 0; i < items.count && run_spend(r, STEP); i++)
        total = operate(r, ADD, total, part_at(r, items.at[i], c->arg[0]));
    return total;
}

static Value extreme(Run *r, const Call *c) {
    List items = value_items(r, c->self), keys = keys_of(r, items, c->arg[0], c->arg[1]);
    size_t best = 0;
    for (size_t i = 1; i < keys.count; i++)
        if (value_is_true(operate(r, c->variant, keys.at[i], keys.at[best]))) best = i;
    return items.count ? items.at[best] : undefined();
}

static Value unique(Run *r, const Call *c) {
    List items = value_items(r, c->self), keys = keys_of(r, items, c->arg[0], c->arg[1]), kept = {0};
    for (size_t i = 0; i < keys.count; i++)
        if (list_find(r, keys, keys.at[i]) == i) list_push(r, &kept, items.at[i]);
    return list_value(r, GENERATOR, kept);
}

typedef struct {
    Run *r;
    const Value *keys;
    bool down;
} Ordering;

static int in_order(const void *left, const void *right, void *context) {
    const Ordering *ordering = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = value_compare(ordering->r, ordering->keys[a], ordering->keys[b]);
    return !order ? (a > b) - (a < b) : ordering->down ? -order : order;
}

List list_sorted(Run *r, List items, List keys, bool down) {
    List sorted = {0};
    size_t *order = run_allocate(r, items.count, sizeof *order);
    if (!order) return sorted;
    for (size_t i = 0; i < items.count; i++)
        order[i] = i;
    qsort_r(order, items.count, sizeof *order, in_order, &(Ordering){r, keys.at, down});
    for (size_t i = 0; i < items.count; i++)
        list_push(r, &sorted, items.at[order[i]]);
    return sorted;
}

static Value sort(Run *r, const Call *c) {
    List items = value_items(r, c->self), keys = keys_of(r, items, c->arg[1], c->arg[2]);
    return list_value(r, LIST, list_sorted(r, items, keys, value_is_true(c->arg[0])));
}

/* Applies the filter or test that the argument at `position` names, with the arguments after it. */
static Value apply_named(Run *r, Role role, Value item, const Arguments *all, size_t position) {
    size_t count = all->positional.count - position - 1;
    Arguments rest = {{all->positional.at + position + 1, count, count}, all->named};
    return builtin_apply(r, role, value_string(r, all->positional.at[position]), item, &rest);
}

/* As in Jinja, what is false counts as empty here, even if it cannot be iterated over. */
static List items_if_any(Run *r, Value v) { return value_is_true(v) ? value_items(r, v) : (List){0}; }

static Value map_attribute(Run *r, const Call *c) {
    Value part = part_at(r, c->self, c->arg[0]);
    return part.kind == UNDEFINED && !is_nothing(c->arg[1]) ? c->arg[1] : part;
}

static Value map(Run *r, const Call *c) {
    static const Builtin by_attribute = {"map", FILTER, "attribute default", map_attribute, 0};
    List items = items_if_any(r, c->self), mapped = {0};
    for (size_t i = 0; i < items.count && running(r); i++)
        list_push(r, &mapped,
                  c->all->positional.count ? apply_named(r, FILTER, items.at[i], c->all, 0)
                                           : builtin_call(r, &by_attribute, items.at[i], c->all));
    return list_value(r, GENERATOR, mapped);
}

enum { REJECTS = 1, BY_ATTRIBUTE = 2 };

static Value choose(Run *r, const Call *c) {
    List items = items_if_any(r, c->self), arguments = c->all->positional, kept = {0};
    size_t test_at = c->variant & BY_ATTRIBUTE ? 1 : 0;
    if (arguments.count < test_at) run_fail(r, "selectattr and rejectattr need the name of an attribute");
    for (size_t i = 0; i < items.count && run_spend(r, 2); i++) {
        Value verdict = test_at ? part_at(r, items.at[i], arguments.at[0]) : items.at[i];
        if (arguments.count > test_at) verdict = apply_named(r, TEST, verdict, c->all, test_at);
        if (value_is_true(verdict) != (c->variant & REJECTS)) list_push(r, &kept, items.at[i]);
    }
    return list_value(r, GENERATOR, kept);
}

/* ---- Methods ---- */

static Value append(Run *r, const Call *c) {
    list_push(r, c->self.list, c->arg[0]);
    return none();
}

static Value extend(Run *r, const Call *c) {
    list_extend(r, c->self.list, value_items(r, c->arg[0]));
    return none();
}

static Value insert(Run *r, const Call *c) {
    List list = value_items(r, value_slice(r, c->self, none(), c->arg[0], none()));
    list_push(r, &list, c->arg[1]);
    list_extend(r, &list, value_items(r, value_slice(r, c->self, c->arg[0], none(), none())));
    *c->self.list = list;
    return none();
}

static Value pop(Run *r, const Call *c) {
    List *list = c->self.list;
    int64_t index = value_integer(r, given_or(c->arg[0], integer_value(-1)));
    size_t at = (size_t)index + (index < 0 ? list->count : 0);
    if (at >= list->count) run_fail(r, "the list has no such item to pop");
    if (!running(r)) return undefined();
    Value item = list->at[at];
    list_remove(r, list, at);
    return item;
}

static Value index_of(Run *r, const Call *c) {
    size_t at = list_find(r, *c->self.list, c->arg[0]);
    if (at == NOT_FOUND) run_fail(r, "the list does not hold what index looks for");
    return integer_value((int64_t)at);
}

static Value count(Run *r, const Call *c) {
    int64_t found = 0;
    for (size_t i = 0; i < c->self.list->count; i++)
        found += value_equal(r, c->self.list->at[i], c->arg[0]);
    return integer_value(found);
}

static Value cycle(Run *r, const Call *c) {
    List choices = c->all->positional;
    return choices.count ? choices.at[c->self.loop->index % choices.count] : wrong_kind(r, none(), "items to cycle");
}

const Builtin list_builtins[] = {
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
    {"select", FILTER, NULL, choose, 0},
    {"reject", FILTER, NULL, choose, REJECTS},
    {"selectattr", FILTER, NULL, choose, BY_ATTRIBUTE},
    {"rejectattr", FILTER, NULL, choose, BY_ATTRIBUTE | REJECTS},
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
