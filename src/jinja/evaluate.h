/* Running a template's tree. */
#ifndef JINJA_EVALUATE_H
#define JINJA_EVALUATE_H

#include "jinja/syntax.h"

/* The template, each iteration of a loop and each call of a macro has one. Setting a variable never reaches an outer
 * scope. */
typedef struct JinjaScope {
    Dict variables;
    struct JinjaScope *outer;
} JinjaScope;

JinjaScope *scope_inside(JinjaRun *r, JinjaScope *outer); /* NULL on failure */

JinjaValue evaluate(JinjaRun *r, JinjaScope *scope, const Node *expression);

/* Runs `statement` and those after it. */
void execute(JinjaRun *r, JinjaScope *scope, const Node *statement, String *out);

#endif
