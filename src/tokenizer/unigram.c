/* SentencePiece's Unigram: of all the ways to cut the normalized text into tokens, the one with the best total score.
 */
#include "tokenizer/models.h"

/* ---- The character map: a length, a double-array trie of that many bytes, and the strings that its leaves name ----
 */

/* A unit of the trie is a node, with a label and an offset to its children, or else a value. */
enum { UNIT_BYTES = 4, LABEL_BITS = 0xff, HAS_VALUE = 1 << 8, HAS_FAR_OFFSET = 1 << 9, OFFSET_SHIFT = 10 };
static const uint32_t IS_VALUE = 1U << 31;

static uint32_t unit_at(Str map, size_t offset) {
    uint32_t unit = 0;
    if (offset + sizeof unit <= map.length) memcpy(&unit, map.data + offset, sizeof unit);
    return unit;
}

static uint32_t offset_of(uint32_t unit) {
    uint32_t offset = unit >> OFFSET_SHIFT;
    return unit & HAS_FAR_OFFSET ? offset << 8 : offset;
}

/* Takes the longest start of `text` that the map has a replacement for. */
static bool take_mapped(Str map, Str *text, Str *replacement) {
    if (!map.length) return false;
    Str trie = {map.data + UNIT_BYTES, unit_at(map, 0)};
    Str strings = str_from(map, UNIT_BYTES + trie.length);
    size_t node = offset_of(unit_at(trie, 0));
    size_t taken = 0;
    size_t found = 0; /* where the replacement starts among the strings */
    for (size_t i = 0; i < text->length && text->data[i]; i++) {
        uint8_t byte = (uint8_t)text->data[i];
        node ^= byte;
        uint32_t unit = unit_at(trie, UNIT_BYTES * node);
        if ((unit & (IS_VALUE | LABEL_BITS)) != byte) break;
        node ^= offset_of(unit);
        if (!(unit & HAS_VALUE)) continue;
        taken = i + 1;
        found = MIN(unit_at(trie, UNIT_BYTES * node) & ~IS_VALUE, strings.length);
    }
    *replacement = (Str){strings.data + found, strnlen(strings.data + found, strings.length - found)};
    *text = str_from(*text, taken);
    return taken > 0;
}

static bool read_unigram(Tokenizer *tokenizer, const Metadata *meta, Error *err) {
    tokenizer->adds_eos = true;
    tokenizer->adds_space = meta_bool(meta, "tokenizer.ggml.add_space_prefix", false, err);
    tokenizer->joins_spaces = meta_bool(meta, "tokenizer.ggml.remove_extra_whitespaces", false, err);
    tokenizer->composes = meta_bool(meta, "tokenizer.ggml.normalizer.nfc", false, err);
    const MetaEntry *map = meta_array(meta, "tokenizer.ggml.precompiled_charsmap", META_INTEGER, err);
    if (map && (map->type->bytes != 1 || (size_t)unit_at(map->items, 0) + UNIT_BYTES >= map->count))
        return fail(err, DECANT_BAD_INPUT, "key tokenizer.ggml.precompiled_charsmap is damaged");
    if (map) tokenizer->character_map = map->items;
    for (int32_t id = 0; id < tokenizer->vocabulary.count; id++) {
        const Token *token = &tokenizer->vocabulary.tokens[id];
        if (token->kind == TOKEN_NORMAL || token->kind == TOKEN_USER_DEFINED || token->kind == TOKEN_UNUSED)
            (void)vec_push(&tokenizer->prefixes, ((Prefix){token->text, id}), err);
    }
    prefixes_sort(&tokenizer->prefixes);
    return !failed(err);
}

/* ---- Normalizing ---- */

static Str take_normalized(const Tokenizer *tokenizer, Str *text) {
    Str before = *text;
    Str replacement;
    if (take_mapped(tokenizer->character_map, text, &replacement)) return replacement;
    if (take_character(text) == REPLACEMENT_CHARACTER) return str_of("\xef\xbf\xbd");
    return (Str){before.data, before.length - text->length};
}

