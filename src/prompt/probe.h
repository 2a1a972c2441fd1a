/* Learning what a template takes, by rendering small conversations in each form. */
#ifndef PROMPT_PROBE_H
#define PROMPT_PROBE_H

#include "prompt/trace.h"

typedef struct {
    Jinja *jinja; /* NULL if there is no such template */
    Traits traits;
    bool takes_tools;
    bool mentions_tools; /* in its own code, and not only in a prelude */
    bool needs_tools;    /* it fails on a conversation that has none */
} ProbedTemplate;

/* `source` is Jinja, a template's name, or empty. Release the result's `jinja` with jinja_free. */
ProbedTemplate template_probe(Str source, Error *err);

/* How the template fares with the conversation of a script: see script.h. */
Verdict probe(const ProbedTemplate *template, const char *script, Error *err);

#endif
