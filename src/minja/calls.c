/* Filters, tests, methods and functions. A row says how one is written; one that has no row has no equivalent. */
#include "jinja/builtin.h"
#include "minja/writer.h"

/* One use of a built-in. */
typedef struct {
    const Node *node, *self, *arguments;
    Role role;
    String name;
} Use;

typedef struct {
    const char *names; /* parted by spaces */
    unsigned roles;
    Known gives;
    const char *pattern;                      /* for `put`, with self and then the arguments */
    bool (*write)(Writer *w, const Use *use); /* in its place; false if this use has no equivalent */
} Row;

/* An operand of unknown kind may have any method. */
enum { METHOD = OF_STRING };

static void put_argument(Writer *w, const Node *argument) {
    if (argument->keyword.length) put(w, "$w=", argument->keyword);
    put(w, "$v", argument);
}

void put_arguments(Writer *w, const Node *items) {
    for (const Node *item = items; item; item = item->next) {
        put(w, ", ");
        put_argument(w, item);
    }
}

/* ---- Filters that apply another ---- */

/* Defines a macro that applies the filter or test that `name` holds, and writes it and a list of its arguments. With no
 * name, the macro gives what it is given. */
static void put_step(Writer *w, NodeKind kind, const Node *name) {
    static const char *const parameters[MAX_PARAMETERS] = {"a", "b", "c", "d"};
    Node item = {.kind = NODE_NAME, .name = string_of(w, "item")};
    Node passed[MAX_PARAMETERS];
    Node step = item;
    if (name) step = (Node){.kind = kind, .line = name->line, .subject = &item, .name = name->constant.string};
    const Node *arguments = name ? name->next : NULL;
    Node **tail = &step.items;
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
    const Block *block = w->block;
    int number = new_number(w);
    w->out = &macro;
    w->block = NULL;
    put(w, "\n{%- macro _step$d(item, a=0, b=0, c=0, d=0) %}{%- set _result.value = $v %}{%- endmacro %}", number,
        &step);
    w->out = out;
    w->block = block;
    text_append(&w->steps, text_str(&macro));
    free(macro.at);
    put(w, "_step$d, ", number);
    put_items(w, arguments);
}

static void put_items_if_any(Writer *w, const Node *node) {
    put(w, known_of(w, node) == A_LIST ? "$v" : VALUE_OF("_list_if_any($v)"), node);
}

static bool write_map(Writer *w, const Use *use) {
    bool by_attribute = !use->arguments || use->arguments->keyword.length;
    if (!by_attribute && !is_constant_string(use->arguments)) return false;
    put(w, by_attribute ? "(_map_attribute(" : "(_map(");
    put_items_if_any(w, use->self);
    if (by_attribute) {
        put_arguments(w, use->arguments);
    } else {
        put(w, ", ");
        put_step(w, NODE_FILTER, use->arguments);
    }
    put(w, ") or _result.value)");
    return true;
}

static bool write_select(Writer *w, const Use *use) {
    bool by_attribute = string_is_among(use->name, "selectattr rejectattr");
    if (by_attribute && !use->arguments) return false;
    const Node *test = by_attribute ? use->arguments->next : use->arguments;
    if (test && !is_constant_string(test)) return false;
    put(w, "(_select(");
    put_items_if_any(w, use->self);
    put(w, by_attribute ? ", $v" : ", _none", use->arguments);
    put(w, string_has_at(use->name, 0, "select") ? ", true, " : ", false, ");
    put_step(w, NODE_TEST, test);
    put(w, ") or _result.value)");
    return true;
}

/* ---- Others that depend on their operands ---- */

static bool write_percent_format(Writer *w, const Use *use) { return put_percent_format(w, use->self, use->arguments); }
static bool write_brace_format(Writer *w, const Use *use) { return put_brace_format(w, use->self, use->arguments); }

