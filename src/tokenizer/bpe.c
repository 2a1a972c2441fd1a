/* BPE, as in GPT-2. Most vocabularies spell each byte as one printable character; a few spell text as it is. */
#include <math.h>
#include <utf8proc.h>

#include "tokenizer/models.h"

/* Either part may hold spaces too, so any of them may be the one between the two. */
static void allow_merge(Tokenizer *tokenizer, Str pair) {
    for (size_t i = 1; i + 1 < pair.length; i++)
        if (pair.data[i] == ' ') allow_joint(tokenizer, pair.data[i - 1], pair.data[i + 1]);
}

static bool read_merges(Tokenizer *tokenizer, const Metadata *meta, Error *err) {
    if (strcmp(tokenizer->splitter.kind->names[0], "kimi-k2") != 0) meta_require(meta, "tokenizer.ggml.merges", err);
    const MetaEntry *merges = meta_array(meta, "tokenizer.ggml.merges", META_STRING, err);
    if (!merges) return !failed(err);
    if (!map_reserve(&tokenizer->ranks, merges->count, err)) return false;
    Reader items = meta_items(merges, err);
    for (size_t rank = 0; rank < MIN(merges->count, INT32_MAX); rank++) {
        Str pair = meta_next(merges, &items).string;
        allow_merge(tokenizer, pair);
        if (map_get(&tokenizer->ranks, pair) != MAP_ABSENT) continue;
        if (!map_put(&tokenizer->ranks, pair, (int32_t)rank, err)) return false;
    }
    return true;
}

static bool read_bpe(Tokenizer *tokenizer, const Metadata *meta, Error *err) {
    Str scheme = meta_string(meta, "tokenizer.ggml.metaspace.prepend_scheme", "never", err);
    tokenizer->marks_start = str_is(scheme, "first");
    if (!tokenizer->marks_start && !str_is(scheme, "never"))
        fail(err, DECANT_UNSUPPORTED,
             "key tokenizer.ggml.metaspace.prepend_scheme is '%.*s'; never and first are supported", STR_ARGS(scheme));
    tokenizer->adds_bos = has_flag(tokenizer, ADDS_BOS);
    return read_merges(tokenizer, meta, err);
}

/* ---- Spelling. Bytes that Latin-1 prints stand for themselves; the 68 others take U+0100 on, in order. ---- */

static int32_t character_of(uint8_t byte) {
    if (byte <= ' ') return 256 + byte;
    if (byte >= 127 && byte <= 160) return 256 + 33 + (byte - 127);
    return byte == 173 ? 256 + 67 : byte;
}

void append_spelled_bytes(Text *out, Str bytes) {
    for (size_t i = 0; i < bytes.length; i++)
        text_append_character(out, character_of((uint8_t)bytes.data[i]));
}

/* -1 for a character that stands for no byte. */
static int32_t byte_of(int32_t character) {
    if (character < 256) return character;
    int32_t rank = character - 256;
    if (rank < 33) return rank;
    if (rank < 67) return 127 + (rank - 33);
    return rank == 67 ? 173 : -1;
}

static void decode_bpe(const Tokenizer *tokenizer, Str spelling, Text *out) {
    if (has_flag(tokenizer, MARKS_SPACES)) {
        decode_word_marks(tokenizer, spelling, out);
        return;
    }
    while (spelling.length) {
        int32_t character = take_character(&spelling);
        int32_t byte = byte_of(character);
        if (byte < 0 || has_flag(tokenizer, PLAIN_SPELLING))
            text_append_character(out, character);
        else
            text_append_byte(out, (char)byte);
    }
}

/* ---- Encoding ---- */

/* A file has too few merges for a float to round their ranks. */
static float rank_of(const Tokenizer *tokenizer, Str left, Str right, Text *key) {
    text_append(key, left);
    text_append(key, str_of(" "));
    text_append(key, right);
    int32_t rank = map_get(&tokenizer->ranks, text_str(key));
    return rank == MAP_ABSENT ? NAN : (float)rank;
}

typedef struct {
    Merger merger;
    Text spelling;
    Ids *ids;
} BpeEncoder;

/* False if there is no such token, or no memory. */
static bool push(BpeEncoder *e, int32_t id) {
    if (id == MAP_ABSENT) return false;
    return vec_push(e->ids, id, e->merger.err);
}

