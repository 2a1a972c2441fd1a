/* Expressions, from those that bind tightest to those that bind loosest. */
#include "jinja/parser.h"

static Node *constant(JinjaParser *p, JinjaValue value) {
    return parser_node(p, (Node){.kind = NODE_CONSTANT, .constant = value});
}

/* For the rules that lead back to themselves. */
static Node *nested(JinjaParser *p, ParseRule *rule) {
    if (!run_enter(p->r)) return &p->poison;
    Node *node = rule(p);
    run_leave(p->r);
    return node;
}

/* ---- Primaries ---- */

static Node *parse_pair(JinjaParser *p) {
    Node *key = parse_expression(p);
    parser_expect(p, ":");
    key->next = parse_expression(p);
    return key;
}

/* Strings that follow each other are one. */
static Node *parse_constant(JinjaParser *p) {
    JinjaValue value = parser_take(p);
    if (value.kind == LARGE_INTEGER) return parser_unsupported(p, "an integer of more than 64 bits");
    if (value.kind != STRING) return constant(p, value);
    while (p->next->kind == LEX_CONSTANT && p->next->value.kind == STRING)
        string_append(p->r, &value.string, parser_take(p).string);
    value.string.buffer = NULL;
    return constant(p, value);
}

static Node *parse_name(JinjaParser *p) {
    String name = parser_name(p);
    if (p->macro && string_is(name, "varargs")) p->macro->takes_varargs = true;
    if (p->macro && string_is(name, "kwargs")) p->macro->takes_kwargs = true;
    return parser_node(p, (Node){.kind = NODE_NAME, .name = name});
}

static bool accept_either(JinjaParser *p, const char *word, const char *other) {
    if (parser_accept(p, word)) return true;
    return parser_accept(p, other);
}

/* After the opening bracket. */
static Node *parse_parenthesized(JinjaParser *p) {
    Node *inside;
    if (parser_sees(p, 0, ")"))
        inside = parser_node(p, (Node){.kind = NODE_TUPLE});
    else
        inside = parse_tuple(p, parse_expression);
    parser_expect(p, ")");
    return inside;
}

Node *parse_primary(JinjaParser *p) {
    if (accept_either(p, "true", "True")) return constant(p, boolean_value(true));
    if (accept_either(p, "false", "False")) return constant(p, boolean_value(false));
    if (accept_either(p, "none", "None")) return constant(p, none());
    if (p->next->kind == LEX_NAME) return parse_name(p);
    if (p->next->kind == LEX_CONSTANT) return parse_constant(p);
    if (parser_accept(p, "["))
        return parser_node(p, (Node){.kind = NODE_LIST, .items = parse_items(p, parse_expression, "]")});
    if (parser_accept(p, "{"))
        return parser_node(p, (Node){.kind = NODE_DICT, .items = parse_items(p, parse_pair, "}")});
    if (!parser_accept(p, "(")) parser_fail_expecting(p, "a value");
    return parse_parenthesized(p);
}

/* ---- What follows a primary ---- */

static Node *parse_argument(JinjaParser *p) {
    if (parser_accept(p, "*")) return parser_node(p, (Node){.kind = NODE_STAR, .subject = parse_expression(p)});
    if (parser_accept(p, "**")) return parser_node(p, (Node){.kind = NODE_DOUBLE_STAR, .subject = parse_expression(p)});
    String keyword = {0};
    if (parser_sees(p, 1, "=")) {
        keyword = parser_name(p);
        parser_expect(p, "=");
    }
    Node *argument = parse_expression(p);
    argument->keyword = keyword;
    return argument;
}

static Node *parse_arguments(JinjaParser *p) {
    if (!parser_accept(p, "(")) return NULL;
    return parse_items(p, parse_argument, ")");
}

static Node *parse_bound(JinjaParser *p) {
    if (parser_sees(p, 0, ":") || parser_sees(p, 0, "]")) return constant(p, none());
    return parse_expression(p);
}

static Node *parse_subscript(JinjaParser *p, Node *subject) {
    Node *node = parser_node(p, (Node){.kind = NODE_ITEM, .subject = subject});
    Node **tail = link_node(&node->items, parse_bound(p));
    if (parser_accept(p, ":")) {
        node->kind = NODE_SLICE;
        tail = link_node(tail, parse_bound(p));
        if (parser_accept(p, ":"))
            link_node(tail, parse_bound(p));
        else
            link_node(tail, constant(p, none()));
    }
    parser_expect(p, "]");
    return node;
}

static Node *parse_after_dot(JinjaParser *p, Node *subject) {
    if (p->next->kind == LEX_CONSTANT && p->next->value.kind == INTEGER)
        return parser_node(p, (Node){.kind = NODE_ITEM, .subject = subject, .items = parse_constant(p)});
    return parser_node(p, (Node){.kind = NODE_ATTRIBUTE, .subject = subject, .name = parser_name(p)});
}

static Node *parse_postfix(JinjaParser *p) {
    Node *node = parse_primary(p);
    for (;;) {
        if (parser_accept(p, "."))
            node = parse_after_dot(p, node);
        else if (parser_accept(p, "["))
            node = parse_subscript(p, node);
        else if (parser_sees(p, 0, "("))
            node = parser_node(p, (Node){.kind = NODE_CALL, .subject = node, .items = parse_arguments(p)});
        else
            return node;
    }
}

/* A sign is a product, which keeps that of -0.0. */
static Node *parse_signed(JinjaParser *p) {
    int sign;
    if (parser_accept(p, "-"))
        sign = -1;
    else if (parser_accept(p, "+"))
        sign = 1;
    else
        return parse_postfix(p);
    Node *number = nested(p, parse_signed);
    Node *factor = constant(p, integer_value(sign));
    return parser_node(p, (Node){.kind = NODE_OPERATION, .op = MULTIPLY, .subject = number, .items = factor});
}