/* minja's own is quick, but lays out only one line as Python does. */
static bool write_json(Writer *w, const Use *use) {
    bool is_plain = true;
    for (const Node *option = use->arguments; option; option = option->next) {
        bool is_false = option->kind == NODE_CONSTANT && option->constant.kind == BOOLEAN && !option->constant.integer;
        if (!is_false || string_is(option->keyword, "indent")) is_plain = false;
    }
    put(w, is_plain ? "_json($v)" : "_tojson($v$a)", use->self, use->arguments);
    return true;
}

bool is_arguments_of_a_tool(Writer *w, const Node *node) {
    if (node->kind == NODE_NAME) return is_listed(w, w->arguments, node->name);
    if (node->kind == NODE_ATTRIBUTE) return string_is(node->name, "arguments");
    return node->kind == NODE_ITEM && is_constant_string(node->items) &&
           string_is(node->items->constant.string, "arguments");
}

/* minja cannot parse JSON, but GenAI parses a call's arguments for a template that fails on text. */
static bool write_from_json(Writer *w, const Use *use) {
    if (!is_arguments_of_a_tool(w, use->self)) note_lack(w, use->node, "the filter ", use->name);
    put(w, VALUE_OF("_from_json($v)"), use->self);
    return true;
}

/* Markup is escaped only once. */
static bool write_escape(Writer *w, const Use *use) {
    put(w, known_of(w, use->self) == A_MARKUP ? "$v" : "_escape($t)", use->self);
    return true;
}

/* To minja, a test of a function is a function again, and so is true. */
static bool write_defined(Writer *w, const Use *use) {
    const char *negation = string_is(use->name, "defined") ? "not not" : "not";
    put(w, "($s ($v is defined))", negation, use->self);
    return true;
}

static bool write_comparison(Writer *w, const Use *use) {
    if (!use->arguments) return false;
    const Builtin *builtin = builtin_find(w->r, TEST, use->name);
    Node link = {.kind = NODE_OPERATION, .op = builtin ? builtin->variant : EQUAL, .items = (Node *)use->arguments};
    Node chain = {.kind = NODE_CHAIN, .subject = (Node *)use->self, .items = &link};
    put(w, "$v", &chain);
    return true;
}

static bool write_cycle(Writer *w, const Use *use) {
    put(w, "(_cycle($v, ", use->self);
    put_items(w, use->arguments);
    put(w, ") or _result.value)");
    return true;
}

static bool write_function(Writer *w, const Use *use) {
    put(w, "$w(", use->name);
    for (const Node *argument = use->arguments; argument; argument = argument->next) {
        if (argument != use->arguments) put(w, ", ");
        put_argument(w, argument);
    }
    put(w, ")");
    return true;
}

static bool write_namespace(Writer *w, const Use *use) {
    const Node *first = use->arguments;
    if (first && !first->keyword.length && !first->next) {
        put(w, "namespace(**$v)", first);
        return true;
    }
    for (const Node *argument = first; argument; argument = argument->next)
        if (!argument->keyword.length || !is_identifier(argument->keyword)) return false;
    return write_function(w, use);
}

static bool write_dict(Writer *w, const Use *use) {
    for (const Node *argument = use->arguments; argument; argument = argument->next)
        if (!argument->keyword.length) return false;
    put(w, "{");
    for (const Node *argument = use->arguments; argument; argument = argument->next)
        put(w, argument == use->arguments ? "$q: $v" : ", $q: $v", argument->keyword, argument);
    put(w, "}");
    return true;
}

/* ---- The table ---- */

