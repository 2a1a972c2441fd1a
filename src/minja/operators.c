/* Operators. One is left to the engine only where its operands are such that both engines agree. */
#include "minja/writer.h"

/* ---- What is known ---- */

static StaticType type_of_operation(MinjaWriter *w, const Node *node) {
    if (node->op == CONCATENATE) return TYPE_TEXT;
    StaticType right = infer_type(w, node->items);
    StaticType left = infer_type(w, node->subject);
    switch (node->op) {
    case ADD:
        if (left == TYPE_MARKUP || right == TYPE_MARKUP) return TYPE_MARKUP;
        if (left == TYPE_TEXT || right == TYPE_TEXT) return TYPE_TEXT;
        return left == TYPE_NUMBER || right == TYPE_NUMBER ? TYPE_NUMBER : TYPE_UNKNOWN;
    case MULTIPLY:
        if (left == TYPE_TEXT || right == TYPE_TEXT) return TYPE_TEXT;
        return left == TYPE_NUMBER && right == TYPE_NUMBER ? TYPE_NUMBER : TYPE_UNKNOWN;
    case MODULO: return left == TYPE_TEXT || left == TYPE_NUMBER ? left : TYPE_UNKNOWN;
    default: return TYPE_NUMBER;
    }
}

StaticType type_of_operator(MinjaWriter *w, const Node *node) {
    if (node->kind == NODE_OPERATION) return type_of_operation(w, node);
    if (node->kind == NODE_COMPARISON) return TYPE_BOOLEAN;
    StaticType right = infer_type(w, node->items);
    return right != TYPE_UNKNOWN && right == infer_type(w, node->subject) ? right : TYPE_UNKNOWN;
}

/* ---- Sums of texts. Each gets one pair of brackets, as Jinja2 nests few. ---- */

/* minja would add anything to a string. What is added to markup gets escaped. */
static void put_summand(MinjaWriter *w, const Node *node, Operator op, StaticType sum) {
    StaticType type = infer_type(w, node);
    if (op == CONCATENATE)
        put(w, "$t", node);
    else if (sum == TYPE_MARKUP && type != TYPE_MARKUP)
        put(w, "_escape($v)", node);
    else
        put(w, is_text(type) ? "$v" : "_string($u)", node);
}

static void put_summands(MinjaWriter *w, const Node *node, Operator op, StaticType sum) {
    if (node->kind != NODE_OPERATION || node->op != op) {
        put_summand(w, node, op, sum);
        return;
    }
    if (!run_enter(w->r)) return;
    put_summands(w, node->subject, op, sum);
    put(w, " + ");
    put_summand(w, node->items, op, sum);
    run_leave(w->r);
}

/* ---- Arithmetic ---- */

static void put_number(MinjaWriter *w, const Node *node) {
    put(w, infer_type(w, node) == TYPE_BOOLEAN ? "($v | int)" : "$v", node);
}

static void put_between(MinjaWriter *w, const Node *node, const char *before, const char *between, const char *after) {
    if (!run_enter(w->r)) return;
    put(w, before);
    put_number(w, node->subject);
    put(w, between);
    put_number(w, node->items);
    put(w, after);
    run_leave(w->r);
}

static void put_through_macro(MinjaWriter *w, const Node *node, const char *macro) {
    put(w, "($s", macro);
    put_between(w, node, "(", ", ", ") or _result.value)");
}

static void put_modulo(MinjaWriter *w, const Node *node, StaticType type) {
    const Node *values = node->items->kind == NODE_TUPLE ? node->items->items : node->items;
    if (type != TYPE_TEXT && infer_type(w, node->items) != TYPE_LIST) {
        put_through_macro(w, node, "_modulo");
        return;
    }
    if (put_percent_format(w, node->subject, values)) return;
    note_unsupported(w, node, "this use of % on a string", (String){0});
    put(w, node->items->kind == NODE_TUPLE ? "($v | format(*$v))" : "($v % $v)", node->subject, node->items);
}

/* The parser makes a product of a sign. */
static bool is_minus_a_constant(const Node *node) {
    const Node *number = node->subject;
    const Node *sign = node->items;
    return node->op == MULTIPLY && number->kind == NODE_CONSTANT && number->constant.kind == INTEGER &&
           sign->kind == NODE_CONSTANT && sign->constant.kind == INTEGER && sign->constant.integer == -1;
}

