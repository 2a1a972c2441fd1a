/* Expressions. Each is written so that it can be an operand of anything, since minja's precedence is its own. */
#include <inttypes.h>
#include <math.h>

#include "jinja/builtin.h"
#include "minja/writer.h"

bool is_constant_string(const Node *node) { return node->kind == NODE_CONSTANT && node->constant.kind == STRING; }

static bool is_the_loop(const Node *node) { return node->kind == NODE_NAME && string_is(node->name, "loop"); }

/* ---- What is known ---- */

static StaticType type_of_constant(JinjaValue constant) {
    if (constant.kind == STRING) return TYPE_TEXT;
    if (constant.kind == BOOLEAN) return TYPE_BOOLEAN;
    return is_number(constant) ? TYPE_NUMBER : TYPE_UNKNOWN;
}

static StaticType type_of_attribute(const Node *node) {
    if (!is_the_loop(node->subject)) return TYPE_UNKNOWN;
    if (string_is_among(node->name, "first last")) return TYPE_BOOLEAN;
    return string_is_among(node->name, "index index0 revindex revindex0 length") ? TYPE_NUMBER : TYPE_UNKNOWN;
}

static StaticType type_of_node(MinjaWriter *w, const Node *node) {
    switch (node->kind) {
    case NODE_CONSTANT: return type_of_constant(node->constant);
    case NODE_LIST:
    case NODE_TUPLE: return TYPE_LIST;
    case NODE_ATTRIBUTE: return type_of_attribute(node);
    case NODE_CALL:
    case NODE_FILTER:
    case NODE_TEST: return type_of_call(w, node);
    case NODE_NOT: return TYPE_BOOLEAN;
    case NODE_AND:
    case NODE_OR:
    case NODE_OPERATION:
    case NODE_COMPARISON: return type_of_operator(w, node);
    case NODE_CAPTURE: return TYPE_TEXT;
    case NODE_CONDITIONAL: {
        StaticType first = infer_type(w, node->body);
        return first == infer_type(w, node->otherwise) ? first : TYPE_UNKNOWN;
    }
    default: return TYPE_UNKNOWN;
    }
}

StaticType infer_type(MinjaWriter *w, const Node *node) {
    if (!run_enter(w->r)) return TYPE_UNKNOWN;
    StaticType type = type_of_node(w, node);
    run_leave(w->r);
    return type;
}

/* ---- Values ---- */

/* minja reads no sign in an exponent. */
static void put_real(MinjaWriter *w, const Node *node) {
    double real = node->constant.real;
    String shortest = value_text(w->r, node->constant);
    if (!isfinite(real))
        put_failure(w, node, "an infinite number");
    else if (!strchr(string_utf8(w->r, shortest), 'e'))
        put(w, "$w", shortest);
    else
        text_format(w->out, "%.*f", MAX(1, 17 - (int)log10(real)), real);
}

static void put_constant(MinjaWriter *w, const Node *node) {
    JinjaValue constant = node->constant;
    switch (constant.kind) {
    case UNDEFINED: put(w, "_undefined"); break;
    case NONE: put(w, "_none"); break;
    case BOOLEAN: put(w, constant.integer ? "true" : "false"); break;
    case INTEGER: text_format(w->out, "%" PRId64, constant.integer); break;
    case REAL: put_real(w, node); break;
    default:
        assert(constant.kind == STRING);
        put(w, may_start_a_control(w, constant.string) ? "_own($q)" : "$q", constant.string);
    }
}

void put_items(MinjaWriter *w, const Node *items) {
    put(w, "[");
    for (const Node *item = items; item; item = item->next)
        put(w, item == items ? "$v" : ", $v", item);
    put(w, "]");
}

static void put_dict(MinjaWriter *w, const Node *items) {
    put(w, "{");
    for (const Node *key = items; key; key = key->next->next)
        put(w, key == items ? "$v: $v" : ", $v: $v", key, key->next);
    put(w, "}");
}

/* The name of an attribute, or of an item that is as good as one; or else an empty string. */
static String key_of(MinjaWriter *w, const Node *node) {
    if (node->kind == NODE_ATTRIBUTE) return node->name;
    if (node->kind != NODE_ITEM || !is_constant_string(node->items)) return (String){0};
    String key = node->items->constant.string;
    return may_start_a_control(w, key) ? (String){0} : key;
}

static bool is_a_method_of_dicts(MinjaWriter *w, const Node *node) {
    return node->kind == NODE_ATTRIBUTE && builtin_find(w->r, OF_DICT, node->name);
}

