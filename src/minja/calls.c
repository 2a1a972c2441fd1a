/* Filters, tests, methods and functions. A row says how one is written; one that has no row has no equivalent. */
#include "jinja/builtin.h"
#include "minja/writer.h"

/* One use of a built-in. */
typedef struct {
    const Node *node, *self, *arguments;
    BuiltinRole role;
    String name;
} BuiltinUse;

typedef struct {
    const char *names; /* parted by spaces */
    unsigned roles;
    StaticType gives;
    const char *pattern;                                  /* for `put`, with self and then the arguments */
    bool (*write)(MinjaWriter *w, const BuiltinUse *use); /* in its place; false if this use has no equivalent */
} BuiltinRewrite;

/* An operand of unknown kind may have any method. */
enum { METHOD = OF_STRING };

static void put_argument(MinjaWriter *w, const Node *argument) {
    if (argument->keyword.length) put(w, "$w=", argument->keyword);
    put(w, "$v", argument);
}

void put_arguments(MinjaWriter *w, const Node *items) {
    for (const Node *item = items; item; item = item->next) {
        put(w, ", ");
        put_argument(w, item);
    }
}

/* ---- Filters that apply another ---- */

/* Defines a macro that applies the filter or test that `name` holds, and writes it and a list of its arguments. With no
 * name, the macro gives what it is given. */
static void put_callback(MinjaWriter *w, NodeKind kind, const Node *name) {
    static const char *const parameters[MAX_PARAMETERS] = {"a", "b", "c", "d"};
    Node item = {.kind = NODE_NAME, .name = string_of(w, "item")};
    Node passed[MAX_PARAMETERS];
    Node applied = item;
    if (name) applied = (Node){.kind = kind, .line = name->line, .subject = &item, .name = name->constant.string};
    const Node *arguments = name ? name->next : NULL;
    Node **tail = &applied.items;
    size_t count = 0;
    for (const Node *argument = arguments; argument && count < MAX_PARAMETERS; argument = argument->next) {
        passed[count] =
            (Node){.kind = NODE_NAME, .name = string_of(w, parameters[count]), .keyword = argument->keyword};
        *tail = &passed[count];
        tail = &passed[count].next;
        count++;
    }

    Text macro = {.err = w->r->err};
    Text *out = w->out;
    const MinjaScope *scope = w->scope;
    int number = new_number(w);
    w->out = &macro;
    w->scope = NULL;
    put(w, "\n{%- macro _step$d(item, a=0, b=0, c=0, d=0) %}{%- set _result.value = $v %}{%- endmacro %}", number,
        &applied);
    w->out = out;
    w->scope = scope;
    text_append(&w->callbacks, text_str(&macro));
    free(macro.at);
    put(w, "_step$d, ", number);
    put_items(w, arguments);
}

static void put_items_if_any(MinjaWriter *w, const Node *node) {
    put(w, infer_type(w, node) == TYPE_LIST ? "$v" : VALUE_OF("_list_if_any($v)"), node);
}

static bool write_map(MinjaWriter *w, const BuiltinUse *use) {
    bool by_attribute = !use->arguments || use->arguments->keyword.length;
    if (!by_attribute && !is_constant_string(use->arguments)) return false;
    put(w, by_attribute ? "(_map_attribute(" : "(_map(");
    put_items_if_any(w, use->self);
    if (by_attribute) {
        put_arguments(w, use->arguments);
    } else {
        put(w, ", ");
        put_callback(w, NODE_FILTER, use->arguments);
    }
    put(w, ") or _result.value)");
    return true;
}

static bool write_select(MinjaWriter *w, const BuiltinUse *use) {
    bool by_attribute = string_is_among(use->name, "selectattr rejectattr");
    if (by_attribute && !use->arguments) return false;
    const Node *test = by_attribute ? use->arguments->next : use->arguments;
    if (test && !is_constant_string(test)) return false;
    put(w, "(_select(");
    put_items_if_any(w, use->self);
    put(w, by_attribute ? ", $v" : ", _none", use->arguments);
    put(w, string_has_at(use->name, 0, "select") ? ", true, " : ", false, ");
    put_callback(w, NODE_TEST, test);
    put(w, ") or _result.value)");
    return true;
}

/* ---- Others that depend on their operands ---- */

