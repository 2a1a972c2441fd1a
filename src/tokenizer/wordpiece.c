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
    static const struct {
        int32_t first, last;
    } ranges[] = {{0x3400, 0x4dbf},   {0x4e00, 0x9fff},   {0xf900, 0xfaff},  {0x20000, 0x2a6df},
                  {0x2a700, 0x2b81f}, {0x2b920, 0x2ceaf}, {0x2f800, 0x2fa1f}};
    for (size_t i = 0; i < COUNT(ranges); i++)
        if (c >= ranges[i].first && c <= ranges[i].last) return true;
    return false;
}

/* The first character of the canonical decomposition. */
static int32_t base_of(int32_t c) {
    int32_t parts[8];
    utf8proc_ssize_t count = utf8proc_decompose_char(c, parts, COUNT(parts), UTF8PROC_DECOMPOSE, NULL);
    return count > 0 ? parts[0] : c;
}

void wordpiece_normalize(const Tokenizer *tokenizer, int32_t c, Text *out) {
    if (tokenizer->strips_accents) c = base_of(c);
    if (is_white_space(c)) {
        text_append(out, str_of(" "));
        return;
    }
    utf8proc_category_t kind = utf8proc_category(known_stand_in(c));
    bool is_mark = kind >= UTF8PROC_CATEGORY_MN && kind <= UTF8PROC_CATEGORY_ME;
    if (c == REPLACEMENT_CHARACTER || kind >= UTF8PROC_CATEGORY_CC || (is_mark && tokenizer->strips_accents)) return;
    bool is_punctuation = kind >= UTF8PROC_CATEGORY_PC && kind <= UTF8PROC_CATEGORY_PO;
    bool is_symbol = kind >= UTF8PROC_CATEGORY_SM && kind <= UTF8PROC_CATEGORY_SO;
    bool alone = is_punctuation || (is_symbol && c < 127) || is_ideograph(c);
    if (alone) text_append(out, str_of(" "));
    text_append_character(out, tokenizer->lowercases ? utf8proc_tolower(c) : c);
    if (alone) text_append(out, str_of(" "));
}

/* The longest token first. A word with any part that is no token is unknown as a whole. */
static void encode_word(const Tokenizer *tokenizer, Str rest, Ids *ids, Error *err) {
    size_t before = ids->count;
    while (rest.length) {
        const Prefix *longest = longest_prefix(&tokenizer->prefixes, rest);
        if (!longest) break;
        if (!vec_push(ids, longest->id, err)) break;
        rest = str_from(rest, longest->text.length);
    }
    if (!rest.length) return;
    ids->count = before;
    push_unknown(tokenizer, ids, err);
}

static void encode_wordpiece(const Tokenizer *tokenizer, Str text, bool at_start, Ids *ids, Error *err) {
    Text words = {.err = err};
    Text marked = {.err = err};
    while (text.length)
        wordpiece_normalize(tokenizer, take_character(&text), &words);
    for (const char *rest = text_str(&words).data; *rest && !failed(err);) {
        Str word = take_word(&rest);
        marked.count = 0;
        text_append(&marked, str_of(WORD_MARK));
        text_append(&marked, word);
        if (word.length) encode_word(tokenizer, text_str(&marked), ids, err);
    }
    free(words.at);
    free(marked.at);
}

const TokenizerModel wordpiece_model = {
    .name = "bert",
    .roles = {.bos = 101, .eos = MAP_ABSENT, .unknown = 100, .separator = 102, .padding = 0},
    .read = read_wordpiece,
    .encode = encode_wordpiece,
    .decode = decode_word_marks,
};
