/* RWKV's tokenizer: always the longest token. Tokens are spelled as Python writes bytes. */
#include "tokenizer/models.h"

static int hex_value(char digit) { return digit >= 'a' ? digit - 'a' + 10 : digit - '0'; }

/* The byte that a backslash and this letter stand for. */
static char unescaped(char letter) {
    switch (letter) {
    case 't': return '\t';
    case 'n': return '\n';
    case 'r': return '\r';
    default: return letter;
    }
}

static void decode_rwkv(const Tokenizer *tokenizer, Str spelling, Text *out) {
    const char *end = spelling.data + spelling.length;
    for (const char *c = spelling.data; c < end; c++) {
        char byte = *c;
        if (byte == '\\' && c + 1 < end) {
            c++;
            byte = unescaped(*c);
            if (*c == 'x' && c + 2 < end) {
                byte = (char)(16 * hex_value(c[1]) + hex_value(c[2]));
                c += 2;
            }
        }
        text_append_byte(out, byte);
    }
}

static bool read_rwkv(Tokenizer *tokenizer, const Metadata *meta, Error *err) {
    for (int32_t id = 0; id < tokenizer->vocabulary.count; id++) {
        Str piece = piece_of(tokenizer, id);
        Prefix prefix = {.text = piece.length ? piece : tokenizer->vocabulary.tokens[id].text, .id = id};
        (void)vec_push(&tokenizer->prefixes, prefix, err);
    }
    prefixes_sort(&tokenizer->prefixes);
    return !failed(err);
}

static void encode_rwkv(const Tokenizer *tokenizer, Str text, bool at_start, Ids *ids, Error *err) {
    while (text.length && !failed(err)) {
        const Prefix *longest = longest_prefix(&tokenizer->prefixes, text);
        if (longest)
            (void)vec_push(ids, longest->id, err);
        else
            push_unknown(tokenizer, ids, err);
        text = str_from(text, longest ? longest->text.length : 1);
    }
}

const TokenizerModel rwkv_model = {
    .name = "rwkv",
    .roles = NO_ROLES,
    .read = read_rwkv,
    .encode = encode_rwkv,
    .decode = decode_rwkv,
};
