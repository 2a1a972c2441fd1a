#include "prompt/sources.h"

#include "base/json.h"

static const char chatml[] = "{% for message in messages %}"
                             "{{ '<|im_start|>' ~ message.role ~ '\\n' ~ message.content ~ '<|im_end|>\\n' }}"
                             "{% endfor %}"
                             "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}";

static const char rwkv_world[] = "{% for message in messages %}"
                                 "{% if message.role == 'system' %}{{ 'System: ' ~ message.content | trim ~ '\\n\\n' }}"
                                 "{% elif message.role == 'user' %}{{ 'User: ' ~ message.content | trim ~ '\\n\\n' }}"
                                 "{% elif message.role == 'assistant' %}"
                                 "{{ 'Assistant: ' ~ message.content | trim ~ '\\n\\n' }}"
                                 "{% endif %}"
                                 "{% endfor %}"
                                 "{% if add_generation_prompt %}Assistant:{% endif %}";

static bool has_token(const Metadata *meta, const char *spelling, Error *err) {
    const MetaEntry *tokens = meta_array(meta, "tokenizer.ggml.tokens", META_STRING, err);
    if (!tokens) return false;
    Reader items = meta_items(tokens, err);
    for (size_t i = 0; i < tokens->count; i++) {
        Str token = meta_next(tokens, &items).string;
        if (str_is(token, spelling)) return true;
    }
    return false;
}

static Str source_at(const Metadata *meta, const char *key, Error *err) {
    Str source = meta_string(meta, key, "", err);
    return without_white_edges(source).length ? source : str_of("");
}

TemplateSources template_sources(const Metadata *meta, Error *err) {
    TemplateSources sources = {.plain = source_at(meta, "tokenizer.chat_template", err),
                               .with_tools = source_at(meta, "tokenizer.chat_template.tool_use", err)};
    if (sources.plain.length || sources.with_tools.length) return sources;
    if (has_token(meta, "<|im_start|>", err) && has_token(meta, "<|im_end|>", err)) sources.plain = str_of(chatml);
    return sources;
}

/* As tokenizer_config.json is. It has Jinja's tags inside, so it would render. */
static bool is_json_with_a_template(Str source) {
    if (!str_holds(source, str_of("\"chat_template\""))) return false;
    json_t *json = json_read(source, NULL);
    bool has_template = json_object_get(json, "chat_template");
    json_decref(json);
    return has_template;
}

/* With no tag, a template would give its own text whatever was asked. */
Str template_resolve(Str source, Error *err) {
    if (is_json_with_a_template(source)) {
        fail(err, DECANT_BAD_INPUT, "this is JSON; give the text of its field chat_template");
        return str_of("");
    }
    if (str_holds(source, str_of("{{")) || str_holds(source, str_of("{%")) || str_holds(source, str_of("{#")))
        return source;
    Str name = without_white_edges(source);
    if (str_is(name, "chatml")) return str_of(chatml);
    if (str_is(name, "rwkv-world")) return str_of(rwkv_world);
    fail(err, DECANT_UNSUPPORTED,
         "'%.*s' is not Jinja, and the only names that can stand for a template are chatml and rwkv-world; give the "
         "Jinja itself, such as the chat_template.jinja of the model's repository",
         STR_ARGS(name));
    return str_of("");
}
