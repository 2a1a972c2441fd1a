#include "tokenizer/tokenizer.h"

#include "tokenizer/bpe.h"

struct decant_tokenizer {
    Vocabulary vocabulary;
    Bpe bpe;
    bool adds_bos, adds_eos;
    char *pieces;         /* every token's bytes, end to end */
    size_t *piece_starts; /* one more than there are tokens */
};

static bool decode_pieces(decant_tokenizer *tokenizer, Error *err) {
    const Vocabulary *vocabulary = &tokenizer->vocabulary;
    tokenizer->piece_starts = heap_array((size_t)vocabulary->count + 1, sizeof(size_t), err);
    Text pieces = {.err = err};
    text_append(&pieces, str_of(""));
    for (int32_t id = 0; id < vocabulary->count && !failed(err); id++) {
        const Token *token = &vocabulary->tokens[id];
        if (token->kind == TOKEN_NORMAL) bpe_decode(token->text, &pieces);
        if (token->kind == TOKEN_USER_DEFINED) text_append(&pieces, token->text);
        tokenizer->piece_starts[id + 1] = pieces.count;
    }
    tokenizer->pieces = pieces.at;
    return !failed(err);
}

static bool read_tokenizer(decant_tokenizer *tokenizer, const Metadata *meta, Error *err) {
    Str model = meta_string(meta, "tokenizer.ggml.model", "none", err);
    if (!str_is(model, "gpt2"))
        return fail(err, DECANT_UNSUPPORTED,
                    "tokenizer '%.*s' (key tokenizer.ggml.model) is not supported, only 'gpt2' is; `decant logits` "
                    "takes token ids instead",
                    STR_ARGS(model));
    Vocabulary *vocabulary = &tokenizer->vocabulary;
    vocabulary->bos = vocabulary->eos = 11; /* llama.cpp's default for BPE */
    if (!bpe_read(&tokenizer->bpe, meta, err) || !vocabulary_read(vocabulary, meta, err)) return false;
    tokenizer->adds_bos = meta_bool(meta, "tokenizer.ggml.add_bos_token", tokenizer->bpe.splitter.kind->adds_bos, err);
    tokenizer->adds_eos = meta_bool(meta, "tokenizer.ggml.add_eos_token", false, err);
    if (tokenizer->adds_bos && vocabulary->bos == MAP_ABSENT)
        return fail(err, DECANT_BAD_INPUT, "key tokenizer.ggml.bos_token_id names no token");
    if (tokenizer->adds_eos && vocabulary->eos == MAP_ABSENT)
        return fail(err, DECANT_BAD_INPUT, "key tokenizer.ggml.eos_token_id names no token");
    return decode_pieces(tokenizer, err);
}

decant_tokenizer *tokenizer_create(const Metadata *meta, Error *err) {
    decant_tokenizer *tokenizer = heap_array(1, sizeof *tokenizer, err);
    if (tokenizer && read_tokenizer(tokenizer, meta, err)) return tokenizer;
    decant_tokenizer_destroy(tokenizer);
    return NULL;
}

void decant_tokenizer_destroy(decant_tokenizer *tokenizer) {
    if (!tokenizer) return;
    vocabulary_free(&tokenizer->vocabulary);
    bpe_free(&tokenizer->bpe);
    free(tokenizer->pieces);
    free(tokenizer->piece_starts);
    free(tokenizer);
}

/* Gives each byte of `text` the special token that covers it, if any. Longer tokens choose first, so a token that finds
 * both its ends free has nothing between them either. */
static void claim_specials(const Vocabulary *vocabulary, Str text, bool parse_control, const Token **owners) {
    for (size_t i = 0; i < vocabulary->specials.count; i++) {
        const Token *token = vocabulary->specials.at[i];
        if (!parse_control && token->kind != TOKEN_USER_DEFINED) continue;
        size_t length = token->text.length;
        for (const char *found = text.data, *end = text.data + text.length;
             (found = memmem(found, (size_t)(end - found), token->text.data, length)); found++) {
            const Token **first = &owners[found - text.data];
            if (first[0] || first[length - 1]) continue;
            for (size_t j = 0; j < length; j++) first[j] = token;
        }
    }
}

static void encode_text(const decant_tokenizer *tokenizer, Str text, bool parse_control, Ids *ids, Error *err) {
    const Vocabulary *vocabulary = &tokenizer->vocabulary;
    const Token **owners = heap_array(text.length, sizeof(const Token *), err);
    if (!owners) return;
    claim_specials(vocabulary, text, parse_control, owners);
    for (size_t at = 0; at < text.length && !failed(err);) {
        size_t start = at;
        while (at < text.length && !owners[at]) at++;
        if (at > start)
            bpe_encode(&tokenizer->bpe, vocabulary, (Str){text.data + start, at - start}, ids, err);
        else if (vec_push(ids, (int32_t)(owners[at] - vocabulary->tokens), err))
            at += owners[at]->text.length;
    }
    free(owners);
}

int32_t *decant_tokenizer_encode(const decant_tokenizer *tokenizer, const char *text, size_t length, unsigned flags,
                                 size_t *count, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    if (flags > (DECANT_ENCODE_NO_BOS | DECANT_ENCODE_NO_PARSE_SPECIAL))
        fail(err, DECANT_BAD_ARGUMENT, "unknown flags %#x", flags);
    bool framed = !(flags & DECANT_ENCODE_NO_BOS);
    Ids ids = {0};
    if (vec_reserve(&ids, 1, err) && framed && tokenizer->adds_bos) ids.at[ids.count++] = tokenizer->vocabulary.bos;
    if (length) encode_text(tokenizer, (Str){text, length}, !(flags & DECANT_ENCODE_NO_PARSE_SPECIAL), &ids, err);
    if (framed && tokenizer->adds_eos) (void)vec_push(&ids, tokenizer->vocabulary.eos, err);
    *count = failed(err) ? 0 : ids.count;
    if (!failed(err)) return ids.at;
    free(ids.at);
    return NULL;
}

const char *decant_tokenizer_piece(const decant_tokenizer *tokenizer, int32_t token, size_t *length) {
    *length = 0;
    if (token < 0 || token >= tokenizer->vocabulary.count) return NULL;
    *length = tokenizer->piece_starts[token + 1] - tokenizer->piece_starts[token];
    return tokenizer->pieces + tokenizer->piece_starts[token];
}

bool tokenizer_ends_answer(const decant_tokenizer *tokenizer, int32_t token) {
    return token >= 0 && token < tokenizer->vocabulary.count && tokenizer->vocabulary.tokens[token].ends_answer;
}