static const Row rows[] = {
    /* names, roles, gives, pattern, write */
    {"string", FILTER, A_TEXT, "$t", NULL},
    {"safe", FILTER, A_MARKUP, "$t", NULL},
    {"escape e", FILTER, A_MARKUP, NULL, write_escape},
    {"trim", FILTER, A_TEXT, "_strip($t$a)", NULL},
    {"strip", METHOD, A_TEXT, "_strip($u$a)", NULL},
    {"lstrip", METHOD, A_TEXT, "_lstrip($u$a)", NULL},
    {"rstrip", METHOD, A_TEXT, "_rstrip($u$a)", NULL},
    {"lower", FILTER | METHOD, A_TEXT, "_lower($t)", NULL},
    {"upper", FILTER | METHOD, A_TEXT, "_upper($t)", NULL},
    {"capitalize", FILTER | METHOD, A_TEXT, "_capitalize($t)", NULL},
    {"title", FILTER, A_TEXT, "_title($t)", NULL},
    {"title", METHOD, A_TEXT, "_title($u, true)", NULL},
    {"isdigit isdecimal", METHOD, A_TRUTH, TRUTH_OF("_isdigit($u)"), NULL},
    {"isspace", METHOD, A_TRUTH, TRUTH_OF("_isspace($u)"), NULL},
    {"islower", METHOD, A_TRUTH, TRUTH_OF("_islower($u)"), NULL},
    {"isupper", METHOD, A_TRUTH, TRUTH_OF("_isupper($u)"), NULL},
    {"lower", TEST, A_TRUTH, TRUTH_OF("_islower($t)"), NULL},
    {"upper", TEST, A_TRUTH, TRUTH_OF("_isupper($t)"), NULL},
    {"startswith", METHOD, A_TRUTH, TRUTH_OF("_startswith($u$a)"), NULL},
    {"endswith", METHOD, A_TRUTH, TRUTH_OF("_endswith($u$a)"), NULL},
    {"removeprefix", METHOD, A_TEXT, "_removeprefix($u$a)", NULL},
    {"removesuffix", METHOD, A_TEXT, "_removesuffix($u$a)", NULL},
    {"find", METHOD, A_NUMBER, VALUE_OF("_find($u$a)"), NULL},
    {"rfind", METHOD, A_NUMBER, VALUE_OF("_rfind($u$a)"), NULL},
    {"index", METHOD, A_NUMBER, VALUE_OF("_index($u$a)"), NULL},
    {"rindex", METHOD, A_NUMBER, VALUE_OF("_found(" VALUE_OF("_rfind($u$a)") ")"), NULL},
    {"count", METHOD, A_NUMBER, VALUE_OF("_count($u$a)"), NULL},
    {"replace", FILTER | METHOD, A_TEXT, "_replace($t$a)", NULL},
    {"split", METHOD, A_LIST, VALUE_OF("_split($u$a)"), NULL},
    {"rsplit", METHOD, A_LIST, VALUE_OF("_rsplit($u$a)"), NULL},
    {"splitlines", METHOD, A_LIST, VALUE_OF("_splitlines($u$a)"), NULL},
    {"join", METHOD, A_TEXT, "_join_with($u$a)", NULL},
    {"indent", FILTER, A_TEXT, "_indent($t$a)", NULL},
    {"format", FILTER, A_TEXT, NULL, write_percent_format},
    {"format", METHOD, A_TEXT, NULL, write_brace_format},

    {"length count", FILTER, A_NUMBER, VALUE_OF("_length($v)"), NULL},
    {"list", FILTER, A_LIST, "$l", NULL},
    {"first", FILTER, UNKNOWN, VALUE_OF("_item($l, 0)"), NULL},
    {"last", FILTER, UNKNOWN, VALUE_OF("_item($l, -1)"), NULL},
    {"reverse", FILTER, UNKNOWN, VALUE_OF("_reverse($v)"), NULL},
    {"join", FILTER, A_TEXT, "_join($l$a)", NULL},
    {"sum", FILTER, UNKNOWN, VALUE_OF("_sum($l$a)"), NULL},
    {"min", FILTER, UNKNOWN, VALUE_OF("_extreme(false, $l$a)"), NULL},
    {"max", FILTER, UNKNOWN, VALUE_OF("_extreme(true, $l$a)"), NULL},
    {"unique", FILTER, A_LIST, VALUE_OF("_unique($l$a)"), NULL},
    {"sort", FILTER, A_LIST, VALUE_OF("_sort($l$a)"), NULL},
    {"map", FILTER, A_LIST, NULL, write_map},
    {"select reject selectattr rejectattr", FILTER, A_LIST, NULL, write_select},
    {"copy", METHOD, UNKNOWN, VALUE_OF("_copy($u)"), NULL},
    {"append", METHOD, UNKNOWN, VALUE_OF("_append($u$a)"), NULL},
    {"extend", METHOD, UNKNOWN, VALUE_OF("_extend($u$a)"), NULL},
    {"insert", METHOD, UNKNOWN, VALUE_OF("_insert($u$a)"), NULL},
    {"pop", METHOD, UNKNOWN, VALUE_OF("_pop($u$a)"), NULL},
    {"cycle", METHOD, UNKNOWN, NULL, write_cycle},

    {"items", FILTER | METHOD, A_LIST, VALUE_OF("_items($v)"), NULL},
    {"keys", METHOD, A_LIST, "$l", NULL},
    {"values", METHOD, A_LIST, VALUE_OF("_values($v)"), NULL},
    {"dictsort", FILTER, A_LIST, VALUE_OF("_dictsort($v$a)"), NULL},
    {"get", METHOD, UNKNOWN, VALUE_OF("_get($u$a)"), NULL},
    {"tojson", FILTER, A_TEXT, NULL, write_json},
    {"from_json", FILTER, UNKNOWN, NULL, write_from_json},

    {"default d", FILTER, UNKNOWN, VALUE_OF("_default($v$a)"), NULL},
    {"int", FILTER, UNKNOWN, VALUE_OF("_int($v$a)"), NULL},
    {"float", FILTER, UNKNOWN, VALUE_OF("_float($v$a)"), NULL},
    {"abs", FILTER, A_NUMBER, VALUE_OF("_abs($u)"), NULL},

    {"defined undefined", TEST, A_TRUTH, NULL, write_defined},
    {"none", TEST, A_TRUTH, "($v == _none)", NULL},
    {"boolean", TEST, A_TRUTH, "($u is boolean)", NULL},
    {"integer", TEST, A_TRUTH, "($u is integer)", NULL},
    {"string", TEST, A_TRUTH, "($u is string)", NULL},
    {"mapping", TEST, A_TRUTH, "($u is mapping)", NULL},
    {"float", TEST, A_TRUTH, TRUTH_OF("_is_float($u)"), NULL},
    {"number", TEST, A_TRUTH, TRUTH_OF("_is_number($u)"), NULL},
    {"sequence iterable", TEST, A_TRUTH, TRUTH_OF("_is_iterable($v)"), NULL},
    {"true", TEST, A_TRUTH, TRUTH_OF("_is_same($u, true)"), NULL},
    {"false", TEST, A_TRUTH, TRUTH_OF("_is_same($u, false)"), NULL},
    {"sameas", TEST, A_TRUTH, TRUTH_OF("_is_same($v$a)"), NULL},
    {"even", TEST, A_TRUTH, "(" VALUE_OF("_modulo($u, 2)") " == 0)", NULL},
    {"odd", TEST, A_TRUTH, "(" VALUE_OF("_modulo($u, 2)") " == 1)", NULL},
    {"divisibleby", TEST, A_TRUTH, "(" VALUE_OF("_modulo($u$a)") " == 0)", NULL},
    {"eq equalto == ne != lt lessthan < le <= gt greaterthan > ge >= in", TEST, A_TRUTH, NULL, write_comparison},

    {"range", FUNCTION, A_LIST, NULL, write_function},
    {"raise_exception strftime_now", FUNCTION, A_TEXT, NULL, write_function},
    {"namespace", FUNCTION, UNKNOWN, NULL, write_namespace},
    {"dict", FUNCTION, UNKNOWN, NULL, write_dict},
};