static bool write_percent_format(MinjaWriter *w, const BuiltinUse *use) {
    return put_percent_format(w, use->self, use->arguments);
}
static bool write_brace_format(MinjaWriter *w, const BuiltinUse *use) {
    return put_brace_format(w, use->self, use->arguments);
}

/* minja's own is quick, but lays out only one line as Python does. */
static bool write_json(MinjaWriter *w, const BuiltinUse *use) {
    bool is_plain = true;
    for (const Node *option = use->arguments; option; option = option->next) {
        bool is_false = option->kind == NODE_CONSTANT && option->constant.kind == BOOLEAN && !option->constant.integer;
        if (!is_false || string_is(option->keyword, "indent")) is_plain = false;
    }
    put(w, is_plain ? "_json($v)" : "_tojson($v$a)", use->self, use->arguments);
    return true;
}

bool is_arguments_of_a_tool(MinjaWriter *w, const Node *node) {
    if (node->kind == NODE_NAME) return is_listed(w, w->arguments, node->name);
    if (node->kind == NODE_ATTRIBUTE) return string_is(node->name, "arguments");
    return node->kind == NODE_ITEM && is_constant_string(node->items) &&
           string_is(node->items->constant.string, "arguments");
}

/* minja cannot parse JSON, but GenAI parses a call's arguments for a template that fails on text. */
static bool write_from_json(MinjaWriter *w, const BuiltinUse *use) {
    if (!is_arguments_of_a_tool(w, use->self)) note_unsupported(w, use->node, "the filter ", use->name);
    put(w, VALUE_OF("_from_json($v)"), use->self);
    return true;
}

/* Markup is escaped only once. */
static bool write_escape(MinjaWriter *w, const BuiltinUse *use) {
    put(w, infer_type(w, use->self) == TYPE_MARKUP ? "$v" : "_escape($t)", use->self);
    return true;
}

/* To minja, a test of a function is a function again, and so is true. */
static bool write_defined(MinjaWriter *w, const BuiltinUse *use) {
    const char *negation = string_is(use->name, "defined") ? "not not" : "not";
    put(w, "($s ($v is defined))", negation, use->self);
    return true;
}

static bool write_comparison(MinjaWriter *w, const BuiltinUse *use) {
    if (!use->arguments) return false;
    const Builtin *builtin = builtin_find(w->r, TEST, use->name);
    Node link = {.kind = NODE_OPERATION, .op = builtin ? builtin->variant : EQUAL, .items = (Node *)use->arguments};
    Node chain = {.kind = NODE_COMPARISON, .subject = (Node *)use->self, .items = &link};
    put(w, "$v", &chain);
    return true;
}

static bool write_cycle(MinjaWriter *w, const BuiltinUse *use) {
    put(w, "(_cycle($v, ", use->self);
    put_items(w, use->arguments);
    put(w, ") or _result.value)");
    return true;
}

static bool write_function(MinjaWriter *w, const BuiltinUse *use) {
    put(w, "$w(", use->name);
    for (const Node *argument = use->arguments; argument; argument = argument->next) {
        if (argument != use->arguments) put(w, ", ");
        put_argument(w, argument);
    }
    put(w, ")");
    return true;
}

static bool write_namespace(MinjaWriter *w, const BuiltinUse *use) {
    const Node *first = use->arguments;
    if (first && !first->keyword.length && !first->next) {
        put(w, "namespace(**$v)", first);
        return true;
    }
    for (const Node *argument = first; argument; argument = argument->next)
        if (!argument->keyword.length || !is_identifier(argument->keyword)) return false;
    return write_function(w, use);
}

static bool write_dict(MinjaWriter *w, const BuiltinUse *use) {
    for (const Node *argument = use->arguments; argument; argument = argument->next)
        if (!argument->keyword.length) return false;
    put(w, "{");
    for (const Node *argument = use->arguments; argument; argument = argument->next)
        put(w, argument == use->arguments ? "$q: $v" : ", $q: $v", argument->keyword, argument);
    put(w, "}");
    return true;
}

/* ---- The table ---- */

