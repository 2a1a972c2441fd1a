/* WordPiece, as in BERT. A token that starts a word is spelled with U+2581 in front. */
#include <utf8proc.h>

#include "tokenizer/models.h"

static bool read_wordpiece(Tokenizer *tokenizer, const Metadata *meta, Error *err) {
    tokenizer->lowercases = meta_bool(meta, "tokenizer.ggml.normalizer.lowercase", true, err);
    tokenizer->strips_accents = meta_bool(meta, "tokenizer.ggml.normalizer.strip_accents", tokenizer->lowercases, err);
    for (int32_t id = 0; id < tokenizer->vocabulary.count; id++)
        (void)vec_push(&tokenizer->prefixes, ((Prefix){tokenizer->vocabulary.tokens[id].text, id}), err);
    prefixes_sort(&tokenizer->prefixes);
    return !failed(err);
}

static bool is_ideograph(int32_t c) {
    static const int32_t ranges[][2] = {{0x3400, 0x4dbf},   {0x4e00, 0x9fff},   {0xf900, 0xfaff},  {0x20000, 0x2a6df},
                                        {0x2a700, 0x2b81f}, {0x2b920, 0x2ceaf}, {0x2f800, 0x2fa1f}};
    for (size_t i = 0; i < COUNT(ranges); i++)
        if (c >= ranges[i][0] && c <= ranges[i][1]) return true;
    return false;
}

/* The first character of the canonical decomposition. */
static int32_t base_of(int32_t c) {
    int32_t parts[8];
    return utf8proc_decompose_char(c, parts, COUNT(parts), UTF8PROC_DECOMPOSE, NULL) > 0 ? parts[0] : c;
}

/* The longest token first. A word with any part that is no token is unknown as a whole. */
static void encode_word(const Tokenizer *tokenizer, Text *word, Ids *ids, Error *err) {
    size_t before = ids->count;
    Str rest = word->count > strlen(WORD_MARK) ? text_str(word) : str_of("");
    for (const Prefix *p; rest.length && (p = longest_prefix(&tokenizer->prefixes, rest)) && vec_push(ids, p->id, err);)
        rest = str_from(rest, p->text.length);
    if (rest.length) {
        ids->count = before;
        push_unknown(tokenizer, ids, err);
    }
    word->count = 0;
    text_append(word, str_of(WORD_MARK));
}

static void encode_wordpiece(const Tokenizer *tokenizer, Str text, bool at_start, Ids *ids, Error *err) {
    Text word = {.err = err};
    text_append(&word, str_of(WORD_MARK));
    while (text.length && !failed(err)) {
        int32_t c = take_character(&text);
        if (tokenizer->strips_accents) c = base_of(c);
        utf8proc_category_t kind = utf8proc_category(c);
        bool is_mark = kind >= UTF8PROC_CATEGORY_MN && kind <= UTF8PROC_CATEGORY_ME;
        bool is_symbol = kind >= UTF8PROC_CATEGORY_SM && kind <= UTF8PROC_CATEGORY_SO;
        bool is_white = is_white_space(c);
        if (!is_white &&
            (c == REPLACEMENT_CHARACTER || kind >= UTF8PROC_CATEGORY_CC || (is_mark && tokenizer->strips_accents)))
            continue;
        bool alone =
            (kind >= UTF8PROC_CATEGORY_PC && kind <= UTF8PROC_CATEGORY_PO) || (is_symbol && c < 127) || is_ideograph(c);
        if (is_white || alone) encode_word(tokenizer, &word, ids, err);
        if (!is_white) text_append_character(&word, tokenizer->lowercases ? utf8proc_tolower(c) : c);
        if (alone) encode_word(tokenizer, &word, ids, err);
    }
    encode_word(tokenizer, &word, ids, err);
    free(word.at);
}

const TokenizerModel wordpiece_model = {
    "bert", {101, MAP_ABSENT, 100, 102, 0}, read_wordpiece, encode_wordpiece, decode_word_marks};
