#include "bundle/cutters.h"

#include <math.h>

#include "bundle/character_map.h"

Str kept(Ir *g, Str text) {
    const char *copy = arena_copy(&g->arena, text.data, text.length, g->err);
    return copy ? (Str){copy, text.length} : str_of("");
}

Str one_byte(Ir *g, int byte) { return kept(g, (Str){&(char){(char)byte}, 1}); }

static void apply_rule(Cutting *c, Pieces *pieces, CharacterRule *rule) {
    Text map = {.err = c->g->err};
    character_map_make(c->tokenizer, rule, &map);
    map_characters(c->g, pieces, text_str(&map));
    free(map.at);
}

static Ragged keys_of_parts(const Cutting *c) { return string_constants(c->g, c->parts.keys.count, c->parts.keys.at); }

/* ---- BPE and SentencePiece ---- */

static void lowercase(const Tokenizer *tokenizer, int32_t character, Text *out) {
    text_append_lowercase(out, character);
}

/* Only a text's first piece gets the mark. */
static void mark_start(Ir *g, Pieces *pieces) {
    Value never = ir_binary(g, IR_MINIMUM, pieces->text.begins, i32_scalar(g, 0));
    Value firsts = ir_binary(g, IR_MINIMUM, pieces->row_begins, i32_scalar(g, -1));
    Value marked = vector_op(g, IR_SCATTER, I32, NULL, INPUTS(never, pieces->row_begins, firsts, ir_i64(g, 0)));
    Pieces first = *pieces;
    skip_where(g, &first, ir_binary(g, IR_EQUAL, marked, never));
    replace_all(g, &first, "\\A(?!" WORD_MARK ")", WORD_MARK);
    pieces->text = first.text;
}

static void split_bpe(Cutting *c, Pieces *pieces) {
    const Tokenizer *tokenizer = c->tokenizer;
    const Pretokenizer *kind = tokenizer->splitter.kind;
    if (has_flag(tokenizer, LOWERCASES)) apply_rule(c, pieces, lowercase);
    if (has_flag(tokenizer, MARKS_SPACES)) replace_all(c->g, pieces, " ", WORD_MARK);
    if (tokenizer->marks_start) mark_start(c->g, pieces);
    if (kind->rewrite.pattern) replace_all(c->g, pieces, kind->rewrite.pattern, kind->rewrite.replacement);
    for (size_t i = 0; i < MAX_PATTERNS && kind->patterns[i]; i++)
        split_at(c->g, pieces, arena_format(&c->g->arena, c->g->err, "(*NOTEMPTY)%s", kind->patterns[i]));
    if (!has_flag(tokenizer, PLAIN_SPELLING)) spell_bytes(c->g, pieces);

    const Vocabulary *vocabulary = &tokenizer->vocabulary;
    if (has_flag(tokenizer, WHOLE_WORDS)) map_reserve(&c->words.places, (size_t)vocabulary->count, c->g->err);
    for (const Token *token = vocabulary->tokens; token < vocabulary->tokens + vocabulary->count; token++) {
        bool is_whole =
            has_flag(tokenizer, WHOLE_WORDS) || (has_flag(tokenizer, WHOLE_BREAKS) && str_starts(token->text, "\n"));
        if (is_whole) table_add(c->g, &c->words, token->text, token_spelled(vocabulary, token->text));
    }
}

static void split_whitespace(Cutting *c, Pieces *pieces) {
    apply_rule(c, pieces, whitespace_normalize);
    cut_out(c->g, pieces, " +");
    split_bpe(c, pieces);
}

static void split_sentencepiece(Cutting *c, Pieces *pieces) {
    if (c->tokenizer->adds_space) replace_all(c->g, pieces, "\\A", " ");
    replace_all(c->g, pieces, " ", WORD_MARK);
}

/* ---- WordPiece ---- */

static void split_wordpiece(Cutting *c, Pieces *pieces) {
    apply_rule(c, pieces, wordpiece_normalize);
    cut_out(c->g, pieces, " +");
    replace_all(c->g, pieces, "\\A", WORD_MARK);
}

