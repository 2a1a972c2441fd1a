/* What all kinds of tokenizer share: the tokens that frame a text, and each token's bytes. */
#include "tokenizer/models.h"

/* ---- EncodeMode ---- */

static const TokenizerModel *find_model(const Metadata *meta, Error *err) {
    static const TokenizerModel *const models[] = {
        &bpe_model,       &gemma4_model,  &whitespace_model, &dna_model,    &sentencepiece_model,
        &wordpiece_model, &unigram_model, &plamo2_model,     &plamo3_model, &rwkv_model};
    Str name = meta_string(meta, "tokenizer.ggml.model", "none", err);
    for (size_t i = 0; i < COUNT(models); i++)
        if (str_is(name, models[i]->name)) return models[i];
    fail(err, DECANT_UNSUPPORTED,
         "tokenizer '%.*s' (key tokenizer.ggml.model) is not supported; a context takes token ids instead",
         STR_ARGS(name));
    return NULL;
}

static bool find_pretokenizer(Tokenizer *tokenizer, const Metadata *meta, const char *chosen, Error *err) {
    if (chosen && !pretokenizer_named(str_of(chosen)))
        return fail(err, DECANT_BAD_ARGUMENT,
                    "there is no pre-tokenizer '%s'; decant_list(DECANT_LIST_PRETOKENIZERS) names them", chosen);
    if (!tokenizer->model->has_pretokenizer) return true;
    Str name = str_of("gemma4");
    if (tokenizer->model != &gemma4_model) name = meta_string(meta, "tokenizer.ggml.pre", "", err);
    if (!name.length) name = str_of("default");
    if (chosen) name = str_of(chosen);
    const Pretokenizer *kind = pretokenizer_named(name);
    if (kind) return splitter_init(&tokenizer->splitter, kind, err);
    return fail(err, DECANT_UNSUPPORTED,
                "pre-tokenizer '%.*s' (key tokenizer.ggml.pre) is not supported; choose one of "
                "decant_list(DECANT_LIST_PRETOKENIZERS) with the option pretokenizer",
                STR_ARGS(name));
}

static void decode_byte(Str spelling, Text *out) {
    if (spelling.length != strlen("<0x00>")) return;
    char digits[] = {spelling.data[3], spelling.data[4], '\0'};
    text_append_byte(out, (char)strtol(digits, NULL, 16));
}

static bool decode_pieces(Tokenizer *tokenizer, Error *err) {
    const Vocabulary *vocabulary = &tokenizer->vocabulary;
    tokenizer->piece_starts = heap_array((size_t)vocabulary->count + 1, sizeof(size_t), err);
    Text pieces = {.err = err};
    text_append(&pieces, str_of(""));
    for (int32_t id = 0; id < vocabulary->count && !failed(err); id++) {
        const Token *token = &vocabulary->tokens[id];
        if (token->kind == TOKEN_NORMAL) tokenizer->model->decode(tokenizer, token->text, &pieces);
        if (token->kind == TOKEN_USER_DEFINED) text_append(&pieces, token->text);
        if (token->kind == TOKEN_BYTE) decode_byte(token->text, &pieces);
        tokenizer->piece_starts[id + 1] = pieces.count;
    }
    tokenizer->pieces = pieces.at;
    return !failed(err);
}

int32_t required_token(int32_t id, const char *role, Error *err) {
    if (id == MAP_ABSENT) fail(err, DECANT_BAD_INPUT, "key tokenizer.ggml.%s_token_id names no token", role);
    return id;
}

/* WordPiece always frames a text, and RWKV never does. */
static bool read_frame(Tokenizer *tokenizer, const Metadata *meta, unsigned flags, Error *err) {
    const Roles *roles = &tokenizer->vocabulary.roles;
    bool adds_bos = meta_bool(meta, "tokenizer.ggml.add_bos_token", tokenizer->adds_bos, err);
    bool adds_eos = meta_bool(meta, "tokenizer.ggml.add_eos_token", tokenizer->adds_eos, err);
    tokenizer->first = MAP_ABSENT;
    tokenizer->last = MAP_ABSENT;
    if (tokenizer->model == &wordpiece_model) {
        tokenizer->first = required_token(roles->bos, "bos", err);
        tokenizer->last = required_token(roles->separator, "seperator", err);
    } else if (tokenizer->model != &rwkv_model) {
        if (adds_bos || (flags & ALWAYS_BOS)) tokenizer->first = required_token(roles->bos, "bos", err);
        if (adds_eos) tokenizer->last = required_token(roles->eos, "eos", err);
    }
    return !failed(err);
}

