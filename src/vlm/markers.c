/* GenAI spells its markers into the prompt, and then looks for their ids. One that is not a single token would have it
 * put an image in the place of some other text. */
#include "tokenizer/vocabulary.h"
#include "vlm/parts.h"

#define TOKENS_KEY "tokenizer.ggml.tokens"

static void append_string_item(Text *items, Str string) {
    uint64_t length = string.length;
    text_append(items, (Str){(const char *)&length, sizeof length});
    text_append(items, string);
}

static void respell_token(Vlm *vlm, const Vocabulary *vocabulary, const Token *token, Str spelling) {
    vlm->spellings.err = vlm->err;
    for (const Token *each = vocabulary->tokens; each < vocabulary->tokens + vocabulary->count; each++)
        append_string_item(&vlm->spellings, each == token ? spelling : each->text);
    for (MetaEntry *entry = vlm->keys.entries.at; entry < vec_end(&vlm->keys.entries); entry++)
        if (str_is(entry->key, TOKENS_KEY)) entry->items = text_str(&vlm->spellings);
}

static bool is_special_token(const Vocabulary *vocabulary, Str spelling) {
    for (size_t i = 0; i < vocabulary->specials.count; i++)
        if (str_equal(vocabulary->specials.at[i]->text, spelling)) return true;
    return false;
}

/* A special one, such as <unused99>; or NULL. */
static const Token *unused_token(const Vocabulary *vocabulary) {
    for (size_t i = 0; i < vocabulary->specials.count; i++)
        if (str_starts(vocabulary->specials.at[i]->text, "<unused")) return vocabulary->specials.at[i];
    return NULL;
}

/* Many files of Gemma 3 end just before its placeholder. No model reads that one, so an unused token can stand in. */
static void provide_marker(Vlm *vlm, const Vocabulary *vocabulary, Str marker) {
    if (is_special_token(vocabulary, marker)) return;
    bool may_stand_in = str_is_among(marker, vlm->family->placeholders) && !vlm->spellings.count &&
                        token_spelled(vocabulary, marker) == MAP_ABSENT;
    const Token *unused = unused_token(vocabulary);
    if (may_stand_in && unused)
        respell_token(vlm, vocabulary, unused, marker);
    else
        fail(vlm->err, DECANT_UNSUPPORTED,
             "GenAI's VLMPipeline needs the special token %.*s, which key " TOKENS_KEY
             " lacks; make the GGUF file again, or run the model in Decant",
             STR_ARGS(marker));
}

/* The copy has entries of its own, and borrows the rest. */
static bool copy_keys(Metadata *copy, const Metadata *meta, Error *err) {
    *copy = (Metadata){.by_key = meta->by_key};
    for (const MetaEntry *entry = meta->entries.at; entry < vec_end(&meta->entries); entry++)
        if (!vec_push(&copy->entries, *entry, err)) return false;
    return true;
}

bool prepare_markers(Vlm *vlm) {
    const Roles no_roles = {MAP_ABSENT, MAP_ABSENT, MAP_ABSENT, MAP_ABSENT, MAP_ABSENT};
    if (!copy_keys(&vlm->keys, &vlm->model->meta, vlm->err)) return false;
    Vocabulary vocabulary = {0};
    vocabulary_read(&vocabulary, &vlm->model->meta, no_roles, vlm->err);
    for (const char *markers = vlm->family->markers; *markers && !failed(vlm->err);)
        provide_marker(vlm, &vocabulary, take_word(&markers));
    vocabulary_free(&vocabulary);
    return !failed(vlm->err);
}