/* The op keeps the starts of words apart from the rest, and llama.cpp does not. */
static Ragged cut_wordpiece(Cutting *c, Pieces rows) {
    Ir *g = c->g;
    const Prefixes *tokens = &c->tokenizer->prefixes;
    table_add(g, &c->parts, str_of(""), c->tokenizer->vocabulary.roles.unknown);
    for (const Prefix *p = tokens->at; p < vec_end(tokens); p++) {
        if (str_starts(p->text, WORD_MARK)) table_add(g, &c->parts, p->text, p->id);
        const char *inside_word = arena_format(&g->arena, g->err, "##%.*s", (int)p->text.length, p->text.data);
        table_add(g, &c->parts, str_of(inside_word), p->id);
    }
    Ragged keys = keys_of_parts(c);
    return ragged_at(string_op(g, IR_WORDPIECE, "iii", NULL, INPUTS(PIECES(rows), RAGGED(keys), i32_scalar(g, 0))), 0);
}

/* ---- Unigram and PLaMo. The op adds scores in f32, which is exact for multiples of one small unit while the sum is
 * short. So scores are rounded, and texts are split wherever no token can lie across. ---- */

typedef VEC(float) Scores;

/* Before each ASCII character or word mark that is a token, and stands in others only at their start. */
static void split_between_tokens(Cutting *c, Pieces *pieces) {
    enum { MARK = 128 };
    bool alone[MARK + 1] = {0};
    bool inside[MARK + 1] = {0};
    const Prefixes *tokens = &c->tokenizer->prefixes;
    for (const Prefix *p = tokens->at; p < vec_end(tokens); p++) {
        for (size_t at = 0; at < p->text.length; at++) {
            bool is_mark = str_starts(str_from(p->text, at), WORD_MARK);
            size_t which = is_mark ? MARK : (uint8_t)p->text.data[at];
            if (which >= MARK && !is_mark) continue;
            size_t length = is_mark ? strlen(WORD_MARK) : 1;
            if (at > 0) inside[which] = true;
            if (p->text.length == length) alone[which] = true;
        }
    }
    Text set = {.err = c->g->err};
    for (int which = 0; which <= MARK; which++)
        if (alone[which] && !inside[which]) text_format(&set, "\\x{%x}", which == MARK ? 0x2581 : which);
    if (set.count) split_at(c->g, pieces, arena_format(&c->g->arena, c->g->err, "[%s][^%s]*", set.at, set.at));
    free(set.at);
}

static void add_scored(Cutting *c, Scores *scores, Str key, int32_t id, float score) {
    if (!key.length || memchr(key.data, 0, key.length)) return;
    if (table_add(c->g, &c->parts, key, id)) (void)vec_push(scores, score, c->g->err);
}

/* The row after the last key is the unknown token. */
static Ragged cut_by_scores(Cutting *c, Pieces rows, Scores *scores) {
    Ir *g = c->g;
    if (!scores->count) fail(g->err, DECANT_BAD_INPUT, "key tokenizer.ggml.tokens has no token for text");
    Ragged keys = keys_of_parts(c);
    Value values = ir_constant(g, (TensorType){F32, SHAPE((Size)scores->count)}, scores->at);
    const char *attributes =
        arena_format(&g->arena, g->err,
                     "byte_fallback=\"false\" fuse_unk=\"true\" unk_token_id=\"%zu\" min_score=\"0\"", scores->count);
    table_add(g, &c->parts, str_of(""), c->tokenizer->vocabulary.roles.unknown);
    free(scores->at);
    return ragged_at(string_op(g, IR_UNIGRAM, "iii", attributes, INPUTS(PIECES(rows), RAGGED(keys), values)), 0);
}

static void split_unigram(Cutting *c, Pieces *pieces) {
    const Tokenizer *tokenizer = c->tokenizer;
    if (tokenizer->composes) compose_characters(c->g, pieces);
    if (tokenizer->character_map.length) map_characters(c->g, pieces, tokenizer->character_map);
    if (tokenizer->joins_spaces) {
        replace_all(c->g, pieces, "(?<![^ ])(?=[^ ])", WORD_MARK);
        replace_all(c->g, pieces, " +", "");
    } else {
        if (tokenizer->adds_space) replace_all(c->g, pieces, "\\A *+(?=[^ ])", "$0 ");
        replace_all(c->g, pieces, " ", WORD_MARK);
    }
    split_between_tokens(c, pieces);
}