Node *parse_filter(JinjaParser *p, Node *subject) {
    Node *node = parser_node(p, (Node){.kind = NODE_FILTER, .subject = subject, .name = parser_name(p)});
    node->items = parse_arguments(p);
    return node;
}

/* A test's single argument needs no brackets, as in `n is divisibleby 3`. */
static bool sees_bare_argument(const JinjaParser *p) {
    if (p->next->kind == LEX_CONSTANT) return true;
    if (p->next->kind != LEX_NAME) return parser_sees(p, 0, "[") || parser_sees(p, 0, "{");
    return !parser_sees(p, 0, "and") && !parser_sees(p, 0, "or") && !parser_sees(p, 0, "else") &&
           !parser_sees(p, 0, "if");
}

static Node *parse_test(JinjaParser *p, Node *subject) {
    bool negated = parser_accept(p, "not");
    Node *node = parser_node(p, (Node){.kind = NODE_TEST, .subject = subject, .name = parser_name(p)});
    if (sees_bare_argument(p))
        node->items = parse_postfix(p);
    else
        node->items = parse_arguments(p);
    if (!negated) return node;
    return parser_node(p, (Node){.kind = NODE_NOT, .subject = node});
}

static Node *parse_filtered(JinjaParser *p) {
    Node *node = parse_signed(p);
    for (;;) {
        if (parser_accept(p, "|"))
            node = parse_filter(p, node);
        else if (parser_accept(p, "is"))
            node = parse_test(p, node);
        else
            return node;
    }
}

/* ---- Operators ---- */

typedef enum { POWERS, PRODUCTS, CONCATENATIONS, SUMS, COMPARISONS } Precedence;

static const struct {
    const char *spelling;
    Precedence level;
    Operator op;
} operators[] = {
    {"**", POWERS, POWER},
    {"*", PRODUCTS, MULTIPLY},
    {"/", PRODUCTS, DIVIDE},
    {"//", PRODUCTS, FLOOR_DIVIDE},
    {"%", PRODUCTS, MODULO},
    {"~", CONCATENATIONS, CONCATENATE},
    {"+", SUMS, ADD},
    {"-", SUMS, SUBTRACT},
    {"==", COMPARISONS, EQUAL},
    {"!=", COMPARISONS, UNEQUAL},
    {"<", COMPARISONS, LESS},
    {"<=", COMPARISONS, AT_MOST},
    {">", COMPARISONS, GREATER},
    {">=", COMPARISONS, AT_LEAST},
    {"in", COMPARISONS, IN},
    {"not", COMPARISONS, NOT_IN},
};

/* An operation that still lacks its operands; or NULL. */
static Node *accept_operator(JinjaParser *p, Precedence level) {
    for (size_t i = 0; i < COUNT(operators); i++) {
        if (operators[i].level != level) continue;
        if (!parser_accept(p, operators[i].spelling)) continue;
        if (operators[i].op == NOT_IN) parser_expect(p, "in");
        return parser_node(p, (Node){.kind = NODE_OPERATION, .op = operators[i].op});
    }
    return NULL;
}

static Node *parse_arithmetic(JinjaParser *p, Precedence level);

/* What binds tighter than the operators of that level. */
static Node *parse_operand(JinjaParser *p, Precedence level) {
    if (level == POWERS) return parse_filtered(p);
    return parse_arithmetic(p, level - 1);
}

static Node *parse_arithmetic(JinjaParser *p, Precedence level) {
    Node *node = parse_operand(p, level);
    for (;;) {
        Node *operation = accept_operator(p, level);
        if (!operation) return node;
        operation->subject = node;
        operation->items = parse_operand(p, level);
        node = operation;
    }
}

static Node *parse_comparison(JinjaParser *p) {
    Node *first = parse_arithmetic(p, SUMS);
    Node *links = NULL;
    Node **tail = &links;
    for (;;) {
        Node *link = accept_operator(p, COMPARISONS);
        if (!link) break;
        link->items = parse_arithmetic(p, SUMS);
        tail = link_node(tail, link);
    }
    if (!links) return first;
    return parser_node(p, (Node){.kind = NODE_COMPARISON, .subject = first, .items = links});
}

static Node *parse_not(JinjaParser *p) {
    if (!parser_accept(p, "not")) return parse_comparison(p);
    return parser_node(p, (Node){.kind = NODE_NOT, .subject = nested(p, parse_not)});
}

static Node *parse_and(JinjaParser *p) {
    Node *node = parse_not(p);
    while (parser_accept(p, "and"))
        node = parser_node(p, (Node){.kind = NODE_AND, .subject = node, .items = parse_not(p)});
    return node;
}

Node *parse_or(JinjaParser *p) {
    Node *node = parse_and(p);
    while (parser_accept(p, "or"))
        node = parser_node(p, (Node){.kind = NODE_OR, .subject = node, .items = parse_and(p)});
    return node;
}

static Node *parse_conditional(JinjaParser *p) {
    Node *node = nested(p, parse_or);
    while (parser_accept(p, "if")) {
        node = parser_node(p, (Node){.kind = NODE_CONDITIONAL, .body = node, .condition = parse_or(p)});
        if (parser_accept(p, "else"))
            node->otherwise = parse_expression(p);
        else
            node->otherwise = constant(p, undefined());
    }
    return node;
}

Node *parse_expression(JinjaParser *p) { return nested(p, parse_conditional); }