static bool read_tokenizer(Tokenizer *tokenizer, const Metadata *meta, const char *pretokenizer, Error *err) {
    tokenizer->model = find_model(meta, err);
    if (failed(err)) return false;
    if (!find_pretokenizer(tokenizer, meta, pretokenizer, err)) return false;
    unsigned flags = tokenizer->splitter.kind ? tokenizer->splitter.kind->flags : 0;
    Roles roles = tokenizer->model->roles;
    if (flags & NO_DEFAULT_BOS) roles.bos = MAP_ABSENT;
    if (!vocabulary_read(&tokenizer->vocabulary, meta, roles, err)) return false;
    if (!index_specials(tokenizer, err)) return false;
    if (!decode_pieces(tokenizer, err)) return false;
    if (!tokenizer->model->read(tokenizer, meta, err)) return false;
    return read_frame(tokenizer, meta, flags, err);
}

Tokenizer *tokenizer_create(const Metadata *meta, const char *pretokenizer, Error *err) {
    Tokenizer *tokenizer = heap_array(1, sizeof *tokenizer, err);
    if (!tokenizer) return NULL;
    if (read_tokenizer(tokenizer, meta, pretokenizer, err)) return tokenizer;
    decant_tokenizer_destroy(tokenizer);
    return NULL;
}

void decant_tokenizer_destroy(decant_tokenizer *tokenizer) {
    if (!tokenizer) return;
    vocabulary_free(&tokenizer->vocabulary);
    splitter_free(&tokenizer->splitter);
    map_free(&tokenizer->ranks);
    free(tokenizer->prefixes.at);
    free(tokenizer->specials.at);
    free(tokenizer->pieces);
    free(tokenizer->piece_starts);
    free(tokenizer);
}

const Vocabulary *tokenizer_vocabulary(const Tokenizer *tokenizer) { return &tokenizer->vocabulary; }

const char *decant_tokenizer_piece(const decant_tokenizer *tokenizer, int32_t token, size_t *length) {
    Str piece = token < 0 || token >= tokenizer->vocabulary.count ? (Str){0} : piece_of(tokenizer, token);
    *length = piece.length;
    return piece.data;
}

static bool closes_text(const Tokenizer *tokenizer, int32_t token) {
    if (token < 0 || token >= tokenizer->vocabulary.count) return false;
    return token == tokenizer->last || tokenizer->vocabulary.tokens[token].kind == TOKEN_CONTROL;
}

size_t decant_tokenizer_truncate(const decant_tokenizer *tokenizer, int32_t *tokens, size_t count, size_t limit) {
    if (count <= limit) return count;
    if (limit > 0 && closes_text(tokenizer, tokens[count - 1])) tokens[limit - 1] = tokens[count - 1];
    return limit;
}

/* ---- Encoding ---- */

void push_unknown(const Tokenizer *tokenizer, Ids *ids, Error *err) {
    if (tokenizer->vocabulary.roles.unknown == MAP_ABSENT)
        fail(err, DECANT_BAD_INPUT,
             "a part of the text is no token, and key tokenizer.ggml.unknown_token_id names none");
    (void)vec_push(ids, tokenizer->vocabulary.roles.unknown, err);
}

bool check_searched_length(size_t length, Error *err) {
    enum { MAX_MIB = 16 };
    if (length <= (size_t)MAX_MIB << 20) return true;
    return fail(err, DECANT_BAD_INPUT, "the text has more than %d MiB once it is normalized; give it in parts",
                MAX_MIB);
}

typedef enum { PLAIN, WITH_CONTROL, WITH_ESCAPES } EncodeMode;

static Str take_until_escape(Str *text) {
    const char *escape = memchr(text->data, ESCAPE_BYTE, text->length);
    if (!escape) return str_take(text, text->length);
    Str part = str_take(text, (size_t)(escape - text->data));
    str_take(text, 1);
    return part;
}

/* Only after an encoding that succeeded, as one that failed may have pushed MAP_ABSENT. */
static bool has_control(const Vocabulary *vocabulary, const Ids *ids, size_t from) {
    for (size_t i = from; i < ids->count; i++)
        if (vocabulary->tokens[ids->at[i]].kind == TOKEN_CONTROL) return true;
    return false;
}

/* A text with a part that no token covers is no fault here. */
static bool gives_control(const Tokenizer *tokenizer, Str text, Error *err) {
    Ids ids = {0};
    Error problem = {0};
    tokenizer->model->encode(tokenizer, text, false, &ids, &problem);
    if (problem.status == DECANT_NO_MEMORY) fail_as(err, &problem);
    bool gives = !failed(&problem) && has_control(&tokenizer->vocabulary, &ids, 0);
    free(ids.at);
    return gives;
}

