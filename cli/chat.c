/* The chat command. Each turn renders the whole conversation, and the library runs only what its cache lacks. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wordexp.h>

#include "console.h"
#include "talk.h"

typedef struct {
    Speaker speaker;
    Conversation conversation;
    Console console;
    size_t opening; /* how many messages the flags gave */
    bool is_over;
} Chat;

static size_t length_of(const Chat *chat) { return json_array_size(chat->conversation.messages); }

static json_t *message_at(const Chat *chat, size_t index) { return json_array_get(chat->conversation.messages, index); }

static bool has_role(const json_t *message, const char *role) {
    const char *its = json_string_value(json_object_get(message, "role"));
    return its && !strcmp(its, role);
}

/* The length of the conversation without the tools' results at its end. */
static size_t length_before_results(const Chat *chat) {
    size_t length = length_of(chat);
    while (length > chat->opening && has_role(message_at(chat, length - 1), "tool"))
        length--;
    return length;
}

/* The first call of the last answer that has no result yet, or NULL. */
static json_t *open_call(const Chat *chat) {
    size_t length = length_before_results(chat);
    if (length == chat->opening) return NULL;
    return json_array_get(json_object_get(message_at(chat, length - 1), "tool_calls"), length_of(chat) - length);
}

static json_t *name_of(const json_t *call) { return json_object_get(json_object_get(call, "function"), "name"); }

static int ask_for_result(const Chat *chat) {
    const json_t *call = open_call(chat);
    if (!call || chat->is_over) return EXIT_DONE;
    return complain(EXIT_DONE, "the next message is the result of %s", json_string_value(name_of(call)));
}

static bool is_empty(const json_t *message) {
    if (json_object_get(message, "reasoning_content") || json_object_get(message, "tool_calls")) return false;
    return !json_string_length(json_object_get(message, "content"));
}

/* What Ctrl-C cut short counts as an answer. A message that got none at all is taken back. */
static int answer_last(Chat *chat) {
    Reply reply = {0};
    int status = speaker_answer(&chat->speaker, &chat->conversation, &reply);
    if (status || (is_empty(reply.message) && console_interrupted(NULL)))
        conversation_cut(&chat->conversation, length_of(chat) - 1);
    else if (json_array_append(chat->conversation.messages, reply.message))
        status = out_of_memory();
    json_decref(reply.message);
    if (status) return status;
    return ask_for_result(chat);
}

static int give_result(Chat *chat, const json_t *call, const Input *result) {
    json_t *message = json_pack("{s:s, s:O, s:O, s:s%}", "role", "tool", "tool_call_id", json_object_get(call, "id"),
                                "name", name_of(call), "content", result->text, result->length);
    if (json_array_append_new(chat->conversation.messages, message)) return out_of_memory();
    if (open_call(chat)) return ask_for_result(chat);
    return answer_last(chat);
}

static int say(Chat *chat, const Input *message) {
    const json_t *call = open_call(chat);
    if (call) return give_result(chat, call, message);
    chat->is_over = chat->speaker.args->single_turn;
    int status = conversation_add_message(&chat->conversation, message);
    if (status) return status;
    return answer_last(chat);
}

static int answer_again(Chat *chat) {
    if (length_of(chat) == chat->opening) return complain(EXIT_FAILED, "there is no answer to make again");
    conversation_cut(&chat->conversation, length_before_results(chat) - 1);
    return answer_last(chat);
}

static int start_again(Chat *chat) {
    conversation_cut(&chat->conversation, chat->opening);
    conversation_drop_waiting(&chat->conversation);
    return EXIT_DONE;
}

static int leave(Chat *chat) {
    chat->is_over = true;
    return EXIT_DONE;
}

/* A terminal quotes the path of a file that is dropped on it, as a shell would need it. */
static int attach_image(Chat *chat, const char *typed) {
    wordexp_t words;
    bool is_plain = access(typed, F_OK) == 0;
    if (is_plain || wordexp(typed, &words, WRDE_NOCMD) != 0)
        return speaker_show(&chat->speaker, typed, &chat->conversation);
    const char *path = words.we_wordc == 1 ? words.we_wordv[0] : typed;
    int status = speaker_show(&chat->speaker, path, &chat->conversation);
    wordfree(&words);
    return status;
}

static int print_help(Chat *chat);

