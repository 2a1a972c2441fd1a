/* Filters, tests, methods and functions. Each file of them has a table of Builtin, which ends in an empty row. */
#ifndef JINJA_BUILTIN_H
#define JINJA_BUILTIN_H

#include "jinja/operators.h"
#include "jinja/print.h"

typedef struct {
    List positional;
    Dict named;
} CallArguments;

enum { MAX_PARAMETERS = 4 };

typedef struct {
    JinjaValue self;                /* what is filtered or tested, or whose method this is */
    JinjaValue arg[MAX_PARAMETERS]; /* in the order of the row's parameters */
    const CallArguments *all;
    unsigned variant; /* the row's */
} BuiltinCall;

/* For a row with one parameter. A function with several names their places in an enum of its own. */
static inline JinjaValue sole_argument(const BuiltinCall *call) { return call->arg[0]; }

/* An argument that was left out is undefined, and has no name. */
static inline bool given(JinjaValue v) { return v.kind != UNDEFINED || v.string.length; }
static inline JinjaValue given_or(JinjaValue v, JinjaValue fallback) { return given(v) ? v : fallback; }

typedef enum {
    FILTER = 1,
    TEST = 2,
    FUNCTION = 4,
    OF_STRING = 8, /* a method */
    OF_LIST = 16,
    OF_TUPLE = 32,
    OF_DICT = 64,
    OF_LOOP = 128
} BuiltinRole;

typedef struct Builtin {
    const char *names; /* parted by spaces */
    unsigned roles;
    const char *parameters; /* likewise; or NULL for one that reads `all` itself */
    JinjaValue (*function)(JinjaRun *r, const BuiltinCall *call);
    unsigned variant; /* tells rows apart that share a function */
} Builtin;

extern const Builtin text_builtins[], format_builtins[], list_builtins[], dict_builtins[], json_builtins[],
    scalar_builtins[], test_builtins[], global_builtins[];

bool string_is_among(String name, const char *words); /* which are parted by spaces */

const Builtin *builtin_find(JinjaRun *r, BuiltinRole role, String name); /* or NULL */
JinjaValue builtin_call(JinjaRun *r, const Builtin *row, JinjaValue self, const CallArguments *arguments);
JinjaValue builtin_apply(JinjaRun *r, BuiltinRole role, String name, JinjaValue self,
                         const CallArguments *arguments); /* a filter or a test */

/* ---- What the tables' files lend each other ---- */

String indentation(JinjaRun *r, JinjaValue width);                     /* so many spaces, or that string */
JinjaValue sort_key(JinjaRun *r, JinjaValue v, bool case_sensitive);   /* a string in lower case, unless case counts */
List list_sorted(JinjaRun *r, List items, List keys, bool descending); /* stable */

enum { PAIR_KEY, PAIR_VALUE };
List dict_pairs(JinjaRun *r, const Dict *dict);                            /* each is a tuple */
void dict_update(JinjaRun *r, Dict *dict, const CallArguments *arguments); /* as Python's dict(...) takes them */

#endif
