/* The chat command. Each turn renders the whole conversation, and the library runs only what its cache lacks. */
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "talk.h"

typedef struct {
    Speaker speaker;
    Conversation conversation;
    Console console;
    size_t opening; /* how many messages the flags gave */
} Chat;

static size_t length_of(const Chat *chat) { return json_array_size(chat->conversation.messages); }

/* Other templates take the thoughts out of an earlier answer themselves. That of gpt-oss refuses one that has any. */
static Input without_channels(Input answer) {
    static const char opening[] = "<|channel|>", final[] = "<|channel|>final<|message|>";
    if (strncmp(answer.text, opening, strlen(opening)) != 0) return answer;
    char *end = answer.text + answer.length, *start = strstr(answer.text, final);
    start = start ? start + strlen(final) : end;
    return (Input){start, (size_t)(end - start)};
}

/* What Ctrl-C cut short counts as an answer. A message that got none at all is taken back. */
static int answer_last(Chat *chat) {
    Input answer = {0};
    FILE *copy = open_memstream(&answer.text, &answer.length);
    int status = copy ? speaker_answer(&chat->speaker, &chat->conversation, copy) : out_of_memory();
    if (copy && fclose(copy)) status = out_of_memory();
    if (status || (!answer.length && console_interrupted(NULL))) {
        conversation_cut(&chat->conversation, length_of(chat) - 1);
    } else {
        Input kept = without_channels(answer);
        status = conversation_add(&chat->conversation, "assistant", &kept);
    }
    free(answer.text);
    return status;
}

static int say(Chat *chat, const Input *message) {
    int status = conversation_add(&chat->conversation, "user", message);
    return status ? status : answer_last(chat);
}

static int answer_again(Chat *chat) {
    if (length_of(chat) == chat->opening) return complain(EXIT_FAILED, "there is no answer to make again");
    conversation_cut(&chat->conversation, length_of(chat) - 1);
    return answer_last(chat);
}

static int take_turn(Chat *chat, const Input *message) {
    if (!strcmp(message->text, "/regen")) return answer_again(chat);
    if (strcmp(message->text, "/clear") != 0) return is_blank(message) ? EXIT_DONE : say(chat, message);
    conversation_cut(&chat->conversation, chat->opening);
    return EXIT_DONE;
}

/* Someone at a terminal can try another message, unless it is the flags or the output that are wrong. */
static int forgive(const Chat *chat, int status) {
    if (!status || status == EXIT_USAGE || !chat->console.editor || ferror(stdout)) return status;
    return complain(EXIT_DONE, "that message was dropped; /clear starts again");
}

static int converse(Chat *chat, const Input *first) {
    if (chat->console.editor)
        fputs("Ctrl-C stops an answer, and Ctrl-D or /exit leaves. /regen answers again, and /clear starts again.\n"
              "A line that ends in \\ goes on.\n",
              stderr);
    int status = first->text ? forgive(chat, say(chat, first)) : EXIT_DONE;
    for (bool more = true; more && !status;) {
        Input message = {0};
        status = console_read(&chat->console, &message);
        more = !status && message.text && strcmp(message.text, "/exit") != 0;
        if (more) status = forgive(chat, take_turn(chat, &message));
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
    if (!status) status = console_open(&chat.console);
    chat.opening = length_of(&chat);
    if (!status) status = converse(&chat, &first);
    console_close(&chat.console);
    conversation_close(&chat.conversation);
    speaker_close(&chat.speaker);
    free(first.text);
    return status;
}
