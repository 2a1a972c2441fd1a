#include "tokenizer/vocabulary.h"

/* Files often mark these wrongly or not at all, so llama.cpp knows them by their spelling, and takes them for control
 * tokens. Of each role's spellings one counts, unless a key names the token. */
static const struct {
    const char *key;
    bool ends_answer;
    const char *spellings[10];
} roles[] = {
    {"tokenizer.ggml.eot_token_id", true, {0}},
    {"tokenizer.ggml.eom_token_id", true, {0}},
    {"tokenizer.ggml.fim_pre_token_id",
     false,
     {"<|fim_prefix|>", "<fim-prefix>", "<fim_prefix>", "<｜fim▁begin｜>", "<PRE>", "<|code_prefix|>", "<|prefix|>"}},
    {"tokenizer.ggml.fim_suf_token_id",
     false,
     {"<|fim_suffix|>", "<fim-suffix>", "<fim_suffix>", "<｜fim▁hole｜>", "<SUF>", "<|code_suffix|>", "<|suffix|>"}},
    {"tokenizer.ggml.fim_mid_token_id",
     false,
     {"<|fim_middle|>", "<fim-middle>", "<fim_middle>", "<｜fim▁end｜>", "<MID>", "<|code_middle|>", "<|middle|>"}},
    {"tokenizer.ggml.fim_pad_token_id", true, {"<|fim_pad|>", "<fim-pad>", "<fim_pad>", "<PAD>", "[PAD]"}},
    {"tokenizer.ggml.fim_rep_token_id", true, {"<|fim_repo|>", "<|repo_name|>", "<fim-repo>", "<REPO>", "<reponame>"}},
    {"tokenizer.ggml.fim_sep_token_id", true, {"<|file_sep|>"}},
};

/* Each of these is a control token that ends an answer. */
static const char *const end_spellings[] = {
    "<|eot_id|>",
    "<|eom_id|>",
    "<|eot|>",
    "<|im_end|>",
    "<|end|>",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<end_of_turn>",
    "<end_of_utterance>",
    "</s>",
    "<eos>",
    "<EOT>",
    "_<EOT>",
    "[EOT]",
    "[EOS]",
    "<｜end▁of▁sentence｜>",
};

static bool read_tokens(Vocabulary *vocabulary, const Metadata *meta, Error *err) {
    meta_require(meta, "tokenizer.ggml.tokens", err);
    const MetaEntry *texts = meta_array(meta, "tokenizer.ggml.tokens", META_STRING, err);
    const MetaEntry *kinds = meta_array(meta, "tokenizer.ggml.token_type", META_INTEGER, err);
    if (failed(err)) return false;
    if (!texts->count || texts->count > INT32_MAX || (kinds && kinds->count < texts->count))
        return fail(
            err, DECANT_BAD_INPUT,
            "key tokenizer.ggml.tokens has %zu tokens, which is none or more than tokenizer.ggml.token_type has",
            texts->count);
    vocabulary->tokens = heap_array(texts->count, sizeof(Token), err);
    if (!vocabulary->tokens) return false;
    vocabulary->count = (int32_t)texts->count;

    Reader text_items = meta_items(texts, err), kind_items = meta_items(kinds ? kinds : texts, err);
    for (int32_t id = 0; id < vocabulary->count; id++) {
        Token *token = &vocabulary->tokens[id];
        token->text = meta_next(texts, &text_items).string;
        token->kind = kinds ? (TokenKind)meta_next(kinds, &kind_items).integer : TOKEN_NORMAL;
        if (!map_put(&vocabulary->by_text, token->text, id, err)) return false;
    }
    return true;
}

/* As in llama.cpp, an id outside the vocabulary counts as absent. */
static int32_t read_id(const Vocabulary *vocabulary, const Metadata *meta, const char *key, int32_t fallback,
                       Error *err) {
    int64_t id = meta_integer(meta, key, (Range){INT64_MIN, INT64_MAX}, fallback, err);
    if (id < 0 || id >= vocabulary->count) id = fallback;
    return id < vocabulary->count ? (int32_t)id : MAP_ABSENT;
}

static int32_t make_control(Vocabulary *vocabulary, const char *spelling) {
    int32_t id = map_get(&vocabulary->by_text, str_of(spelling));
    if (id != MAP_ABSENT) vocabulary->tokens[id].kind = TOKEN_CONTROL;
    return id;
}

static void mark_end(Vocabulary *vocabulary, int32_t id) {
    if (id != MAP_ABSENT) vocabulary->tokens[id].ends_answer = true;
}

static void find_roles(Vocabulary *vocabulary, const Metadata *meta, Error *err) {
    vocabulary->bos = read_id(vocabulary, meta, "tokenizer.ggml.bos_token_id", vocabulary->bos, err);
    vocabulary->eos = read_id(vocabulary, meta, "tokenizer.ggml.eos_token_id", vocabulary->eos, err);
    mark_end(vocabulary, vocabulary->eos);
    for (size_t i = 0; i < COUNT(roles); i++) {
        int32_t id = read_id(vocabulary, meta, roles[i].key, MAP_ABSENT, err);
        for (const char *const *spelling = roles[i].spellings; id == MAP_ABSENT && *spelling; spelling++)
            id = make_control(vocabulary, *spelling);
        if (roles[i].ends_answer) mark_end(vocabulary, id);
    }
    for (size_t i = 0; i < COUNT(end_spellings); i++) mark_end(vocabulary, make_control(vocabulary, end_spellings[i]));
}

static int longest_first(const void *left, const void *right) {
    const Token *a = *(const Token *const *)left, *b = *(const Token *const *)right;
    if (a->text.length != b->text.length) return a->text.length > b->text.length ? -1 : 1;
    return (a > b) - (a < b);
}

bool vocabulary_read(Vocabulary *vocabulary, const Metadata *meta, Error *err) {
    if (!read_tokens(vocabulary, meta, err)) return false;
    find_roles(vocabulary, meta, err);
    for (const Token *token = vocabulary->tokens; token < vocabulary->tokens + vocabulary->count; token++) {
        bool special = token->kind >= TOKEN_UNKNOWN && token->kind <= TOKEN_USER_DEFINED && token->text.length;
        if (special && !vec_push(&vocabulary->specials, token, err)) return false;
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