/* Each spelling is tried alone and after a line break, as a space in front may change how it is cut. */
bool tokenizer_finds_controls(const Tokenizer *tokenizer, Error *err) {
    const Vocabulary *vocabulary = &tokenizer->vocabulary;
    Text line = {.err = err};
    bool finds = false;
    for (size_t i = 0; i < vocabulary->specials.count && !finds && !failed(err); i++) {
        Str spelling = vocabulary->specials.at[i]->text;
        line.count = 0;
        text_append(&line, str_of("\n"));
        text_append(&line, spelling);
        if (failed(err)) break;
        finds = gives_control(tokenizer, spelling, err);
        if (!finds) finds = gives_control(tokenizer, text_str(&line), err);
    }
    free(line.at);
    return finds;
}

/* Some models find a control token's spelling by themselves. Then the text is cut at its escapes. */
static void encode_escaped(const Tokenizer *tokenizer, Str text, bool at_start, Ids *ids, Error *err) {
    size_t before = ids->count;
    Text plain = {.err = err};
    for (Str rest = text; rest.length;)
        text_append(&plain, take_until_escape(&rest));
    if (plain.count) tokenizer->model->encode(tokenizer, text_str(&plain), at_start, ids, err);
    free(plain.at);
    if (failed(err) || !has_control(&tokenizer->vocabulary, ids, before)) return;
    ids->count = before;
    while (text.length) {
        Str part = take_until_escape(&text);
        if (part.length) tokenizer->model->encode(tokenizer, part, at_start, ids, err);
        at_start = false;
    }
}

static void encode_text(const Tokenizer *tokenizer, Str text, EncodeMode mode, Ids *ids, Error *err) {
    const Vocabulary *vocabulary = &tokenizer->vocabulary;
    if (!text.length) return;
    const Token **owners = heap_array(text.length, sizeof(const Token *), err);
    if (!owners) return;
    Encode *encode = mode == WITH_ESCAPES ? encode_escaped : tokenizer->model->encode;
    claim_specials(tokenizer, text, mode != PLAIN, owners, err);
    for (size_t at = 0; at < text.length && !failed(err);) {
        size_t start = at;
        while (at < text.length && !owners[at])
            at++;
        if (at > start) {
            encode(tokenizer, (Str){text.data + start, at - start}, start == 0, ids, err);
        } else if (owners[at] == &swallowed_space) {
            at++;
        } else {
            (void)vec_push(ids, (int32_t)(owners[at] - vocabulary->tokens), err);
            at += owners[at]->text.length;
        }
    }
    free(owners);
}

void tokenizer_encode_trusted(const Tokenizer *tokenizer, Str text, Ids *ids, Error *err) {
    encode_text(tokenizer, text, WITH_CONTROL, ids, err);
}

void tokenizer_encode_data(const Tokenizer *tokenizer, Str text, Ids *ids, Error *err) {
    Text escaped = {.err = err};
    tokenizer_escape(tokenizer, text, &escaped);
    if (!failed(err)) encode_text(tokenizer, text_str(&escaped), WITH_ESCAPES, ids, err);
    free(escaped.at);
}

void tokenizer_encode_chat_part(const Tokenizer *tokenizer, Str part, Ids *ids, Error *err) {
    encode_text(tokenizer, part, WITH_ESCAPES, ids, err);
}

void tokenizer_encode_chat(const Tokenizer *tokenizer, Str prompt, Ids *ids, Error *err) {
    if (tokenizer->first != MAP_ABSENT) (void)vec_push(ids, tokenizer->first, err);
    tokenizer_encode_chat_part(tokenizer, prompt, ids, err);
    size_t spare = 0; /* all but one of the BOS tokens at the start */
    int32_t bos = tokenizer->vocabulary.roles.bos;
    while (spare + 1 < ids->count && ids->at[spare] == bos && ids->at[spare + 1] == bos)
        spare++;
    ids->count -= spare;
    if (spare) memmove(ids->at, ids->at + spare, ids->count * sizeof *ids->at);
}

int32_t *decant_tokenizer_encode(const decant_tokenizer *tokenizer, const char *text, size_t length, unsigned flags,
                                 size_t *count, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    if (flags > (DECANT_ENCODE_NO_BOS | DECANT_ENCODE_NO_PARSE_SPECIAL))
        fail(err, DECANT_BAD_ARGUMENT, "unknown flags %#x", flags);
    bool framed = !(flags & DECANT_ENCODE_NO_BOS);
    Ids ids = {0};
    (void)vec_reserve(&ids, 1, err); /* so that a text with no tokens does not give NULL */
    if (framed && tokenizer->first != MAP_ABSENT) (void)vec_push(&ids, tokenizer->first, err);
    EncodeMode mode = flags & DECANT_ENCODE_NO_PARSE_SPECIAL ? PLAIN : WITH_CONTROL;
    encode_text(tokenizer, (Str){text, length}, mode, &ids, err);
    if (framed && tokenizer->last != MAP_ABSENT) (void)vec_push(&ids, tokenizer->last, err);
    if (failed(err)) {
        free(ids.at);
        *count = 0;
        return NULL;
    }
    *count = ids.count;
    return ids.at;
}
