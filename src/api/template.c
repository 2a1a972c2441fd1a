/* From a conversation to a prompt, through a chat template. */
#include "api/template.h"

#include "answer/history.h"
#include "api/model.h"
#include "base/encoded_image.h"
#include "base/json.h"
#include "decant_images.h"
#include "prompt/images.h"
#include "prompt/sources.h"
#include "tokenizer/tokenizer.h"

static void name_in_error(const decant_template *t, Error *err) {
    if (err->status != DECANT_BAD_ARGUMENT) error_wrap(err, "%s", t->name);
}

/* A blob that is a plain file shows where it is from only by its name. */
static void refuse_lack_of_template(const decant_model *model, Error *err) {
    bool is_blob = model->file.is_ollamas || strstr(model->path, "sha256-");
    const char *hint = is_blob ? ", as Ollama keeps its templates apart and in Go's syntax; the model's repository on "
                                 "Hugging Face has one in Jinja, usually as chat_template.jinja"
                               : "";
    fail(err, DECANT_UNSUPPORTED, "%s: there is no chat template (key tokenizer.chat_template)%s", model->path, hint);
}

static void probe_own(decant_template *t, const decant_model *model, Error *err) {
    TemplateSources sources = template_sources(&model->file.meta, err);
    t->plain = template_probe(sources.plain, err);
    t->with_tools = template_probe(sources.with_tools, err);
    name_in_error(t, err);
    if (!t->plain.jinja && !t->with_tools.jinja) refuse_lack_of_template(model, err);
}

/* With nothing but its name, which has the path of `owner` unless that is NULL. */
static decant_template *new_template(const decant_model *owner, Error *err) {
    Text name = {.err = err};
    if (owner) text_format(&name, "%s: ", owner->path);
    text_append(&name, str_of("the chat template"));
    decant_template *t = NULL;
    if (!failed(err)) t = heap_array(1, sizeof *t + name.count + 1, err);
    if (t) memcpy(t->name, name.at, name.count);
    free(name.at);
    return t;
}

decant_template *decant_template_create(const decant_model *model, const char *source, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    if (!model && !source) {
        fail(err, DECANT_BAD_ARGUMENT, "a chat template needs a model or a source");
        return NULL;
    }
    decant_template *t = new_template(source ? NULL : model, err);
    if (!t) return NULL;
    if (source) {
        t->plain = template_probe(template_resolve(str_of(source), err), err);
        name_in_error(t, err);
    } else {
        probe_own(t, model, err);
    }
    if (!failed(err)) return t;
    decant_template_destroy(t);
    return NULL;
}

void decant_template_destroy(decant_template *chat_template) {
    if (!chat_template) return;
    jinja_free(chat_template->plain.jinja);
    jinja_free(chat_template->with_tools.jinja);
    free(chat_template);
}

/* ---- Rendering ---- */

static json_t *spelling_of(const Vocabulary *vocabulary, int32_t token, Error *err) {
    return text_json(token == MAP_ABSENT ? str_of("") : vocabulary->tokens[token].text, err);
}

static json_t *read_variables(const char *conversation, const Tokenizer *tokenizer, Error *err) {
    json_error_t problem;
    size_t values_left = MAX_CONVERSATION_VALUES;
    json_t *variables = any_json_load_within(conversation, strlen(conversation), &values_left, &problem);
    check_json(!variables && !problem.text[0], err);
    if (!variables && !values_left)
        fail(err, DECANT_BAD_INPUT, "the conversation has more than %d values of JSON; shorten it",
             MAX_CONVERSATION_VALUES);
    if (!json_is_object(variables)) {
        const char *colon = variables ? "" : ": ";
        const char *reason = variables ? "" : problem.text;
        fail(err, DECANT_BAD_ARGUMENT, "the conversation must be a JSON object, such as {\"messages\": [...]}%s%s",
             colon, reason);
        return variables;
    }
    json_put_default(variables, "add_generation_prompt", json_true(), err);
    if (!tokenizer) return variables;
    const Vocabulary *vocabulary = tokenizer_vocabulary(tokenizer);
    json_put_default(variables, "bos_token", spelling_of(vocabulary, vocabulary->roles.bos, err), err);
    json_put_default(variables, "eos_token", spelling_of(vocabulary, vocabulary->roles.eos, err), err);
    return variables;
}

typedef struct {
    Text text;
    const Tokenizer *guard; /* keeps the control tokens in data from being parsed; or NULL */
    ImageMarks images;
} Prompt;

static void write_part(void *user, Str part, bool from_data) {
    Prompt *prompt = user;
    if (from_data && prompt->guard)
        tokenizer_escape(prompt->guard, part, &prompt->text);
    else
        text_append(&prompt->text, part);
}

static const ProbedTemplate *choose(const decant_template *t, const json_t *variables) {
    bool has_tools = json_array_size(json_object_get(variables, "tools"));
    return t->with_tools.jinja && (has_tools || !t->plain.jinja) ? &t->with_tools : &t->plain;
}

/* The one place that says how the answer to a conversation makes its calls. NULL if it makes none that we can read. */
static const CallFormat *call_format_for(const ProbedTemplate *template, const json_t *variables) {
    Str source = jinja_source(template->jinja);
    bool has_tools = json_array_size(json_object_get(variables, "tools"));
    if (has_tools && fits_as_hermes(variables, &template->traits)) return call_format_hermes();
    /* Where the template itself has no place for tools, a message may describe them. */
    bool reads_tools = template->takes_tools && template->mentions_tools;
    return has_tools || !reads_tools ? call_format_of(source) : NULL;
}