static void normalize(const Tokenizer *tokenizer, Str text, Text *out) {
    bool in_word = false;
    bool owes_space = tokenizer->adds_space; /* to the first word */
    while (text.length && check_searched_length(out->count, out->err)) {
        Str part = take_normalized(tokenizer, &text);
        for (const char *c = part.data; c < part.data + part.length; c++) {
            if (*c == ' ') {
                if (!tokenizer->joins_spaces) text_append(out, str_of(WORD_MARK));
                in_word = false;
                continue;
            }
            if (!in_word && (owes_space || tokenizer->joins_spaces)) text_append(out, str_of(WORD_MARK));
            text_append_byte(out, *c);
            owes_space = false;
            in_word = true;
        }
    }
}

static void compose_and_normalize(const Tokenizer *tokenizer, Str text, Text *out) {
    Text composed = {.err = out->err};
    text_append_composed(&composed, text);
    normalize(tokenizer, text_str(&composed), out);
    free(composed.at);
}

/* ---- Cutting ---- */

/* The Viterbi search's best path to a place in the text. */
typedef struct {
    double score;
    uint32_t length; /* of its last token; 0 if there is no path yet */
    int32_t id;      /* MAP_ABSENT for a character that no token has */
} UnigramPath;

static void offer(UnigramPath *paths, size_t from, size_t length, int32_t id, double score) {
    UnigramPath path = {.score = paths[from].score + score, .length = (uint32_t)length, .id = id};
    UnigramPath *best = &paths[from + length];
    if (!best->length || path.score > best->score) *best = path;
}

static void find_paths(const Tokenizer *tokenizer, Str text, UnigramPath *paths) {
    for (size_t at = 0; at < text.length;) {
        size_t step = announced_length(str_from(text, at));
        bool is_known = false; /* the character is a token by itself */
        PrefixWalk walk = prefixes_of(&tokenizer->prefixes, str_from(text, at));
        for (const Prefix *p = next_prefix(&walk); p; p = next_prefix(&walk)) {
            const Token *token = &tokenizer->vocabulary.tokens[p->id];
            if (p->text.length == step) is_known = true;
            offer(paths, at, p->text.length, p->id, token->kind == TOKEN_USER_DEFINED ? 0 : token->score);
        }
        if (!is_known) offer(paths, at, step, MAP_ABSENT, tokenizer->vocabulary.lowest_score - 10);
        at += step;
    }
}

static void reverse_from(Ids *ids, size_t first) {
    for (size_t end = ids->count; first + 1 < end; first++, end--) {
        int32_t id = ids->at[first];
        ids->at[first] = ids->at[end - 1];
        ids->at[end - 1] = id;
    }
}

/* A run of unknown characters is one token. */
static void push_path(const Tokenizer *tokenizer, const UnigramPath *paths, size_t end, Ids *ids, Error *err) {
    size_t first = ids->count;
    bool after_unknown = false;
    for (size_t at = end; at > 0; at -= paths[at].length) {
        bool is_unknown = paths[at].id == MAP_ABSENT;
        if (!is_unknown)
            (void)vec_push(ids, paths[at].id, err);
        else if (!after_unknown)
            push_unknown(tokenizer, ids, err);
        after_unknown = is_unknown;
    }
    reverse_from(ids, first);
}

static void encode_unigram(const Tokenizer *tokenizer, Str text, bool at_start, Ids *ids, Error *err) {
    Text normalized = {.err = err};
    if (tokenizer->composes)
        compose_and_normalize(tokenizer, text, &normalized);
    else
        normalize(tokenizer, text, &normalized);
    UnigramPath *paths = failed(err) ? NULL : heap_array(normalized.count + 1, sizeof *paths, err);
    if (paths) {
        find_paths(tokenizer, text_str(&normalized), paths);
        push_path(tokenizer, paths, normalized.count, ids, err);
    }
    free(paths);
    free(normalized.at);
}

const TokenizerModel unigram_model = {
    .name = "t5",
    .roles = {.bos = MAP_ABSENT, .eos = 1, .unknown = 2, .separator = MAP_ABSENT, .padding = 0},
    .read = read_unigram,
    .encode = encode_unigram,
    .decode = decode_word_marks,
};
