/* What the parsers of expressions and of statements share. After an error the input seems to be at its end. */
#ifndef JINJA_PARSER_H
#define JINJA_PARSER_H

#include "jinja/lexer.h"
#include "jinja/syntax.h"

typedef struct {
    JinjaRun *r;
    const Lexeme *next;
    bool in_loop;
    Node *macro; /* the innermost one whose body is being parsed; or NULL */
    Node poison; /* stands for each node that is made after an error */
} JinjaParser;

/* Moves past the next lexeme, which must not be the last, and gives its value. */
static inline JinjaValue parser_take(JinjaParser *p) {
    assert(p->next->kind != LEX_END);
    JinjaValue value = p->next->value;
    p->next++;
    return value;
}

/* `word` is the spelling of a name or a symbol. */
bool parser_sees(const JinjaParser *p, size_t ahead, const char *word);
bool parser_accept(JinjaParser *p, const char *word);
void parser_expect(JinjaParser *p, const char *word);
void parser_fail_expecting(JinjaParser *p, const char *wanted);
String parser_name(JinjaParser *p);
Node *parser_node(JinjaParser *p, Node node); /* never NULL */
Node *parser_unsupported(JinjaParser *p, const char *what);

/* Links `node` in at `tail`, and gives the place for the next. */
static inline Node **link_node(Node **tail, Node *node) {
    *tail = node;
    return &node->next;
}

typedef Node *ParseRule(JinjaParser *p);

Node *parse_expression(JinjaParser *p);
Node *parse_or(JinjaParser *p);      /* an expression that stops before `if` */
Node *parse_primary(JinjaParser *p); /* a name, a constant, or something in brackets */
Node *parse_filter(JinjaParser *p, Node *subject);

/* One of `rule`, or with commas a tuple of them. */
Node *parse_tuple(JinjaParser *p, ParseRule *rule);

/* Those of `rule` that stand before `close`, parted by commas. */
Node *parse_items(JinjaParser *p, ParseRule *rule, const char *close);

#endif
