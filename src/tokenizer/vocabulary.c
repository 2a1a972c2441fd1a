#include "tokenizer/vocabulary.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>

/* Files often mark these wrongly or not at all, so llama.cpp knows them by their spelling, and takes them for control
 * tokens. Of each role's spellings one counts, unless a key names the token. */
static const struct {
    const char *key, *old_key;
    bool ends_answer;
    const char *spellings[10];
} minor_roles[] = {
    {.key = "tokenizer.ggml.eot_token_id", .ends_answer = true},
    {.key = "tokenizer.ggml.eom_token_id", .ends_answer = true},
    {.key = "tokenizer.ggml.fim_pre_token_id",
     .old_key = "tokenizer.ggml.prefix_token_id",
     .spellings = {"<|fim_prefix|>", "<fim-prefix>", "<fim_prefix>", "<｜fim▁begin｜>", "<PRE>", "▁<PRE>",
                   "<|code_prefix|>", "<|prefix|>", "<|plamo:fim_prefix|>"}},
    {.key = "tokenizer.ggml.fim_suf_token_id",
     .old_key = "tokenizer.ggml.suffix_token_id",
     .spellings = {"<|fim_suffix|>", "<fim-suffix>", "<fim_suffix>", "<｜fim▁hole｜>", "<SUF>", "▁<SUF>",
                   "<|code_suffix|>", "<|suffix|>", "<|plamo:fim_suffix|>"}},
    {.key = "tokenizer.ggml.fim_mid_token_id",
     .old_key = "tokenizer.ggml.middle_token_id",
     .spellings = {"<|fim_middle|>", "<fim-middle>", "<fim_middle>", "<｜fim▁end｜>", "<MID>", "▁<MID>",
                   "<|code_middle|>", "<|middle|>", "<|plamo:fim_middle|>"}},
    {.key = "tokenizer.ggml.fim_pad_token_id",
     .ends_answer = true,
     .spellings = {"<|fim_pad|>", "<fim-pad>", "<fim_pad>", "<PAD>", "[PAD]"}},
    {.key = "tokenizer.ggml.fim_rep_token_id",
     .ends_answer = true,
     .spellings = {"<|fim_repo|>", "<|repo_name|>", "<fim-repo>", "<REPO>", "<reponame>"}},
    {.key = "tokenizer.ggml.fim_sep_token_id",
     .ends_answer = true,
     .spellings = {"<|file_sep|>", "<|plamo:file_separator|>"}},
};

/* Each of these is a control token that ends an answer. */
/* clang-format off */
static const char *const end_spellings[] = {
    "<|eot_id|>", "<|eom_id|>", "<|eot|>", "<|im_end|>", "<|ifm|im_end|>", "<|end|>", "<|return|>", "<|call|>",
    "<|calls|>", "<|flush|>", "<|endoftext|>", "<|end_of_text|>", "<|tool_response>", "<turn|>", "<end_of_turn>",
    "<end_of_utterance>", "</s>", "<eos>", "<EOT>", "_<EOT>", "[EOT]", "[EOS]", "[e~[", "<｜end▁of▁sentence｜>",
};
/* clang-format on */

/* gpt-oss frames the parts of one answer with these, so they must show. */
static const char *const frame_spellings[] = {"<|channel|>", "<|message|>", "<|start|>", "<|constrain|>"};

bool spells_an_end(Str text) {
    for (size_t i = 0; i < COUNT(end_spellings); i++) {
        if (str_is(text, end_spellings[i])) return true;
    }
    return false;
}

/* ---- The lists ---- */

/* One of the lists that have a value for each token, if the file has it. */
static const MetaEntry *list_beside(const Metadata *meta, const char *key, size_t count, Error *err) {
    const MetaEntry *entry = meta_find(meta, key);
    MetaKind kind = entry && entry->type->kind == META_REAL ? META_REAL : META_INTEGER;
    entry = meta_array(meta, key, kind, err);
    if (!entry || entry->count >= count) return entry;
    fail(err, DECANT_BAD_INPUT, "key %s has %zu values for %zu tokens", key, entry->count, count);
    return NULL;
}

