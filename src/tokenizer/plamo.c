/* PLaMo's tokenizers. They are Unigram with scores in whole numbers, ties settled from the end, and bytes for what is
 * unknown. The third first cuts the text at markers and around runs of one character. */
#include <math.h>

#include "tokenizer/models.h"

#define BOUNDARY "\xee\xb8\x80" /* U+EE00 parts tokens, and is dropped */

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

/* The best way from a place in the text to its end. */
typedef struct {
    double score;
    size_t length; /* of its first token */
    int32_t id;    /* MAP_ABSENT for a character that goes byte by byte */
} Way;

static void encode_segment(const Tokenizer *tokenizer, Str text, Ids *ids, Error *err) {
    Way *ways = heap_array(text.length + 1, sizeof *ways, err);
    for (size_t at = text.length; ways && at--;) {
        size_t step = announced_length(str_from(text, at));
        ways[at] = (Way){ways[at + step].score + UNKNOWN_SCORE, step, MAP_ABSENT};
        PrefixWalk walk = prefixes_of(&tokenizer->prefixes, str_from(text, at));
        for (const Prefix *p; (p = next_prefix(&walk));) {
            double score = ways[at + p->text.length].score + plamo_score(&tokenizer->vocabulary.tokens[p->id]);
            if (score >= ways[at].score) ways[at] = (Way){score, p->text.length, p->id};
        }
    }
    for (size_t at = 0; ways && at < text.length; at += ways[at].length) {
        if (ways[at].id == MAP_ABSENT)
            push_bytes(&tokenizer->vocabulary, (Str){text.data + at, ways[at].length}, ids, err);
        else
            (void)vec_push(ids, ways[at].id, err);
    }
    free(ways);
}

static void encode_plamo2(const Tokenizer *tokenizer, Str text, bool at_start, Ids *ids, Error *err) {
    Text valid = {.err = err};
    text_append_characters(&valid, str_starts(text, "\xef\xbb\xbf") ? str_from(text, 3) : text, false);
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

static void find_cuts(Str text, bool *cuts) {
    for (size_t at = 0; at < text.length;) {
        size_t length = marker_length(str_from(text, at));
        if (length) cuts[at] = cuts[at + length] = true;
        at += MAX(length, 1);
    }
    for (size_t at = 0, end; at < text.length; at = end) {
        size_t step = announced_length(str_from(text, at));
        for (end = at + step;
             end + step <= text.length && !cuts[end] && !memcmp(text.data + end, text.data + at, step);)
            end += step;
        size_t least = text.data[at] == ' ' ? 2 : 4;
        if (text.data[at] != '\n' && end - at >= least * step) cuts[at] = cuts[end] = true;
    }
}

static void encode_plamo3(const Tokenizer *tokenizer, Str text, bool at_start, Ids *ids, Error *err) {
    Text valid = {.err = err};
    text_append_characters(&valid, text, false);
    text = text_str(&valid);
    bool *cuts = heap_array(text.length + 1, sizeof *cuts, err);
    if (cuts) find_cuts(text, cuts);
    for (size_t start = 0, at = 0; cuts && at <= text.length; at++) {
        bool dropped = str_starts(str_from(text, at), BOUNDARY);
        if (!dropped && !cuts[at] && at < text.length) continue;
        encode_segment(tokenizer, (Str){text.data + start, at - start}, ids, err);
        start = dropped ? at + strlen(BOUNDARY) : at;
    }
    free(cuts);
    free(valid.at);
}

static void decode_plamo(const Tokenizer *tokenizer, Str spelling, Text *out) { text_append(out, spelling); }

const TokenizerModel plamo2_model = {"plamo2",     {1, 2, 0, MAP_ABSENT, 3}, read_plamo, encode_plamo2,
                                     decode_plamo, .has_pretokenizer = false};
const TokenizerModel plamo3_model = {"plamo3",     {1, 2, 0, MAP_ABSENT, 3}, read_plamo, encode_plamo3,
                                     decode_plamo, .has_pretokenizer = false};
