#include "bundle/text_graphs.h"

#include <ctype.h>
#include <utf8proc.h>

#include "bundle/cutters.h"
#include "minja/minja.h"

static bool is_hidden(const Token *token) {
    return token->kind == TOKEN_CONTROL || token->kind == TOKEN_UNKNOWN || token->ends_answer;
}

int32_t padding_token(const Vocabulary *vocabulary) {
    const Roles *roles = &vocabulary->roles;
    if (roles->padding != MAP_ABSENT && is_hidden(&vocabulary->tokens[roles->padding])) return roles->padding;
    return MAX(roles->eos, 0);
}

/* Without the version, GenAI ignores its switches for special tokens. */
static void add_notes(Ir *g, const Vocabulary *vocabulary) {
    const struct {
        const char *key;
        int32_t id;
    } roles[] = {{"bos_token_id", vocabulary->roles.bos},
                 {"eos_token_id", vocabulary->roles.eos},
                 {"pad_token_id", padding_token(vocabulary)}};
    ir_note(g, "openvino_tokenizers_version", str_of(DECANT_OPENVINO_VERSION));
    for (size_t i = 0; i < COUNT(roles); i++) {
        if (roles[i].id == MAP_ABSENT) continue;
        const char *id = arena_format(&g->arena, g->err, "%d", roles[i].id);
        ir_note(g, roles[i].key, str_of(id));
    }
}

static Ragged valid_utf8(Ir *g, Ragged text) {
    return ragged_at(string_op(g, IR_VALID_UTF8, "iiu", NULL, INPUTS(RAGGED(text))), 0);
}

static Value plus_one(Ir *g, Value x) { return ir_add(g, x, i32_scalar(g, 1)); }

static Value is_token(Ir *g, Value ids) { return ir_binary(g, IR_GREATER, ids, i32_scalar(g, NO_TOKEN)); }

/* ---- Texts ---- */

Ragged with_spare_text(Ir *g, Ragged texts) {
    Value end = ir_reshape(g, length_of(g, texts.items), SHAPE(1));
    texts.begins = appended(g, texts.begins, end);
    texts.ends = appended(g, texts.ends, plus_one(g, end));
    texts.items = appended(g, texts.items, byte_vector(g, str_of("a")));
    return texts;
}

/* With the spare text no op meets an empty batch of pieces, which some get wrong, and each real text ends where another
 * begins. */
static Pieces pieces_of_texts(Ir *g, Ragged texts) {
    Ragged text = valid_utf8(g, with_spare_text(g, texts));
    Value rows = places_in(g, text.begins);
    Pieces pieces = {.row_begins = rows, .row_ends = plus_one(g, rows), .text = text};
    pieces.skips = ir_convert(g, ir_binary(g, IR_GREATER, text.begins, text.ends), U8); /* all 0 */
    split_at(g, &pieces, "(?s).+");                                                     /* an empty text has no piece */
    return pieces;
}

/* ---- Special tokens ---- */

enum { PATTERN_BYTES = 12000 }; /* PCRE2 compiles no pattern to more than 64 KiB */

static void add_choice(Text *pattern, Str text) {
    if (pattern->count) text_append(pattern, str_of("|"));
    while (text.length) {
        int32_t character = take_character(&text);
        if (!utf8proc_codepoint_valid(character))
            text_append(pattern, str_of("(*FAIL)"));
        else if (character < 128 && isalnum(character))
            text_append_byte(pattern, (char)character);
        else
            text_format(pattern, "\\x{%x}", character);
    }
}

/* Splits at tokens of one length, from `first` on. Gives the first that it has left. */
static size_t split_at_specials(Ir *g, const Vocabulary *vocabulary, size_t first, Pieces *pieces) {
    const Token *const *specials = vocabulary->specials.at;
    Text all = {.err = g->err};
    Text before = {.err = g->err}; /* those that strip the white space before them */
    Text after = {.err = g->err};
    size_t length = specials[first]->text.length;
    size_t next = first;
    for (; next < vocabulary->specials.count; next++) {
        const Token *token = specials[next];
        if (token->text.length != length || (next - first) * length >= PATTERN_BYTES) break;
        add_choice(&all, token->text);
        if (token->strips_before) add_choice(&before, token->text);
        if (token->strips_after) add_choice(&after, token->text);
    }
    if (length > PATTERN_BYTES)
        fail(g->err, DECANT_UNSUPPORTED,
             "key tokenizer.ggml.tokens has a special token of %zu bytes, and an exported tokenizer can find none of "
             "over %d; the option form set to stateful converts the model alone",
             length, PATTERN_BYTES);
    if (before.count)
        cut_out(g, pieces, arena_format(&g->arena, g->err, "(?<![\\t-\\r ])[\\t-\\r ]++(?=%s)", before.at));
    if (after.count) cut_out(g, pieces, arena_format(&g->arena, g->err, "(?:%s)\\K[\\t-\\r ]+", after.at));
    split_at(g, pieces, text_str(&all).data);
    free(all.at);
    free(before.at);
    free(after.at);
    return next;
}

