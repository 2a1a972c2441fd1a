/* The Jinja of chat templates, set up as Transformers sets it up: blocks are trimmed and stripped, nothing is escaped,
 * and loops can break. A template comes from a model's file, so its depth, work and memory are all bounded. */
#ifndef JINJA_JINJA_H
#define JINJA_JINJA_H

#include <jansson.h>

#include "base/text.h"

typedef struct Jinja Jinja;

/* `prelude` runs first, and is no part of the source. The result borrows nothing, and never changes. */
Jinja *jinja_parse(Str prelude, Str source, Error *err);
void jinja_free(Jinja *jinja);
Str jinja_source(const Jinja *jinja);
const struct Node *jinja_statements(const Jinja *jinja); /* the first; see syntax.h */

/* Whether the code of the source has a variable of that name. */
bool jinja_mentions(const Jinja *jinja, const char *name, Error *err);

typedef struct {
    json_t *variables;      /* an object */
    const char *data_names; /* parted by spaces. The strings of these variables count as data; or NULL */
    size_t max_steps;       /* 0 for the usual limit */

    /* Takes the output, in parts. Each is either all the template's own text, or all taken from data. */
    void (*write)(void *user, Str part, bool from_data);
    void *user;
} JinjaJob;

bool jinja_render(const Jinja *jinja, const JinjaJob *job, Error *err);

#endif
