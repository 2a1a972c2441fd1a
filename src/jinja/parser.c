#include "jinja/parser.h"

#include "jinja/print.h"

bool parser_sees(const JinjaParser *p, size_t ahead, const char *word) {
    assert(ahead <= 1); /* any further might be past LEX_END */
    if (!running(p->r) || p->next->kind == LEX_END) return false;
    const Lexeme *lexeme = &p->next[ahead];
    return (lexeme->kind == LEX_NAME || lexeme->kind == LEX_SYMBOL) && string_is(lexeme->value.string, word);
}

bool parser_accept(JinjaParser *p, const char *word) {
    if (!parser_sees(p, 0, word)) return false;
    p->r->line = p->next->line;
    p->next++;
    return true;
}

void parser_fail_expecting(JinjaParser *p, const char *wanted) {
    if (!running(p->r)) return;
    p->r->line = p->next->line;
    if (p->next->kind == LEX_END)
        run_fail(p->r, "expected %s, but the template ends", wanted);
    else
        run_fail(p->r, "expected %s, but found '%.40s'", wanted, string_utf8(p->r, value_text(p->r, p->next->value)));
}

void parser_expect(JinjaParser *p, const char *word) {
    if (parser_accept(p, word)) return;
    if (running(p->r)) parser_fail_expecting(p, arena_format(&p->r->arena, p->r->err, "'%s'", word));
}

String parser_name(JinjaParser *p) {
    if (p->next->kind != LEX_NAME) parser_fail_expecting(p, "a name");
    if (!running(p->r)) return (String){0};
    p->r->line = p->next->line;
    return parser_take(p).string;
}

Node *parser_node(JinjaParser *p, Node node) {
    Node *kept = run_allocate(p->r, 1, sizeof *kept);
    if (!kept) return &p->poison;
    *kept = node;
    kept->line = p->r->line;
    return kept;
}

Node *parser_unsupported(JinjaParser *p, const char *what) {
    return parser_node(p, (Node){.kind = NODE_UNSUPPORTED, .name = string_from(p->r, str_of(what), 0)});
}

Node *parse_items(JinjaParser *p, ParseRule *rule, const char *close) {
    Node *items = NULL;
    Node **tail = &items;
    while (running(p->r) && !parser_sees(p, 0, close)) {
        Node *item = rule(p);
        tail = link_node(tail, item);
        bool is_pair = item->next && running(p->r);
        if (is_pair) tail = &item->next->next;
        if (!parser_accept(p, ",")) break;
    }
    parser_expect(p, close);
    return items;
}

static bool ends_tuple(const JinjaParser *p) {
    return !running(p->r) || parser_sees(p, 0, ")") || parser_sees(p, 0, "}}") || parser_sees(p, 0, "%}") ||
           parser_sees(p, 0, "in");
}

Node *parse_tuple(JinjaParser *p, ParseRule *rule) {
    Node *first = rule(p);
    Node **tail = &first->next;
    if (!parser_sees(p, 0, ",")) return first;
    while (parser_accept(p, ",")) {
        if (ends_tuple(p)) break;
        tail = link_node(tail, rule(p));
    }
    return parser_node(p, (Node){.kind = NODE_TUPLE, .items = first});
}