static void put_operation(MinjaWriter *w, const Node *node) {
    StaticType type = type_of_operation(w, node);
    if (is_minus_a_constant(node)) {
        put(w, "(-$v)", node->subject);
        return;
    }
    if (is_text(type) && (node->op == ADD || node->op == CONCATENATE)) {
        put(w, "(");
        put_summands(w, node, node->op, type);
        put(w, ")");
        return;
    }
    switch (node->op) {
    case ADD:
        if (type == TYPE_NUMBER)
            put_between(w, node, "(", " + ", ")");
        else
            put_through_macro(w, node, "_add");
        break;
    case SUBTRACT: put_between(w, node, "(", " - ", ")"); break;
    case MULTIPLY:
        if (type == TYPE_NUMBER)
            put_between(w, node, "(", " * ", ")");
        else
            put_through_macro(w, node, "_multiply");
        break;
    case DIVIDE: put_between(w, node, "(1.0 * ", " / ", ")"); break;
    case FLOOR_DIVIDE: put_through_macro(w, node, "_floor_divide"); break;
    case MODULO: put_modulo(w, node, type); break;
    default: assert(node->op == POWER); put_through_macro(w, node, "_power");
    }
}

/* ---- Comparisons ---- */

/* A string that is the same whether the template or the data spells it. minja finds no empty one in a list. */
static bool is_word(MinjaWriter *w, const Node *node) {
    return is_constant_string(node) && node->constant.string.length && !may_hold_a_control(w, node->constant.string);
}

static bool is_list_of_words(MinjaWriter *w, const Node *node) {
    if (node->kind != NODE_LIST && node->kind != NODE_TUPLE) return false;
    for (const Node *item = node->items; item; item = item->next)
        if (!is_word(w, item)) return false;
    return true;
}

static void put_equality(MinjaWriter *w, const Node *left, const Node *right) {
    StaticType type = infer_type(w, left);
    bool are_scalars = (type == TYPE_NUMBER || type == TYPE_BOOLEAN) && type == infer_type(w, right);
    if (are_scalars || is_word(w, left) || is_word(w, right))
        put(w, "($u == $u)", left, right);
    else
        put(w, BOOLEAN_OF("_equal($v, $v)"), left, right);
}

static void put_membership(MinjaWriter *w, const Node *item, const Node *whole) {
    if (is_word(w, item) || is_list_of_words(w, whole))
        put(w, "($u in $u)", item, whole);
    else
        put(w, BOOLEAN_OF("_is_in($v, $v)"), item, whole);
}

static void put_ordering(MinjaWriter *w, const Node *left, Operator op, const Node *right) {
    static const char *const signs[] = {[LESS] = "<", [AT_MOST] = "<=", [GREATER] = ">", [AT_LEAST] = ">="};
    assert(op >= LESS && op <= AT_LEAST);
    put(w, "$u $s $u", left, signs[op], right);
    if (infer_type(w, left) == TYPE_LIST || infer_type(w, right) == TYPE_LIST)
        note_unsupported(w, left, "an order among lists", (String){0});
}

static void put_comparison(MinjaWriter *w, const Node *left, Operator op, const Node *right) {
    if (op == UNEQUAL || op == NOT_IN) put(w, "not ");
    if (op == EQUAL || op == UNEQUAL)
        put_equality(w, left, right);
    else if (op == IN || op == NOT_IN)
        put_membership(w, left, right);
    else
        put_ordering(w, left, op, right);
}

static void put_chain(MinjaWriter *w, const Node *node) {
    const Node *left = node->subject;
    put(w, "(");
    for (const Node *link = node->items; link; link = link->next) {
        if (link != node->items) put(w, " and ");
        put_comparison(w, left, link->op, link->items);
        left = link->items;
    }
    put(w, ")");
}

/* minja's `and` gives a truth, and its `or` takes an empty dict for true. */
void put_operator(MinjaWriter *w, const Node *node) {
    if (node->kind == NODE_OPERATION)
        put_operation(w, node);
    else if (node->kind == NODE_COMPARISON)
        put_chain(w, node);
    else if (infer_type(w, node) == TYPE_BOOLEAN)
        put_condition(w, node);
    else if (node->kind == NODE_AND)
        put(w, "($v if _holds($v) else _result.value)", node->items, node->subject);
    else
        put(w, "(_result.value if _holds($v) else $v)", node->subject, node->items);
}
