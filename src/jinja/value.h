/* The values of a template, which behave as Python's do. */
#ifndef JINJA_VALUE_H
#define JINJA_VALUE_H

#include "jinja/string.h"

typedef enum {
    UNDEFINED,
    NONE,
    BOOLEAN,
    INTEGER,
    LARGE_INTEGER, /* of more than 64 bits, from JSON. It prints exactly, and compares as a float */
    REAL,
    STRING,
    LIST,
    TUPLE,
    GENERATOR, /* what map and select give: a list that is true even when it is empty */
    DICT,
    NAMESPACE,
    LOOP,
    MACRO,
    BUILTIN
} ValueKind;

typedef struct JinjaValue JinjaValue;

/* Both start out zeroed. A dict keeps its keys in the order in which they came. */
typedef struct {
    JinjaValue *at;
    size_t count, capacity;
    bool is_shared; /* another list has some of these items, in the same memory */
} List;

typedef struct {
    List keys, values;
} Dict;

typedef struct {
    List items;
    size_t index;
} LoopState;

struct JinjaValue {
    ValueKind kind;
    bool is_markup; /* a string that went through `safe`: what is added to it gets escaped for HTML */
    union {
        int64_t integer; /* also of a boolean */
        double real;
        String string; /* of an undefined value: its name, if it has one. Of a large integer: its digits */
        List *list;
        Dict *dict; /* also of a namespace */
        const LoopState *loop;
        struct {
            const struct Node *node;
            struct JinjaScope *scope;
        } macro;
        struct {
            const struct Builtin *row;
            const JinjaValue *self; /* of a method */
        } builtin;
    };
};

static inline JinjaValue undefined(void) { return (JinjaValue){0}; }
static inline JinjaValue undefined_named(String name) { return (JinjaValue){.kind = UNDEFINED, .string = name}; }
static inline JinjaValue none(void) { return (JinjaValue){.kind = NONE}; }
static inline JinjaValue boolean_value(bool truth) { return (JinjaValue){.kind = BOOLEAN, .integer = truth}; }
static inline JinjaValue integer_value(int64_t integer) { return (JinjaValue){.kind = INTEGER, .integer = integer}; }
static inline JinjaValue real_value(double real) { return (JinjaValue){.kind = REAL, .real = real}; }
static inline JinjaValue string_value(String string) { return (JinjaValue){.kind = STRING, .string = string}; }
static inline JinjaValue markup_value(String string) {
    return (JinjaValue){.kind = STRING, .is_markup = true, .string = string};
}
JinjaValue list_value(JinjaRun *r, ValueKind kind, List list); /* each takes over the memory of its argument */
JinjaValue dict_value(JinjaRun *r, ValueKind kind, Dict dict);

static inline bool is_integer(JinjaValue v) { return v.kind == BOOLEAN || v.kind == INTEGER; }
static inline bool is_number(JinjaValue v) { return is_integer(v) || v.kind == LARGE_INTEGER || v.kind == REAL; }
static inline bool is_list(JinjaValue v) { return v.kind == LIST || v.kind == TUPLE || v.kind == GENERATOR; }
static inline bool is_iterable(JinjaValue v) { return v.kind == UNDEFINED || (v.kind >= STRING && v.kind <= DICT); }
static inline bool is_nothing(JinjaValue v) { return v.kind == UNDEFINED || v.kind == NONE; }

const char *kind_name(JinjaValue v); /* with its article */

/* Records that `v` is not what was `wanted`, such as "a string". Gives an undefined value. */
JinjaValue wrong_kind(JinjaRun *r, JinjaValue v, const char *wanted);

/* Each refuses a value of another kind. */
int64_t value_integer(JinjaRun *r, JinjaValue v);
double value_real(JinjaRun *r, JinjaValue v);
String value_string(JinjaRun *r, JinjaValue v);
List value_items(JinjaRun *r, JinjaValue v); /* what a loop would visit. Only read it */

bool value_is_true(JinjaValue v);
bool value_equal(JinjaRun *r, JinjaValue a, JinjaValue b);
int value_compare(JinjaRun *r, JinjaValue a, JinjaValue b);

/* -1, 0 or 1, as a is less than b, neither or greater. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* A list that borrows its items. */
static inline List list_view(JinjaValue *items, size_t count) {
    return (List){.at = items, .count = count, .capacity = count};
}

void list_push(JinjaRun *r, List *list, JinjaValue item);
void list_extend(JinjaRun *r, List *list, List more);
List list_sum(JinjaRun *r, List *first, List second); /* a new one. `first` keeps its items */
void list_remove(JinjaRun *r, List *list, size_t index);
size_t list_find(JinjaRun *r, List list, JinjaValue item); /* or NOT_FOUND */

JinjaValue *dict_find(JinjaRun *r, const Dict *dict, JinjaValue key);     /* or NULL */
void dict_add(JinjaRun *r, Dict *dict, JinjaValue key, JinjaValue value); /* a key that is known to be new */
void dict_set(JinjaRun *r, Dict *dict, JinjaValue key, JinjaValue value);

#endif