static const struct {
    const char *name, *help;
    int (*obey)(Chat *chat);
    int (*obey_with_file)(Chat *chat, const char *path); /* in its place */
} commands[] = {
    {.name = "/image", .help = "add the file that follows to the next message", .obey_with_file = attach_image},
    {.name = "/regen", .help = "answer the last message again", .obey = answer_again},
    {.name = "/clear", .help = "start again", .obey = start_again},
    {.name = "/exit", .help = "leave, as Ctrl-D does", .obey = leave},
    {.name = "/help", .help = "print this", .obey = print_help},
};

static int print_help(Chat *chat) {
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(stderr, "%-8s%s\n", commands[i].name, commands[i].help);
    fputs("Ctrl-C stops an answer. A line that ends in \\ goes on. To send /WORD as a message, type //WORD.\n", stderr);
    return EXIT_DONE;
}

/* The length of a first word that is a slash and letters, which /usr/bin and /no_think are not; or else 0. */
static size_t command_length(const char *text) {
    if (text[0] != '/') return 0;
    size_t length = 1;
    while (isalpha((unsigned char)text[length]))
        length++;
    bool is_whole_word = !text[length] || isspace((unsigned char)text[length]);
    return length > 1 && is_whole_word ? length : 0;
}

/* In place. */
static char *trimmed(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]); end--)
        end[-1] = '\0';
    return text;
}

/* A command that is wrong is no failure: nothing was sent, and the conversation goes on. */
static int obey_command(Chat *chat, char *line, size_t length) {
    const char *rest = trimmed(line + length);
    line[length] = '\0';
    Nearest nearest = {.typed = line};
    for (size_t i = 0; i < COUNT(commands); i++) {
        nearest_consider(&nearest, commands[i].name);
        if (strcmp(line, commands[i].name) != 0) continue;
        if (commands[i].obey_with_file && !*rest) return complain(EXIT_DONE, "%s takes a file after it", line);
        if (commands[i].obey_with_file) return commands[i].obey_with_file(chat, rest);
        if (*rest) return complain(EXIT_DONE, "%s takes nothing after it", line);
        return commands[i].obey(chat);
    }
    if (nearest.name[0]) return complain(EXIT_DONE, "unknown command %s; did you mean %s?", line, nearest.name);
    return complain(EXIT_DONE, "unknown command %s; /help lists them, and /%s sends it as a message", line, line);
}

static int take_turn(Chat *chat, Input message) {
    if (is_blank(&message)) return EXIT_DONE;
    size_t length = command_length(message.text);
    if (length) return obey_command(chat, message.text, length);
    if (message.text[0] == '/' && command_length(message.text + 1)) {
        message.text++;
        message.length--;
    }
    return say(chat, &message);
}

/* Someone at a terminal can try another message, unless it is the flags or the output that are wrong. */
static int forgive(const Chat *chat, int status) {
    if (!status || status == EXIT_USAGE || !chat->console.editor || ferror(stdout)) return status;
    return complain(EXIT_DONE, "that message was dropped; /clear starts again");
}

static int converse(Chat *chat, const Input *first) {
    if (chat->console.editor) fputs("Ctrl-C stops an answer, and Ctrl-D leaves. /help lists the commands.\n", stderr);
    int status = EXIT_DONE;
    if (first->text) status = forgive(chat, say(chat, first));
    while (!status && !chat->is_over) {
        Input message = {0};
        status = console_read(&chat->console, &message);
        if (!message.text) chat->is_over = true;
        if (!status) status = forgive(chat, take_turn(chat, message));
        free(message.text);
    }
    return status;
}

int command_chat(const decant_model *model, const Arguments *args) {
    Chat chat = {.speaker.cancelled = console_interrupted};
    Input first = {0};
    int status = first_message_read(&first, args);
    if (!status) status = speaker_open(&chat.speaker, model, args);
    if (!status) status = conversation_open(&chat.conversation, model, &args->chat);
    if (!status) status = speaker_show_flagged(&chat.speaker, &chat.conversation);
    if (!status) status = console_open(&chat.console);
    chat.opening = length_of(&chat);
    if (!status) status = converse(&chat, &first);
    console_close(&chat.console);
    conversation_close(&chat.conversation);
    speaker_close(&chat.speaker);
    free(first.text);
    return status;
}