/* Longer tokens choose first, wherever they stand. */
static void find_specials(Ir *g, const Vocabulary *vocabulary, TokenTable *specials, Pieces *pieces) {
    for (size_t next = 0; next < vocabulary->specials.count && !failed(g->err);) {
        TokenTable found = {0};
        size_t first = next;
        next = split_at_specials(g, vocabulary, first, pieces);
        for (size_t i = first; i < next; i++) {
            const Token *token = vocabulary->specials.at[i];
            table_add(g, &found, token->text, 0);
            table_add(g, specials, token->text, (int32_t)(token - vocabulary->tokens));
        }
        skip_where(g, pieces, is_token(g, looked_up(g, pieces->text, &found)));
        table_free(&found);
    }
}

/* The template's mark has kept a control token from being found. A tokenizer that would now find it anyway gets the
 * parts of its spelling one by one. */
static void drop_marks(Ir *g, const Tokenizer *tokenizer, Pieces *pieces) {
    const char *mark = arena_format(&g->arena, g->err, "\\x{%x}", MINJA_MARK);
    if (tokenizer_finds_controls(tokenizer, g->err))
        cut_out(g, pieces, mark);
    else
        replace_all(g, pieces, mark, "");
}

/* ---- Tokens ---- */

/* If there are strays, each part gets room for the tokens of the longest. */
static Ragged tokens_of_parts(Cutting *c, Ragged parts) {
    Ir *g = c->g;
    Value ids = ir_gather(g, i32_vector(g, c->parts.ids.count, c->parts.ids.at), parts.items, 0, 0);
    if (!c->stray_tokens.node) return (Ragged){.begins = parts.begins, .ends = parts.ends, .items = ids};
    Value last_token = i32_scalar(g, (int32_t)(c->parts.ids.count - c->stray_count - 1));
    Value rows = ir_binary(g, IR_MAXIMUM, ir_sub(g, parts.items, last_token), i32_scalar(g, 0));
    Value table = ir_concat(g, 1, INPUTS(ir_unsqueeze(g, ids, 1), ir_gather(g, c->stray_tokens, rows, 0, 0)));
    Value width = i32_scalar(g, (int32_t)ir_dim(g, table, 1));
    Value items =
        vector_op(g, IR_RESHAPE, I32, "special_zero=\"false\"", INPUTS(table, i32_vector(g, 1, &(int32_t){-1})));
    return (Ragged){.begins = ir_mul(g, parts.begins, width), .ends = ir_mul(g, parts.ends, width), .items = items};
}

/* A list for each piece: the one token that it is, or those that it is cut into. */
static Ragged tokens_of_pieces(Cutting *c, const TokenTable *specials, Pieces pieces) {
    Ir *g = c->g;
    Value whole =
        ir_select(g, is_skipped(g, pieces), looked_up(g, pieces.text, specials), looked_up(g, pieces.text, &c->words));
    Value places = places_in(g, whole);
    Value next = plus_one(g, places);
    Value is_whole = is_token(g, whole);
    pieces.row_begins = places;
    pieces.row_ends = ir_select(g, is_whole, places, next);
    Ragged parts = cutter_for(c->tokenizer)->cut(c, pieces);
    Ragged cut = tokens_of_parts(c, parts);
    Ragged uncut = {.begins = places, .ends = ir_select(g, is_whole, next, places), .items = whole};
    return combined(g, 2, (Ragged[]){cut, uncut});
}

