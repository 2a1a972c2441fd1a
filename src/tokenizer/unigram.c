/* SentencePiece's Unigram: of all the ways to cut the normalized text into tokens, the one with the best total score.
 */
#include "tokenizer/models.h"

/* ---- The character map: a length, a double-array trie of that many bytes, and the strings that its leaves name ----
 */

static uint32_t unit_at(Str map, size_t offset) {
    uint32_t unit = 0;
    if (offset + sizeof unit <= map.length) memcpy(&unit, map.data + offset, sizeof unit);
    return unit;
}

static uint32_t offset_of(uint32_t unit) { return unit >> 10 << (unit & 512 ? 8 : 0); }

/* Takes the longest start of `text` that the map has a replacement for. */
static bool take_mapped(Str map, Str *text, Str *replacement) {
    if (!map.length) return false;
    Str trie = {map.data + 4, unit_at(map, 0)}, strings = str_from(map, 4 + trie.length);
    size_t node = offset_of(unit_at(trie, 0)), taken = 0, found = 0;
    for (size_t i = 0; i < text->length && text->data[i]; i++) {
        uint32_t unit = unit_at(trie, 4 * (node ^= (uint8_t)text->data[i]));
        if ((unit & 0x800000ff) != (uint8_t)text->data[i]) break;
        node ^= offset_of(unit);
        if (!(unit & 256)) continue;
        taken = i + 1;
        found = MIN(unit_at(trie, 4 * node) & 0x7fffffff, strings.length);
    }
    *replacement = (Str){strings.data + found, strnlen(strings.data + found, strings.length - found)};
    *text = str_from(*text, taken);
    return taken;
}

static bool read_unigram(Tokenizer *tokenizer, const Metadata *meta, Error *err) {
    tokenizer->adds_eos = true;
    tokenizer->adds_space = meta_bool(meta, "tokenizer.ggml.add_space_prefix", false, err);
    tokenizer->joins_spaces = meta_bool(meta, "tokenizer.ggml.remove_extra_whitespaces", false, err);
    tokenizer->composes = meta_bool(meta, "tokenizer.ggml.normalizer.nfc", false, err);
    const MetaEntry *map = meta_array(meta, "tokenizer.ggml.precompiled_charsmap", META_INTEGER, err);
    if (map && (map->type->bytes != 1 || (size_t)unit_at(map->items, 0) + 4 >= map->count))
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
    Str replacement, before = *text;
    if (take_mapped(tokenizer->character_map, text, &replacement)) return replacement;
    if (take_character(text) == REPLACEMENT_CHARACTER) return str_of("\xef\xbf\xbd");
    return (Str){before.data, before.length - text->length};
}

static void normalize(const Tokenizer *tokenizer, Str text, Text *out) {
    bool in_word = false, owes_space = tokenizer->adds_space;
    while (text.length) {
        Str part = take_normalized(tokenizer, &text);
        for (const char *c = part.data; c < part.data + part.length; c++) {
            bool is_space = *c == ' ';
            if (is_space ? !tokenizer->joins_spaces : !in_word && (owes_space || tokenizer->joins_spaces))
                text_append(out, str_of(WORD_MARK));
            if (!is_space) text_append(out, (Str){c, 1});
            owes_space &= is_space;
            in_word = !is_space;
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

/* The best way to a place in the text. */
typedef struct {
    double score;
    size_t length; /* of its last token; 0 if there is no way yet */
    int32_t id;    /* MAP_ABSENT for a character that no token has */
} Way;

static void offer(Way *ways, size_t from, size_t length, int32_t id, double score) {
    Way way = {ways[from].score + score, length, id};
    if (!ways[from + length].length || way.score > ways[from + length].score) ways[from + length] = way;
}

static void find_ways(const Tokenizer *tokenizer, Str text, Way *ways) {
    const Token *tokens = tokenizer->vocabulary.tokens;
    for (size_t at = 0, step; at < text.length; at += step) {
        step = announced_length(str_from(text, at));
        bool known = false;
        PrefixWalk walk = prefixes_of(&tokenizer->prefixes, str_from(text, at));
        for (const Prefix *p; (p = next_prefix(&walk));) {
            known |= p->text.length == step;
            offer(ways, at, p->text.length, p->id, tokens[p->id].kind == TOKEN_USER_DEFINED ? 0 : tokens[p->id].score);
        }
        if (!known) offer(ways, at, step, MAP_ABSENT, tokenizer->vocabulary.lowest_score - 10);
    }
}

/* A run of unknown characters is one token. */
static void push_way(const Tokenizer *tokenizer, const Way *ways, size_t end, Ids *ids, Error *err) {
    size_t first = ids->count;
    for (bool after_unknown = false; end; end -= ways[end].length) {
        if (ways[end].id != MAP_ABSENT) (void)vec_push(ids, ways[end].id, err);
        if (ways[end].id == MAP_ABSENT && !after_unknown) push_unknown(tokenizer, ids, err);
        after_unknown = ways[end].id == MAP_ABSENT;
    }
    for (size_t last = ids->count; first + 1 < last; first++) {
        int32_t id = ids->at[first];
        ids->at[first] = ids->at[--last];
        ids->at[last] = id;
    }
}

static void encode_unigram(const Tokenizer *tokenizer, Str text, bool at_start, Ids *ids, Error *err) {
    Text normalized = {.err = err};
    (tokenizer->composes ? compose_and_normalize : normalize)(tokenizer, text, &normalized);
    Way *ways = heap_array(normalized.count + 1, sizeof *ways, err);
    if (ways) {
        find_ways(tokenizer, text_str(&normalized), ways);
        push_way(tokenizer, ways, normalized.count, ids, err);
    }
    free(ways);
    free(normalized.at);
}

const TokenizerModel unigram_model = {"t5",
                                      {MAP_ABSENT, 1, 2, MAP_ABSENT, 0},
                                      read_unigram,
                                      encode_unigram,
                                      decode_word_marks,
                                      .has_pretokenizer = false};
