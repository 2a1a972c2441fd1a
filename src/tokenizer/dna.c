/* BPE for text, and a token for every six bases between <dna> and </dna>. Such a token is spelled with U+E000 after it.
 */
#include "tokenizer/models.h"

#define BASES_MARK "\xee\x80\x80"

enum { BASES_PER_TOKEN = 6, SHORTEST_DOUBTFUL_RUN = 12 };

typedef struct {
    const Tokenizer *tokenizer;
    int32_t opens, closes, unknown;
    char filler; /* of the last token */
    Ids *ids;
    Error *err;
} Encoder;

static bool is_among(char c, const char *set) { return c && strchr(set, c); }
static bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

static size_t run_of(Str text, const char *set) {
    size_t length = 0;
    while (length < text.length && is_among(text.data[length], set))
        length++;
    return length;
}

static Str trimmed(Str text) {
    const char *begin = NULL, *end = NULL;
    while (text.length) {
        const char *character = text.data;
        if (is_white_space(take_character(&text))) continue;
        begin = begin ? begin : character;
        end = text.data;
    }
    return begin ? (Str){begin, (size_t)(end - begin)} : text;
}

static void push(const Encoder *e, int32_t id) { (void)vec_push(e->ids, id, e->err); }

static void encode_bases(const Encoder *e, Str bases) {
    for (bases = trimmed(bases); bases.length;) {
        char spelling[] = "......" BASES_MARK;
        memset(spelling, e->filler, BASES_PER_TOKEN);
        for (int i = 0; i < BASES_PER_TOKEN && bases.length; i++) {
            spelling[i] = (char)(is_among(*bases.data, "ACGTacgt") ? *bases.data & ~0x20 : '?');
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

/* Six or more such groups in a row are one sequence. */
static void join_groups(Str text, Text *out) {
    for (size_t at = 0, end; at < text.length; at = end) {
        size_t groups = 0, bases = 0;
        end = at + 1;
        for (size_t next = at, length;
             !(at && is_letter(text.data[at - 1])) && (length = group_length(str_from(text, next))); groups++) {
            bases += length;
            end = next + length;
            next = end + run_of(str_from(text, end), " \t");
        }
        bool joins = groups >= 6 && bases >= SHORTEST_DOUBTFUL_RUN;
        for (const char *c = text.data + at; c < text.data + end; c++)
            if (!joins || is_letter(*c)) text_append(out, (Str){c, 1});
    }
}

/* In a long run, a fifth of the letters may be IUPAC's codes for a base in doubt. */
static bool is_sequence(Str run) {
    size_t doubtful = 0;
    for (size_t i = 0; i < run.length; i++)
        doubtful += !is_among(run.data[i], "ACGTacgt");
    return run.length >= (doubtful ? SHORTEST_DOUBTFUL_RUN : BASES_PER_TOKEN) && 5 * doubtful <= run.length;
}

static void encode_untagged(const Encoder *e, Str text) {
    Text joined = {.err = e->err};
    if (e->tokenizer->finds_bases) {
        join_groups(text, &joined);
        text = text_str(&joined);
    }
    for (size_t at = 0; e->tokenizer->finds_bases && at < text.length;) {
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
    Str before = {text->data, at ? (size_t)(at - text->data) : text->length};
    *text = str_from(*text, at ? before.length + strlen(tag) : text->length);
    *found = at;
    return before;
}

/* Either tag may be missing. */
static void encode_dna(const Tokenizer *tokenizer, Str text, bool at_start, Ids *ids, Error *err) {
    const Vocabulary *v = &tokenizer->vocabulary;
    Encoder e = {tokenizer,
                 token_spelled(v, str_of("<dna>")),
                 token_spelled(v, str_of("</dna>")),
                 token_spelled(v, str_of("<oov>")),
                 token_spelled(v, str_of("ANNNNN" BASES_MARK)) == MAP_ABSENT ? 'A' : 'N',
                 ids,
                 err};
    if (e.opens == MAP_ABSENT || e.closes == MAP_ABSENT || e.unknown == MAP_ABSENT) {
        bpe_model.encode(tokenizer, text, at_start, ids, err);
        return;
    }
    for (bool opened, closed; text.length && !failed(err);) {
        Str bases = take_before(&text, "</dna>", &closed), before = take_before(&bases, "<dna>", &opened);
        (closed && !opened ? encode_bases : encode_untagged)(&e, before);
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

const TokenizerModel dna_model = {"hybriddna", {11, 11, MAP_ABSENT, MAP_ABSENT, MAP_ABSENT},
                                  read_dna,    encode_dna,
                                  decode_dna,  .has_pretokenizer = true};