static Ragged cut_unigram(Cutting *c, Pieces rows) {
    const float units = 1 << 14;
    const Prefixes *tokens = &c->tokenizer->prefixes;
    Scores scores = {0};
    for (const Prefix *p = tokens->at; p < vec_end(tokens); p++) {
        const Token *token = &c->tokenizer->vocabulary.tokens[p->id];
        float score = token->kind == TOKEN_USER_DEFINED ? 0 : roundf(token->score * units) / units;
        add_scored(c, &scores, p->text, p->id, score);
    }
    return cut_by_scores(c, rows, &scores);
}

static void split_plamo2(Cutting *c, Pieces *pieces) {
    cut_out(c->g, pieces, "\\A\\x{feff}");
    split_between_tokens(c, pieces);
}

static void split_plamo3(Cutting *c, Pieces *pieces) {
    split_at(c->g, pieces, "<\\|plamo:[^|\\t-\\r\\x{1c}-\\x{1f}\\x{85}\\p{Z}]{0,64}\\|>");
    split_at(c->g, pieces, "  +|([^\\n])\\1{3,}+");
    cut_out(c->g, pieces, "\\x{ee00}");
    split_between_tokens(c, pieces);
}

static Str spelled_backwards(Ir *g, Str text) {
    Text spelling = {.err = g->err};
    for (size_t at = text.length; at--;)
        append_spelled_bytes(&spelling, (Str){text.data + at, 1});
    Str copy = kept(g, text_str(&spelling));
    free(spelling.at);
    return copy;
}

/* PLaMo settles ties from the end, so the op reads backwards. It reads each byte as a character, to fall back on. */
static Ragged cut_plamo(Cutting *c, Pieces rows) {
    const float unknown = -1e6F;
    Ir *g = c->g;
    const Vocabulary *vocabulary = &c->tokenizer->vocabulary;
    const Prefixes *tokens = &c->tokenizer->prefixes;
    Scores scores = {0};
    for (const Prefix *p = tokens->at; p < vec_end(tokens); p++)
        add_scored(c, &scores, spelled_backwards(g, p->text), p->id, (float)plamo_score(&vocabulary->tokens[p->id]));
    for (int byte = 0; byte < 256; byte++) {
        Str key = spelled_backwards(g, one_byte(g, byte));
        float score = is_continuation_byte((char)byte) ? 0 : unknown;
        add_scored(c, &scores, key, token_of_byte(vocabulary, (char)byte), score);
    }
    rows.text = reversed(g, rows.text);
    spell_bytes(g, &rows);
    return reversed(g, cut_by_scores(c, rows, &scores));
}

/* ---- RWKV ---- */

static void split_nothing(Cutting *c, Pieces *pieces) {}

static Ragged cut_rwkv(Cutting *c, Pieces rows) {
    Ir *g = c->g;
    const Prefixes *tokens = &c->tokenizer->prefixes;
    for (const Prefix *p = tokens->at; p < vec_end(tokens); p++)
        table_add(g, &c->parts, p->text, p->id);
    for (int byte = 0; byte < 256; byte++)
        table_add(g, &c->parts, one_byte(g, byte), c->tokenizer->vocabulary.roles.unknown);
    Ragged keys = keys_of_parts(c);
    Value places = ir_convert(g, ir_range(g, 0, (Size)c->parts.keys.count), I32);
    return ragged_at(string_op(g, IR_LONGEST_MATCH, "iii", NULL, INPUTS(PIECES(rows), RAGGED(keys), places)), 0);
}

const Cutter *cutter_for(const Tokenizer *tokenizer) {
    static const Cutter cutters[] = {
        /* model, split, cut */
        {&bpe_model, split_bpe, cut_bpe},
        {&gemma4_model, split_bpe, cut_bpe},
        {&whitespace_model, split_whitespace, cut_bpe},
        {&sentencepiece_model, split_sentencepiece, cut_sentencepiece},
        {&wordpiece_model, split_wordpiece, cut_wordpiece},
        {&unigram_model, split_unigram, cut_unigram},
        {&plamo2_model, split_plamo2, cut_plamo},
        {&plamo3_model, split_plamo3, cut_plamo},
        {&rwkv_model, split_nothing, cut_rwkv},
    };
    for (size_t i = 0; i < COUNT(cutters); i++)
        if (cutters[i].model == tokenizer->model) return &cutters[i];
    return NULL;
}
