/* Running a template's tree. */
#ifndef JINJA_EVALUATE_H
#define JINJA_EVALUATE_H

#include "jinja/syntax.h"

/* The template, each iteration of a loop and each call of a macro has one. Setting a variable never reaches an outer
 * scope. */
typedef struct Scope {
    Dict variables;
    struct Scope *outer;
} Scope;

Scope *scope_inside(Run *r, Scope *outer); /* NULL on failure */

Value evaluate(Run *r, Scope *scope, const Node *expression);

/* Runs `statement` and those after it. */
void execute(Run *r, Scope *scope, const Node *statement, String *out);

#endif
