/* The run command. */
#include <stdlib.h>
#include <unistd.h>

#include "talk.h"

static int continue_text(const Speaker *speaker, const Input *input) {
    Tokens prompt = {0};
    int status = tokens_encode(&prompt, speaker->tokenizer, input->text, input->length, speaker->args);
    if (!status) status = speaker_continue(speaker, &prompt, NULL);
    decant_free(prompt.ids);
    return status;
}

static int answer_message(const Speaker *speaker, const decant_model *model, const Input *input) {
    Conversation conversation = {0};
    int status = conversation_open(&conversation, model, &speaker->args->chat);
    if (!status && input->text) status = conversation_add(&conversation, "user", input);
    if (!status) status = speaker_answer(speaker, &conversation, NULL);
    conversation_close(&conversation);
    return status;
}

/* With --messages there need be none. */
static int read_text(Input *input, const Arguments *args) {
    if (args->prompt || args->prompt_file) return first_message_read(input, args);
    if (args->chat.messages_file) return EXIT_DONE;
    int status = isatty(STDIN_FILENO) ? EXIT_DONE : input_read(input, NULL, "-");
    if (status) return status;
    if (!is_blank(input)) return input_complete(input, args);
    return complain(EXIT_USAGE, "there is no text; give it with -p or -f or on standard input, or use `decant chat`");
}

static bool needs_template(const ChatFlags *f) {
    return f->system || f->system_file || f->template || f->template_file || f->variables || f->tools_file ||
           f->messages_file || f->reasoning;
}

int command_run(const decant_model *model, const Arguments *args) {
    if (args->raw && needs_template(&args->chat))
        return complain(EXIT_USAGE,
                        "--raw uses no chat template, so it takes no system prompt, messages, tools or variables");
    Input input = {0};
    Speaker speaker = {0};
    int status = read_text(&input, args);
    if (!status) status = speaker_open(&speaker, model, args);
    if (!status) status = args->raw ? continue_text(&speaker, &input) : answer_message(&speaker, model, &input);
    speaker_close(&speaker);
    free(input.text);
    return status;
}