static bool read_tokens(Vocabulary *vocabulary, const Metadata *meta, Error *err) {
    meta_require(meta, "tokenizer.ggml.tokens", err);
    const MetaEntry *texts = meta_array(meta, "tokenizer.ggml.tokens", META_STRING, err);
    if (failed(err)) return false;
    if (!texts->count || texts->count > INT32_MAX)
        return fail(err, DECANT_BAD_INPUT, "key tokenizer.ggml.tokens has %zu tokens", texts->count);
    const MetaEntry *kinds = list_beside(meta, "tokenizer.ggml.token_type", texts->count, err);
    const MetaEntry *scores = list_beside(meta, "tokenizer.ggml.scores", texts->count, err);
    if (failed(err)) return false;
    vocabulary->tokens = heap_array(texts->count, sizeof(Token), err);
    if (!vocabulary->tokens) return false;
    if (!map_reserve(&vocabulary->by_text, texts->count, err)) return false;
    vocabulary->count = (int32_t)texts->count;
    vocabulary->lowest_score = FLT_MAX;

    Reader text_items = meta_items(texts, err);
    Reader kind_items = kinds ? meta_items(kinds, err) : (Reader){0};
    Reader score_items = scores ? meta_items(scores, err) : (Reader){0};
    for (int32_t id = 0; id < vocabulary->count; id++) {
        Token *token = &vocabulary->tokens[id];
        token->text = meta_next(texts, &text_items).string;
        token->kind = TOKEN_NORMAL;
        if (kinds) token->kind = (TokenKind)meta_next(kinds, &kind_items).integer;
        token->is_control_in_file = token->kind == TOKEN_CONTROL;
        token->is_normal_in_file = token->kind == TOKEN_NORMAL;
        if (scores) {
            MetaItem score = meta_next(scores, &score_items);
            token->score = (float)(score.real + (double)score.integer); /* one of the two is 0 */
        }
        if (token->kind == TOKEN_NORMAL) vocabulary->lowest_score = fminf(vocabulary->lowest_score, token->score);
        if (!map_put(&vocabulary->by_text, token->text, id, err)) return false;
    }
    return true;
}

static void read_suppressed(Vocabulary *vocabulary, const Metadata *meta, Error *err) {
    const MetaEntry *ids = meta_array(meta, "tokenizer.ggml.suppress_tokens", META_INTEGER, err);
    if (!ids) return;
    Reader items = meta_items(ids, err);
    for (size_t i = 0; i < ids->count; i++) {
        int64_t id = meta_next(ids, &items).integer;
        if (id >= 0 && id < vocabulary->count) vocabulary->tokens[id].suppressed = true;
    }
}

/* ---- Roles ---- */

/* As in llama.cpp, an id outside the vocabulary counts as absent. */
static int32_t read_id(const Vocabulary *vocabulary, const Metadata *meta, const char *key, int32_t fallback,
                       Error *err) {
    int64_t id = meta_integer(meta, key, (Range){INT64_MIN, INT64_MAX}, fallback, err);
    if (id < 0 || id >= vocabulary->count) id = fallback;
    return id < vocabulary->count ? (int32_t)id : MAP_ABSENT;
}

static Roles read_roles(const Vocabulary *vocabulary, const Metadata *meta, Roles roles, Error *err) {
    roles.bos = read_id(vocabulary, meta, "tokenizer.ggml.bos_token_id", roles.bos, err);
    roles.eos = read_id(vocabulary, meta, "tokenizer.ggml.eos_token_id", roles.eos, err);
    roles.unknown = read_id(vocabulary, meta, "tokenizer.ggml.unknown_token_id", roles.unknown, err);
    roles.separator = read_id(vocabulary, meta, "tokenizer.ggml.seperator_token_id", roles.separator, err);
    roles.padding = read_id(vocabulary, meta, "tokenizer.ggml.padding_token_id", roles.padding, err);
    return roles;
}

/* A token that the vocabulary lacks is `spare`, which nobody reads. */
static Token *token_at(Vocabulary *vocabulary, int32_t id, Token *spare) {
    *spare = (Token){0};
    return id == MAP_ABSENT ? spare : &vocabulary->tokens[id];
}

static Token *token_named(Vocabulary *vocabulary, const char *spelling, Token *spare) {
    return token_at(vocabulary, token_spelled(vocabulary, str_of(spelling)), spare);
}

static bool has(const Vocabulary *vocabulary, const char *spelling) {
    return token_spelled(vocabulary, str_of(spelling)) != MAP_ABSENT;
}

static void set_role(Token *token, TokenKind kind, bool ends_answer) {
    token->kind = kind;
    token->ends_answer = ends_answer;
}