static const BuiltinRewrite rewrites[] = {
    /* names, roles, gives, pattern, write */
    {"string", FILTER, TYPE_TEXT, "$t", NULL},
    {"safe", FILTER, TYPE_MARKUP, "$t", NULL},
    {"escape e", FILTER, TYPE_MARKUP, NULL, write_escape},
    {"trim", FILTER, TYPE_TEXT, "_strip($t$a)", NULL},
    {"strip", METHOD, TYPE_TEXT, "_strip($u$a)", NULL},
    {"lstrip", METHOD, TYPE_TEXT, "_lstrip($u$a)", NULL},
    {"rstrip", METHOD, TYPE_TEXT, "_rstrip($u$a)", NULL},
    {"lower", FILTER | METHOD, TYPE_TEXT, "_lower($t)", NULL},
    {"upper", FILTER | METHOD, TYPE_TEXT, "_upper($t)", NULL},
    {"capitalize", FILTER | METHOD, TYPE_TEXT, "_capitalize($t)", NULL},
    {"title", FILTER, TYPE_TEXT, "_title($t)", NULL},
    {"title", METHOD, TYPE_TEXT, "_title($u, true)", NULL},
    {"isdigit isdecimal", METHOD, TYPE_BOOLEAN, BOOLEAN_OF("_isdigit($u)"), NULL},
    {"isspace", METHOD, TYPE_BOOLEAN, BOOLEAN_OF("_isspace($u)"), NULL},
    {"islower", METHOD, TYPE_BOOLEAN, BOOLEAN_OF("_islower($u)"), NULL},
    {"isupper", METHOD, TYPE_BOOLEAN, BOOLEAN_OF("_isupper($u)"), NULL},
    {"lower", TEST, TYPE_BOOLEAN, BOOLEAN_OF("_islower($t)"), NULL},
    {"upper", TEST, TYPE_BOOLEAN, BOOLEAN_OF("_isupper($t)"), NULL},
    {"startswith", METHOD, TYPE_BOOLEAN, BOOLEAN_OF("_startswith($u$a)"), NULL},
    {"endswith", METHOD, TYPE_BOOLEAN, BOOLEAN_OF("_endswith($u$a)"), NULL},
    {"removeprefix", METHOD, TYPE_TEXT, "_removeprefix($u$a)", NULL},
    {"removesuffix", METHOD, TYPE_TEXT, "_removesuffix($u$a)", NULL},
    {"find", METHOD, TYPE_NUMBER, VALUE_OF("_find($u$a)"), NULL},
    {"rfind", METHOD, TYPE_NUMBER, VALUE_OF("_rfind($u$a)"), NULL},
    {"index", METHOD, TYPE_NUMBER, VALUE_OF("_index($u$a)"), NULL},
    {"rindex", METHOD, TYPE_NUMBER, VALUE_OF("_found(" VALUE_OF("_rfind($u$a)") ")"), NULL},
    {"count", METHOD, TYPE_NUMBER, VALUE_OF("_count($u$a)"), NULL},
    {"replace", FILTER | METHOD, TYPE_TEXT, "_replace($t$a)", NULL},
    {"split", METHOD, TYPE_LIST, VALUE_OF("_split($u$a)"), NULL},
    {"rsplit", METHOD, TYPE_LIST, VALUE_OF("_rsplit($u$a)"), NULL},
    {"splitlines", METHOD, TYPE_LIST, VALUE_OF("_splitlines($u$a)"), NULL},
    {"join", METHOD, TYPE_TEXT, "_join_with($u$a)", NULL},
    {"indent", FILTER, TYPE_TEXT, "_indent($t$a)", NULL},
    {"format", FILTER, TYPE_TEXT, NULL, write_percent_format},
    {"format", METHOD, TYPE_TEXT, NULL, write_brace_format},

    {"length count", FILTER, TYPE_NUMBER, VALUE_OF("_length($v)"), NULL},
    {"list", FILTER, TYPE_LIST, "$l", NULL},
    {"first", FILTER, TYPE_UNKNOWN, VALUE_OF("_item($l, 0)"), NULL},
    {"last", FILTER, TYPE_UNKNOWN, VALUE_OF("_item($l, -1)"), NULL},
    {"reverse", FILTER, TYPE_UNKNOWN, VALUE_OF("_reverse($v)"), NULL},
    {"join", FILTER, TYPE_TEXT, "_join($l$a)", NULL},
    {"sum", FILTER, TYPE_UNKNOWN, VALUE_OF("_sum($l$a)"), NULL},
    {"min", FILTER, TYPE_UNKNOWN, VALUE_OF("_extreme(false, $l$a)"), NULL},
    {"max", FILTER, TYPE_UNKNOWN, VALUE_OF("_extreme(true, $l$a)"), NULL},
    {"unique", FILTER, TYPE_LIST, VALUE_OF("_unique($l$a)"), NULL},
    {"sort", FILTER, TYPE_LIST, VALUE_OF("_sort($l$a)"), NULL},
    {"map", FILTER, TYPE_LIST, NULL, write_map},
    {"select reject selectattr rejectattr", FILTER, TYPE_LIST, NULL, write_select},
    {"copy", METHOD, TYPE_UNKNOWN, VALUE_OF("_copy($u)"), NULL},
    {"append", METHOD, TYPE_UNKNOWN, VALUE_OF("_append($u$a)"), NULL},
    {"extend", METHOD, TYPE_UNKNOWN, VALUE_OF("_extend($u$a)"), NULL},
    {"insert", METHOD, TYPE_UNKNOWN, VALUE_OF("_insert($u$a)"), NULL},
    {"pop", METHOD, TYPE_UNKNOWN, VALUE_OF("_pop($u$a)"), NULL},
    {"cycle", METHOD, TYPE_UNKNOWN, NULL, write_cycle},

    {"items", FILTER | METHOD, TYPE_LIST, VALUE_OF("_items($v)"), NULL},
    {"keys", METHOD, TYPE_LIST, "$l", NULL},
    {"values", METHOD, TYPE_LIST, VALUE_OF("_values($v)"), NULL},
    {"dictsort", FILTER, TYPE_LIST, VALUE_OF("_dictsort($v$a)"), NULL},
    {"get", METHOD, TYPE_UNKNOWN, VALUE_OF("_get($u$a)"), NULL},
    {"tojson", FILTER, TYPE_TEXT, NULL, write_json},
    {"from_json", FILTER, TYPE_UNKNOWN, NULL, write_from_json},

    {"default d", FILTER, TYPE_UNKNOWN, VALUE_OF("_default($v$a)"), NULL},
    {"int", FILTER, TYPE_UNKNOWN, VALUE_OF("_int($v$a)"), NULL},
    {"float", FILTER, TYPE_UNKNOWN, VALUE_OF("_float($v$a)"), NULL},
    {"abs", FILTER, TYPE_NUMBER, VALUE_OF("_abs($u)"), NULL},

    {"defined undefined", TEST, TYPE_BOOLEAN, NULL, write_defined},
    {"none", TEST, TYPE_BOOLEAN, "($v == _none)", NULL},
    {"boolean", TEST, TYPE_BOOLEAN, "($u is boolean)", NULL},
    {"integer", TEST, TYPE_BOOLEAN, "($u is integer)", NULL},
    {"string", TEST, TYPE_BOOLEAN, "($u is string)", NULL},
    {"mapping", TEST, TYPE_BOOLEAN, "($u is mapping)", NULL},
    {"float", TEST, TYPE_BOOLEAN, BOOLEAN_OF("_is_float($u)"), NULL},
    {"number", TEST, TYPE_BOOLEAN, BOOLEAN_OF("_is_number($u)"), NULL},
    {"sequence iterable", TEST, TYPE_BOOLEAN, BOOLEAN_OF("_is_iterable($v)"), NULL},
    {"true", TEST, TYPE_BOOLEAN, BOOLEAN_OF("_is_same($u, true)"), NULL},
    {"false", TEST, TYPE_BOOLEAN, BOOLEAN_OF("_is_same($u, false)"), NULL},
    {"sameas", TEST, TYPE_BOOLEAN, BOOLEAN_OF("_is_same($v$a)"), NULL},
    {"even", TEST, TYPE_BOOLEAN, "(" VALUE_OF("_modulo($u, 2)") " == 0)", NULL},
    {"odd", TEST, TYPE_BOOLEAN, "(" VALUE_OF("_modulo($u, 2)") " == 1)", NULL},
    {"divisibleby", TEST, TYPE_BOOLEAN, "(" VALUE_OF("_modulo($u$a)") " == 0)", NULL},
    {"eq equalto == ne != lt lessthan < le <= gt greaterthan > ge >= in", TEST, TYPE_BOOLEAN, NULL, write_comparison},

    {"range", FUNCTION, TYPE_LIST, NULL, write_function},
    {"raise_exception strftime_now", FUNCTION, TYPE_TEXT, NULL, write_function},
    {"namespace", FUNCTION, TYPE_UNKNOWN, NULL, write_namespace},
    {"dict", FUNCTION, TYPE_UNKNOWN, NULL, write_dict},
};

