/* Signs of a badly converted vocabulary. llama.cpp warns of each or aborts, and also warns of some marks that healthy
 * files have, which are left out here. Each kind of flaw gets one warning, however many tokens have it. */
#include "tokenizer/warnings.h"

#include <inttypes.h>
#include <stdio.h>

#include "tokenizer/models.h"

#define WAY_OUT "get a newer GGUF file of the model"

enum { SHOWN_BYTES = 60 };

static Str shown(const Token *token) { return (Str){token->text.data, MIN(token->text.length, SHOWN_BYTES)}; }

static void check_pretokenizer(const Tokenizer *tokenizer, const Metadata *meta, const Options *options) {
    if (!tokenizer->model->has_pretokenizer || tokenizer->model == &gemma4_model || options->pretokenizer) return;
    if (meta_string(meta, "tokenizer.ggml.pre", "", &(Error){0}).length) return;
    notify(options, "key tokenizer.ggml.pre is missing, so text is split in the default way, which makes most models "
                    "worse; name the right way with the option pretokenizer, or " WAY_OUT);
}

static void check_ids(const Vocabulary *vocabulary, const Metadata *meta, const Options *options) {
    static const char *const roles[] = {"bos",     "eos",     "eot",     "eom",     "unknown", "seperator",
                                        "padding", "mask",    "fim_pre", "fim_suf", "fim_mid", "fim_pad",
                                        "fim_rep", "fim_sep", "prefix",  "suffix",  "middle"};
    for (size_t i = 0; i < COUNT(roles); i++) {
        char key[64];
        snprintf(key, sizeof key, "tokenizer.ggml.%s_token_id", roles[i]);
        int64_t id = meta_integer(meta, key, (Range){INT64_MIN, INT64_MAX}, 0, &(Error){0});
        if (id < 0 || id >= vocabulary->count)
            notify(options, "key %s is %" PRId64 ", which is none of the %d tokens, so it is ignored; " WAY_OUT, key,
                   id, vocabulary->count);
    }
}

/* ---- Flaws that many tokens may have ---- */

static bool is_empty(const Vocabulary *vocabulary, int32_t id) { return !vocabulary->tokens[id].text.length; }

static bool is_repeated(const Vocabulary *vocabulary, int32_t id) {
    return !is_empty(vocabulary, id) && token_spelled(vocabulary, vocabulary->tokens[id].text) != id;
}

/* Qwen's vocabulary has "</s>" as a piece of text, and nothing is wrong with it. */
static bool is_unmarked_end(const Vocabulary *vocabulary, int32_t id) {
    const Token *token = &vocabulary->tokens[id];
    if (!token->is_normal_in_file || token->kind != TOKEN_CONTROL || !spells_an_end(token->text)) return false;
    return id == vocabulary->roles.eos || !str_is(token->text, "</s>");
}

static const struct {
    bool (*applies)(const Vocabulary *vocabulary, int32_t id);
    const char *flaw, *result;
} token_checks[] = {
    {.applies = is_empty, .flaw = "is empty in key tokenizer.ggml.tokens", .result = "no text can give it"},
    {.applies = is_repeated,
     .flaw = "comes again later in key tokenizer.ggml.tokens",
     .result = "text may get the wrong one of the two ids"},
    {.applies = is_unmarked_end,
     .flaw = "looks like a control token, but key tokenizer.ggml.token_type does not make it one",
     .result = "it is taken for one, though other markers may be read as plain text"},
};

static void check_tokens(const Vocabulary *vocabulary, const Options *options) {
    for (size_t i = 0; i < COUNT(token_checks); i++) {
        int32_t first = 0;
        int32_t count = 0;
        for (int32_t id = 0; id < vocabulary->count; id++) {
            if (!token_checks[i].applies(vocabulary, id)) continue;
            if (!count) first = id;
            count++;
        }
        if (!count) continue;
        char others[48] = "";
        if (count > 1) snprintf(others, sizeof others, ", like %d more,", count - 1);
        notify(options, "token %d '%.*s'%s %s: %s; " WAY_OUT, first, STR_ARGS(shown(&vocabulary->tokens[first])),
               others, token_checks[i].flaw, token_checks[i].result);
    }
}

/* ---- Tokens with a role ---- */

static void check_eos(const Vocabulary *vocabulary, const Metadata *meta, const Options *options) {
    if (vocabulary->roles.eos == MAP_ABSENT) return;
    const Token *token = &vocabulary->tokens[vocabulary->roles.eos];
    if (token->kind != TOKEN_NORMAL && token->kind != TOKEN_BYTE) return;
    const char *key = "tokenizer.ggml.eos_token_id";
    notify(
        options,
        "by %s %s, answers end at token %d '%.*s', which is ordinary text, so they may end too soon or never; " WAY_OUT,
        meta_find(meta, key) ? "key" : "the default for key", key, vocabulary->roles.eos, STR_ARGS(shown(token)));
}

/* Some kinds of tokenizer drop line breaks on purpose. */
static void check_line_break(const Tokenizer *tokenizer, const Options *options) {
    const TokenizerModel *model = tokenizer->model;
    if (model == &wordpiece_model || model == &unigram_model || model == &whitespace_model) return;
    for (int32_t id = 0; id < tokenizer->vocabulary.count; id++) {
        if (str_is(piece_of(tokenizer, id), "\n")) return;
    }
    notify(options, "key tokenizer.ggml.tokens has no token for a line break, so a text that has one %s; " WAY_OUT,
           model->has_pretokenizer ? "loses it" : "is refused");
}

/* PLaMo spells all rare characters in bytes. */
static void check_bytes(const Tokenizer *tokenizer, const Options *options) {
    if (tokenizer->model != &plamo2_model && tokenizer->model != &plamo3_model) return;
    const Vocabulary *vocabulary = &tokenizer->vocabulary;
    int missing = 0;
    for (int byte = 0; byte <= UINT8_MAX; byte++) {
        int32_t id = token_of_byte(vocabulary, (char)byte);
        if (id == MAP_ABSENT || vocabulary->tokens[id].kind != TOKEN_BYTE) missing++;
    }
    if (missing)
        notify(options,
               "key tokenizer.ggml.token_type marks no token for %d of the 256 bytes, so rare characters may be "
               "refused or garbled; " WAY_OUT,
               missing);
}

void warn_of_tokenizer(const Tokenizer *tokenizer, const Metadata *meta, const Options *options) {
    if (!options->notice) return;
    const Vocabulary *vocabulary = &tokenizer->vocabulary;
    check_pretokenizer(tokenizer, meta, options);
    check_ids(vocabulary, meta, options);
    check_tokens(vocabulary, options);
    check_eos(vocabulary, meta, options);
    check_line_break(tokenizer, options);
    check_bytes(tokenizer, options);
    if (vocabulary->missing_mask)
        notify(options, "key tokenizer.ggml.tokens lacks %s, which this model was trained with; " WAY_OUT,
               vocabulary->missing_mask);
}
