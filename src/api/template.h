/* The inside of a decant_template. */
#ifndef API_TEMPLATE_H
#define API_TEMPLATE_H

#include "answer/parser.h"
#include "prompt/probe.h"

struct decant_template {
    ProbedTemplate plain, with_tools; /* few models have the second */
    char name[];                      /* for messages */
};

/* Says how to parse the answer to a conversation. `setup` borrows from the template, and from the variables that this
 * gives, which need releasing even after a failure. `tokenizer` may be NULL. */
json_t *template_set_up_parser(const decant_template *t, const decant_tokenizer *tokenizer, const char *conversation,
                               ParserSetup *setup, Error *err);

#endif
