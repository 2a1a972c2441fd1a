/* The inside of a rewriting. Names that start with one underscore in its output are those of the library. */
#ifndef MINJA_WRITER_H
#define MINJA_WRITER_H

#include "jinja/syntax.h"
#include "minja/minja.h"

/* A scope of the original. minja keeps few apart, so the variables of each get its number after their names. */
typedef struct MinjaScope {
    const struct MinjaScope *outer;
    List names;
    int number; /* 0 for a macro's parameters, which callers name */
} MinjaScope;

typedef struct {
    JinjaRun *r;
    Text *out;
    Error *unsupported;
    Text callbacks; /* the macros that `map` and `select` apply */
    const MinjaScope *scope;
    int depth; /* of indentation */
    int last_number;
    List controls;   /* the job's */
    List leads;      /* their first characters, each once */
    List namespaces; /* names that were given one */
    List arguments;  /* names that were given a tool call's arguments */
    List tokens;     /* names that end in _token */
    bool reads_caller;
    int capture; /* the number of the variable that holds the statement's NODE_CAPTURE or NODE_MACRO */
} MinjaWriter;

/* For a scope, a macro or a variable that the original lacks. */
static inline int new_number(MinjaWriter *w) { return ++w->last_number; }

/* What an expression is sure to give, if it gives anything. */
typedef enum { TYPE_UNKNOWN, TYPE_TEXT, TYPE_MARKUP, TYPE_NUMBER, TYPE_BOOLEAN, TYPE_LIST } StaticType;

static inline bool is_text(StaticType type) { return type == TYPE_TEXT || type == TYPE_MARKUP; }

/* The call of a macro of the library, as an expression. */
#define VALUE_OF(call) "(" call " or _result.value)"
#define BOOLEAN_OF(call) "(" call " != '')"

/* ---- writer.c ---- */

/* Appends `pattern`. In it, a $ and a letter stand for the next argument:
 *   a node, as  $v its value       $c a condition       $t text, as it would print   $l a list, as a loop would see it
 *               $u its value, where None may come out as undefined     $a a list of arguments, each after a comma
 *   a String, as $n a variable     $q a literal         $w it is
 *   or          $s a C string      $d an int */
void put(MinjaWriter *w, const char *pattern, ...);
void put_line(MinjaWriter *w, const char *pattern, ...); /* on a new line */

/* Names the construct in the job's `unsupported`, unless another is there. */
void note_unsupported(MinjaWriter *w, const Node *node, const char *what, String name);
void put_failure(MinjaWriter *w, const Node *node, const char *what); /* the same, and an expression that raises */

String string_of(MinjaWriter *w, const char *text);
bool is_listed(MinjaWriter *w, List names, String name);
void add_once(MinjaWriter *w, List *names, String name);

/* ---- names.c ---- */

/* Both as minja sees it. */
bool is_word_character(Char c);
bool is_identifier(String name);

void put_name(MinjaWriter *w, String name);

/* Adds the names that a target, or the statements of one scope, give values to. */
void add_targets(MinjaWriter *w, List *names, const Node *target);
void add_assigned(MinjaWriter *w, List *names, const Node *statements);

/* ---- expressions.c ---- */

StaticType infer_type(MinjaWriter *w, const Node *node);
void put_value(MinjaWriter *w, const Node *node);
void put_loose_value(MinjaWriter *w, const Node *node);
void put_condition(MinjaWriter *w, const Node *node);
void put_text(MinjaWriter *w, const Node *node);
void put_list(MinjaWriter *w, const Node *node);
void put_items(MinjaWriter *w, const Node *items); /* as a list */
bool is_constant_string(const Node *node);

/* ---- operators.c: NODE_OPERATION, NODE_COMPARISON, NODE_AND and NODE_OR ---- */

StaticType type_of_operator(MinjaWriter *w, const Node *node);
void put_operator(MinjaWriter *w, const Node *node);

/* ---- calls.c: NODE_CALL, NODE_FILTER and NODE_TEST ---- */

StaticType type_of_call(MinjaWriter *w, const Node *node);
void put_call(MinjaWriter *w, const Node *node);
void put_arguments(MinjaWriter *w, const Node *items);
bool is_arguments_of_a_tool(MinjaWriter *w, const Node *node);

/* ---- formats.c. Each writes nothing, and gives false, for a format that it cannot spell out. ---- */

bool put_percent_format(MinjaWriter *w, const Node *format, const Node *values);
bool put_brace_format(MinjaWriter *w, const Node *format, const Node *arguments);

/* ---- statements.c ---- */

void put_statements(MinjaWriter *w, const Node *first);

/* ---- fitting.c ---- */

/* Writes what fits `messages` and `tools` to the template, and what refuses those that it would lose. */
void put_fitting(MinjaWriter *w, const ProbedTemplate *template);

/* ---- guard.c ---- */

void read_controls(MinjaWriter *w, const MinjaJob *job);
bool may_start_a_control(MinjaWriter *w, String literal); /* such a literal is disguised */
bool may_hold_a_control(MinjaWriter *w, String literal);  /* such a literal may match a disguised one */
void put_guard_tables(MinjaWriter *w);

/* ---- library.c ---- */

/* Writes the definitions that `code` reaches. */
void put_library(MinjaWriter *w, Str code);

#endif
