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
} Kind;

typedef struct Value Value;

/* Both start out zeroed. A dict keeps its keys in the order in which they came. */
typedef struct {
    Value *at;
    size_t count, capacity;
} List;

typedef struct {
    List keys, values;
} Dict;

typedef struct {
    List items;
    size_t index;
} Loop;

struct Value {
    Kind kind;
    bool is_markup; /* a string that went through `safe`: what is added to it gets escaped for HTML */
    union {
        int64_t integer; /* also of a boolean */
        double real;
        String string; /* of an undefined value: its name, if it has one. Of a large integer: its digits */
        List *list;
        Dict *dict; /* also of a namespace */
        const Loop *loop;
        struct {
            const struct Node *node;
            struct Scope *scope;
        } macro;
        struct {
            const struct Builtin *row;
            const Value *self; /* of a method */
        } builtin;
    };
};

static inline Value undefined(void) { return (Value){0}; }
static inline Value undefined_named(String name) { return (Value){.kind = UNDEFINED, .string = name}; }
static inline Value none(void) { return (Value){.kind = NONE}; }
static inline Value boolean_value(bool truth) { return (Value){.kind = BOOLEAN, .integer = truth}; }
static inline Value integer_value(int64_t integer) { return (Value){.kind = INTEGER, .integer = integer}; }
static inline Value real_value(double real) { return (Value){.kind = REAL, .real = real}; }
static inline Value string_value(String string) { return (Value){.kind = STRING, .string = string}; }
static inline Value markup_value(String string) { return (Value){.kind = STRING, .is_markup = true, .string = string}; }
Value list_value(Run *r, Kind kind, List list); /* each takes over the memory of its argument */
Value dict_value(Run *r, Kind kind, Dict dict);

static inline bool is_integer(Value v) { return v.kind == BOOLEAN || v.kind == INTEGER; }
static inline bool is_number(Value v) { return is_integer(v) || v.kind == LARGE_INTEGER || v.kind == REAL; }
static inline bool is_list(Value v) { return v.kind == LIST || v.kind == TUPLE || v.kind == GENERATOR; }
static inline bool is_iterable(Value v) { return v.kind == UNDEFINED || (v.kind >= STRING && v.kind <= DICT); }
static inline bool is_nothing(Value v) { return v.kind == UNDEFINED || v.kind == NONE; }

const char *kind_name(Value v); /* with its article */

/* Records that `v` is not what was `wanted`, such as "a string". Gives an undefined value. */
Value wrong_kind(Run *r, Value v, const char *wanted);

/* Each refuses a value of another kind. */
int64_t value_integer(Run *r, Value v);
double value_real(Run *r, Value v);
String value_string(Run *r, Value v);
List value_items(Run *r, Value v); /* what a loop would visit. Only read it */

bool value_is_true(Value v);
bool value_equal(Run *r, Value a, Value b);
int value_compare(Run *r, Value a, Value b);

/* -1, 0 or 1, as a is less than b, neither or greater. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* A list that borrows its items. */
static inline List list_view(Value *items, size_t count) {
    return (List){.at = items, .count = count, .capacity = count};
}

void list_push(Run *r, List *list, Value item);
void list_extend(Run *r, List *list, List more);
void list_remove(Run *r, List *list, size_t index);
size_t list_find(Run *r, List list, Value item); /* or NOT_FOUND */

Value *dict_find(Run *r, const Dict *dict, Value key);     /* or NULL */
void dict_add(Run *r, Dict *dict, Value key, Value value); /* a key that is known to be new */
void dict_set(Run *r, Dict *dict, Value key, Value value);

#endif