/* ---- Uses ---- */

/* Its role is 0 for the call of a macro. */
static Use use_of(Writer *w, const Node *node) {
    Use use = {.node = node, .self = node->subject, .arguments = node->items, .name = node->name};
    const Node *callee = node->subject;
    if (node->kind != NODE_CALL) {
        use.role = node->kind == NODE_FILTER ? FILTER : TEST;
    } else if (callee->kind == NODE_ATTRIBUTE) {
        use.role = (Role)METHOD;
        use.self = callee->subject;
        use.name = callee->name;
    } else if (callee->kind == NODE_NAME && builtin_find(w->r, FUNCTION, callee->name)) {
        use.role = FUNCTION;
        use.name = callee->name;
    }
    return use;
}

static const Row *row_of(Writer *w, const Use *use) {
    for (size_t i = 0; i < COUNT(rows) && run_spend(w->r, 1); i++)
        if (rows[i].roles & use->role && string_is_among(use->name, rows[i].names)) return &rows[i];
    return NULL;
}

Known known_of_call(Writer *w, const Node *node) {
    Use use = use_of(w, node);
    if (!use.role) return A_TEXT;
    const Row *row = row_of(w, &use);
    return row ? row->gives : UNKNOWN;
}

/* The order in which Jinja2 takes a call's arguments. */
typedef enum { BY_POSITION, BY_NAME, ALL_BY_NAME } Passing;

