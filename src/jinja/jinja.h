/* The Jinja of chat templates, set up as Transformers sets it up: blocks are trimmed and stripped, nothing is escaped,
 * and loops can break. A template comes from a model's file, so its depth, work and memory are all bounded. */
#ifndef JINJA_JINJA_H
#define JINJA_JINJA_H

#include <jansson.h>

#include "base/text.h"

typedef struct Jinja Jinja;

/* The result borrows nothing, and never changes. */
Jinja *jinja_parse(Str source, Error *err);
void jinja_free(Jinja *jinja);
Str jinja_source(const Jinja *jinja);
const struct Node *jinja_statements(const Jinja *jinja); /* the first; see syntax.h */

/* Takes the output, in parts. Each is either all the template's own text, or all taken from data. */
typedef struct {
    void (*write)(void *user, Str part, bool from_data);
    void *user;
} JinjaSink;

/* `variables` is an object. The strings of those that `data_names` lists, parted by spaces, count as data. */
bool jinja_render(const Jinja *jinja, json_t *variables, const char *data_names, JinjaSink sink, Error *err);

#endif
