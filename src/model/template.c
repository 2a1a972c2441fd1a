/* From a conversation to a prompt, through a chat template. */
#include "model/template.h"

#include "base/json.h"
#include "model/model.h"
#include "tokenizer/tokenizer.h"

static void blame(const decant_template *t, Error *err) {
    if (err->status != DECANT_BAD_ARGUMENT) error_wrap(err, "%s", t->name);
}

static Jinja *parse_key(const Metadata *meta, const char *key, Error *err) {
    Str source = meta_string(meta, key, "", err);
    return source.length ? jinja_parse(source, err) : NULL;
}

static void parse_own(decant_template *t, const decant_model *model, Error *err) {
    t->plain = parse_key(&model->file.meta, "tokenizer.chat_template", err);
    t->with_tools = parse_key(&model->file.meta, "tokenizer.chat_template.tool_use", err);
    blame(t, err);
    if (!t->plain && !t->with_tools)
        fail(err, DECANT_UNSUPPORTED,
             "%s: there is no chat template (key tokenizer.chat_template); continue a text with `run --raw`, or give "
             "one with --chat-template-file",
             model->path);
}

decant_template *decant_template_create(const decant_model *model, const char *source, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    if (!model && !source) fail(err, DECANT_BAD_ARGUMENT, "a chat template needs a model or a source");
    Text name = {.err = err};
    if (model && !source) text_format(&name, "%s: ", model->path);
    text_append(&name, str_of("the chat template"));
    decant_template *t = failed(err) ? NULL : heap_array(1, sizeof *t + name.count + 1, err);
    if (t) memcpy(t->name, name.at, name.count);
    free(name.at);
    if (t && source) {
        t->plain = jinja_parse(str_of(source), err);
        blame(t, err);
    } else if (t) {
        parse_own(t, model, err);
    }
    if (!failed(err)) return t;
    decant_template_destroy(t);
    return NULL;
}

void decant_template_destroy(decant_template *chat_template) {
    if (!chat_template) return;
    jinja_free(chat_template->plain);
    jinja_free(chat_template->with_tools);
    free(chat_template);
}

/* ---- Rendering ---- */

/* Takes over `value`, which is NULL if it could not be made. */
static void set_unless_given(json_t *variables, const char *name, json_t *value, Error *err) {
    if (!json_object_get(variables, name)) check_json(json_object_set(variables, name, value), err);
    json_decref(value);
}

static json_t *spelling_of(const Vocabulary *vocabulary, int32_t token, Error *err) {
    return text_json(token == MAP_ABSENT ? str_of("") : vocabulary->tokens[token].text, err);
}

static json_t *read_variables(const char *conversation, const Tokenizer *tokenizer, Error *err) {
    json_error_t problem;
    json_t *variables = json_read(str_of(conversation), &problem);
    check_json(!variables && !problem.text[0], err);
    if (!json_is_object(variables)) {
        fail(err, DECANT_BAD_ARGUMENT, "the conversation must be a JSON object, such as {\"messages\": [...]}%s%s",
             variables ? "" : ": ", variables ? "" : problem.text);
        return variables;
    }
    set_unless_given(variables, "add_generation_prompt", json_true(), err);
    if (!tokenizer) return variables;
    const Vocabulary *vocabulary = tokenizer_vocabulary(tokenizer);
    set_unless_given(variables, "bos_token", spelling_of(vocabulary, vocabulary->roles.bos, err), err);
    set_unless_given(variables, "eos_token", spelling_of(vocabulary, vocabulary->roles.eos, err), err);
    return variables;
}

typedef struct {
    Text text;
    const Tokenizer *guard; /* keeps the control tokens in data from being parsed; or NULL */
} Prompt;

static void write_part(void *user, Str part, bool from_data) {
    Prompt *prompt = user;
    if (from_data && prompt->guard)
        tokenizer_escape(prompt->guard, part, &prompt->text);
    else
        text_append(&prompt->text, part);
}

static const Jinja *choose_jinja(const decant_template *t, const json_t *variables) {
    bool has_tools = json_array_size(json_object_get(variables, "tools"));
    return t->with_tools && (has_tools || !t->plain) ? t->with_tools : t->plain;
}

static void render(const decant_template *t, const Tokenizer *tokenizer, const char *conversation, Prompt *prompt) {
    Error *err = prompt->text.err;
    json_t *variables = read_variables(conversation, tokenizer, err);
    const Jinja *jinja = choose_jinja(t, variables);
    text_append(&prompt->text, str_of(""));
    if (!failed(err)) jinja_render(jinja, variables, "messages tools documents", (JinjaSink){write_part, prompt}, err);
    json_decref(variables);
    blame(t, err);
}

bool template_render_chat(const decant_template *t, const decant_tokenizer *tokenizer, const char *conversation,
                          RenderedChat *chat, Error *err) {
    Prompt prompt = {.text.err = err};
    render(t, tokenizer, conversation, &prompt);
    *chat = (RenderedChat){.variables = read_variables(conversation, tokenizer, err), .prompt = prompt.text};
    chat->source = jinja_source(choose_jinja(t, chat->variables));
    return !failed(err);
}

void rendered_chat_free(RenderedChat *chat) {
    json_decref(chat->variables);
    free(chat->prompt.at);
}

char *decant_template_render(const decant_template *chat_template, const decant_tokenizer *tokenizer,
                             const char *conversation, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Prompt prompt = {.text.err = err};
    render(chat_template, tokenizer, conversation, &prompt);
    if (!failed(err) && strlen(prompt.text.at) < prompt.text.count)
        fail(err, DECANT_BAD_INPUT, "the prompt holds a NUL character, so it has tokens but cannot be given as text");
    if (!failed(err)) return prompt.text.at;
    free(prompt.text.at);
    return NULL;
}

int32_t *decant_template_encode(const decant_template *chat_template, const decant_tokenizer *tokenizer,
                                const char *conversation, size_t *count, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Prompt prompt = {{.err = err}, tokenizer};
    Ids ids = {0};
    render(chat_template, tokenizer, conversation, &prompt);
    if (!failed(err) && vec_reserve(&ids, 1, err)) tokenizer_encode_chat(tokenizer, text_str(&prompt.text), &ids, err);
    free(prompt.text.at);
    *count = failed(err) ? 0 : ids.count;
    if (!failed(err)) return ids.at;
    free(ids.at);
    return NULL;
}
