/* The run command. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "talk.h"

static int continue_text(const Speaker *speaker, const Input *input) {
    Tokens prompt = {0};
    int status = tokens_encode(&prompt, speaker->tokenizer, input->text, input->length, speaker->args);
    if (!status) status = speaker_continue(speaker, &prompt);
    decant_free(prompt.ids);
    return status;
}

static const char *finish_reason(const Reply *reply) {
    decant_stop stop = reply->outcome.stop;
    if (stop == DECANT_STOP_MAX_TOKENS || stop == DECANT_STOP_CONTEXT_FULL) return "length";
    return json_object_get(reply->message, "tool_calls") ? "tool_calls" : "stop";
}

/* As OpenAI's API gives a chat completion. */
static int print_completion(const Reply *reply, const char *model_name) {
    json_int_t read = (json_int_t)reply->prompt_tokens;
    json_int_t made = (json_int_t)reply->outcome.made_tokens;
    json_int_t now = time(NULL);
    json_t *name = json_string(model_name); /* NULL for a path that is not UTF-8 */
    if (!name) name = json_string("");
    json_t *id = json_sprintf("chatcmpl-%llx-%x", now, (unsigned)getpid());
    json_t *choice = json_pack("{s:i, s:O, s:n, s:s}", "index", 0, "message", reply->message, "logprobs",
                               "finish_reason", finish_reason(reply));
    json_t *usage =
        json_pack("{s:I, s:I, s:I}", "prompt_tokens", read, "completion_tokens", made, "total_tokens", read + made);
    json_t *completion = json_pack("{s:o, s:s, s:I, s:o, s:[o], s:o}", "id", id, "object", "chat.completion", "created",
                                   now, "model", name, "choices", choice, "usage", usage);
    char *text = json_dumps(completion, 0);
    json_decref(completion);
    if (!text) return out_of_memory();
    bool is_written = puts(text) >= 0;
    if (is_written) is_written = fflush(stdout) == 0;
    free(text);
    if (!is_written) return cannot_write();
    return EXIT_DONE;
}

static int answer_message(Speaker *speaker, const decant_model *model, const Input *input) {
    Conversation conversation = {0};
    Reply reply = {0};
    int status = conversation_open(&conversation, model, &speaker->args->chat);
    if (!status) status = speaker_show_flagged(speaker, &conversation);
    if (!status && input->text) status = conversation_add_message(&conversation, input);
    if (!status && !json_array_size(conversation.messages))
        status = complain(EXIT_FAILED, "%s: there is no message to answer; add one, or give it with -p",
                          speaker->args->chat.messages_file);
    if (!status) status = speaker_answer(speaker, &conversation, &reply);
    if (!status && speaker->args->json) status = print_completion(&reply, speaker->args->operand);
    json_decref(reply.message);
    conversation_close(&conversation);
    return status;
}

/* With --messages there need be none, unless it is to go with an image. */
static int read_text(Input *input, const Arguments *args) {
    if (args->prompt || args->prompt_file) return first_message_read(input, args);
    if (args->chat.messages_file && !args->images.count) return EXIT_DONE;
    bool is_taken = args->names_standard_input || isatty(STDIN_FILENO);
    if (!is_taken) {
        int status = input_read(input, NULL, "-");
        if (status) return status;
    }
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
    if (args->raw && args->images.count)
        return complain(EXIT_USAGE, "an image is part of a message, and --raw makes none; give only one of them");
    if (args->raw && args->json)
        return complain(EXIT_USAGE, "--json prints a chat's message, and --raw makes none; give only one of them");
    Input input = {0};
    Speaker speaker = {0};
    int status = read_text(&input, args);
    if (!status) status = speaker_open(&speaker, model, args);
    if (!status) {
        if (args->raw)
            status = continue_text(&speaker, &input);
        else
            status = answer_message(&speaker, model, &input);
    }
    speaker_close(&speaker);
    free(input.text);
    return status;
}
