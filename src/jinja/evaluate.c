/* Expressions. */
#include "jinja/evaluate.h"

#include "jinja/builtin.h"

JinjaScope *scope_inside(JinjaRun *r, JinjaScope *outer) {
    JinjaScope *scope = run_allocate(r, 1, sizeof *scope);
    if (scope) scope->outer = outer;
    return scope;
}

static JinjaValue look_up(JinjaRun *r, const JinjaScope *scope, String name) {
    for (; scope && run_spend(r, 1); scope = scope->outer) {
        const JinjaValue *found = dict_find(r, &scope->variables, string_value(name));
        if (found) return *found;
    }
    const Builtin *function = builtin_find(r, FUNCTION, name);
    if (!function) return undefined_named(name);
    return (JinjaValue){.kind = BUILTIN, .builtin.row = function};
}

static void add_named(JinjaRun *r, CallArguments *all, JinjaValue name, JinjaValue value) {
    String text = value_string(r, name);
    if (dict_find(r, &all->named, name)) run_fail(r, "the argument '%.120s' is given twice", string_utf8(r, text));
    dict_add(r, &all->named, name, value);
}

static void add_all_named(JinjaRun *r, CallArguments *all, JinjaValue dict) {
    if (dict.kind != DICT) {
        wrong_kind(r, dict, "a dict after **");
        return;
    }
    for (size_t i = 0; i < dict.dict->keys.count && running(r); i++)
        add_named(r, all, dict.dict->keys.at[i], dict.dict->values.at[i]);
}

static CallArguments evaluate_items(JinjaRun *r, JinjaScope *scope, const Node *item) {
    CallArguments all = {0};
    for (; item && running(r); item = item->next) {
        JinjaValue value = evaluate(r, scope, item);
        if (item->keyword.length)
            add_named(r, &all, string_value(item->keyword), value);
        else if (item->kind == NODE_DOUBLE_STAR)
            add_all_named(r, &all, value);
        else if (item->kind == NODE_STAR)
            list_extend(r, &all.positional, value_items(r, value));
        else
            list_push(r, &all.positional, value);
    }
    return all;
}

static JinjaValue evaluate_dict(JinjaRun *r, JinjaScope *scope, const Node *node) {
    List items = evaluate_items(r, scope, node->items).positional;
    Dict dict = {0};
    for (size_t i = 0; i + 1 < items.count; i += 2)
        dict_set(r, &dict, items.at[i], items.at[i + 1]);
    return dict_value(r, DICT, dict);
}

static JinjaValue evaluate_comparison(JinjaRun *r, JinjaScope *scope, const Node *link, JinjaValue left) {
    for (; link; link = link->next) {
        JinjaValue right = evaluate(r, scope, link->items);
        if (!value_is_true(operate(r, link->op, left, right))) return boolean_value(false);
        left = right;
    }
    return boolean_value(true);
}

static JinjaValue evaluate_conditional(JinjaRun *r, JinjaScope *scope, const Node *node) {
    JinjaValue condition = evaluate(r, scope, node->condition);
    return evaluate(r, scope, value_is_true(condition) ? node->body : node->otherwise);
}

static JinjaValue capture(JinjaRun *r, JinjaScope *scope, const Node *body) {
    String text = {0};
    execute(r, scope, body, &text);
    return string_value(text);
}

/* ---- Calls ---- */

/* Takes the argument of that name out of `named`. */
static bool take_named(JinjaRun *r, Dict *named, JinjaValue name, JinjaValue *value) {
    size_t index = list_find(r, named->keys, name);
    if (index == NOT_FOUND) return false;
    *value = named->values.at[index];
    list_remove(r, &named->keys, index);
    list_remove(r, &named->values, index);
    return true;
}

static JinjaValue name_value(JinjaRun *r, const char *name) { return string_value(string_from(r, str_of(name), 0)); }

static void bind_caller(JinjaRun *r, JinjaScope *scope, Dict *named) {
    JinjaValue caller;
    if (!take_named(r, named, name_value(r, "caller"), &caller)) return;
    dict_set(r, &scope->variables, name_value(r, "caller"), caller);
}

static bool has_variable(JinjaRun *r, const JinjaScope *scope, const char *name) {
    return dict_find(r, &scope->variables, name_value(r, name));
}

/* What no parameter took goes to `caller`, `varargs` and `kwargs`. */
static void bind_the_rest(JinjaRun *r, JinjaScope *scope, const Node *macro, List positional, Dict named) {
    if (named.keys.count) bind_caller(r, scope, &named);
    bool takes_varargs = macro->takes_varargs && !has_variable(r, scope, "varargs");
    bool takes_kwargs = macro->takes_kwargs && !has_variable(r, scope, "kwargs");
    if (takes_varargs) dict_add(r, &scope->variables, name_value(r, "varargs"), list_value(r, TUPLE, positional));
    if (takes_kwargs) dict_add(r, &scope->variables, name_value(r, "kwargs"), dict_value(r, DICT, named));
    if ((positional.count && !takes_varargs) || (named.keys.count && !takes_kwargs))
        run_fail(r, "macro '%.120s' was given an argument that it does not have", string_utf8(r, macro->name));
}