/* ---- Uses ---- */

/* Its role is 0 for the call of a macro. */
static BuiltinUse use_of(MinjaWriter *w, const Node *node) {
    BuiltinUse use = {.node = node, .self = node->subject, .arguments = node->items, .name = node->name};
    const Node *callee = node->subject;
    if (node->kind != NODE_CALL) {
        use.role = node->kind == NODE_FILTER ? FILTER : TEST;
    } else if (callee->kind == NODE_ATTRIBUTE) {
        use.role = (BuiltinRole)METHOD;
        use.self = callee->subject;
        use.name = callee->name;
    } else if (callee->kind == NODE_NAME && builtin_find(w->r, FUNCTION, callee->name)) {
        use.role = FUNCTION;
        use.name = callee->name;
    }
    return use;
}

static const BuiltinRewrite *rewrite_of(MinjaWriter *w, const BuiltinUse *use) {
    for (size_t i = 0; i < COUNT(rewrites) && run_spend(w->r, 1); i++)
        if (rewrites[i].roles & use->role && string_is_among(use->name, rewrites[i].names)) return &rewrites[i];
    return NULL;
}

StaticType type_of_call(MinjaWriter *w, const Node *node) {
    BuiltinUse use = use_of(w, node);
    if (!use.role) return TYPE_TEXT;
    const BuiltinRewrite *rewrite = rewrite_of(w, &use);
    return rewrite ? rewrite->gives : TYPE_UNKNOWN;
}