static Passing passing_of(const Node *argument) {
    if (argument->kind == NODE_STARS) return ALL_BY_NAME;
    return argument->keyword.length ? BY_NAME : BY_POSITION;
}

static void put_macro_call(Writer *w, const Node *node) {
    put(w, "$v(", node->subject);
    const Block *block = w->block;
    bool is_first = true;
    for (Passing passing = BY_POSITION; passing <= ALL_BY_NAME; passing++) {
        for (const Node *argument = node->items; argument; argument = argument->next) {
            if (passing_of(argument) != passing) continue;
            if (!is_first) put(w, ", ");
            is_first = false;
            w->block = NULL; /* a parameter has no number */
            if (passing == BY_NAME) put(w, "$n=", argument->keyword);
            w->block = block;
            put(w, "$v", argument);
        }
    }
    put(w, ")");
}

/* What minja can parse is left as it is, so that it still works in Jinja2. */
static void put_without_equivalent(Writer *w, const Use *use) {
    if (use->role == TEST) {
        note_lack(w, use->node, "the test ", use->name);
        put_failure(w, use->node, "a test");
        return;
    }
    note_lack(w, use->node, use->role == FILTER ? "the filter " : "the call of ", use->name);
    if (!is_identifier(use->name) || (use->role == FILTER && !builtin_find(w->r, FILTER, use->name))) {
        put_failure(w, use->node, "a call");
        return;
    }
    put(w, "(");
    if (use->role == FILTER) put(w, "$v | ", use->self);
    if (use->role == (Role)METHOD) put(w, "($v).", use->self);
    write_function(w, use);
    put(w, ")");
}

static bool unpacks_arguments(const Use *use) {
    for (const Node *argument = use->arguments; argument; argument = argument->next)
        if (argument->kind == NODE_STAR || argument->kind == NODE_STARS) return true;
    return false;
}

void put_call(Writer *w, const Node *node) {
    Use use = use_of(w, node);
    const Row *row = unpacks_arguments(&use) ? NULL : row_of(w, &use);
    if (!use.role) {
        put_macro_call(w, node);
    } else if (!row) {
        put_without_equivalent(w, &use);
    } else if (row->pattern) {
        put(w, row->pattern, use.self, use.arguments);
    } else {
        bool is_written = row->write(w, &use);
        if (!is_written) put_without_equivalent(w, &use);
    }
}