/* A default may use the parameters before it. */
static void bind_parameters(JinjaRun *r, JinjaScope *scope, const Node *macro, CallArguments all) {
    size_t position = 0;
    for (const Node *parameter = macro->items; parameter && run_spend(r, 1); parameter = parameter->next) {
        JinjaValue name = string_value(parameter->name);
        JinjaValue value = undefined_named(parameter->name);
        if (position < all.positional.count) {
            value = all.positional.at[position];
            position++;
        } else {
            bool is_named = take_named(r, &all.named, name, &value);
            if (!is_named && parameter->subject) value = evaluate(r, scope, parameter->subject);
        }
        dict_set(r, &scope->variables, name, value);
    }
    List rest = {0};
    for (; position < all.positional.count; position++)
        list_push(r, &rest, all.positional.at[position]);
    bind_the_rest(r, scope, macro, rest, all.named);
}

static JinjaValue call(JinjaRun *r, JinjaValue callee, const CallArguments *all) {
    if (callee.kind == BUILTIN) {
        JinjaValue self = callee.builtin.self ? *callee.builtin.self : undefined();
        return builtin_call(r, callee.builtin.row, self, all);
    }
    if (callee.kind == LOOP) run_unsupported(r, "a recursive loop");
    if (callee.kind != MACRO) return wrong_kind(r, callee, "something to call");
    JinjaScope *scope = scope_inside(r, callee.macro.scope);
    if (!scope) return undefined();
    bind_parameters(r, scope, callee.macro.node, *all);
    return capture(r, scope, callee.macro.node->body);
}

/* ---- Nodes ---- */

static JinjaValue slice(JinjaRun *r, JinjaValue subject, List bounds) {
    enum { START, STOP, STRIDE, BOUND_COUNT };
    assert(bounds.count == BOUND_COUNT);
    return value_slice(r, subject, bounds.at[START], bounds.at[STOP], bounds.at[STRIDE]);
}

/* The kinds that need all their items, in order. */
static JinjaValue evaluate_with_items(JinjaRun *r, JinjaScope *scope, const Node *node, JinjaValue subject) {
    CallArguments all = evaluate_items(r, scope, node->items);
    if (!running(r)) return undefined();
    r->line = node->line;
    switch (node->kind) {
    case NODE_SLICE: return slice(r, subject, all.positional);
    case NODE_CALL: return call(r, subject, &all);
    case NODE_FILTER: return builtin_apply(r, FILTER, node->name, subject, &all);
    case NODE_TEST: return builtin_apply(r, TEST, node->name, subject, &all);
    case NODE_LIST: return list_value(r, LIST, all.positional);
    default: assert(node->kind == NODE_TUPLE); return list_value(r, TUPLE, all.positional);
    }
}

static JinjaValue refuse_unsupported(JinjaRun *r, const Node *node) {
    run_unsupported(r, "%s", string_utf8(r, node->name));
    return undefined();
}

static JinjaValue evaluate_node(JinjaRun *r, JinjaScope *scope, const Node *node) {
    JinjaValue subject = undefined();
    if (node->subject) subject = evaluate(r, scope, node->subject);
    r->line = node->line;
    switch (node->kind) {
    case NODE_CONSTANT: return node->constant;
    case NODE_NAME: return look_up(r, scope, node->name);
    case NODE_DICT: return evaluate_dict(r, scope, node);
    case NODE_ATTRIBUTE: return value_attribute(r, subject, node->name);
    case NODE_ITEM: return value_item(r, subject, evaluate(r, scope, node->items));
    case NODE_NOT: return boolean_value(!value_is_true(subject));
    case NODE_AND:
        if (!value_is_true(subject)) return subject;
        return evaluate(r, scope, node->items);
    case NODE_OR:
        if (value_is_true(subject)) return subject;
        return evaluate(r, scope, node->items);
    case NODE_OPERATION: return operate(r, node->op, subject, evaluate(r, scope, node->items));
    case NODE_COMPARISON: return evaluate_comparison(r, scope, node->items, subject);
    case NODE_CONDITIONAL: return evaluate_conditional(r, scope, node);
    case NODE_CAPTURE: return capture(r, scope_inside(r, scope), node->body);
    case NODE_MACRO: return (JinjaValue){.kind = MACRO, .macro = {.node = node, .scope = scope}};
    case NODE_STAR:
    case NODE_DOUBLE_STAR: return subject;
    case NODE_UNSUPPORTED: return refuse_unsupported(r, node);
    default: return evaluate_with_items(r, scope, node, subject);
    }
}

JinjaValue evaluate(JinjaRun *r, JinjaScope *scope, const Node *expression) {
    if (!run_enter(r)) return undefined();
    JinjaValue value = evaluate_node(r, scope, expression);
    run_leave(r);
    return value;
}
