/* What `run`, `chat` and `serve` share. Each struct starts out zeroed and always needs closing, and each int is an exit
 * status.
 */
#ifndef CLI_TALK_H
#define CLI_TALK_H

#include <jansson.h>

#include "cli.h"
#include "decant_images.h"

/* ---- conversation.c: the messages so far, and the template that makes a prompt of them ---- */

typedef struct {
    decant_template *template;
    char *template_source; /* NULL for the model's own */
    json_t *variables;
    json_t *messages; /* one of the variables */

    /* One for each of the messages' parts that is an image, and then those that wait for the user's next message */
    decant_image **images;
    size_t image_count;
} Conversation;

int conversation_open(Conversation *conversation, const decant_model *model, const ChatFlags *flags);
void conversation_close(Conversation *conversation);

/* The first step of opening, which needs no model. */
int conversation_read_flags(Conversation *conversation, const ChatFlags *flags);

/* Takes over an image for the user's next message. */
int conversation_attach(Conversation *conversation, decant_image *image);
int conversation_add_message(Conversation *conversation, const Input *text); /* of the user's */
void conversation_drop_waiting(Conversation *conversation);                  /* the images that no message has */

/* Images that wait stay, unless a message with images goes. */
void conversation_cut(Conversation *conversation, size_t length);

size_t conversation_image_parts(const Conversation *conversation);

/* `verbose` also prints the text of a prompt that has no images. */
int conversation_encode(const Conversation *conversation, const decant_tokenizer *tokenizer, bool verbose,
                        Tokens *prompt);

/* Creates what parses the answer to the conversation. `options` may be NULL. */
int conversation_await(const Conversation *conversation, const decant_tokenizer *tokenizer,
                       const decant_answer_options *options, decant_answer **answer);

/* The text of -p and -f, if there is either. */
int first_message_read(Input *input, const Arguments *args);

/* ---- viewer.c: image files, and the projector that encodes them ---- */

typedef struct {
    const decant_model *model;
    const Arguments *args;
    decant_model *mmproj;        /* or NULL */
    decant_projector *projector; /* without --mmproj, NULL up to the first image */
} Viewer;

int viewer_open(Viewer *viewer, const decant_model *model, const Arguments *args);
void viewer_close(Viewer *viewer);
int viewer_load(Viewer *viewer, const char *path, decant_image **image);

/* ---- speaker.c: a running model that prints its answers ---- */

typedef struct {
    const decant_model *model;
    const Arguments *args;
    decant_model *draft_model; /* or NULL */
    Viewer viewer;
    bool takes_images; /* its context does */
    decant_context *context;
    decant_tokenizer *tokenizer;
    decant_sampling sampling;
    bool (*cancelled)(void *unused); /* or NULL */
} Speaker;

int speaker_open(Speaker *speaker, const decant_model *model, const Arguments *args);
void speaker_close(Speaker *speaker);

/* Each attaches images to the conversation: one file, or those of --image. */
int speaker_show(Speaker *speaker, const char *path, Conversation *conversation);
int speaker_show_flagged(Speaker *speaker, Conversation *conversation);

/* Streams what follows a raw prompt to standard output. */
int speaker_continue(const Speaker *speaker, const Tokens *prompt);

/* Starts out zeroed, and `message` always needs releasing. */
typedef struct {
    json_t *message; /* as OpenAI's API has it */
    size_t prompt_tokens;
    decant_outcome outcome;
} Reply;

/* Shows the answer while it streams, unless --json is given. */
int speaker_answer(const Speaker *speaker, const Conversation *conversation, Reply *reply);

/* ---- printer.c: the parts of one answer, as they come ---- */

typedef struct {
    enum { PRINTED_NOTHING, PRINTED_TEXT, PRINTED_CALL } last; /* on standard output */
    bool is_in_thoughts, lacked_memory;
} Printer;

decant_answer_options printer_options(Printer *printer);
bool printer_print_text(void *printer, const char *text, size_t length);
int printer_end(Printer *printer); /* ends the line */

#endif
