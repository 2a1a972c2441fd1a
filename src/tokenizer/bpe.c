#include "tokenizer/bpe.h"

#include <utf8proc.h>

bool bpe_read(Bpe *bpe, const Metadata *meta, Error *err) {
    if (!splitter_init(&bpe->splitter, meta_string(meta, "tokenizer.ggml.pre", "default", err), err)) return false;
    meta_require(meta, "tokenizer.ggml.merges", err);
    const MetaEntry *merges = meta_array(meta, "tokenizer.ggml.merges", META_STRING, err);
    if (failed(err)) return false;
    Reader items = meta_items(merges, err);
    for (size_t rank = 0; rank < MIN(merges->count, INT32_MAX); rank++) {
        Str pair = meta_next(merges, &items).string;
        if (map_get(&bpe->ranks, pair) == MAP_ABSENT && !map_put(&bpe->ranks, pair, (int32_t)rank, err)) return false;
    }
    return true;
}

void bpe_free(Bpe *bpe) {
    splitter_free(&bpe->splitter);
    map_free(&bpe->ranks);
}

/* ---- Spelling. Bytes that Latin-1 prints stand for themselves; the 68 others take U+0100 on, in order. ---- */

static int32_t character_of(uint8_t byte) {
    if (byte <= ' ') return 256 + byte;
    if (byte >= 127 && byte <= 160) return 256 + 33 + (byte - 127);
    return byte == 173 ? 256 + 67 : byte;
}

static int32_t byte_of(int32_t character) {
    if (character < 256) return character;
    int32_t rank = character - 256;
    return rank < 33 ? rank : rank < 67 ? 127 + (rank - 33) : rank == 67 ? 173 : -1;
}

void bpe_decode(Str spelling, Text *out) {
    for (size_t at = 0; at < spelling.length;) {
        int32_t character;
        utf8proc_ssize_t read =
            utf8proc_iterate((const uint8_t *)spelling.data + at, (utf8proc_ssize_t)(spelling.length - at), &character);
        size_t length = (size_t)MAX(read, 1);
        int32_t byte = byte_of(character);
        text_append(out, byte < 0 ? (Str){spelling.data + at, length} : (Str){&(char){(char)byte}, 1});
        at += length;
    }
}

/* ---- Merging: always the pair of neighbours with the lowest rank, and the leftmost among equals ---- */

/* Symbol i starts at the word's byte i. One that was merged into its left neighbour has `next` 0. */
typedef struct {
    size_t previous, next; /* `previous` means nothing for the first symbol */
    size_t offset;         /* in the spelling */
} Symbol;

typedef struct {
    int32_t rank;
    size_t left, end; /* the first symbol, and the one after the second */
} Pair;

typedef struct {
    const Bpe *bpe;
    const Vocabulary *vocabulary;
    Ids *ids;
    Error *err;
    Text spelling, key;
    VEC(Symbol) symbols; /* ends with a sentinel */
    VEC(Pair) heap;
} Merger;

static bool comes_before(Pair a, Pair b) { return a.rank != b.rank ? a.rank < b.rank : a.left < b.left; }

static void heap_push(Merger *m, Pair pair) {
    if (!vec_push(&m->heap, pair, m->err)) return;
    size_t i = m->heap.count - 1;
    for (; i && comes_before(pair, m->heap.at[(i - 1) / 2]); i = (i - 1) / 2) m->heap.at[i] = m->heap.at[(i - 1) / 2];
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
    return (Str){m->spelling.at + symbol->offset, m->symbols.at[symbol->next].offset - symbol->offset};
}

static void offer_pair(Merger *m, size_t left) {
    size_t right = m->symbols.at[left].next;
    if (right == m->symbols.count - 1) return;
    m->key.count = 0;
    text_append(&m->key, spelling_of(m, left));
    text_append(&m->key, str_of(" "));
    text_append(&m->key, spelling_of(m, right));
    int32_t rank = map_get(&m->bpe->ranks, text_str(&m->key));
    if (rank != MAP_ABSENT) heap_push(m, (Pair){rank, left, m->symbols.at[right].next});
}

static void merge_symbols(Merger *m) {
    Symbol *symbols = m->symbols.at;
    for (size_t i = 0; i + 1 < m->symbols.count; i++) offer_pair(m, i);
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

static bool add_token(Merger *m, Str spelling) {
    int32_t id = map_get(&m->vocabulary->by_text, spelling);
    return id != MAP_ABSENT && vec_push(m->ids, id, m->err);
}

static void encode_word(void *user, Str word) {
    Merger *m = user;
    m->spelling.count = m->symbols.count = 0;
    for (size_t i = 0; i <= word.length; i++) {
        if (!vec_push(&m->symbols, ((Symbol){i - 1, i + 1, m->spelling.count}), m->err) || i == word.length) break;
        uint8_t utf8[4];
        utf8proc_ssize_t length = utf8proc_encode_char(character_of((uint8_t)word.data[i]), utf8);
        text_append(&m->spelling, (Str){(const char *)utf8, (size_t)length});
    }
    if (failed(m->err) || (m->bpe->splitter.kind->whole_words_first && add_token(m, text_str(&m->spelling)))) return;

    merge_symbols(m);
    for (size_t i = 0; i < word.length; i = m->symbols.at[i].next) {
        Str spelling = spelling_of(m, i);
        if (add_token(m, spelling)) continue;
        /* Some vocabularies lack a few bytes. llama.cpp then keeps what it can, byte by byte. */
        for (size_t j = 0; j < spelling.length; j++) add_token(m, (Str){spelling.data + j, 1});
    }
}

void bpe_encode(const Bpe *bpe, const Vocabulary *vocabulary, Str text, Ids *ids, Error *err) {
    Text valid = {.err = err};
    text_append_utf8(&valid, text);
    Merger merger = {.bpe = bpe, .vocabulary = vocabulary, .ids = ids, .err = err, .spelling.err = err, .key.err = err};
    splitter_run(&bpe->splitter, text_str(&valid), encode_word, &merger, err);
    free(valid.at);
    free(merger.spelling.at);
    free(merger.key.at);
    free(merger.symbols.at);
    free(merger.heap.at);
}
