#include "tokenizer/prefixes.h"

/* Of equal spellings the last token counts. */
static int in_order(const void *left, const void *right) {
    const Prefix *a = left, *b = right;
    int order = memcmp(a->text.data, b->text.data, MIN(a->text.length, b->text.length));
    if (order) return order;
    if (a->text.length != b->text.length) return a->text.length < b->text.length ? -1 : 1;
    return compare_integers(b->id, a->id);
}

void prefixes_sort(Prefixes *prefixes) {
    if (prefixes->count) qsort(prefixes->at, prefixes->count, sizeof *prefixes->at, in_order);
}

/* The first token whose next byte is at least `byte`. */
static const Prefix *first_from(const PrefixWalk *walk, int byte) {
    const Prefix *low = walk->begin, *high = walk->end;
    while (low < high) {
        const Prefix *middle = low + (high - low) / 2;
        if (middle->text.length > walk->matched && (uint8_t)middle->text.data[walk->matched] >= byte)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const Prefix *next_prefix(PrefixWalk *walk) {
    while (walk->begin != walk->end && walk->matched < walk->text.length) {
        int byte = (uint8_t)walk->text.data[walk->matched];
        walk->begin = first_from(walk, byte);
        walk->end = first_from(walk, byte + 1);
        walk->matched++;
        if (walk->begin != walk->end && walk->begin->text.length == walk->matched) return walk->begin;
    }
    return NULL;
}

const Prefix *longest_prefix(const Prefixes *prefixes, Str text) {
    const Prefix *longest = NULL;
    PrefixWalk walk = prefixes_of(prefixes, text);
    for (const Prefix *next = next_prefix(&walk); next; next = next_prefix(&walk))
        longest = next;
    return longest;
}
