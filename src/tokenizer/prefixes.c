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

static bool goes_on_from(const PrefixWalk *walk, const Prefix *token, int byte) {
    return token->text.length > walk->matched && (uint8_t)token->text.data[walk->matched] >= byte;
}

/* The first token whose next byte is at least `byte`. In a run of one character that is at either end, or next to it.
 */
static const Prefix *first_from(const PrefixWalk *walk, int byte) {
    const Prefix *low = walk->begin, *high = walk->end;
    if (low == high || !goes_on_from(walk, high - 1, byte)) return high;
    if (goes_on_from(walk, low, byte)) return low;
    if (goes_on_from(walk, low + 1, byte)) return low + 1;
    while (low < high) {
        const Prefix *middle = low + (high - low) / 2;
        if (goes_on_from(walk, middle, byte))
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
