/* Expressions, from those that bind tightest to those that bind loosest. */
#include "jinja/parser.h"

static Node *constant(Parser *p, Value value) { return parser_node(p, (Node){NODE_CONSTANT, .constant = value}); }

/* For the rules that lead back to themselves. */
static Node *nested(Parser *p, Rule *rule) {
    if (!run_enter(p->r)) return &p->spare;
    Node *node = rule(p);
    run_leave(p->r);
    return node;
}

/* ---- Primaries ---- */

static Node *parse_pair(Parser *p) {
    Node *key = parse_expression(p);
    parser_expect(p, ":");
    key->next = parse_expression(p);
    return key;
}

/* Strings that follow each other are one. */
static Node *parse_constant(Parser *p) {
    Value value = p->next++->value;
    while (value.kind == STRING && p->next->kind == LEX_CONSTANT && p->next->value.kind == STRING)
        string_append(p->r, &value.string, p->next++->value.string);
    if (value.kind == LARGE_INTEGER) return parser_lack(p, "an integer of more than 64 bits");
    if (value.kind == STRING) value.string.buffer = NULL;
    return constant(p, value);
}

static Node *parse_name(Parser *p) {
    String name = parser_name(p);
    if (p->macro && string_is(name, "varargs")) p->macro->takes_varargs = true;
    if (p->macro && string_is(name, "kwargs")) p->macro->takes_kwargs = true;
    return parser_node(p, (Node){NODE_NAME, .name = name});
}

Node *parse_primary(Parser *p) {
    if (parser_accept(p, "true") || parser_accept(p, "True")) return constant(p, boolean_value(true));
    if (parser_accept(p, "false") || parser_accept(p, "False")) return constant(p, boolean_value(false));
    if (parser_accept(p, "none") || parser_accept(p, "None")) return constant(p, none());
    if (p->next->kind == LEX_NAME) return parse_name(p);
    if (p->next->kind == LEX_CONSTANT) return parse_constant(p);
    if (parser_accept(p, "[")) return parser_node(p, (Node){NODE_LIST, .items = parse_items(p, parse_expression, "]")});
    if (parser_accept(p, "{")) return parser_node(p, (Node){NODE_DICT, .items = parse_items(p, parse_pair, "}")});
    if (!parser_accept(p, "(")) parser_complain(p, "a value");
    Node *inside =
        parser_sees(p, 0, ")") ? parser_node(p, (Node){.kind = NODE_TUPLE}) : parse_tuple(p, parse_expression);
    parser_expect(p, ")");
    return inside;
}

/* ---- What follows a primary ---- */

static Node *parse_argument(Parser *p) {
    if (parser_accept(p, "*")) return parser_node(p, (Node){NODE_STAR, .subject = parse_expression(p)});
    if (parser_accept(p, "**")) return parser_node(p, (Node){NODE_STARS, .subject = parse_expression(p)});
    String keyword = parser_sees(p, 1, "=") ? parser_name(p) : (String){0};
    if (keyword.length) parser_expect(p, "=");
    Node *argument = parse_expression(p);
    argument->keyword = keyword;
    return argument;
}

static Node *parse_arguments(Parser *p) { return parser_accept(p, "(") ? parse_items(p, parse_argument, ")") : NULL; }

static Node *parse_bound(Parser *p) {
    return parser_sees(p, 0, ":") || parser_sees(p, 0, "]") ? constant(p, none()) : parse_expression(p);
}

static Node *parse_subscript(Parser *p, Node *subject) {
    Node *node = parser_node(p, (Node){NODE_ITEM, .subject = subject});
    Node **tail = link_node(&node->items, parse_bound(p));
    if (parser_accept(p, ":")) {
        node->kind = NODE_SLICE;
        tail = link_node(tail, parse_bound(p));
        link_node(tail, parser_accept(p, ":") ? parse_bound(p) : constant(p, none()));
    }
    parser_expect(p, "]");
    return node;
}

static Node *parse_after_dot(Parser *p, Node *subject) {
    if (p->next->kind == LEX_CONSTANT && p->next->value.kind == INTEGER)
        return parser_node(p, (Node){NODE_ITEM, .subject = subject, .items = parse_constant(p)});
    return parser_node(p, (Node){NODE_ATTRIBUTE, .subject = subject, .name = parser_name(p)});
}