static void find_ends(Vocabulary *v, const Metadata *meta, Error *err) {
    Token spare;
    token_at(v, v->roles.eos, &spare)->ends_answer = true;
    for (size_t i = 0; i < COUNT(minor_roles); i++) {
        int32_t id = read_id(v, meta, minor_roles[i].key, MAP_ABSENT, err);
        if (minor_roles[i].old_key) id = read_id(v, meta, minor_roles[i].old_key, id, err);
        Token *token = token_at(v, id, &spare);
        for (const char *const *spelling = minor_roles[i].spellings; token == &spare && *spelling; spelling++) {
            token = token_named(v, *spelling, &spare);
            token->kind = TOKEN_CONTROL;
        }
        if (minor_roles[i].ends_answer) token->ends_answer = true;
    }
    for (size_t i = 0; i < COUNT(end_spellings); i++)
        set_role(token_named(v, end_spellings[i], &spare), TOKEN_CONTROL, true);
    for (size_t i = 0; i < COUNT(frame_spellings); i++)
        token_named(v, frame_spellings[i], &spare)->kind = TOKEN_USER_DEFINED;
    if (str_is(meta_string(meta, "tokenizer.ggml.pre", "", err), "flint")) {
        set_role(token_named(v, "<|user|>", &spare), TOKEN_CONTROL, true);
        set_role(token_named(v, "<|observation|>", &spare), TOKEN_CONTROL, true);
    }

    /* In some vocabularies these two spellings mean something else. */
    if ((has(v, "<|call|>") || has(v, "<|calls|>")) && (has(v, "<|return|>") || has(v, "<|flush|>")))
        set_role(token_named(v, "<|end|>", &spare), TOKEN_USER_DEFINED, false);
    if (has(v, "<|tool_response>") || has(v, "<rfl:parameter name=\"") ||
        token_named(v, "<|plamo:eos|>", &spare)->ends_answer)
        set_role(token_named(v, "</s>", &spare), TOKEN_NORMAL, false);
}

/* ---- Special tokens ---- */

static int longest_first(const void *left, const void *right) {
    const Token *a = *(const Token *const *)left, *b = *(const Token *const *)right;
    if (a->text.length != b->text.length) return a->text.length > b->text.length ? -1 : 1;
    if (a == b) return 0;
    return a < b ? -1 : 1;
}

static bool is_special(const Token *token) {
    return token->kind >= TOKEN_UNKNOWN && token->kind <= TOKEN_USER_DEFINED && token->text.length;
}

/* Whether a key's value holds a word, in any case. */
static bool mentions(const Metadata *meta, const char *key, const char *word) {
    Str value = meta_string(meta, key, "", &(Error){0});
    size_t length = strlen(word);
    for (; value.length >= length; value = str_from(value, 1)) {
        size_t same = 0;
        while (same < length && tolower((uint8_t)value.data[same]) == word[same])
            same++;
        if (same == length) return true;
    }
    return false;
}

/* The spelling of a mask token that swallows the space before it, or NULL. */
static const char *stripping_mask(const Metadata *meta) {
    static const struct {
        const char *key, *word;
    } masked[] = {{"tokenizer.ggml.pre", "jina-v2-"},
                  {"tokenizer.ggml.pre", "mmbert"},
                  {"general.architecture", "nomic-bert-moe"},
                  {"general.architecture", "jina-bert-v3"}};
    for (size_t i = 0; i < COUNT(masked); i++) {
        if (mentions(meta, masked[i].key, masked[i].word)) return "<mask>";
    }
    return mentions(meta, "general.name", "modern-bert") ? "[MASK]" : NULL;
}

/* No key tells of this, so llama.cpp goes by names. */
static void find_stripping(Vocabulary *v, const Metadata *meta) {
    const char *mask = stripping_mask(meta);
    if (mask && has(v, mask))
        v->tokens[token_spelled(v, str_of(mask))].strips_before = true;
    else
        v->missing_mask = mask;
    if (!mentions(meta, "general.name", "phi-3") && !mentions(meta, "general.name", "phi3")) return;
    for (Token *token = v->tokens; token < v->tokens + v->count; token++)
        token->strips_after = is_special(token) && !str_is(token->text, "<unk>") && !str_is(token->text, "<s>") &&
                              !str_is(token->text, "<|endoftext|>");
}

bool vocabulary_read(Vocabulary *vocabulary, const Metadata *meta, Roles defaults, Error *err) {
    if (!read_tokens(vocabulary, meta, err)) return false;
    vocabulary->roles = read_roles(vocabulary, meta, defaults, err);
    read_suppressed(vocabulary, meta, err);
    find_ends(vocabulary, meta, err);
    find_stripping(vocabulary, meta);
    for (const Token *token = vocabulary->tokens; token < vocabulary->tokens + vocabulary->count; token++) {
        if (!is_special(token)) continue;
        if (!vec_push(&vocabulary->specials, token, err)) return false;
    }
    if (vocabulary->specials.at)
        qsort(vocabulary->specials.at, vocabulary->specials.count, sizeof(const Token *), longest_first);
    return !failed(err);
}

void vocabulary_free(Vocabulary *vocabulary) {
    free(vocabulary->tokens);
    free(vocabulary->specials.at);
    map_free(&vocabulary->by_text);
}

int32_t token_of_byte(const Vocabulary *vocabulary, char byte) {
    char spelling[8];
    snprintf(spelling, sizeof spelling, "<0x%02X>", (uint8_t)byte);
    return token_spelled(vocabulary, str_of(spelling));
}
