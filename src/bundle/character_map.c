/* The map is a length, a double-array trie of that many bytes, and the strings that its leaves name.
 *
 * Each node is one unit, which holds its last byte and the way to its base. Its children lie at base ^ byte, and a
 * leaf's value lies at the base itself. No two nodes may share a base. Below the root every byte continues a character,
 * so a node's children fit a run of 64 units. */
#include "bundle/character_map.h"

#include <utf8proc.h>

enum { RUN = 64, BLOCK = 256, IS_LEAF = 1 << 8, OFFSET_SHIFT = 10, CONTINUATION = 0x80 };
#ifdef DECANT_FUZZING
enum { LAST_CHARACTER = 0xff }; /* the whole walk is the same for any file, and takes a fuzzer seconds */
#else
enum { LAST_CHARACTER = 0x10ffff };
#endif
static const uint32_t NO_NODE = 1U << 31; /* marks a value, or nothing */

typedef struct {
    VEC(uint32_t) units;
    uint32_t next_value; /* never the start of a run, which is an inner node's base */
    Text strings;
} Trie;

static uint32_t add_units(Trie *trie, size_t count) {
    uint32_t first = (uint32_t)trie->units.count;
    for (size_t i = 0; i < count; i++)
        if (!vec_push(&trie->units, NO_NODE, trie->strings.err)) break;
    return first;
}

static uint32_t add_value(Trie *trie, Str replacement) {
    if (trie->next_value % RUN == 0) trie->next_value = add_units(trie, RUN) + 1;
    if (!failed(trie->strings.err)) trie->units.at[trie->next_value] |= (uint32_t)trie->strings.count;
    text_append(&trie->strings, replacement);
    text_append_byte(&trie->strings, '\0');
    return trie->next_value++;
}

static void insert(Trie *trie, Str key, Str replacement) {
    uint32_t node = 0;
    for (size_t i = 0; i < key.length; i++) {
        uint8_t byte = (uint8_t)key.data[i];
        uint32_t parent_base = node ^ (trie->units.at[node] >> OFFSET_SHIFT);
        node = parent_base ^ byte;
        if (trie->units.at[node] != NO_NODE) continue;
        bool is_leaf = i + 1 == key.length;
        uint32_t base;
        if (is_leaf)
            base = add_value(trie, replacement);
        else
            base = add_units(trie, RUN) ^ CONTINUATION;
        if (failed(trie->strings.err)) return;
        trie->units.at[node] = (node ^ base) << OFFSET_SHIFT | (is_leaf ? IS_LEAF : 0) | byte;
    }
}

void character_map_make(const Tokenizer *tokenizer, CharacterRule *rule, Text *out) {
    Trie trie = {.strings.err = out->err};
    Text replacement = {.err = out->err};
    add_units(&trie, (size_t)2 * BLOCK);
    if (!failed(out->err)) trie.units.at[0] = BLOCK << OFFSET_SHIFT;
    for (int32_t character = 0; character <= LAST_CHARACTER && !failed(out->err); character++) {
        if (!utf8proc_codepoint_valid(character)) continue;
        uint8_t bytes[4];
        size_t length = (size_t)utf8proc_encode_char(character, bytes);
        Str key = {(const char *)bytes, length};
        replacement.count = 0;
        rule(tokenizer, character, &replacement);
        if (!str_equal(key, text_str(&replacement))) insert(&trie, key, text_str(&replacement));
    }
    add_units(&trie, round_up(trie.units.count, BLOCK) - trie.units.count);

    uint32_t size = (uint32_t)(trie.units.count * sizeof *trie.units.at);
    text_append(out, (Str){(const char *)&size, sizeof size});
    text_append(out, (Str){(const char *)trie.units.at, size});
    text_append(out, text_str(&trie.strings));
    free(trie.units.at);
    free(trie.strings.at);
    free(replacement.at);
}
