/* Merging neighbours, for BPE and for SentencePiece. */
#include <math.h>

#include "tokenizer/models.h"

/* It bounds time and memory, which are far larger for each character than for plain text. */
enum { MAX_STRETCH_CHARACTERS = 1 << 21 };

/* One that was merged into its left neighbour has `next` 0. The last is a sentinel. */
typedef struct Symbol {
    uint32_t previous, next; /* `previous` means nothing for the first symbol */
    uint32_t offset;
} Symbol;

/* Two neighbours that may be merged. */
typedef struct Bigram {
    float cost;
    uint32_t left, end; /* the first symbol, and the one after the second */
} Bigram;

static bool comes_before(Bigram a, Bigram b) { return a.cost != b.cost ? a.cost < b.cost : a.left < b.left; }

static void heap_push(Merger *m, Bigram pair) {
    if (!vec_push(&m->heap, pair, m->err)) return;
    size_t i = m->heap.count - 1;
    while (i > 0) {
        size_t parent = (i - 1) / 2;
        if (!comes_before(pair, m->heap.at[parent])) break;
        m->heap.at[i] = m->heap.at[parent];
        i = parent;
    }
    m->heap.at[i] = pair;
}

static Bigram heap_pop(Merger *m) {
    assert(m->heap.count > 0);
    Bigram *heap = m->heap.at;
    Bigram first = heap[0];
    m->heap.count--;
    Bigram last = heap[m->heap.count];
    size_t i = 0;
    while (2 * i + 1 < m->heap.count) {
        size_t child = 2 * i + 1;
        if (child + 1 < m->heap.count && comes_before(heap[child + 1], heap[child])) child++;
        if (!comes_before(heap[child], last)) break;
        heap[i] = heap[child];
        i = child;
    }
    heap[i] = last;
    return first;
}

static Str spelling_of(const Merger *m, size_t index) {
    const Symbol *symbol = &m->symbols.at[index];
    return (Str){m->stretch.data + symbol->offset, m->symbols.at[symbol->next].offset - symbol->offset};
}

static void offer_pair(Merger *m, uint32_t left) {
    size_t right = m->symbols.at[left].next;
    if (right == m->symbols.count - 1) return;
    m->scratch.count = 0;
    float cost = m->cost(m->tokenizer, spelling_of(m, left), spelling_of(m, right), &m->scratch);
    if (!isnan(cost)) heap_push(m, (Bigram){.cost = cost, .left = left, .end = m->symbols.at[right].next});
}

void allow_joint(Tokenizer *tokenizer, char left, char right) {
    tokenizer->joints[(uint8_t)left][(uint8_t)right / 8] |= (uint8_t)(1 << (uint8_t)right % 8);
}

static bool may_join(const Tokenizer *tokenizer, char left, char right) {
    return tokenizer->joints[(uint8_t)left][(uint8_t)right / 8] >> (uint8_t)right % 8 & 1;
}

static bool add_symbol(Merger *m, size_t offset) {
    uint32_t index = (uint32_t)m->symbols.count;
    if (index > MAX_STRETCH_CHARACTERS)
        return fail(m->err, DECANT_BAD_INPUT,
                    "the text has a word or a run of more than %d characters; shorten it, or break it into lines",
                    MAX_STRETCH_CHARACTERS);
    Symbol symbol = {.previous = index - 1, .next = index + 1, .offset = (uint32_t)offset};
    return vec_push(&m->symbols, symbol, m->err);
}

/* A stretch ends where no merge can reach across. It gets a symbol for each character, and the sentinel. */
static void take_stretch(Merger *m) {
    Str rest = m->rest;
    size_t length = 0;
    m->symbols.count = 0;
    m->next = 0;
    do {
        if (!add_symbol(m, length)) return;
        length += announced_length(str_from(rest, length));
    } while (length < rest.length && may_join(m->tokenizer, rest.data[length - 1], rest.data[length]));
    add_symbol(m, length);
    m->stretch = str_take(&m->rest, length);
}

static void merge_stretch(Merger *m) {
    take_stretch(m);
    if (failed(m->err)) return;

    Symbol *symbols = m->symbols.at;
    for (uint32_t i = 0; i + 1 < m->symbols.count; i++)
        offer_pair(m, i);
    while (m->heap.count) {
        Bigram pair = heap_pop(m);
        size_t right = symbols[pair.left].next;
        if (!right || symbols[right].next != pair.end) continue; /* one of the two has been merged since */
        symbols[right].next = 0;
        symbols[pair.left].next = pair.end;
        symbols[pair.end].previous = pair.left;
        if (pair.left) offer_pair(m, symbols[pair.left].previous);
        offer_pair(m, pair.left);
    }
}

void merge_word(Merger *m, Str word) {
    m->rest = word;
    m->scratch.err = m->err;
    m->symbols.count = 0;
}

static bool has_part(const Merger *m) { return !failed(m->err) && m->next + 1 < m->symbols.count; }

Str take_merged(Merger *m) {
    if (!has_part(m) && m->rest.length) merge_stretch(m);
    if (!has_part(m)) return str_of("");
    Str spelling = spelling_of(m, m->next);
    m->next = m->symbols.at[m->next].next;
    return spelling;
}

void merger_free(Merger *m) {
    free(m->scratch.at);
    free(m->symbols.at);
    free(m->heap.at);
}
