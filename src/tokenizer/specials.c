/* Finding special tokens in a text. A vocabulary may have thousands, so none is looked for in the whole of it. */
#include <ctype.h>

#include "tokenizer/models.h"

const Token swallowed_space = {0};

bool index_specials(Tokenizer *tokenizer, Error *err) {
    const Vocabulary *vocabulary = &tokenizer->vocabulary;
    for (size_t i = 0; i < vocabulary->specials.count; i++) {
        Prefix special = {.text = vocabulary->specials.at[i]->text, .id = (int32_t)i};
        if (!vec_push(&tokenizer->specials, special, err)) return false;
        tokenizer->starts_special[(uint8_t)special.text.data[0]] = true;
    }
    prefixes_sort(&tokenizer->specials);
    return true;
}

/* Of those that start at `at`. */
static PrefixWalk specials_at(const Tokenizer *tokenizer, Str text, size_t at) {
    if (!tokenizer->starts_special[(uint8_t)text.data[at]]) return (PrefixWalk){0};
    return prefixes_of(&tokenizer->specials, str_from(text, at));
}

/* Unlike next_prefix, this gives each of the tokens that have one spelling. `last` is NULL at first. */
static const Prefix *next_special(PrefixWalk *walk, const Prefix *last) {
    if (last && last + 1 < walk->end && last[1].text.length == last->text.length) return last + 1;
    return next_prefix(walk);
}

/* ---- Claiming ---- */

enum { BLOCK_BYTES = 256 };

/* A block of the text in which a special token starts. */
typedef struct {
    uint32_t special; /* its place in the vocabulary's list */
    uint32_t block;
} Sighting;

typedef VEC(Sighting) Sightings;

static int by_special_then_block(const void *left, const void *right) {
    const Sighting *a = left, *b = right;
    if (a->special != b->special) return compare_integers(a->special, b->special);
    return compare_integers(a->block, b->block);
}

static Sightings find_sightings(const Tokenizer *tokenizer, Str text, Error *err) {
    Sightings sightings = {0};
    size_t *seen_up_to = heap_array(tokenizer->specials.count, sizeof *seen_up_to, err); /* the end of a block */
    for (size_t at = 0; at < text.length && !failed(err); at++) {
        PrefixWalk walk = specials_at(tokenizer, text, at);
        for (const Prefix *found = next_special(&walk, NULL); found; found = next_special(&walk, found)) {
            if (at < seen_up_to[found->id]) continue;
            seen_up_to[found->id] = round_up(at + 1, BLOCK_BYTES);
            Sighting sighting = {.special = (uint32_t)found->id, .block = (uint32_t)(at / BLOCK_BYTES)};
            (void)vec_push(&sightings, sighting, err);
        }
    }
    free(seen_up_to);
    if (sightings.count) qsort(sightings.at, sightings.count, sizeof *sightings.at, by_special_then_block);
    return sightings;
}

static void claim(const Token *token, Str text, size_t at, const Token **owners) {
    size_t end = at + token->text.length;
    for (size_t i = at; i < end; i++)
        owners[i] = token;
    while (token->strips_before && at && !owners[at - 1] && isspace((uint8_t)text.data[at - 1])) {
        at--;
        owners[at] = &swallowed_space;
    }
    while (token->strips_after && end < text.length && !owners[end] && isspace((uint8_t)text.data[end])) {
        owners[end] = &swallowed_space;
        end++;
    }
}

static void claim_in_block(const Token *token, Str text, size_t block, const Token **owners) {
    size_t length = token->text.length;
    size_t end = MIN((block + 1) * BLOCK_BYTES, text.length - length + 1);
    for (size_t at = block * BLOCK_BYTES; at < end; at++) {
        if (text.data[at] != token->text.data[0] || owners[at] || owners[at + length - 1]) continue;
        if (!memcmp(text.data + at, token->text.data, length)) claim(token, text, at, owners);
    }
}

/* Longer tokens choose first, so a token that finds both its ends free has nothing between them either. */
void claim_specials(const Tokenizer *tokenizer, Str text, bool parse_control, const Token **owners, Error *err) {
    Sightings sightings = find_sightings(tokenizer, text, err);
    for (size_t i = 0; i < sightings.count; i++) {
        const Token *token = tokenizer->vocabulary.specials.at[sightings.at[i].special];
        if (parse_control || token->kind == TOKEN_USER_DEFINED)
            claim_in_block(token, text, sightings.at[i].block, owners);
    }
    free(sightings.at);
}

/* ---- Escaping ---- */

static bool needs_escape(const Tokenizer *tokenizer, Str text, size_t at) {
    PrefixWalk walk = specials_at(tokenizer, text, at);
    for (const Prefix *found = next_special(&walk, NULL); found; found = next_special(&walk, found))
        if (is_escaped_in_data(tokenizer->vocabulary.specials.at[found->id])) return true;
    return false;
}

void tokenizer_escape(const Tokenizer *tokenizer, Str text, Text *out) {
    text_append(out, str_of(""));
    for (size_t at = 0; at < text.length;) {
        size_t length = announced_length(str_from(text, at));
        text_append(out, (Str){text.data + at, length});
        if (needs_escape(tokenizer, text, at)) text_append_byte(out, (char)ESCAPE_BYTE);
        at += length;
    }
}
