/* Operators. One is left to the engine only where its operands are such that both engines agree. */
#include "minja/writer.h"

/* ---- What is known ---- */

static Known known_of_operation(Writer *w, const Node *node) {
    if (node->op == CONCATENATE) return A_TEXT;
    Known right = known_of(w, node->items);
    Known left = known_of(w, node->subject);
    switch (node->op) {
    case ADD:
        if (left == A_MARKUP || right == A_MARKUP) return A_MARKUP;
        if (left == A_TEXT || right == A_TEXT) return A_TEXT;
        return left == A_NUMBER || right == A_NUMBER ? A_NUMBER : UNKNOWN;
    case MULTIPLY:
        if (left == A_TEXT || right == A_TEXT) return A_TEXT;
        return left == A_NUMBER && right == A_NUMBER ? A_NUMBER : UNKNOWN;
    case MODULO: return left == A_TEXT || left == A_NUMBER ? left : UNKNOWN;
    default: return A_NUMBER;
    }
}

Known known_of_operator(Writer *w, const Node *node) {
    if (node->kind == NODE_OPERATION) return known_of_operation(w, node);
    if (node->kind == NODE_CHAIN) return A_TRUTH;
    Known right = known_of(w, node->items);
    return right != UNKNOWN && right == known_of(w, node->subject) ? right : UNKNOWN;
}

/* ---- Sums of texts. Each gets one pair of brackets, as Jinja2 nests few. ---- */

/* minja would add anything to a string. What is added to markup gets escaped. */
static void put_summand(Writer *w, const Node *node, Operator op, Known sum) {
    Known known = known_of(w, node);
    if (op == CONCATENATE)
        put(w, "$t", node);
    else if (sum == A_MARKUP && known != A_MARKUP)
        put(w, "_escape($v)", node);
    else
        put(w, is_text(known) ? "$v" : "_string($u)", node);
}

static void put_summands(Writer *w, const Node *node, Operator op, Known sum) {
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

static void put_number(Writer *w, const Node *node) {
    put(w, known_of(w, node) == A_TRUTH ? "($v | int)" : "$v", node);
}

static void put_between(Writer *w, const Node *node, const char *before, const char *between, const char *after) {
    if (!run_enter(w->r)) return;
    put(w, before);
    put_number(w, node->subject);
    put(w, between);
    put_number(w, node->items);
    put(w, after);
    run_leave(w->r);
}

static void put_through_macro(Writer *w, const Node *node, const char *macro) {
    put(w, "($s", macro);
    put_between(w, node, "(", ", ", ") or _result.value)");
}

static void put_modulo(Writer *w, const Node *node, Known known) {
    const Node *values = node->items->kind == NODE_TUPLE ? node->items->items : node->items;
    if (known != A_TEXT && known_of(w, node->items) != A_LIST) {
        put_through_macro(w, node, "_modulo");
        return;
    }
    if (put_percent_format(w, node->subject, values)) return;
    note_lack(w, node, "this use of % on a string", (String){0});
    put(w, node->items->kind == NODE_TUPLE ? "($v | format(*$v))" : "($v % $v)", node->subject, node->items);
}

/* The parser makes a product of a sign. */
static bool is_minus_a_constant(const Node *node) {
    const Node *number = node->subject;
    const Node *sign = node->items;
    return node->op == MULTIPLY && number->kind == NODE_CONSTANT && number->constant.kind == INTEGER &&
           sign->kind == NODE_CONSTANT && sign->constant.kind == INTEGER && sign->constant.integer == -1;
}

static void put_operation(Writer *w, const Node *node) {
    Known known = known_of_operation(w, node);
    if (is_minus_a_constant(node)) {
        put(w, "(-$v)", node->subject);
        return;
    }
    if (is_text(known) && (node->op == ADD || node->op == CONCATENATE)) {
        put(w, "(");
        put_summands(w, node, node->op, known);
        put(w, ")");
        return;
    }
    switch (node->op) {
    case ADD:
        if (known == A_NUMBER)
            put_between(w, node, "(", " + ", ")");
        else
            put_through_macro(w, node, "_add");
        break;
    case SUBTRACT: put_between(w, node, "(", " - ", ")"); break;
    case MULTIPLY:
        if (known == A_NUMBER)
            put_between(w, node, "(", " * ", ")");
        else
            put_through_macro(w, node, "_multiply");
        break;
    case DIVIDE: put_between(w, node, "(1.0 * ", " / ", ")"); break;
    case FLOOR_DIVIDE: put_through_macro(w, node, "_floor_divide"); break;
    case MODULO: put_modulo(w, node, known); break;
    default: assert(node->op == POWER); put_through_macro(w, node, "_power");
    }
}

/* ---- Comparisons ---- */

/* A string that is the same whether the template or the data spells it. minja finds no empty one in a list. */
static bool is_word(Writer *w, const Node *node) {
    return is_constant_string(node) && node->constant.string.length && !may_hold_a_control(w, node->constant.string);
}

static bool is_list_of_words(Writer *w, const Node *node) {
    if (node->kind != NODE_LIST && node->kind != NODE_TUPLE) return false;
    for (const Node *item = node->items; item; item = item->next)
        if (!is_word(w, item)) return false;
    return true;
}

static void put_equality(Writer *w, const Node *left, const Node *right) {
    Known known = known_of(w, left);
    bool are_scalars = (known == A_NUMBER || known == A_TRUTH) && known == known_of(w, right);
    if (are_scalars || is_word(w, left) || is_word(w, right))
        put(w, "($u == $u)", left, right);
    else
        put(w, TRUTH_OF("_equal($v, $v)"), left, right);
}

static void put_membership(Writer *w, const Node *item, const Node *whole) {
    if (is_word(w, item) || is_list_of_words(w, whole))
        put(w, "($u in $u)", item, whole);
    else
        put(w, TRUTH_OF("_is_in($v, $v)"), item, whole);
}

static void put_ordering(Writer *w, const Node *left, Operator op, const Node *right) {
    static const char *const signs[] = {[LESS] = "<", [AT_MOST] = "<=", [GREATER] = ">", [AT_LEAST] = ">="};
    assert(op >= LESS && op <= AT_LEAST);
    put(w, "$u $s $u", left, signs[op], right);
    if (known_of(w, left) == A_LIST || known_of(w, right) == A_LIST)
        note_lack(w, left, "an order among lists", (String){0});
}

static void put_comparison(Writer *w, const Node *left, Operator op, const Node *right) {
    if (op == UNEQUAL || op == NOT_IN) put(w, "not ");
    if (op == EQUAL || op == UNEQUAL)
        put_equality(w, left, right);
    else if (op == IN || op == NOT_IN)
        put_membership(w, left, right);
    else
        put_ordering(w, left, op, right);
}

static void put_chain(Writer *w, const Node *node) {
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
void put_operator(Writer *w, const Node *node) {
    if (node->kind == NODE_OPERATION)
        put_operation(w, node);
    else if (node->kind == NODE_CHAIN)
        put_chain(w, node);
    else if (known_of(w, node) == A_TRUTH)
        put_condition(w, node);
    else if (node->kind == NODE_AND)
        put(w, "($v if _holds($v) else _result.value)", node->items, node->subject);
    else
        put(w, "(_result.value if _holds($v) else $v)", node->subject, node->items);
}
