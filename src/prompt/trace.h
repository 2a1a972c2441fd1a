/* Finding what a template would leave out of a conversation. Each text of it is swapped for a number of its own, its
 * tracer, which must then turn up in the prompt. */
#ifndef PROMPT_TRACE_H
#define PROMPT_TRACE_H

#include "jinja/jinja.h"
#include "prompt/fit.h"

/* Digits outlast whatever a template does to case, quotes and white space. */
#define TRACER_START "58213"
enum { TRACER_DIGITS = 8 };

typedef enum { KEEPS_ALL, LOSES_WORDS, REFUSES } Verdict;

typedef struct {
    const Jinja *jinja;
    const Traits *traits;
    const json_t *conversation; /* normalized, and not fitted */
    size_t max_steps;           /* 0 for the usual limit */
    bool with_thoughts;         /* these count too, though templates drop those of past turns on purpose */
    Text *prompt;               /* takes the text with the tracers in it; or NULL */
    Error *loss;                /* takes what is lost and the way out; or NULL */
} Trace;

/* Only a lack of memory is an error. */
Verdict trace_words(const Trace *trace, Error *err);

#endif
