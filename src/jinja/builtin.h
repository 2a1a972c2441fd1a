/* Filters, tests, methods and functions. Each file of them has a table of Builtin, which ends in an empty row. */
#ifndef JINJA_BUILTIN_H
#define JINJA_BUILTIN_H

#include "jinja/operators.h"
#include "jinja/print.h"

typedef struct {
    List positional;
    Dict named;
} Arguments;

enum { MAX_PARAMETERS = 4 };

typedef struct {
    Value self;                /* what is filtered or tested, or whose method this is */
    Value arg[MAX_PARAMETERS]; /* in the order of the row's parameters */
    const Arguments *all;
    unsigned variant; /* the row's */
} Call;

/* A function with several parameters numbers them in an enum of its own. */
static inline Value sole_argument(const Call *call) { return call->arg[0]; }

/* An argument that was left out is undefined, and has no name. */
static inline bool given(Value v) { return v.kind != UNDEFINED || v.string.length; }
static inline Value given_or(Value v, Value fallback) { return given(v) ? v : fallback; }

typedef enum {
    FILTER = 1,
    TEST = 2,
    FUNCTION = 4,
    OF_STRING = 8, /* a method */
    OF_LIST = 16,
    OF_TUPLE = 32,
    OF_DICT = 64,
    OF_LOOP = 128
} Role;

typedef struct Builtin {
    const char *names; /* parted by spaces */
    unsigned roles;
    const char *parameters; /* likewise; or NULL for one that reads `all` itself */
    Value (*function)(Run *r, const Call *call);
    unsigned variant; /* tells rows apart that share a function */
} Builtin;

extern const Builtin text_builtins[], format_builtins[], list_builtins[], dict_builtins[], json_builtins[],
    scalar_builtins[], test_builtins[], global_builtins[];

bool string_is_among(String name, const char *words); /* which are parted by spaces */

const Builtin *builtin_find(Run *r, Role role, String name); /* or NULL */
Value builtin_call(Run *r, const Builtin *row, Value self, const Arguments *arguments);
Value builtin_apply(Run *r, Role role, String name, Value self, const Arguments *arguments); /* a filter or a test */

/* ---- What the tables' files lend each other ---- */

String indentation(Run *r, Value width);                          /* so many spaces, or that string */
Value sort_key(Run *r, Value v, bool case_sensitive);             /* a string in lower case, unless case counts */
List list_sorted(Run *r, List items, List keys, bool descending); /* stable */

enum { PAIR_KEY, PAIR_VALUE };
List dict_pairs(Run *r, const Dict *dict);                        /* each is a tuple */
void dict_update(Run *r, Dict *dict, const Arguments *arguments); /* as Python's dict(...) takes them */

#endif
