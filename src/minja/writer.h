/* The inside of a rewriting. Names that start with one underscore in its output are those of the library. */
#ifndef MINJA_WRITER_H
#define MINJA_WRITER_H

#include "jinja/syntax.h"
#include "minja/minja.h"

/* A scope of the original. minja keeps few apart, so the variables of each get its number after their names. */
typedef struct Block {
    const struct Block *outer;
    List names;
    int number; /* 0 for a macro's parameters, which callers name */
} Block;

typedef struct {
    Run *r;
    Text *out;
    Error *lack;
    Text steps; /* the macros that `map` and `select` apply */
    const Block *block;
    int depth; /* of indentation */
    int last_number;
    List controls;   /* the job's */
    List leads;      /* their first characters, each once */
    List namespaces; /* names that were given one */
    List arguments;  /* names that were given a tool call's arguments */
    List tokens;     /* names that end in _token */
    bool reads_caller;
    int capture; /* the number of the variable that holds the statement's NODE_CAPTURE or NODE_MACRO */
} Writer;

/* For a scope, a macro or a variable that the original lacks. */
static inline int new_number(Writer *w) { return ++w->last_number; }

/* What an expression is sure to give, if it gives anything. */
typedef enum { UNKNOWN, A_TEXT, A_MARKUP, A_NUMBER, A_TRUTH, A_LIST } Known;

static inline bool is_text(Known known) { return known == A_TEXT || known == A_MARKUP; }

/* The call of a macro of the library, as an expression. */
#define VALUE_OF(call) "(" call " or _result.value)"
#define TRUTH_OF(call) "(" call " != '')"

/* ---- writer.c ---- */

/* Appends `pattern`. In it, a $ and a letter stand for the next argument:
 *   a node, as  $v its value       $c a condition       $t text, as it would print   $l a list, as a loop would see it
 *               $u its value, where None may come out as undefined     $a a list of arguments, each after a comma
 *   a String, as $n a variable     $q a literal         $w it is
 *   or          $s a C string      $d an int */
void put(Writer *w, const char *pattern, ...);
void put_line(Writer *w, const char *pattern, ...); /* on a new line */

/* Names the construct in the job's `lack`, unless another is there. */
void note_lack(Writer *w, const Node *node, const char *what, String name);
void put_failure(Writer *w, const Node *node, const char *what); /* the same, and an expression that raises */

String string_of(Writer *w, const char *text);
bool is_listed(Writer *w, List names, String name);
void add_once(Writer *w, List *names, String name);

/* ---- names.c ---- */

/* Both as minja sees it. */
bool is_word_character(Char c);
bool is_identifier(String name);

void put_name(Writer *w, String name);

/* Adds the names that a target, or the statements of one scope, give values to. */
void add_targets(Writer *w, List *names, const Node *target);
void add_assigned(Writer *w, List *names, const Node *statements);

/* ---- expressions.c ---- */

Known known_of(Writer *w, const Node *node);
void put_value(Writer *w, const Node *node);
void put_loose_value(Writer *w, const Node *node);
void put_condition(Writer *w, const Node *node);
void put_text(Writer *w, const Node *node);
void put_list(Writer *w, const Node *node);
void put_items(Writer *w, const Node *items); /* as a list */
bool is_constant_string(const Node *node);

/* ---- operators.c: NODE_OPERATION, NODE_CHAIN, NODE_AND and NODE_OR ---- */

Known known_of_operator(Writer *w, const Node *node);
void put_operator(Writer *w, const Node *node);

/* ---- calls.c: NODE_CALL, NODE_FILTER and NODE_TEST ---- */

Known known_of_call(Writer *w, const Node *node);
void put_call(Writer *w, const Node *node);
void put_arguments(Writer *w, const Node *items);
bool is_arguments_of_a_tool(Writer *w, const Node *node);

/* ---- formats.c. Each writes nothing, and gives false, for a format that it cannot spell out. ---- */

bool put_percent_format(Writer *w, const Node *format, const Node *values);
bool put_brace_format(Writer *w, const Node *format, const Node *arguments);

/* ---- statements.c ---- */

void put_statements(Writer *w, const Node *first);

/* ---- fitting.c ---- */

/* Writes what fits `messages` and `tools` to the template, and what refuses those that it would lose. */
void put_fitting(Writer *w, const ProbedTemplate *template);

/* ---- guard.c ---- */

void read_controls(Writer *w, const MinjaJob *job);
bool may_start_a_control(Writer *w, String literal); /* such a literal is disguised */
bool may_hold_a_control(Writer *w, String literal);  /* such a literal may match a disguised one */
void put_guard_tables(Writer *w);

/* ---- library.c ---- */

/* Writes the definitions that `code` reaches. */
void put_library(Writer *w, Str code);

#endif
