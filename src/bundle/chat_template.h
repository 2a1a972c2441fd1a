/* The chat template of an exported folder. */
#ifndef BUNDLE_CHAT_TEMPLATE_H
#define BUNDLE_CHAT_TEMPLATE_H

#include "tokenizer/models.h"

typedef struct {
    Str source;           /* the file's template for tools, or else its only one */
    bool has_tool_use;    /* the file has a template of its own for tools */
    bool asks_for_hermes; /* it has no place for tools, so the export describes them in that manner */
    Text text;            /* empty if the file has no template; release `at` with free */
    Error lack;           /* why GenAI cannot render it, or not always */
    Error unknown_name;   /* why the folder has no template, though the file names one */
    const char *loss;     /* what it leaves out of any conversation, such as "earlier turns"; or NULL */
    bool marks_controls;  /* it puts MINJA_MARK into the control tokens that a message spells */
} ChatTemplate;

/* `markers` is NULL, or the control tokens that a message may spell after all, parted by spaces. */
void export_chat_template(ChatTemplate *chat, const Metadata *meta, const Tokenizer *tokenizer, const char *markers,
                          Error *err);

#endif