/* A loop and a namespace hold only what the template gave them, so None is `_none` there. */
static void put_access(MinjaWriter *w, const Node *node) {
    const Node *subject = node->subject;
    String key = key_of(w, node);
    bool is_namespace = subject->kind == NODE_NAME && is_listed(w, w->namespaces, subject->name);
    if (!key.length) {
        bool is_index = infer_type(w, node->items) == TYPE_NUMBER;
        put(w, is_index ? VALUE_OF("_item($v, $v)") : VALUE_OF("_lookup($v, $v)"), subject, node->items);
    } else if (is_the_loop(subject) && string_has_at(key, 0, "depth")) {
        put(w, string_is(key, "depth0") ? "0" : "1");
    } else if (is_the_loop(subject) || is_namespace) {
        put(w, "$v[$q]", subject, key);
    } else if (is_a_method_of_dicts(w, node)) {
        put(w, VALUE_OF("_method($v, $q)"), subject, key);
    } else {
        put(w, VALUE_OF("_item($v, $q)"), subject, key);
    }
}

static void put_slice(MinjaWriter *w, const Node *node) {
    put(w, VALUE_OF("_slice($v$a)"), node->subject, node->items);
}

void put_value(MinjaWriter *w, const Node *node) {
    w->r->line = node->line;
    switch (node->kind) {
    case NODE_CONSTANT: put_constant(w, node); break;
    case NODE_NAME:
        if (string_is(node->name, "caller")) w->reads_caller = true;
        put_name(w, node->name);
        break;
    case NODE_LIST:
    case NODE_TUPLE: put_items(w, node->items); break;
    case NODE_DICT: put_dict(w, node->items); break;
    case NODE_ATTRIBUTE:
    case NODE_ITEM: put_access(w, node); break;
    case NODE_SLICE: put_slice(w, node); break;
    case NODE_CALL:
    case NODE_FILTER:
    case NODE_TEST: put_call(w, node); break;
    case NODE_NOT: put(w, "(not $c)", node->subject); break;
    case NODE_CONDITIONAL: put(w, "($v if $c else $v)", node->body, node->condition, node->otherwise); break;
    case NODE_CAPTURE:
    case NODE_MACRO: put(w, "_block$d", w->capture); break;
    case NODE_STAR: put(w, "*$l", node->subject); break;
    case NODE_DOUBLE_STAR: put(w, "**$v", node->subject); break;
    case NODE_UNSUPPORTED: put_failure(w, node, string_utf8(w->r, node->name)); break;
    default: put_operator(w, node);
    }
}

/* ---- Other uses ---- */

void put_loose_value(MinjaWriter *w, const Node *node) {
    String key = key_of(w, node);
    if (key.length && node->subject->kind == NODE_NAME && !is_the_loop(node->subject) && !is_a_method_of_dicts(w, node))
        put(w, "$v[$q]", node->subject, key);
    else
        put_value(w, node);
}

/* A long row of `and` or `or` gets one pair of brackets, as Jinja2 nests few. */
static void put_conditions(MinjaWriter *w, const Node *node, NodeKind kind) {
    if (node->kind != kind) {
        put(w, "$c", node);
        return;
    }
    if (!run_enter(w->r)) return;
    put_conditions(w, node->subject, kind);
    put(w, kind == NODE_AND ? " and $c" : " or $c", node->items);
    run_leave(w->r);
}

/* What some filters give is true even if it is empty. */
void put_condition(MinjaWriter *w, const Node *node) {
    static const char generators[] = "map select reject selectattr rejectattr unique items";
    if (node->kind == NODE_AND || node->kind == NODE_OR) {
        put(w, "(");
        put_conditions(w, node, node->kind);
        put(w, ")");
    } else if (node->kind == NODE_FILTER && string_is_among(node->name, generators)) {
        put(w, "true");
    } else {
        put(w, infer_type(w, node) == TYPE_UNKNOWN ? "_is_true($u)" : "$v", node);
    }
}

void put_text(MinjaWriter *w, const Node *node) {
    if (is_text(infer_type(w, node)))
        put_value(w, node);
    else
        put(w, node->kind == NODE_TUPLE ? "_tuple($v)" : "_text($v)", node);
}

void put_list(MinjaWriter *w, const Node *node) {
    put(w, infer_type(w, node) == TYPE_LIST ? "$v" : VALUE_OF("_list($v)"), node);
}
