/* SentencePiece's BPE: two neighbours join if together they are a token, and the best score goes first. */
#include <math.h>

#include "tokenizer/models.h"

static void append_replaced(Text *out, Str text, const char *old, const char *new) {
    for (;;) {
        const char *found = memmem(text.data, text.length, old, strlen(old));
        if (!found) break;
        text_append(out, (Str){text.data, (size_t)(found - text.data)});
        text_append(out, str_of(new));
        text = str_from(text, (size_t)(found - text.data) + strlen(old));
    }
    text_append(out, text);
}

void append_with_word_marks(Text *out, Str text) { append_replaced(out, text, " ", WORD_MARK); }

void decode_word_marks(const Tokenizer *tokenizer, Str spelling, Text *out) {
    append_replaced(out, spelling, WORD_MARK, " ");
}

void push_bytes(const Vocabulary *vocabulary, Str bytes, Ids *ids, Error *err) {
    for (const char *byte = bytes.data; byte < bytes.data + bytes.length; byte++) {
        int32_t id = token_of_byte(vocabulary, *byte);
        if (id == MAP_ABSENT) id = token_spelled(vocabulary, (Str){byte, 1});
        if (id == MAP_ABSENT)
            fail(err, DECANT_BAD_INPUT, "key tokenizer.ggml.tokens has no token for the byte %#04x of the text",
                 (uint8_t)*byte);
        (void)vec_push(ids, id, err);
    }
}

static bool read_sentencepiece(Tokenizer *tokenizer, const Metadata *meta, Error *err) {
    tokenizer->adds_bos = true;
    tokenizer->adds_space = meta_bool(meta, "tokenizer.ggml.add_space_prefix", true, err);
    for (int32_t id = 0; id < tokenizer->vocabulary.count; id++) {
        Str text = tokenizer->vocabulary.tokens[id].text;
        for (size_t i = 1; i < text.length; i++)
            allow_joint(tokenizer, text.data[i - 1], text.data[i]);
    }
    return !failed(err);
}

static float cost_of(const Tokenizer *tokenizer, Str left, Str right, Text *scratch) {
    assert(left.data + left.length == right.data);
    int32_t id = token_spelled(&tokenizer->vocabulary, (Str){left.data, left.length + right.length});
    return id == MAP_ABSENT ? NAN : -tokenizer->vocabulary.tokens[id].score;
}

static void encode_sentencepiece(const Tokenizer *tokenizer, Str text, bool at_start, Ids *ids, Error *err) {
    Text marked = {.err = err};
    if (tokenizer->adds_space) text_append(&marked, str_of(WORD_MARK));
    append_with_word_marks(&marked, text);
    Merger merger = {.tokenizer = tokenizer, .err = err, .cost = cost_of};
    merge_word(&merger, text_str(&marked));
    for (Str part = take_merged(&merger); part.length; part = take_merged(&merger)) {
        int32_t id = token_spelled(&tokenizer->vocabulary, part);
        if (id == MAP_ABSENT)
            push_bytes(&tokenizer->vocabulary, part, ids, err);
        else
            (void)vec_push(ids, id, err);
    }
    merger_free(&merger);
    free(marked.at);
}

const TokenizerModel sentencepiece_model = {
    .name = "llama",
    .roles = {.bos = 1, .eos = 2, .unknown = 0, .separator = MAP_ABSENT, .padding = MAP_ABSENT},
    .read = read_sentencepiece,
    .encode = encode_sentencepiece,
    .decode = decode_word_marks,
};
