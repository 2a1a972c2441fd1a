/* What `run` and `chat` share. Each struct starts out zeroed and always needs closing, and each int is an exit status.
 */
#ifndef CLI_TALK_H
#define CLI_TALK_H

#include <jansson.h>

#include "cli.h"

/* ---- conversation.c: the messages so far, and the template that makes a prompt of them ---- */

typedef struct {
    decant_template *template;
    json_t *variables;
    json_t *messages; /* one of the variables */
} Conversation;

int conversation_open(Conversation *conversation, const decant_model *model, const ChatFlags *flags);
void conversation_close(Conversation *conversation);

int conversation_add(Conversation *conversation, const char *role, const Input *content);
void conversation_cut(Conversation *conversation, size_t length);

/* `verbose` also prints the prompt's text. */
int conversation_encode(const Conversation *conversation, const decant_tokenizer *tokenizer, bool verbose,
                        Tokens *prompt);

bool is_blank(const Input *input);

/* The text of -p and -f, if there is either. */
int first_message_read(Input *input, const Arguments *args);

/* ---- speaker.c: a running model that prints its answers ---- */

typedef struct {
    const Arguments *args;
    decant_context *context;
    decant_tokenizer *tokenizer;
    decant_sampling sampling;
    bool (*cancelled)(void *unused); /* or NULL */
} Speaker;

int speaker_open(Speaker *speaker, const decant_model *model, const Arguments *args);
void speaker_close(Speaker *speaker);

/* Each streams an answer to standard output, and writes it to `copy` unless that is NULL. */
int speaker_continue(const Speaker *speaker, const Tokens *prompt, FILE *copy);
int speaker_answer(const Speaker *speaker, const Conversation *conversation, FILE *copy);

#endif