/* The order in which Jinja2 takes a call's arguments. */
typedef enum { BY_POSITION, BY_NAME, ALL_BY_NAME } ArgumentPassing;

static ArgumentPassing passing_of(const Node *argument) {
    if (argument->kind == NODE_DOUBLE_STAR) return ALL_BY_NAME;
    return argument->keyword.length ? BY_NAME : BY_POSITION;
}

static void put_macro_call(MinjaWriter *w, const Node *node) {
    put(w, "$v(", node->subject);
    const MinjaScope *scope = w->scope;
    bool is_first = true;
    for (ArgumentPassing passing = BY_POSITION; passing <= ALL_BY_NAME; passing++) {
        for (const Node *argument = node->items; argument; argument = argument->next) {
            if (passing_of(argument) != passing) continue;
            if (!is_first) put(w, ", ");
            is_first = false;
            w->scope = NULL; /* a parameter has no number */
            if (passing == BY_NAME) put(w, "$n=", argument->keyword);
            w->scope = scope;
            put(w, "$v", argument);
        }
    }
    put(w, ")");
}

/* What minja can parse is left as it is, so that it still works in Jinja2. */
static void put_without_equivalent(MinjaWriter *w, const BuiltinUse *use) {
    if (use->role == TEST) {
        note_unsupported(w, use->node, "the test ", use->name);
        put_failure(w, use->node, "a test");
        return;
    }
    note_unsupported(w, use->node, use->role == FILTER ? "the filter " : "the call of ", use->name);
    if (!is_identifier(use->name) || (use->role == FILTER && !builtin_find(w->r, FILTER, use->name))) {
        put_failure(w, use->node, "a call");
        return;
    }
    put(w, "(");
    if (use->role == FILTER) put(w, "$v | ", use->self);
    if (use->role == (BuiltinRole)METHOD) put(w, "($v).", use->self);
    write_function(w, use);
    put(w, ")");
}

static bool unpacks_arguments(const BuiltinUse *use) {
    for (const Node *argument = use->arguments; argument; argument = argument->next)
        if (argument->kind == NODE_STAR || argument->kind == NODE_DOUBLE_STAR) return true;
    return false;
}

void put_call(MinjaWriter *w, const Node *node) {
    BuiltinUse use = use_of(w, node);
    const BuiltinRewrite *rewrite = unpacks_arguments(&use) ? NULL : rewrite_of(w, &use);
    if (!use.role) {
        put_macro_call(w, node);
    } else if (!rewrite) {
        put_without_equivalent(w, &use);
    } else if (rewrite->pattern) {
        put(w, rewrite->pattern, use.self, use.arguments);
    } else {
        bool is_written = rewrite->write(w, &use);
        if (!is_written) put_without_equivalent(w, &use);
    }
}
