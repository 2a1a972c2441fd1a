/* BPE for text, and a token for every six bases between <dna> and </dna>. Such a token is spelled with U+E000 after it.
 */
#include "tokenizer/models.h"

#define BASES_MARK "\xee\x80\x80"

enum { BASES_PER_TOKEN = 6, SHORTEST_DOUBTFUL_RUN = 12, FEWEST_JOINED_GROUPS = 6 };

typedef struct {
    const Tokenizer *tokenizer;
    int32_t opens, closes, unknown;
    char filler; /* of the last token */
    Ids *ids;
    Error *err;
} DnaEncoder;

static bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

static size_t run_of(Str text, const char *set) {
    size_t length = 0;
    while (length < text.length && is_one_of(text.data[length], set))
        length++;
    return length;
}

static Str trimmed(Str text) {
    const char *begin = NULL, *end = NULL;
    while (text.length) {
        const char *character = text.data;
        if (is_white_space(take_character(&text))) continue;
        if (!begin) begin = character;
        end = text.data;
    }
    return begin ? (Str){begin, (size_t)(end - begin)} : text;
}

static void push(const DnaEncoder *e, int32_t id) { (void)vec_push(e->ids, id, e->err); }

static void encode_bases(const DnaEncoder *e, Str bases) {
    bases = trimmed(bases);
    while (bases.length) {
        char spelling[] = "......" BASES_MARK;
        memset(spelling, e->filler, BASES_PER_TOKEN);
        for (int i = 0; i < BASES_PER_TOKEN && bases.length; i++) {
            spelling[i] = (char)(is_one_of(*bases.data, "ACGTacgt") ? *bases.data & ~0x20 : '?');
            take_character(&bases);
        }
        int32_t id = token_spelled(&e->tokenizer->vocabulary, str_of(spelling));
        push(e, id == MAP_ABSENT ? e->unknown : id);
    }
}

/* ---- Bases that have no tags ---- */

/* The length of the word that the text starts with, if that is up to five bases; or 0. */
static size_t group_length(Str text) {
    size_t length = run_of((Str){text.data, MIN(text.length, 5)}, "ACGT");
    return length < text.length && is_letter(text.data[length]) ? 0 : length;
}

/* Groups in a row, with blanks between them. */
typedef struct {
    size_t count, bases;
    size_t end; /* of the last one */
} BaseGroups;

static BaseGroups groups_at(Str text, size_t at) {
    BaseGroups groups = {.end = at};
    if (at && is_letter(text.data[at - 1])) return groups;
    for (;;) {
        size_t length = group_length(str_from(text, at));
        if (!length) return groups;
        groups.count++;
        groups.bases += length;
        groups.end = at + length;
        at = groups.end + run_of(str_from(text, groups.end), " \t");
    }
}

/* Six or more such groups in a row are one sequence. */
static void join_groups(Str text, Text *out) {
    for (size_t at = 0; at < text.length;) {
        BaseGroups groups = groups_at(text, at);
        size_t end = groups.count ? groups.end : at + 1;
        bool joins = groups.count >= FEWEST_JOINED_GROUPS && groups.bases >= SHORTEST_DOUBTFUL_RUN;
        for (; at < end; at++)
            if (!joins || is_letter(text.data[at])) text_append_byte(out, text.data[at]);
    }
}

/* In a long run, a fifth of the letters may be IUPAC's codes for a base in doubt. */
static bool is_sequence(Str run) {
    size_t doubtful = 0;
    for (size_t i = 0; i < run.length; i++)
        if (!is_one_of(run.data[i], "ACGTacgt")) doubtful++;
    size_t shortest = doubtful ? SHORTEST_DOUBTFUL_RUN : BASES_PER_TOKEN;
    return run.length >= shortest && 5 * doubtful <= run.length;
}

static void encode_untagged(const DnaEncoder *e, Str text) {
    if (!e->tokenizer->finds_bases) {
        bpe_model.encode(e->tokenizer, text, false, e->ids, e->err);
        return;
    }
    Text joined = {.err = e->err};
    join_groups(text, &joined);
    text = text_str(&joined);
    for (size_t at = 0; at < text.length;) {
        Str run = {text.data + at, run_of(str_from(text, at), "ACGTRYSWKMBDHVNacgtryswkmbdhvn")};
        at += MAX(run.length, 1);
        if (!is_sequence(run)) continue;
        bpe_model.encode(e->tokenizer, (Str){text.data, at - run.length}, false, e->ids, e->err);
        push(e, e->opens);
        encode_bases(e, run);
        push(e, e->closes);
        text = str_from(text, at);
        at = 0;
    }
    bpe_model.encode(e->tokenizer, text, false, e->ids, e->err);
    free(joined.at);
}

/* ---- Tags ---- */

/* Takes what comes before a tag, and the tag; or else everything. */
static Str take_before(Str *text, const char *tag, bool *found) {
    const char *at = memmem(text->data, text->length, tag, strlen(tag));
    *found = at != NULL;
    if (!at) return str_take(text, text->length);
    Str before = str_take(text, (size_t)(at - text->data));
    str_take(text, strlen(tag));
    return before;
}

/* Either tag may be missing. */
static void encode_dna(const Tokenizer *tokenizer, Str text, bool at_start, Ids *ids, Error *err) {
    const Vocabulary *v = &tokenizer->vocabulary;
    bool fills_with_n = token_spelled(v, str_of("ANNNNN" BASES_MARK)) != MAP_ABSENT;
    DnaEncoder e = {.tokenizer = tokenizer,
                    .opens = token_spelled(v, str_of("<dna>")),
                    .closes = token_spelled(v, str_of("</dna>")),
                    .unknown = token_spelled(v, str_of("<oov>")),
                    .filler = fills_with_n ? 'N' : 'A',
                    .ids = ids,
                    .err = err};
    if (e.opens == MAP_ABSENT || e.closes == MAP_ABSENT || e.unknown == MAP_ABSENT) {
        bpe_model.encode(tokenizer, text, at_start, ids, err);
        return;
    }
    while (text.length && !failed(err)) {
        bool opened, closed;
        Str bases = take_before(&text, "</dna>", &closed);
        Str before = take_before(&bases, "<dna>", &opened);
        if (closed && !opened)
            encode_bases(&e, before);
        else
            encode_untagged(&e, before);
        if (opened) push(&e, e.opens);
        encode_bases(&e, bases);
        if (closed) push(&e, e.closes);
    }
}

static bool read_dna(Tokenizer *tokenizer, const Metadata *meta, Error *err) {
    tokenizer->finds_bases = meta_bool(meta, "tokenizer.ggml.dna_auto_tags", false, err);
    return bpe_model.read(tokenizer, meta, err);
}

static void decode_dna(const Tokenizer *tokenizer, Str spelling, Text *out) {
    if (str_ends(spelling, BASES_MARK)) spelling.length = run_of(spelling, "ACGT");
    bpe_model.decode(tokenizer, spelling, out);
}

const TokenizerModel dna_model = {
    .name = "hybriddna",
    .roles = GPT2_ROLES,
    .read = read_dna,
    .encode = encode_dna,
    .decode = decode_dna,
    .has_pretokenizer = true,
};
