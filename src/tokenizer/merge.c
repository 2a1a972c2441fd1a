/* Merging neighbours, for BPE and for SentencePiece. */
#include <math.h>

#include "tokenizer/models.h"

/* One that was merged into its left neighbour has `next` 0. The last is a sentinel. */
typedef struct Symbol {
    size_t previous, next; /* `previous` means nothing for the first symbol */
    size_t offset;
} Symbol;

/* Two neighbours that may be merged. */
typedef struct Bigram {
    double cost;
    size_t left, end; /* the first symbol, and the one after the second */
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
    return (Str){m->word.data + symbol->offset, m->symbols.at[symbol->next].offset - symbol->offset};
}

static void offer_pair(Merger *m, size_t left) {
    size_t right = m->symbols.at[left].next;
    if (right == m->symbols.count - 1) return;
    m->scratch.count = 0;
    double cost = m->cost(m->tokenizer, spelling_of(m, left), spelling_of(m, right), &m->scratch);
    if (!isnan(cost)) heap_push(m, (Bigram){.cost = cost, .left = left, .end = m->symbols.at[right].next});
}

/* One for each character of the word, and the sentinel. */
static void make_symbols(Merger *m) {
    m->symbols.count = 0;
    size_t offset = 0;
    for (size_t i = 0;; i++) {
        Symbol symbol = {.previous = i - 1, .next = i + 1, .offset = offset};
        if (!vec_push(&m->symbols, symbol, m->err)) return;
        if (offset == m->word.length) return;
        offset += announced_length(str_from(m->word, offset));
    }
}

void merge_word(Merger *m, Str word) {
    m->word = word;
    m->scratch.err = m->err;
    make_symbols(m);
    if (failed(m->err)) return;

    Symbol *symbols = m->symbols.at;
    for (size_t i = 0; i + 1 < m->symbols.count; i++)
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

Str take_merged(const Merger *m, size_t *at) {
    if (failed(m->err) || *at + 1 == m->symbols.count) return str_of("");
    Str spelling = spelling_of(m, *at);
    *at = m->symbols.at[*at].next;
    return spelling;
}

void merger_free(Merger *m) {
    free(m->scratch.at);
    free(m->symbols.at);
    free(m->heap.at);
}
