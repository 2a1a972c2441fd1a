/* BPE and SentencePiece, both as the op BPETokenizer.
 *
 * That op does not start from characters. It starts from the longest keys that no merge makes, and it needs a key for
 * both halves of each merge and for their sum. */
#include <math.h>

#include "bundle/cutters.h"

typedef struct {
    Str left, right;
    float score;  /* SentencePiece's */
    int32_t made; /* the place of their sum among the parts */
} Merge;

typedef VEC(Merge) Merges;

static bool is_one_character(Str text) { return text.length && announced_length(text) == text.length; }

/* Every token; then each byte, for characters that are none; and the empty string. */
static void add_parts(Cutting *c, int32_t (*token_for)(const Tokenizer *tokenizer, char byte)) {
    const Vocabulary *vocabulary = &c->tokenizer->vocabulary;
    map_reserve(&c->parts.places, (size_t)vocabulary->count, c->g->err);
    table_add(c->g, &c->parts, str_of(""), NO_TOKEN);
    for (const Token *token = vocabulary->tokens; token < vocabulary->tokens + vocabulary->count; token++)
        table_add(c->g, &c->parts, token->text, token_spelled(vocabulary, token->text));
    for (int byte = 0; byte < 256; byte++)
        table_add(c->g, &c->parts, one_byte(c->g, byte), token_for(c->tokenizer, (char)byte));
}

static bool is_part(const Cutting *c, Str text) { return map_get(&c->parts.places, text) != MAP_ABSENT; }

/* Gives the part's place. A merge may join or make what is no token. */
static int32_t add_stray(Cutting *c, Str text) {
    int32_t place = map_get(&c->parts.places, text);
    if (place != MAP_ABSENT) return place;
    if (table_add(c->g, &c->parts, kept(c->g, text), NO_TOKEN)) c->stray_count++;
    return (int32_t)c->parts.keys.count - 1;
}

/* Gives whether both are parts then. A half that is no character, and that no merge makes, never comes up. */
static bool add_halves(Cutting *c, Merge merge) {
    if (is_one_character(merge.left)) add_stray(c, merge.left);
    if (is_one_character(merge.right)) add_stray(c, merge.right);
    return is_part(c, merge.left) && is_part(c, merge.right);
}

/* Gives each stray the tokens that stand in for it, one for each of its bytes. */
static void spell_strays(Cutting *c, int32_t (*token_at)(const Tokenizer *tokenizer, Str stray, size_t at)) {
    if (!c->stray_count) return;
    const Str *strays = vec_end(&c->parts.keys) - c->stray_count;
    size_t width = 0;
    for (size_t i = 0; i < c->stray_count; i++)
        width = MAX(width, strays[i].length);
    size_t count = (c->stray_count + 1) * width;
    if (!within_limit(count * sizeof(int32_t), MAX_MERGE_BYTES, "bytes in the merges", c->g->err)) return;
    int32_t *ids = ir_scratch(c->g, (Size)count);
    if (!ids) return;
    for (size_t row = 0; row <= c->stray_count; row++) {
        Str stray = row ? strays[row - 1] : str_of("");
        for (size_t at = 0; at < width; at++)
            ids[row * width + at] = at < stray.length ? token_at(c->tokenizer, stray, at) : NO_TOKEN;
    }
    c->stray_tokens = ir_table(c->g, I32, SHAPE((Size)c->stray_count + 1, (Size)width), ids);
}

/* A token of several characters that no merge makes is given one with the empty string, which never happens. */
static void add_idle_merges(Cutting *c, Merges *merges) {
    bool *made = heap_array(c->parts.keys.count, sizeof *made, c->g->err);
    if (!made) return;
    for (size_t i = 0; i < merges->count; i++)
        made[merges->at[i].made] = true;
    for (size_t i = 0; i < c->parts.keys.count; i++) {
        if (made[i] || is_one_character(c->parts.keys.at[i])) continue;
        Merge idle = {.left = str_of(""), .right = c->parts.keys.at[i]};
        (void)vec_push(merges, idle, c->g->err);
    }
    free(made);
}

typedef enum { LEFT_HALF, RIGHT_HALF } MergeHalf;

static Ragged halves(Ir *g, const Merges *merges, MergeHalf half) {
    Str *strings = heap_array(merges->count, sizeof *strings, g->err);
    if (!strings) return (Ragged){0};
    for (size_t i = 0; i < merges->count; i++)
        strings[i] = half == LEFT_HALF ? merges->at[i].left : merges->at[i].right;
    Ragged constants = string_constants(g, merges->count, strings);
    free(strings);
    return constants;
}

/* The op remembers the pieces that it has seen, which pays only where they are words. */
static Ragged cut_by_merges(Cutting *c, Pieces rows, Merges *merges, bool in_words) {
    Ir *g = c->g;
    if (!failed(g->err)) add_idle_merges(c, merges);
    Ragged keys = string_constants(g, c->parts.keys.count, c->parts.keys.at);
    Ragged lefts = halves(g, merges, LEFT_HALF);
    Ragged rights = halves(g, merges, RIGHT_HALF);
    free(merges->at);
    const char *attributes = arena_format(&g->arena, g->err,
                                          "unk_token=\"\" fuse_unk=\"false\" suffix_indicator=\"\" end_suffix=\"\" "
                                          "byte_fallback=\"false\" cache_capacity=\"%d\"",
                                          in_words ? 20000 : 0);
    Value op =
        string_op(g, IR_BPE, "iii", attributes, INPUTS(PIECES(rows), RAGGED(keys), RAGGED(lefts), RAGGED(rights)));
    return ragged_at(op, 0);
}

