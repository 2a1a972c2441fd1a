/* Statements. */
#include "jinja/evaluate.h"
#include "jinja/print.h"

static void assign(JinjaRun *r, JinjaScope *scope, const Node *target, JinjaValue value);

static void unpack(JinjaRun *r, JinjaScope *scope, const Node *target, List values) {
    size_t count = 0;
    for (; target; target = target->next) {
        if (count < values.count) assign(r, scope, target, values.at[count]);
        count++;
    }
    if (count != values.count) run_fail(r, "cannot unpack %zu values into %zu", values.count, count);
}

static void assign(JinjaRun *r, JinjaScope *scope, const Node *target, JinjaValue value) {
    if (!run_spend(r, STEP)) return;
    if (target->kind == NODE_NAME) {
        dict_set(r, &scope->variables, string_value(target->name), value);
    } else if (target->kind == NODE_TUPLE) {
        unpack(r, scope, target->items, value_items(r, value));
    } else {
        assert(target->kind == NODE_ATTRIBUTE);
        JinjaValue owner = evaluate(r, scope, target->subject);
        if (owner.kind == NAMESPACE || owner.kind == DICT) /* llama.cpp allows the second, and templates rely on it */
            dict_set(r, owner.dict, string_value(target->name), value);
        else
            wrong_kind(r, owner, "a namespace");
    }
}

/* All iterations of a loop use one scope, and each finds it empty. */
static void start_iteration(JinjaRun *r, JinjaScope *scope, const Node *node, JinjaValue item) {
    scope->variables.keys.count = 0;
    scope->variables.values.count = 0;
    assign(r, scope, node->target, item);
}

static List items_of_loop(JinjaRun *r, JinjaScope *scope, const Node *node) {
    List items = value_items(r, evaluate(r, scope->outer, node->subject));
    List kept = {0};
    if (!node->condition) return items;
    for (size_t i = 0; i < items.count && running(r); i++) {
        start_iteration(r, scope, node, items.at[i]);
        if (value_is_true(evaluate(r, scope, node->condition))) list_push(r, &kept, items.at[i]);
    }
    return kept;
}

/* As in Jinja, `else` runs unless some iteration reached the end of the body. */
static void execute_for(JinjaRun *r, JinjaScope *outer, const Node *node, String *out) {
    static const Char letters[] = {'l', 'o', 'o', 'p'};
    JinjaValue loop_name = string_value((String){.at = letters, .length = COUNT(letters)});
    JinjaScope *scope = scope_inside(r, outer);
    LoopState *loop = run_allocate(r, 1, sizeof *loop);
    if (!running(r)) return;
    loop->items = items_of_loop(r, scope, node);
    bool finished_one = false;
    for (size_t i = 0; i < loop->items.count && running(r); i++) {
        loop->index = i;
        start_iteration(r, scope, node, loop->items.at[i]);
        dict_add(r, &scope->variables, loop_name, (JinjaValue){.kind = LOOP, .loop = loop});
        execute(r, scope, node->body, out);
        Jump jump = r->jump;
        r->jump = NO_JUMP;
        if (jump == BREAK) break;
        if (jump == NO_JUMP) finished_one = true;
    }
    if (!finished_one && node->otherwise) execute(r, scope_inside(r, outer), node->otherwise, out);
}

/* Follows `elif` without going deeper. */
static void execute_if(JinjaRun *r, JinjaScope *scope, const Node *node, String *out) {
    do {
        if (value_is_true(evaluate(r, scope, node->condition))) {
            execute(r, scope, node->body, out);
            return;
        }
        node = node->otherwise;
    } while (node_is_elif(node));
    execute(r, scope, node, out);
}

static void execute_with(JinjaRun *r, JinjaScope *outer, const Node *node, String *out) {
    JinjaScope *scope = scope_inside(r, outer);
    assign(r, scope, node->target, evaluate(r, outer, node->subject));
    execute(r, scope, node->body, out);
}

void execute(JinjaRun *r, JinjaScope *scope, const Node *node, String *out) {
    if (!run_enter(r)) return;
    for (; node && r->jump == NO_JUMP && running(r); node = node->next) {
        switch (node->kind) {
        case NODE_PRINT: string_append(r, out, value_text(r, evaluate(r, scope, node->subject))); break;
        case NODE_SET: assign(r, scope, node->target, evaluate(r, scope, node->subject)); break;
        case NODE_IF: execute_if(r, scope, node, out); break;
        case NODE_FOR: execute_for(r, scope, node, out); break;
        case NODE_WITH: execute_with(r, scope, node, out); break;
        case NODE_BREAK: r->jump = BREAK; break;
        default: assert(node->kind == NODE_CONTINUE); r->jump = CONTINUE;
        }
    }
    run_leave(r);
}