static ParserSetup parser_setup(const ProbedTemplate *template, const json_t *variables) {
    return (ParserSetup){.template_source = jinja_source(template->jinja),
                         .format = call_format_for(template, variables),
                         .tools = json_object_get(variables, "tools")};
}

static void render_fitted(const ProbedTemplate *template, json_t *conversation, Prompt *prompt) {
    Error *err = prompt->text.err;
    Error loss = {0};
    Trace trace = {.jinja = template->jinja, .traits = &template->traits, .conversation = conversation, .loss = &loss};
    trace_words(&trace, err);
    json_t *fitted =
        object_copy(conversation, err); /* so that `conversation` keeps its tools and calls, for the parser */
    conversation_fit(fitted, &template->traits, err);
    JinjaJob job = {.variables = fitted, .data_names = "messages tools documents", .write = write_part, .user = prompt};
    if (!failed(err)) jinja_render(template->jinja, &job, err);
    json_decref(fitted);
    fail_as(err, &loss);
}

/* Gives the variables, with the ids that the template saw; or NULL. */
static json_t *render(const decant_template *t, const Tokenizer *tokenizer, const char *conversation, Prompt *prompt) {
    Error *err = prompt->text.err;
    text_append(&prompt->text, str_of(""));
    json_t *variables = read_variables(conversation, tokenizer, err);
    prompt->images = images_mark(variables, err);
    conversation_normalize(variables, err);
    images_join(variables, &prompt->images, err);
    if (failed(err)) return variables;
    const ProbedTemplate *template = choose(t, variables);
    bool changed = history_part_answers(variables, parser_setup(template, variables), tokenizer, err);
    if (changed) conversation_normalize(variables, err);
    if (!failed(err)) render_fitted(template, variables, prompt);
    name_in_error(t, err);
    return variables;
}

json_t *template_set_up_parser(const decant_template *t, const decant_tokenizer *tokenizer, const char *conversation,
                               ParserSetup *setup, Error *err) {
    Prompt prompt = {.text.err = err};
    json_t *variables = render(t, tokenizer, conversation, &prompt);
    *setup = parser_setup(choose(t, variables), variables);
    setup->open_thought = thought_opened_by(text_str(&prompt.text), setup->template_source);
    setup->possible_thought = thought_possible_after(text_str(&prompt.text), setup->template_source, tokenizer);
    free(prompt.text.at);
    return variables;
}

static bool check_image_count(size_t in_messages, size_t given, Error *err) {
    if (in_messages == given) return true;
    if (!given)
        return fail(err, DECANT_UNSUPPORTED,
                    "a message has an image, which only decant_template_encode_images can put into a prompt");
    return fail(err, DECANT_BAD_ARGUMENT, "the messages have %zu images, but %zu are given", in_messages, given);
}

char *decant_template_render(const decant_template *chat_template, const decant_tokenizer *tokenizer,
                             const char *conversation, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Prompt prompt = {.text.err = err};
    json_t *variables = render(chat_template, tokenizer, conversation, &prompt);
    json_decref(variables);
    check_image_count(prompt.images.count, 0, err);
    if (!failed(err) && strlen(prompt.text.at) < prompt.text.count)
        fail(err, DECANT_BAD_INPUT, "the prompt holds a NUL character, so it has tokens but cannot be given as text");
    if (!failed(err)) return prompt.text.at;
    free(prompt.text.at);
    return NULL;
}

/* ---- Encoding ---- */

static void encode_image(const Tokenizer *tokenizer, const decant_image *image, Ids *ids, Error *err) {
    for (const ImageSlice *slice = image->slices; slice < image->slices + image->slice_count; slice++) {
        tokenizer_encode_chat_part(tokenizer, str_of(slice->text_before), ids, err);
        if (!vec_reserve(ids, slice->token_count, err)) return;
        for (size_t i = 0; i < slice->token_count; i++)
            ids->at[ids->count++] = image->token;
    }
    tokenizer_encode_chat_part(tokenizer, str_of(image->text_after), ids, err);
}

static void encode_prompt(const Prompt *prompt, const decant_image *const *images, Ids *ids, Error *err) {
    const Tokenizer *tokenizer = prompt->guard;
    const ImageMarks *marks = &prompt->images;
    Str rest = text_str(&prompt->text);
    if (!images_check_marks(marks, rest, err)) return;
    size_t number;
    tokenizer_encode_chat(tokenizer, images_take_text(marks, &rest, &number), ids, err);
    while (number < marks->count && !failed(err)) {
        encode_image(tokenizer, images[number], ids, err);
        tokenizer_encode_chat_part(tokenizer, images_take_text(marks, &rest, &number), ids, err);
    }
}

int32_t *decant_template_encode_images(const decant_template *chat_template, const decant_tokenizer *tokenizer,
                                       const char *conversation, const decant_image *const *images, size_t image_count,
                                       size_t *count, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Prompt prompt = {.text.err = err, .guard = tokenizer};
    Ids ids = {0};
    json_t *variables = render(chat_template, tokenizer, conversation, &prompt);
    json_decref(variables);
    check_image_count(prompt.images.count, image_count, err);
    if (!failed(err)) (void)vec_reserve(&ids, 1, err); /* an empty prompt must not give NULL */
    if (!failed(err)) encode_prompt(&prompt, images, &ids, err);
    free(prompt.text.at);
    *count = failed(err) ? 0 : ids.count;
    if (!failed(err)) return ids.at;
    free(ids.at);
    return NULL;
}

int32_t *decant_template_encode(const decant_template *chat_template, const decant_tokenizer *tokenizer,
                                const char *conversation, size_t *count, decant_error *error) {
    return decant_template_encode_images(chat_template, tokenizer, conversation, NULL, 0, count, error);
}
