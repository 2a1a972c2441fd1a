/* A template's tree. The blocks that give text or a macro are expressions, which keeps the statements few:
 * {% macro m() %} sets m to a NODE_MACRO, and {% filter f %} prints f of a NODE_CAPTURE. */
#ifndef JINJA_SYNTAX_H
#define JINJA_SYNTAX_H

#include "jinja/operators.h"

typedef enum {
    NODE_CONSTANT,    /* constant */
    NODE_NAME,        /* name */
    NODE_LIST,        /* [items] */
    NODE_TUPLE,       /* (items) */
    NODE_DICT,        /* {items}, with keys and values in turn */
    NODE_ATTRIBUTE,   /* subject.name */
    NODE_ITEM,        /* subject[items] */
    NODE_SLICE,       /* subject[items], with three of them */
    NODE_CALL,        /* subject(items) */
    NODE_FILTER,      /* subject | name(items) */
    NODE_TEST,        /* subject is name(items) */
    NODE_NOT,         /* not subject */
    NODE_AND,         /* subject and items */
    NODE_OR,          /* subject or items */
    NODE_OPERATION,   /* subject op items */
    NODE_COMPARISON,  /* subject op item op item..., where each item is a NODE_OPERATION with no subject */
    NODE_CONDITIONAL, /* body if condition else otherwise */
    NODE_CAPTURE,     /* the text that body prints, in a scope of its own */
    NODE_MACRO,       /* name(items) body, where each item is a name with its default as the subject */
    NODE_STAR,        /* *subject, among a call's items */
    NODE_DOUBLE_STAR, /* **subject, likewise */
    NODE_UNSUPPORTED, /* what Jinja has and we lack, which is refused if it is reached. name says what it is */

    NODE_PRINT, /* subject */
    NODE_SET,   /* target = subject */
    NODE_IF,    /* condition, body, otherwise */
    NODE_FOR,   /* target in subject if condition, body, otherwise */
    NODE_WITH,  /* target = subject, body */
    NODE_BREAK,
    NODE_CONTINUE
} NodeKind;

typedef struct Node {
    NodeKind kind;
    Operator op;
    int line;
    String name;
    String keyword; /* of an argument that is passed by name */
    JinjaValue constant;
    bool takes_varargs, takes_kwargs; /* of a macro whose body has those names */
    bool is_recursive;                /* of a loop. It runs unless it calls itself */
    struct Node *subject, *items, *target, *condition, *body, *otherwise;
    struct Node *next; /* among items, or among statements */
} Node;

/* Whether the `otherwise` of a NODE_IF is just another one. */
static inline bool node_is_elif(const Node *otherwise) {
    return otherwise && otherwise->kind == NODE_IF && !otherwise->next;
}

/* The first statement. The tree is in the run's arena, and must not be used after an error. */
Node *parse_template(JinjaRun *r, Str source);

#endif
