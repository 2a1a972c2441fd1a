/* PLaMo's tokenizers. They are Unigram with scores in whole numbers, ties settled from the end, and bytes for what is
 * unknown. The third first cuts the text at markers and around runs of one character. */
#include <math.h>

#include "tokenizer/models.h"

#define BOUNDARY "\xee\xb8\x80" /* U+EE00 parts tokens, and is dropped */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { UNKNOWN_SCORE = -10000000, LOWEST_SCORE = 2 * UNKNOWN_SCORE };

double plamo_score(const Token *token) { return round(token->score * 1e4); }

static bool read_plamo(Tokenizer *tokenizer, const Metadata *meta, Error *err) {
    for (int32_t id = 0; id < tokenizer->vocabulary.count; id++) {
        const Token *token = &tokenizer->vocabulary.tokens[id];
        if (token->kind != TOKEN_BYTE && isfinite(token->score) && plamo_score(token) > LOWEST_SCORE)
            (void)vec_push(&tokenizer->prefixes, ((Prefix){token->text, id}), err);
    }
    prefixes_sort(&tokenizer->prefixes);
    return !failed(err);
}

/* The Viterbi search's best path from a place in the text to its end. */
typedef struct {
    double score;
    uint32_t length; /* of its first token */
    int32_t id;      /* MAP_ABSENT for a character that goes byte by byte */
} PlamoPath;

static void find_paths(const Tokenizer *tokenizer, Str text, PlamoPath *paths) {
    for (size_t at = text.length; at--;) {
        size_t step = announced_length(str_from(text, at));
        paths[at] =
            (PlamoPath){.score = paths[at + step].score + UNKNOWN_SCORE, .length = (uint32_t)step, .id = MAP_ABSENT};
        PrefixWalk walk = prefixes_of(&tokenizer->prefixes, str_from(text, at));
        for (const Prefix *p = next_prefix(&walk); p; p = next_prefix(&walk)) {
            double score = paths[at + p->text.length].score + plamo_score(&tokenizer->vocabulary.tokens[p->id]);
            if (score >= paths[at].score)
                paths[at] = (PlamoPath){.score = score, .length = (uint32_t)p->text.length, .id = p->id};
        }
    }
}

static void encode_segment(const Tokenizer *tokenizer, Str text, Ids *ids, Error *err) {
    if (!check_searched_length(text.length, err)) return;
    PlamoPath *paths = heap_array(text.length + 1, sizeof *paths, err);
    if (!paths) return;
    find_paths(tokenizer, text, paths);
    for (size_t at = 0; at < text.length; at += paths[at].length) {
        if (paths[at].id == MAP_ABSENT)
            push_bytes(&tokenizer->vocabulary, (Str){text.data + at, paths[at].length}, ids, err);
        else
            (void)vec_push(ids, paths[at].id, err);
    }
    free(paths);
}

static void encode_plamo2(const Tokenizer *tokenizer, Str text, bool at_start, Ids *ids, Error *err) {
    Text valid = {.err = err};
    if (str_starts(text, BYTE_ORDER_MARK)) text = str_from(text, strlen(BYTE_ORDER_MARK));
    text_append_characters(&valid, text, false);
    encode_segment(tokenizer, text_str(&valid), ids, err);
    free(valid.at);
}

/* The length of the marker, such as <|plamo:op|>, that the text starts with; or 0. */
static size_t marker_length(Str text) {
    if (!str_starts(text, "<|plamo:")) return 0;
    Str rest = str_from(text, strlen("<|plamo:"));
    for (int i = 0; i < 64 && rest.length && rest.data[0] != '|'; i++) {
        int32_t c = take_character(&rest);
        if (is_white_space(c) || (c >= 0x1c && c <= 0x1f)) return 0;
    }
    return str_starts(rest, "|>") ? text.length - rest.length + 2 : 0;
}

static void cut_around(bool *cuts, size_t begin, size_t end) {
    cuts[begin] = true;
    cuts[end] = true;
}

static void cut_around_markers(Str text, bool *cuts) {
    for (size_t at = 0; at < text.length;) {
        size_t length = marker_length(str_from(text, at));
        if (length) cut_around(cuts, at, at + length);
        at += MAX(length, 1);
    }
}

/* A run of one character ends at any cut that is there already. */
static void cut_around_runs(Str text, bool *cuts) {
    for (size_t at = 0; at < text.length;) {
        size_t step = announced_length(str_from(text, at));
        size_t end = at + step;
        while (end + step <= text.length && !cuts[end] && !memcmp(text.data + end, text.data + at, step))
            end += step;
        size_t least = text.data[at] == ' ' ? 2 : 4;
        if (text.data[at] != '\n' && end - at >= least * step) cut_around(cuts, at, end);
        at = end;
    }
}

static void encode_between_cuts(const Tokenizer *tokenizer, Str text, const bool *cuts, Ids *ids, Error *err) {
    size_t start = 0;
    for (size_t at = 0; at <= text.length; at++) {
        bool dropped = str_starts(str_from(text, at), BOUNDARY);
        if (!dropped && !cuts[at] && at < text.length) continue;
        encode_segment(tokenizer, (Str){text.data + start, at - start}, ids, err);
        start = dropped ? at + strlen(BOUNDARY) : at;
    }
}

static void encode_plamo3(const Tokenizer *tokenizer, Str text, bool at_start, Ids *ids, Error *err) {
    Text valid = {.err = err};
    text_append_characters(&valid, text, false);
    text = text_str(&valid);
    bool *cuts = heap_array(text.length + 1, sizeof *cuts, err);
    if (cuts) {
        cut_around_markers(text, cuts);
        cut_around_runs(text, cuts);
        encode_between_cuts(tokenizer, text, cuts, ids, err);
    }
    free(cuts);
    free(valid.at);
}

static void decode_plamo(const Tokenizer *tokenizer, Str spelling, Text *out) { text_append(out, spelling); }

const TokenizerModel plamo2_model = {
    .name = "plamo2",
    .roles = {.bos = 1, .eos = 2, .unknown = 0, .separator = MAP_ABSENT, .padding = 3},
    .read = read_plamo,
    .encode = encode_plamo2,
    .decode = decode_plamo,
};

const TokenizerModel plamo3_model = {
    .name = "plamo3",
    .roles = {.bos = 1, .eos = 2, .unknown = 0, .separator = MAP_ABSENT, .padding = 3},
    .read = read_plamo,
    .encode = encode_plamo3,
    .decode = decode_plamo,
};
