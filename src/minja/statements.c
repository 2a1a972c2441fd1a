/* Statements, one on each line. All text is printed from literals, so that white space means nothing. */
#include "minja/writer.h"

static void put_body(MinjaWriter *w, const Node *body) {
    w->depth++;
    put_statements(w, body);
    w->depth--;
}

/* ---- Scopes ---- */

static MinjaScope new_scope(MinjaWriter *w) { return (MinjaScope){.outer = w->scope, .number = new_number(w)}; }

/* Each variable that the body sets starts as the outer one of its name. */
static void put_scoped_body(MinjaWriter *w, const Node *body) {
    MinjaScope scope = new_scope(w);
    add_assigned(w, &scope.names, body);
    w->depth++;
    for (size_t i = 0; i < scope.names.count; i++) {
        w->scope = &scope;
        put_line(w, "{%- set $n = ", scope.names.at[i].string);
        w->scope = scope.outer;
        put(w, "$n %}", scope.names.at[i].string);
    }
    w->scope = &scope;
    put_statements(w, body);
    w->scope = scope.outer;
    w->depth--;
}

/* ---- Targets. minja takes one name, or a row of several. Any other is flattened, and so is its value. ---- */

static bool needs_flattening(const Node *target) {
    if (target->kind != NODE_TUPLE) return false;
    for (const Node *item = target->items; item; item = item->next)
        if (item->kind != NODE_NAME) return true;
    return !target->items || !target->items->next;
}

static void put_names(MinjaWriter *w, const Node *target, bool ends_in_comma) {
    if (target->kind == NODE_NAME) put(w, ends_in_comma ? "$n, " : "$n", target->name);
    if (target->kind != NODE_TUPLE) return;
    for (const Node *item = target->items; item; item = item->next)
        put_names(w, item, ends_in_comma || item->next);
}

static void put_target(MinjaWriter *w, const Node *target) {
    put_names(w, target, needs_flattening(target));
    if (needs_flattening(target)) put(w, "_spare");
}

static void put_shape(MinjaWriter *w, const Node *target) {
    if (target->kind != NODE_TUPLE) {
        put(w, "0");
        return;
    }
    put(w, "[");
    for (const Node *item = target->items; item; item = item->next) {
        if (item != target->items) put(w, ", ");
        put_shape(w, item);
    }
    put(w, "]");
}

static void put_value_for(MinjaWriter *w, const Node *target, const Node *value) {
    if (!needs_flattening(target)) {
        put(w, target->kind == NODE_TUPLE ? "$l" : "$v", value);
        return;
    }
    put(w, "(_flat($v, ", value);
    put_shape(w, target);
    put(w, ") or _result.value)");
}

/* ---- Macros and other blocks that give a value ---- */

/* minja would work a default out where the macro is called, so all but constants are worked out in the body. */
static bool has_late_default(const Node *parameter) {
    return parameter->subject && parameter->subject->kind != NODE_CONSTANT;
}

static void put_parameters(MinjaWriter *w, const Node *parameter) {
    for (; parameter; parameter = parameter->next) {
        if (!parameter->subject)
            put(w, "$n=_undefined", parameter->name);
        else if (has_late_default(parameter))
            put(w, "$n='\ufdef'", parameter->name);
        else
            put(w, "$n=$v", parameter->name, parameter->subject);
        if (parameter->next) put(w, ", ");
    }
}

static void put_late_defaults(MinjaWriter *w, const Node *parameter) {
    for (; parameter; parameter = parameter->next) {
        if (!has_late_default(parameter)) continue;
        String name = parameter->name;
        put_line(w, "  {%- set $n = $v if $n == '\ufdef' else $n %}", name, parameter->subject, name, name);
    }
}

/* Jinja2 still gives such a name the arguments that are left over, but minja refuses those. */
static void check_leftovers(MinjaWriter *w, const Node *macro, List parameters, const char *name) {
    if (!is_listed(w, parameters, string_of(w, name))) note_unsupported(w, macro, "a macro's ", string_of(w, name));
}

/* From the bracket after its name. The body comes first, since one that reads `caller` needs it as a parameter. */
static void put_macro(MinjaWriter *w, const Node *macro) {
    String caller = string_of(w, "caller");
    MinjaScope scope = {.outer = w->scope};
    for (const Node *parameter = macro->items; parameter; parameter = parameter->next)
        add_once(w, &scope.names, parameter->name);
    w->scope = &scope;
    if (macro->takes_varargs) check_leftovers(w, macro, scope.names, "varargs");
    if (macro->takes_kwargs) check_leftovers(w, macro, scope.names, "kwargs");

    Text *out = w->out;
    Text body = {.err = out->err};
    bool outer_reads_caller = w->reads_caller;
    w->reads_caller = false;
    w->out = &body;
    put_late_defaults(w, macro->items);
    put_body(w, macro->body);
    w->out = out;

    put(w, "(");
    put_parameters(w, macro->items);
    bool takes_caller = w->reads_caller && !is_listed(w, scope.names, caller) && !string_is(macro->name, "caller");
    if (takes_caller) put(w, macro->items ? ", $n=_undefined" : "$n=_undefined", caller);
    put(w, ") %}");
    text_append(out, text_str(&body));
    put_line(w, "{%- endmacro %}");
    free(body.at);
    w->reads_caller = outer_reads_caller || (w->reads_caller && !takes_caller);
    w->scope = scope.outer;
}

