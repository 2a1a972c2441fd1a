/* What the parsers of expressions and of statements share. After an error the input seems to be at its end. */
#ifndef JINJA_PARSER_H
#define JINJA_PARSER_H

#include "jinja/lexer.h"
#include "jinja/syntax.h"

typedef struct {
    Run *r;
    const Lexeme *next;
    bool in_loop;
    Node *macro; /* the innermost one whose body is being parsed; or NULL */
    Node poison; /* stands for each node that is made after an error */
} Parser;

/* Moves past the next lexeme, which must not be the last, and gives its value. */
static inline Value parser_take(Parser *p) {
    assert(p->next->kind != LEX_END);
    Value value = p->next->value;
    p->next++;
    return value;
}

/* `word` is the spelling of a name or a symbol. */
bool parser_sees(const Parser *p, size_t ahead, const char *word);
bool parser_accept(Parser *p, const char *word);
void parser_expect(Parser *p, const char *word);
void parser_complain(Parser *p, const char *wanted);
String parser_name(Parser *p);
Node *parser_node(Parser *p, Node node); /* never NULL */
Node *parser_lack(Parser *p, const char *what);

/* Links `node` in at `tail`, and gives the place for the next. */
static inline Node **link_node(Node **tail, Node *node) {
    *tail = node;
    return &node->next;
}

typedef Node *Rule(Parser *p);

Node *parse_expression(Parser *p);
Node *parse_or(Parser *p);      /* an expression that stops before `if` */
Node *parse_primary(Parser *p); /* a name, a constant, or something in brackets */
Node *parse_filter(Parser *p, Node *subject);

/* One of `rule`, or with commas a tuple of them. */
Node *parse_tuple(Parser *p, Rule *rule);

/* Those of `rule` that stand before `close`, parted by commas. */
Node *parse_items(Parser *p, Rule *rule, const char *close);

#endif