/* A list for each real text, without the parts that are no token. */
static Ragged tokens_of_texts(Ir *g, Ragged tokens, Value row_begins) {
    Value stays = is_token(g, tokens.items);
    Value before = vector_op(g, IR_CUM_SUM, I32, "exclusive=\"true\" reverse=\"false\"",
                             INPUTS(ir_convert(g, stays, I32), ir_i64(g, 0)));
    Value bounds = ir_gather(g, before, ir_gather(g, tokens.begins, row_begins, 0, 0), 0, 0);
    Value places = ir_emit(g, IR_NON_ZERO, (TensorType){I32, SHAPE(1, any_length(g))}, NULL, INPUTS(stays));
    return (Ragged){.begins = sliced(g, bounds, 0, -1, 1),
                    .ends = sliced(g, bounds, 1, INT32_MAX, 1),
                    .items = ir_gather(g, tokens.items, ir_squeeze(g, places, 0), 0, 0)};
}

/* The same list of one token for every row. */
static Ragged one_token(Ir *g, int32_t id) {
    return (Ragged){.begins = i32_scalar(g, 0), .ends = i32_scalar(g, 1), .items = i32_vector(g, 1, &id)};
}

/* GenAI replaces the limit for all that read it, which is why that constant comes last, and has a name. */
Value truncation_limit(Ir *g, int32_t limit) {
    IrNode constant = {.op = IR_CONST,
                       .outputs = &(TensorType){I32, SCALAR},
                       .output_count = 1,
                       .name = "limit",
                       .blob = {.size = sizeof limit, .bytes = arena_copy(&g->arena, &limit, sizeof limit, g->err)}};
    return ir_add_node(g, constant);
}

/* GenAI knows the text by its Truncate, and takes any other segment for a token that it may leave out. */
static Ragged framed(Ir *g, const Tokenizer *tokenizer, Ragged text, int32_t limit) {
    bool has_first = tokenizer->first != MAP_ABSENT;
    bool has_last = tokenizer->last != MAP_ABSENT;
    if (has_first) limit--;
    if (has_last) limit--;
    Value op = string_op(g, IR_TRUNCATE, "iii", NULL,
                         INPUTS(RAGGED(text), truncation_limit(g, MAX(limit, 0)), byte_vector(g, str_of("right")),
                                byte_vector(g, str_of("longest_first"))));
    Ragged segments[3];
    size_t count = 0;
    if (has_first) segments[count++] = one_token(g, tokenizer->first);
    segments[count++] = ragged_at(op, 0);
    if (has_last) segments[count++] = one_token(g, tokenizer->last);
    return combined(g, count, segments);
}

void add_token_results(Ir *g, const Vocabulary *vocabulary, Ragged tokens, bool pads_right) {
    Value padding = i32_scalar(g, padding_token(vocabulary));
    Shape shape = SHAPE(any_length(g), any_length(g));
    Value width = ir_reduce(g, IR_REDUCE_MAX, ir_sub(g, tokens.ends, tokens.begins), 0);
    IrNode node = {.op = IR_RAGGED_TO_DENSE,
                   .inputs = (Value[]){RAGGED(tokens), width, padding},
                   .input_count = 5,
                   .outputs = (TensorType[]){{I32, shape}, {BOOLEAN, shape}},
                   .output_count = 2,
                   .attributes = pads_right ? "pad_right=\"true\" m_pad_max_length=\"false\""
                                            : "pad_right=\"false\" m_pad_max_length=\"false\""};
    Value dense = ir_add_node(g, node);
    ir_result(g, "input_ids", ir_convert(g, dense, I64));
    ir_result(g, "attention_mask", ir_convert(g, ir_port(dense, 1), I64));
    add_notes(g, vocabulary);
}

/* The same vocabulary, in which only ordinary words are special. Its list of those needs freeing. */
static Vocabulary without_controls(const Vocabulary *vocabulary, Error *err) {
    Vocabulary plain = *vocabulary;
    memset(&plain.specials, 0, sizeof plain.specials);
    for (size_t i = 0; i < vocabulary->specials.count; i++) {
        const Token *token = vocabulary->specials.at[i];
        if (!is_escaped_in_data(token)) (void)vec_push(&plain.specials, token, err);
    }
    return plain;
}

Ragged encoded_texts(Ir *g, const Tokenizer *tokenizer, const Metadata *meta, Ragged texts, ControlTokens controls) {
    Vocabulary plain = without_controls(&tokenizer->vocabulary, g->err);
    Cutting c = {.g = g, .tokenizer = tokenizer, .meta = meta};
    TokenTable specials = {0};
    Pieces pieces = pieces_of_texts(g, texts);
    find_specials(g, controls == CONTROLS_STAY_TEXT ? &plain : &tokenizer->vocabulary, &specials, &pieces);
    if (controls == CONTROLS_FOUND_UNLESS_MARKED) drop_marks(g, tokenizer, &pieces);
    cutter_for(tokenizer)->split(&c, &pieces);
    Ragged by_piece = tokens_of_pieces(&c, &specials, pieces);
    Ragged tokens = tokens_of_texts(g, by_piece, pieces.row_begins);
    table_free(&specials);
    table_free(&c.words);
    table_free(&c.parts);
    free(plain.specials.at);
    return tokens;
}

