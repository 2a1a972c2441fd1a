/* The inside of a decant_template. */
#ifndef MODEL_TEMPLATE_H
#define MODEL_TEMPLATE_H

#include "prompt/probe.h"

struct decant_template {
    ProbedTemplate plain, with_tools; /* few models have the second */
    char name[];                      /* for messages */
};

/* A conversation's prompt, with what it was made from. */
typedef struct {
    json_t *variables;
    Str source; /* of the template that was chosen; it lasts as long as the decant_template */
    Text prompt;
} RenderedChat;

/* `chat` needs freeing even after a failure. `tokenizer` may be NULL. */
bool template_render_chat(const decant_template *t, const decant_tokenizer *tokenizer, const char *conversation,
                          RenderedChat *chat, Error *err);
void rendered_chat_free(RenderedChat *chat);

#endif