/* Some vocabularies lack a few bytes. llama.cpp then keeps what it can, byte by byte. */
static void push_stray(BpeEncoder *e, Str spelling) {
    const Tokenizer *tokenizer = e->merger.tokenizer;
    const Vocabulary *vocabulary = &tokenizer->vocabulary;
    if (has_flag(tokenizer, LOWERCASES)) {
        push_unknown(tokenizer, e->ids, e->merger.err);
        return;
    }
    for (const char *byte = spelling.data; byte < spelling.data + spelling.length; byte++) {
        if (has_flag(tokenizer, PLAIN_SPELLING))
            push(e, token_of_byte(vocabulary, *byte));
        else
            push(e, token_spelled(vocabulary, (Str){byte, 1}));
    }
}

static void encode_word(void *user, Str word) {
    BpeEncoder *e = user;
    const Tokenizer *tokenizer = e->merger.tokenizer;
    bool whole = has_flag(tokenizer, WHOLE_WORDS) || (has_flag(tokenizer, WHOLE_BREAKS) && word.data[0] == '\n');
    if (!has_flag(tokenizer, PLAIN_SPELLING)) {
        e->spelling.count = 0;
        append_spelled_bytes(&e->spelling, word);
        word = text_str(&e->spelling);
    }
    if (whole) {
        if (push(e, token_spelled(&tokenizer->vocabulary, word))) return;
    }
    merge_word(&e->merger, word);
    for (Str part = take_merged(&e->merger); part.length; part = take_merged(&e->merger)) {
        if (!push(e, token_spelled(&tokenizer->vocabulary, part))) push_stray(e, part);
    }
}

static void encode_bpe(const Tokenizer *tokenizer, Str text, bool at_start, Ids *ids, Error *err) {
    Text valid = {.err = err};
    Text marked = {.err = err};
    bool marks = has_flag(tokenizer, MARKS_SPACES);
    bool has_mark = str_starts(text, WORD_MARK) || (marks && str_starts(text, " "));
    if (at_start && tokenizer->marks_start && !has_mark) text_append(&valid, str_of(WORD_MARK));
    text_append_characters(&valid, text, has_flag(tokenizer, LOWERCASES));
    if (marks) append_with_word_marks(&marked, text_str(&valid));
    BpeEncoder encoder = {
        .merger = {.tokenizer = tokenizer, .err = err, .cost = rank_of}, .spelling = {.err = err}, .ids = ids};
    splitter_run(&tokenizer->splitter, text_str(marks ? &marked : &valid), encode_word, &encoder, err);
    merger_free(&encoder.merger);
    free(encoder.spelling.at);
    free(valid.at);
    free(marked.at);
}

/* ---- The same for each run of characters that are not white space ---- */

static bool read_whitespace(Tokenizer *tokenizer, const Metadata *meta, Error *err) {
    bool by_default = tokenizer->splitter.kind != pretokenizer_named(str_of("whitespace"));
    tokenizer->lowercases = meta_bool(meta, "tokenizer.ggml.normalizer.lowercase", by_default, err);
    return read_bpe(tokenizer, meta, err);
}

void whitespace_normalize(const Tokenizer *tokenizer, int32_t character, Text *out) {
    if (is_white_space(character)) character = ' ';
    text_append_character(out, tokenizer->lowercases ? utf8proc_tolower(character) : character);
}

static void encode_whitespace(const Tokenizer *tokenizer, Str text, bool at_start, Ids *ids, Error *err) {
    Text words = {.err = err};
    while (text.length)
        whitespace_normalize(tokenizer, take_character(&text), &words);
    size_t start = 0; /* of the current word */
    for (size_t at = 0; at <= words.count && !failed(err); at++) {
        if (at < words.count && words.at[at] != ' ') continue;
        if (at > start) encode_bpe(tokenizer, (Str){words.at + start, at - start}, at_start && !start, ids, err);
        start = at + 1;
    }
    free(words.at);
}

const TokenizerModel bpe_model = {
    .name = "gpt2",
    .roles = GPT2_ROLES,
    .read = read_bpe,
    .encode = encode_bpe,
    .decode = decode_bpe,
    .has_pretokenizer = true,
};

const TokenizerModel gemma4_model = {
    .name = "gemma4",
    .roles = NO_ROLES,
    .read = read_bpe,
    .encode = encode_bpe,
    .decode = decode_bpe,
    .has_pretokenizer = true,
};

const TokenizerModel whitespace_model = {
    .name = "whitespace",
    .roles = GPT2_ROLES,
    .read = read_whitespace,
    .encode = encode_whitespace,
    .decode = decode_bpe,
    .has_pretokenizer = true,
};