static Value has_at(Ir *g, Ragged lists, int32_t place, int32_t id) {
    Value at = ir_add(g, lists.begins, i32_scalar(g, place));
    Value padded = appended(g, lists.items, i32_vector(g, 2, (int32_t[]){NO_TOKEN, NO_TOKEN}));
    Value is_id = ir_binary(g, IR_EQUAL, ir_gather(g, padded, at, 0, 0), i32_scalar(g, id));
    return ir_binary(g, IR_LOGICAL_AND, is_id, ir_binary(g, IR_GREATER, lists.ends, at));
}

/* Under paged attention, VLMPipeline asks for a BOS before a conversation whose template has written one. */
static Ragged without_second_bos(Ir *g, Ragged tokens, int32_t bos) {
    Value first_is_bos = has_at(g, tokens, 0, bos);
    Value has_two = ir_binary(g, IR_LOGICAL_AND, first_is_bos, has_at(g, tokens, 1, bos));
    tokens.begins = ir_add(g, tokens.begins, ir_convert(g, has_two, I32));
    return tokens;
}

void build_encoder(Ir *g, const Tokenizer *tokenizer, const Metadata *meta, const ModelFacts *facts, bool drops_marks) {
    ControlTokens controls = drops_marks ? CONTROLS_FOUND_UNLESS_MARKED : CONTROLS_FOUND;
    Ragged texts = unpacked(g, string_input(g, "string_input"));
    Ragged tokens = encoded_texts(g, tokenizer, meta, texts, controls);

    /* A prompt is never cut short. A text to embed is, if GenAI asks for that. */
    bool embeds = facts->embedding_size;
    int32_t limit = embeds ? facts->context_length : 1 << 30;
    tokens = framed(g, tokenizer, tokens, limit);
    if (facts->image_parts && tokenizer->first != MAP_ABSENT) tokens = without_second_bos(g, tokens, tokenizer->first);
    add_token_results(g, &tokenizer->vocabulary, tokens, embeds);
}

/* ---- Decoding ---- */

void build_decoder(Ir *g, const Tokenizer *tokenizer) {
    const Vocabulary *vocabulary = &tokenizer->vocabulary;
    Str *pieces = heap_array((size_t)vocabulary->count, sizeof *pieces, g->err);
    if (!pieces) return;
    Ids hidden = {0};
    (void)vec_push(&hidden, vocabulary->count, g->err); /* the list must not be empty */
    for (int32_t id = 0; id < vocabulary->count; id++) {
        const Token *token = &vocabulary->tokens[id];
        pieces[id] = is_hidden(token) && token->kind != TOKEN_NORMAL ? token->text : piece_of(tokenizer, id);
        if (is_hidden(token)) (void)vec_push(&hidden, id, g->err);
    }
    Ragged keys = string_constants(g, (size_t)vocabulary->count, pieces);
    TensorType batch = {I64, SHAPE(any_length(g), any_length(g))};
    Value ids = ir_convert(g, ir_parameter(g, "input_ids", batch, (decant_input_params){0}), I32);
    Value op = string_op(g, IR_VOCAB_DECODER, "iiiiu", NULL,
                         INPUTS(ids, RAGGED(keys), i32_vector(g, hidden.count, hidden.at)));
    Ragged by_token = ragged_at(op, PORT_TEXT);
    Value spans =
        string_op(g, IR_FUSE_RAGGED, "ii", NULL,
                  INPUTS(ir_port(op, PORT_ROW_BEGINS), ir_port(op, PORT_ROW_ENDS), by_token.begins, by_token.ends));
    Ragged text = valid_utf8(g, (Ragged){.begins = spans, .ends = ir_port(spans, 1), .items = by_token.items});
    ir_result(g, "string_output", vector_op(g, IR_PACK_STRINGS, STRING, NULL, INPUTS(RAGGED(text))));
    add_notes(g, vocabulary);
    free(pieces);
    free(hidden.at);
}