static Node *parse_postfix(Parser *p) {
    for (Node *node = parse_primary(p);;) {
        if (parser_accept(p, "."))
            node = parse_after_dot(p, node);
        else if (parser_accept(p, "["))
            node = parse_subscript(p, node);
        else if (parser_sees(p, 0, "("))
            node = parser_node(p, (Node){NODE_CALL, .subject = node, .items = parse_arguments(p)});
        else
            return node;
    }
}

/* A sign is a product, which keeps that of -0.0. */
static Node *parse_signed(Parser *p) {
    int sign = parser_accept(p, "-") ? -1 : parser_accept(p, "+");
    if (!sign) return parse_postfix(p);
    Node *number = nested(p, parse_signed);
    return parser_node(p,
                       (Node){NODE_OPERATION, MULTIPLY, .subject = number, .items = constant(p, integer_value(sign))});
}

Node *parse_filter(Parser *p, Node *subject) {
    Node *node = parser_node(p, (Node){NODE_FILTER, .subject = subject, .name = parser_name(p)});
    node->items = parse_arguments(p);
    return node;
}

/* A single argument needs no brackets, as in `n is divisibleby 3`. */
static Node *parse_test(Parser *p, Node *subject) {
    bool negated = parser_accept(p, "not");
    Node *node = parser_node(p, (Node){NODE_TEST, .subject = subject, .name = parser_name(p)});
    bool bare = p->next->kind == LEX_NAME
                    ? !parser_sees(p, 0, "and") && !parser_sees(p, 0, "or") && !parser_sees(p, 0, "else") &&
                          !parser_sees(p, 0, "if")
                    : p->next->kind == LEX_CONSTANT || parser_sees(p, 0, "[") || parser_sees(p, 0, "{");
    node->items = bare ? parse_postfix(p) : parse_arguments(p);
    return negated ? parser_node(p, (Node){NODE_NOT, .subject = node}) : node;
}

static Node *parse_filtered(Parser *p) {
    for (Node *node = parse_signed(p);;) {
        if (parser_accept(p, "|"))
            node = parse_filter(p, node);
        else if (parser_accept(p, "is"))
            node = parse_test(p, node);
        else
            return node;
    }
}

/* ---- Operators ---- */

typedef enum { POWERS, PRODUCTS, CONCATENATIONS, SUMS, COMPARISONS } Level;

static const struct {
    const char *spelling;
    Level level;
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
static Node *accept_operator(Parser *p, Level level) {
    for (size_t i = 0; i < COUNT(operators); i++) {
        if (operators[i].level != level || !parser_accept(p, operators[i].spelling)) continue;
        if (operators[i].op == NOT_IN) parser_expect(p, "in");
        return parser_node(p, (Node){NODE_OPERATION, .op = operators[i].op});
    }
    return NULL;
}

static Node *parse_arithmetic(Parser *p, Level level) {
    Node *node = level == POWERS ? parse_filtered(p) : parse_arithmetic(p, level - 1);
    for (Node *operation; (operation = accept_operator(p, level)); node = operation) {
        operation->subject = node;
        operation->items = level == POWERS ? parse_filtered(p) : parse_arithmetic(p, level - 1);
    }
    return node;
}

static Node *parse_comparison(Parser *p) {
    Node *first = parse_arithmetic(p, SUMS), *links = NULL, **tail = &links;
    for (Node *link; (link = accept_operator(p, COMPARISONS)); tail = link_node(tail, link))
        link->items = parse_arithmetic(p, SUMS);
    return links ? parser_node(p, (Node){NODE_CHAIN, .subject = first, .items = links}) : first;
}

static Node *parse_not(Parser *p) {
    if (!parser_accept(p, "not")) return parse_comparison(p);
    return parser_node(p, (Node){NODE_NOT, .subject = nested(p, parse_not)});
}

static Node *parse_and(Parser *p) {
    Node *node = parse_not(p);
    while (parser_accept(p, "and"))
        node = parser_node(p, (Node){NODE_AND, .subject = node, .items = parse_not(p)});
    return node;
}

Node *parse_or(Parser *p) {
    Node *node = parse_and(p);
    while (parser_accept(p, "or"))
        node = parser_node(p, (Node){NODE_OR, .subject = node, .items = parse_and(p)});
    return node;
}

static Node *parse_choice(Parser *p) {
    Node *node = nested(p, parse_or);
    while (parser_accept(p, "if")) {
        node = parser_node(p, (Node){NODE_CHOICE, .body = node, .condition = parse_or(p)});
        node->otherwise = parser_accept(p, "else") ? parse_expression(p) : constant(p, undefined());
    }
    return node;
}

Node *parse_expression(Parser *p) { return nested(p, parse_choice); }
