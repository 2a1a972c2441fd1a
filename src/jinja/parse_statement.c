/* Statements. Each rule starts after its tag's word, and stops before the %} of its last tag. */
#include "jinja/parser.h"

static Node *parse_statements(JinjaParser *p);

static Node *print(JinjaParser *p, Node *subject) {
    return parser_node(p, (Node){.kind = NODE_PRINT, .subject = subject});
}

/* From the %} of one tag to just before the word of the tag that ends the body. */
static Node *parse_body(JinjaParser *p, const char *end) {
    parser_expect(p, "%}");
    Node *body = parse_statements(p);
    if (!parser_accept(p, "{%")) parser_expect(p, end);
    return body;
}

static Node *parse_whole_body(JinjaParser *p, const char *end) {
    Node *body = parse_body(p, end);
    parser_expect(p, end);
    return body;
}

static void check_target(JinjaParser *p, const Node *target) {
    if (target->kind != NODE_NAME && target->kind != NODE_TUPLE) run_fail(p->r, "only a name can be given a value");
    for (const Node *item = target->items; item && running(p->r); item = item->next)
        check_target(p, item);
}

static Node *parse_target(JinjaParser *p) {
    Node *target = parse_tuple(p, parse_primary);
    check_target(p, target);
    return target;
}

static Node *parse_if(JinjaParser *p) {
    Node *first = NULL;
    Node **tail = &first;
    do {
        Node *branch = parser_node(p, (Node){.kind = NODE_IF, .condition = parse_tuple(p, parse_or)});
        *tail = branch;
        branch->body = parse_body(p, "endif");
        tail = &branch->otherwise;
    } while (parser_accept(p, "elif"));
    if (parser_accept(p, "else")) *tail = parse_body(p, "endif");
    parser_expect(p, "endif");
    return first;
}

static Node *parse_for(JinjaParser *p) {
    Node *node = parser_node(p, (Node){.kind = NODE_FOR, .target = parse_target(p)});
    parser_expect(p, "in");
    node->subject = parse_tuple(p, parse_or);
    if (parser_accept(p, "if")) node->condition = parse_expression(p);
    node->is_recursive = parser_accept(p, "recursive");
    bool was_in_loop = p->in_loop;
    p->in_loop = true;
    node->body = parse_body(p, "endfor");
    p->in_loop = was_in_loop;
    if (parser_accept(p, "else")) node->otherwise = parse_body(p, "endfor");
    parser_expect(p, "endfor");
    return node;
}

static Node *parse_jump(JinjaParser *p, NodeKind kind) {
    if (!p->in_loop) run_fail(p->r, "break and continue need a loop around them");
    return parser_node(p, (Node){.kind = kind});
}

static Node *parse_break(JinjaParser *p) { return parse_jump(p, NODE_BREAK); }
static Node *parse_continue(JinjaParser *p) { return parse_jump(p, NODE_CONTINUE); }

/* The text of a body, through the filters that its tag names. */
static Node *parse_capture(JinjaParser *p, bool starts_with_filter, const char *end) {
    Node *capture = parser_node(p, (Node){.kind = NODE_CAPTURE});
    Node *node = capture;
    if (starts_with_filter) node = parse_filter(p, node);
    while (parser_accept(p, "|"))
        node = parse_filter(p, node);
    capture->body = parse_whole_body(p, end);
    return node;
}

static Node *parse_filter_block(JinjaParser *p) { return print(p, parse_capture(p, true, "endfilter")); }

/* Transformers' mark around what the model is trained to say. */
static Node *parse_generation(JinjaParser *p) { return print(p, parse_capture(p, false, "endgeneration")); }

static Node *parse_set(JinjaParser *p) {
    Node *node = parser_node(p, (Node){.kind = NODE_SET, .target = parse_target(p)});
    if (parser_accept(p, "."))
        node->target = parser_node(p, (Node){.kind = NODE_ATTRIBUTE, .subject = node->target, .name = parser_name(p)});
    if (parser_accept(p, "="))
        node->subject = parse_tuple(p, parse_expression);
    else
        node->subject = parse_capture(p, false, "endset");
    return node;
}

static Node *parse_with(JinjaParser *p) {
    Node *node = parser_node(p, (Node){.kind = NODE_WITH});
    node->target = parser_node(p, (Node){.kind = NODE_TUPLE});
    node->subject = parser_node(p, (Node){.kind = NODE_TUPLE});
    Node **targets = &node->target->items;
    Node **values = &node->subject->items;
    if (!parser_sees(p, 0, "%}")) {
        do {
            targets = link_node(targets, parse_target(p));
            parser_expect(p, "=");
            values = link_node(values, parse_expression(p));
        } while (parser_accept(p, ","));
    }
    node->body = parse_whole_body(p, "endwith");
    return node;
}

/* ---- Macros ---- */