/* A statement may hold one block: under its filters, or as the first argument of its call. It is written before it. */
static void put_block_of(MinjaWriter *w, const Node *value) {
    while (value->kind == NODE_FILTER)
        value = value->subject;
    bool has_caller = value->kind == NODE_CALL && value->items && value->items->kind == NODE_MACRO;
    if (value->kind != NODE_CAPTURE && !has_caller) return;
    int number = new_number(w);
    if (has_caller) {
        put_line(w, "{%- macro _block$d", number);
        put_macro(w, value->items);
    } else {
        put_line(w, "{%- set _block$d %}", number);
        put_scoped_body(w, value->body);
        put_line(w, "{%- endset %}");
    }
    w->capture = number;
}

/* ---- Statements ---- */

static void remember_kind(MinjaWriter *w, String name, const Node *value) {
    const Node *callee = value->kind == NODE_CALL ? value->subject : NULL;
    if (callee && callee->kind == NODE_NAME && string_is(callee->name, "namespace")) add_once(w, &w->namespaces, name);
    if (is_arguments_of_a_tool(w, value)) add_once(w, &w->arguments, name);
}

static void put_set(MinjaWriter *w, const Node *node) {
    const Node *target = node->target;
    if (node->subject->kind == NODE_MACRO) {
        put_line(w, "{%- macro $n", target->name);
        put_macro(w, node->subject);
        return;
    }
    put_block_of(w, node->subject);
    put_line(w, "{%- set ");
    if (target->kind == NODE_ATTRIBUTE)
        put(w, "$v.$w", target->subject, target->name);
    else
        put_target(w, target);
    put(w, " = ");
    put_value_for(w, target, node->subject);
    put(w, " %}");
    if (target->kind == NODE_NAME) remember_kind(w, target->name, node->subject);
}

static void put_if(MinjaWriter *w, const Node *node) {
    put_line(w, "{%- if $c %}", node->condition);
    put_body(w, node->body);
    for (node = node->otherwise; node_is_elif(node); node = node->otherwise) {
        put_line(w, "{%- elif $c %}", node->condition);
        put_body(w, node->body);
    }
    if (node) put_line(w, "{%- else %}");
    put_body(w, node);
    put_line(w, "{%- endif %}");
}

static void put_loop_items(MinjaWriter *w, const Node *node) {
    if (!needs_flattening(node->target)) {
        put(w, "$l", node->subject);
        return;
    }
    put(w, "(_map($l, _flat, [", node->subject);
    put_shape(w, node->target);
    put(w, "]) or _result.value)");
}

/* Jinja's `else` runs unless some iteration reached the end of the body; minja's only if there was none. */
static void put_for(MinjaWriter *w, const Node *node) {
    w->r->line = node->line;
    if (node->is_recursive) run_unsupported(w->r, "a recursive loop");
    MinjaScope scope = new_scope(w);
    add_targets(w, &scope.names, node->target);
    if (node->otherwise) put_line(w, "{%- set _loop$d = namespace(finished=false) %}", scope.number);
    w->scope = &scope;
    put_line(w, "{%- for ");
    put_target(w, node->target);
    w->scope = scope.outer;
    put(w, " in ");
    put_loop_items(w, node);
    w->scope = &scope;
    if (node->condition)
        put(w, " if $c %}", node->condition);
    else
        put(w, " %}");
    put_scoped_body(w, node->body);
    w->scope = scope.outer;
    if (node->otherwise) put_line(w, "  {%- set _loop$d.finished = true %}", scope.number);
    put_line(w, "{%- endfor %}");
    if (!node->otherwise) return;
    put_line(w, "{%- if not _loop$d.finished %}", scope.number);
    put_scoped_body(w, node->otherwise);
    put_line(w, "{%- endif %}");
}

static void put_with(MinjaWriter *w, const Node *node) {
    MinjaScope scope = new_scope(w);
    add_targets(w, &scope.names, node->target);
    const Node *value = node->subject->items;
    for (const Node *target = node->target->items; target; target = target->next) {
        assert(value);
        w->scope = &scope;
        put_line(w, "{%- set ");
        put_target(w, target);
        w->scope = scope.outer;
        put(w, " = ");
        put_value_for(w, target, value);
        put(w, " %}");
        value = value->next;
    }
    w->scope = &scope;
    put_scoped_body(w, node->body);
    w->scope = scope.outer;
}

void put_statements(MinjaWriter *w, const Node *first) {
    if (!run_enter(w->r)) return;
    for (const Node *node = first; node && running(w->r); node = node->next) {
        switch (node->kind) {
        case NODE_PRINT:
            put_block_of(w, node->subject);
            put_line(w, "{{- $t }}", node->subject);
            break;
        case NODE_SET: put_set(w, node); break;
        case NODE_IF: put_if(w, node); break;
        case NODE_FOR: put_for(w, node); break;
        case NODE_WITH: put_with(w, node); break;
        case NODE_BREAK: put_line(w, "{%- break %}"); break;
        default: assert(node->kind == NODE_CONTINUE); put_line(w, "{%- continue %}");
        }
    }
    run_leave(w->r);
}
