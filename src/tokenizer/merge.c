/* Merging neighbours, for BPE and for SentencePiece. */
#include <math.h>

#include "tokenizer/models.h"

/* One that was merged into its left neighbour has `next` 0. The last is a sentinel. */
typedef struct Symbol {
    size_t previous, next; /* `previous` means nothing for the first symbol */
    size_t offset;
} Symbol;

typedef struct Pair {
    double cost;
    size_t left, end; /* the first symbol, and the one after the second */
} Pair;

static bool comes_before(Pair a, Pair b) { return a.cost != b.cost ? a.cost < b.cost : a.left < b.left; }

static void heap_push(Merger *m, Pair pair) {
    if (!vec_push(&m->heap, pair, m->err)) return;
    size_t i = m->heap.count - 1;
    for (; i && comes_before(pair, m->heap.at[(i - 1) / 2]); i = (i - 1) / 2)
        m->heap.at[i] = m->heap.at[(i - 1) / 2];
    m->heap.at[i] = pair;
}

static Pair heap_pop(Merger *m) {
    Pair *heap = m->heap.at, first = heap[0], last = heap[--m->heap.count];
    size_t i = 0;
    for (size_t child = 1; child < m->heap.count; i = child, child = 2 * i + 1) {
        child += child + 1 < m->heap.count && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], last)) break;
        heap[i] = heap[child];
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
    if (!isnan(cost)) heap_push(m, (Pair){cost, left, m->symbols.at[right].next});
}

void merge_word(Merger *m, Str word) {
    m->word = word;
    m->scratch.err = m->err;
    m->symbols.count = 0;
    for (size_t i = 0, at = 0; vec_push(&m->symbols, ((Symbol){i - 1, i + 1, at}), m->err) && at < word.length; i++)
        at += announced_length(str_from(word, at));
    if (failed(m->err)) return;

    Symbol *symbols = m->symbols.at;
    for (size_t i = 0; i + 1 < m->symbols.count; i++)
        offer_pair(m, i);
    while (m->heap.count) {
        Pair pair = heap_pop(m);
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