static Node *parse_parameter(JinjaParser *p) {
    Node *node = parser_node(p, (Node){.kind = NODE_NAME, .name = parser_name(p)});
    if (parser_accept(p, "=")) node->subject = parse_expression(p);
    return node;
}

static Node *parse_signature(JinjaParser *p, String name) {
    Node *macro = parser_node(p, (Node){.kind = NODE_MACRO, .name = name});
    if (parser_accept(p, "(")) macro->items = parse_items(p, parse_parameter, ")");
    return macro;
}

static void parse_macro_body(JinjaParser *p, Node *macro, const char *end) {
    bool was_in_loop = p->in_loop;
    Node *outer_macro = p->macro;
    p->in_loop = false;
    p->macro = macro;
    macro->body = parse_whole_body(p, end);
    p->in_loop = was_in_loop;
    p->macro = outer_macro;
}

static Node *parse_macro(JinjaParser *p) {
    Node *name = parser_node(p, (Node){.kind = NODE_NAME, .name = parser_name(p)});
    Node *macro = parse_signature(p, name->name);
    parse_macro_body(p, macro, "endmacro");
    return parser_node(p, (Node){.kind = NODE_SET, .target = name, .subject = macro});
}

/* The body becomes the call's argument `caller`. */
static Node *parse_call(JinjaParser *p) {
    String name = string_from(p->r, str_of("caller"), 0);
    name.buffer = NULL;
    Node *caller = parse_signature(p, name);
    Node *call = parse_expression(p);
    if (call->kind != NODE_CALL) run_fail(p->r, "a call block needs a call");
    parse_macro_body(p, caller, "endcall");
    caller->keyword = name;
    caller->next = call->items;
    call->items = caller;
    return print(p, call);
}

/* ---- Tags ---- */

/* `end` is the word that ends the tag's body, or NULL if it has none. */
static Node *parse_unsupported_tag(JinjaParser *p, const char *word, const char *end) {
    Node *unsupported = parser_unsupported(p, arena_format(&p->r->arena, p->r->err, "the tag '%s'", word));
    while (running(p->r) && p->next->kind != LEX_END && !parser_sees(p, 0, "%}"))
        p->next++;
    if (end) {
        parse_whole_body(p, end);
        if (p->next->kind == LEX_NAME) parser_name(p); /* a block may repeat its name */
    }
    return print(p, unsupported);
}

static const struct {
    const char *word;
    ParseRule *rule; /* NULL for one that we lack */
    const char *end; /* of the body of such a one */
} tags[] = {
    {.word = "if", .rule = parse_if},
    {.word = "for", .rule = parse_for},
    {.word = "break", .rule = parse_break},
    {.word = "continue", .rule = parse_continue},
    {.word = "set", .rule = parse_set},
    {.word = "with", .rule = parse_with},
    {.word = "filter", .rule = parse_filter_block},
    {.word = "generation", .rule = parse_generation},
    {.word = "macro", .rule = parse_macro},
    {.word = "call", .rule = parse_call},
    {.word = "include"},
    {.word = "import"},
    {.word = "from"},
    {.word = "extends"},
    {.word = "block", .end = "endblock"},
    {.word = "autoescape", .end = "endautoescape"},
};

/* NULL before the end, and before a tag that starts nothing. */
static Node *parse_statement(JinjaParser *p) {
    if (p->next->kind == LEX_TEXT)
        return print(p, parser_node(p, (Node){.kind = NODE_CONSTANT, .constant = parser_take(p)}));
    if (parser_accept(p, "{{")) {
        Node *node = print(p, parse_tuple(p, parse_expression));
        parser_expect(p, "}}");
        return node;
    }
    for (size_t i = 0; i < COUNT(tags); i++) {
        if (!parser_sees(p, 1, tags[i].word)) continue;
        parser_expect(p, "{%");
        parser_expect(p, tags[i].word);
        Node *node;
        if (tags[i].rule)
            node = tags[i].rule(p);
        else
            node = parse_unsupported_tag(p, tags[i].word, tags[i].end);
        parser_expect(p, "%}");
        return node;
    }
    return NULL;
}

static Node *parse_statements(JinjaParser *p) {
    Node *first = NULL;
    Node **tail = &first;
    if (!run_enter(p->r)) return NULL;
    while (running(p->r)) {
        Node *node = parse_statement(p);
        if (!node) break;
        tail = link_node(tail, node);
    }
    run_leave(p->r);
    return first;
}

Node *parse_template(JinjaRun *r, Str source) {
    Lexemes lexemes = {0};
    lex(r, source, &lexemes);
    JinjaParser p = {.r = r, .next = lexemes.at};
    Node *body = parse_statements(&p);
    if (parser_accept(&p, "{%")) parser_fail_expecting(&p, "a tag that starts a statement");
    free(lexemes.at);
    return running(r) ? body : NULL;
}
