#include "prompt/script.h"

#define FUNCTION_CALL(more) "{'type': 'function', 'function': {'name': 'f', 'arguments': {}}" more "}"
#define CALL(id) FUNCTION_CALL(", 'id': '" id "'")
#define PARAMETERS \
    "{'type': 'object', 'properties': {'key': {'type': 'string', 'description': 'a'}}, 'required': ['key']}"
#define TOOL(parameters) "{'name': 'f', 'description': 'a', 'parameters': " parameters "}"
#define RESULT(id) "{'role': 'tool', 'content': 'a', 'name': 'f', 'tool_call_id': '" id "'}"

typedef enum { NEW_MESSAGE, IN_LAST_MESSAGE, IN_CONVERSATION } PiecePlace;

typedef struct {
    const char *word;
    PiecePlace place;
    const char *json; /* with single quotes in place of double ones */
} ScriptPiece;

static const ScriptPiece pieces[] = {
    /* word, place, json */
    {"+call", NEW_MESSAGE, "{'role': 'assistant', 'content': '', 'tool_calls': [" CALL("call_of_the_first") "]}"},
    {"+result", NEW_MESSAGE, RESULT("call_of_the_first")},
    {"+second_call", IN_LAST_MESSAGE,
     "{'tool_calls': [" CALL("call_of_the_first") ", " CALL("call_of_the_second") "]}"},
    {"+second_result", NEW_MESSAGE, RESULT("call_of_the_second")},
    {"+flat_call", IN_LAST_MESSAGE, "{'tool_calls': [{'name': 'f', 'arguments': {}, 'id': 'call_of_the_first'}]}"},
    {"+no_id", IN_LAST_MESSAGE, "{'tool_calls': [" FUNCTION_CALL("") "]}"},
    {"+two_of_no_id", IN_LAST_MESSAGE, "{'tool_calls': [" FUNCTION_CALL("") ", " FUNCTION_CALL("") "]}"},
    {"+result_of_no_id", NEW_MESSAGE, "{'role': 'tool', 'content': 'a'}"},
    {"+function_call", IN_LAST_MESSAGE, "{'function_call': {'name': 'f', 'arguments': '{}'}}"},
    {"+text", IN_LAST_MESSAGE, "{'content': 'a'}"},
    {"+empty", IN_LAST_MESSAGE, "{'content': ''}"},
    {"+object", IN_LAST_MESSAGE, "{'content': {'key': 'a'}}"},
    {"+thoughts", IN_LAST_MESSAGE, "{'reasoning_content': 'a'}"},
    {"+tools", IN_CONVERSATION, "{'tools': [{'type': 'function', 'function': " TOOL(PARAMETERS) "}]}"},
    {"+bare_tools", IN_CONVERSATION, "{'tools': [{'type': 'function', 'function': " TOOL("{}") "}]}"},
    {"+flat_tools", IN_CONVERSATION, "{'tools': [" TOOL(PARAMETERS) "]}"},
    {"+documents", IN_CONVERSATION, "{'documents': [{'doc_id': 1, 'title': 'a', 'text': 'a'}]}"},
    {"+no_thinking", IN_CONVERSATION, "{'enable_thinking': false}"},
    {"+finished", IN_CONVERSATION, "{'add_generation_prompt': false}"},
};

static json_t *read_piece(const char *json, Error *err) {
    Text text = {.err = err};
    for (const char *c = json; *c; c++)
        text_append_character(&text, *c == '\'' ? '"' : *c);
    json_t *piece = json_read(text_str(&text), NULL);
    free(text.at);
    return piece;
}

/* NULL for a role. */
static const ScriptPiece *piece_named(Str word) {
    for (size_t i = 0; i < COUNT(pieces); i++)
        if (str_is(word, pieces[i].word)) return &pieces[i];
    return NULL;
}

static void add_word(json_t *conversation, Str word, Error *err) {
    json_t *messages = json_object_get(conversation, "messages");
    const ScriptPiece *piece = piece_named(word);
    if (!piece) {
        assert(!str_starts(word, "+"));
        json_t *message = json_pack("{ss% ss}", "role", word.data, word.length, "content", "a");
        check_json(json_array_append_new(messages, message), err);
        return;
    }
    json_t *json = read_piece(piece->json, err);
    json_t *last = json_array_get(messages, json_array_size(messages) - 1);
    switch (piece->place) {
    case NEW_MESSAGE: check_json(json_array_append_new(messages, json), err); break;
    case IN_LAST_MESSAGE: check_json(json_object_update_new(last, json), err); break;
    case IN_CONVERSATION: check_json(json_object_update_new(conversation, json), err); break;
    }
}

json_t *script_conversation(const char *script, Error *err) {
    json_t *conversation =
        json_pack("{s[] sb ss ss}", "messages", "add_generation_prompt", true, "bos_token", "<s>", "eos_token", "</s>");
    while (*script && !failed(err))
        add_word(conversation, take_word(&script), err);
    return conversation;
}