/* ---- BPE ---- */

static int32_t stray_token(const Tokenizer *tokenizer, char byte) {
    const Vocabulary *vocabulary = &tokenizer->vocabulary;
    if (has_flag(tokenizer, LOWERCASES)) return is_continuation_byte(byte) ? NO_TOKEN : vocabulary->roles.unknown;
    return has_flag(tokenizer, PLAIN_SPELLING) ? token_of_byte(vocabulary, byte) : NO_TOKEN;
}

static int32_t stray_token_at(const Tokenizer *tokenizer, Str stray, size_t at) {
    const Vocabulary *vocabulary = &tokenizer->vocabulary;
    if (has_flag(tokenizer, LOWERCASES)) return at ? NO_TOKEN : vocabulary->roles.unknown;
    if (has_flag(tokenizer, PLAIN_SPELLING)) return token_of_byte(vocabulary, stray.data[at]);
    return token_spelled(vocabulary, (Str){stray.data + at, 1});
}

/* The file's merges that count, with a part for what each makes. */
static Merges read_merges(Cutting *c) {
    Merges merges = {0};
    Text sum = {.err = c->g->err};
    const MetaEntry *listed = meta_array(c->meta, "tokenizer.ggml.merges", META_STRING, c->g->err);
    if (!listed) return merges;
    Reader items = meta_items(listed, c->g->err);
    bool has_repeats = listed->count > c->tokenizer->ranks.count;
    for (size_t rank = 0; rank < listed->count && !failed(c->g->err); rank++) {
        Str pair = meta_next(listed, &items).string;
        const char *space = pair.length > 2 ? memchr(pair.data + 1, ' ', pair.length - 2) : NULL;
        if (!space) continue;
        if (has_repeats && map_get(&c->tokenizer->ranks, pair) != (int32_t)rank) continue;
        Merge merge = {.left = {pair.data, (size_t)(space - pair.data)}};
        merge.right = str_from(pair, merge.left.length + 1);
        sum.count = 0;
        text_append(&sum, merge.left);
        text_append(&sum, merge.right);
        merge.made = add_stray(c, text_str(&sum));
        (void)vec_push(&merges, merge, c->g->err);
    }
    free(sum.at);
    return merges;
}

Ragged cut_bpe(Cutting *c, Pieces rows) {
    add_parts(c, stray_token);
    Merges merges = read_merges(c);
    size_t kept_count = 0;
    for (size_t i = 0; i < merges.count && !failed(c->g->err); i++) {
        if (!add_halves(c, merges.at[i])) continue;
        merges.at[kept_count] = merges.at[i];
        kept_count++;
    }
    merges.count = kept_count;
    spell_strays(c, stray_token_at);
    return cut_by_merges(c, rows, &merges, !has_flag(c->tokenizer, MARKS_SPACES));
}

/* ---- SentencePiece ---- */

/* Of equal scores the leftmost pair joins first. Those are runs of spaces, in which that is the one with the longest
 * left half. */
static int best_first(const void *left, const void *right) {
    const Merge *a = left, *b = right;
    if (a->score != b->score) return a->score > b->score ? -1 : 1;
    if (a->left.length != b->left.length) return a->left.length > b->left.length ? -1 : 1;
    return compare_integers(a->made, b->made);
}

static int32_t byte_token(const Tokenizer *tokenizer, char byte) { return token_of_byte(&tokenizer->vocabulary, byte); }

static int32_t byte_token_at(const Tokenizer *tokenizer, Str stray, size_t at) {
    return byte_token(tokenizer, stray.data[at]);
}

/* Each way to cut a token in two is a merge. */
Ragged cut_sentencepiece(Cutting *c, Pieces rows) {
    add_parts(c, byte_token);
    Merges merges = {0};
    size_t bytes = 0;
    for (size_t i = 0; i < c->parts.keys.count - c->stray_count && !failed(c->g->err); i++) {
        Str text = c->parts.keys.at[i];
        if (text.length < 2) continue;
        float score = c->tokenizer->vocabulary.tokens[c->parts.ids.at[i]].score;
        if (isnan(score)) continue;
        for (size_t at = announced_length(text); at < text.length; at += announced_length(str_from(text, at))) {
            bytes += text.length;
            if (!within_limit(bytes, MAX_MERGE_BYTES, "bytes in the merges of tokenizer.ggml.tokens", c->g->err)) break;
            Merge merge = {.left = {text.data, at}, .right = str_from(text, at), .score = score, .made = (int32_t)i};
            if (add_halves(c, merge)) (void)vec_push(&merges, merge, c->g->err);
        }
    }
    if (merges.count) qsort(merges.at, merges.count, sizeof *merges.at, best_first);
    spell_strays(c, byte_token_at);
    return cut_by_merges(c, rows, &merges, false);
}
