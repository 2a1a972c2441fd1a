#include "bundle/chat_template.h"

#include <ctype.h>

#include "minja/minja.h"
#include "prompt/sources.h"
#include "serialize/names.h"

typedef VEC(Str) Spellings;

enum { SHORTEST_STEM = 4 };

/* Up to the first digit, which is all that the thousands of tokens such as <unused12> need. */
static Str stem_of(Str spelling) {
    size_t length = 0;
    while (length < spelling.length && !isdigit((uint8_t)spelling.data[length]))
        length++;
    return length < SHORTEST_STEM ? spelling : (Str){spelling.data, length};
}

static bool is_utf8(Str text, Error *err) {
    Text valid = {.err = err};
    text_append_utf8(&valid, text);
    bool same = str_equal(text, text_str(&valid));
    free(valid.at);
    return same;
}

static bool is_guarded(const Token *token, const char *markers) {
    return is_escaped_in_data(token) && !str_is_among(token->text, markers);
}

/* A stem will not do if it also starts a token that a message may spell. */
static Spellings starts_of_controls(const Vocabulary *vocabulary, const char *markers, Error *err) {
    Map of_words = {0};
    for (size_t i = 0; i < vocabulary->specials.count; i++) {
        const Token *token = vocabulary->specials.at[i];
        if (!is_guarded(token, markers)) map_put(&of_words, stem_of(token->text), 0, err);
    }
    Map seen = {0};
    Spellings starts = {0};
    for (size_t i = 0; i < vocabulary->specials.count; i++) {
        const Token *token = vocabulary->specials.at[i];
        if (!is_guarded(token, markers)) continue;
        Str start = stem_of(token->text);
        if (map_get(&of_words, start) != MAP_ABSENT) start = token->text;
        if (map_get(&seen, start) != MAP_ABSENT) continue;
        if (!is_utf8(start, err)) continue;
        map_put(&seen, start, 0, err);
        (void)vec_push(&starts, start, err);
    }
    map_free(&of_words);
    map_free(&seen);
    return starts;
}

/* The exported template refuses a conversation for what it can name, such as a role. These losses have no such cause.
 */
static const char *loss_of(const ProbedTemplate *template, Error *err) {
    if (probe(template, "user", err) == LOSES_WORDS) return "the user's message";
    if (probe(template, "user assistant user assistant user", err) == LOSES_WORDS) return "earlier turns";
    return NULL;
}

static void rewrite(ChatTemplate *chat, Str plain, Str with_tools, const Tokenizer *tokenizer, const char *markers,
                    Error *problem) {
    const Vocabulary *vocabulary = &tokenizer->vocabulary;
    Spellings controls = starts_of_controls(vocabulary, markers, problem);
    ProbedTemplate probed_plain = template_probe(plain, problem);
    ProbedTemplate probed_with_tools = template_probe(with_tools, problem);
    MinjaJob job = {.plain = probed_plain,
                    .with_tools = probed_with_tools,
                    .bos = tokenizer->first == MAP_ABSENT ? str_of("") : vocabulary->tokens[tokenizer->first].text,
                    .controls = controls.at,
                    .control_count = controls.count};
    chat->text.err = problem;
    text_append(&chat->text,
                str_of(TEMPLATE_START " from the model's chat template, for OpenVINO GenAI and Model Server. #}"));
    if (!failed(problem)) minja_rewrite(&job, &chat->text, &chat->lack);
    chat->loss = loss_of(job.plain.jinja ? &job.plain : &job.with_tools, problem);
    chat->asks_for_hermes = (job.with_tools.jinja ? job.with_tools : job.plain).traits.lacks_tools && !failed(problem);
    jinja_free(job.plain.jinja);
    jinja_free(job.with_tools.jinja);
    free(controls.at);
}

static Str resolved(Str source, Error *err) {
    if (!source.length) return source;
    return template_resolve(source, err);
}

void export_chat_template(ChatTemplate *chat, const Metadata *meta, const Tokenizer *tokenizer, const char *markers,
                          Error *err) {
    *chat = (ChatTemplate){.text.err = err};
    TemplateSources sources = template_sources(meta, err);
    Str plain = resolved(sources.plain, &chat->unknown_name);
    Str with_tools = resolved(sources.with_tools, &chat->unknown_name);
    chat->source = with_tools.length ? with_tools : plain;
    if (!chat->source.length) return;
    Error problem = {0};
    rewrite(chat, plain, with_tools, tokenizer, markers, &problem);
    chat->text.err = err;
    chat->has_tool_use = with_tools.length && !failed(&problem);
    chat->marks_controls = !failed(&problem);
    if (problem.status == DECANT_NO_MEMORY) fail_as(err, &problem);
    if (!failed(&problem)) return;

    /* Another engine may make something of what we cannot read. */
    chat->lack = problem;
    chat->text.count = 0;
    text_append_utf8(&chat->text, plain.length ? plain : with_tools);
}
