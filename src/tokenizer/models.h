/* The inside of a tokenizer, and the kinds that there are: the values of tokenizer.ggml.model. */
#ifndef TOKENIZER_MODELS_H
#define TOKENIZER_MODELS_H

#include "tokenizer/prefixes.h"
#include "tokenizer/split.h"
#include "tokenizer/tokenizer.h"
#include "tokenizer/unicode.h"

/* Appends the tokens of a text that holds no special token. */
typedef void Encode(const Tokenizer *tokenizer, Str text, bool at_start, Ids *ids, Error *err);

typedef struct {
    const char *name;
    Roles roles; /* unless the file says otherwise */

    /* Runs after the vocabulary is read. It may change what `adds_bos` and `adds_eos` are by default. */
    bool (*read)(Tokenizer *tokenizer, const Metadata *meta, Error *err);

    Encode *encode;

    /* Appends the bytes that a normal token stands for. */
    void (*decode)(const Tokenizer *tokenizer, Str spelling, Text *out);

    bool has_pretokenizer;
} TokenizerModel;

/* clang-format off */
#define NO_ROLES \
    {.bos = MAP_ABSENT, .eos = MAP_ABSENT, .unknown = MAP_ABSENT, .separator = MAP_ABSENT, .padding = MAP_ABSENT}
#define GPT2_ROLES {.bos = 11, .eos = 11, .unknown = MAP_ABSENT, .separator = MAP_ABSENT, .padding = MAP_ABSENT}
/* clang-format on */

extern const TokenizerModel bpe_model, gemma4_model, whitespace_model, dna_model, sentencepiece_model, wordpiece_model,
    unigram_model, plamo2_model, plamo3_model, rwkv_model;

struct decant_tokenizer {
    const TokenizerModel *model;
    Vocabulary vocabulary;
    bool adds_bos, adds_eos;
    int32_t first, last;  /* the tokens that frame a text, or MAP_ABSENT */
    char *pieces;         /* every token's bytes, end to end */
    size_t *piece_starts; /* one more than there are tokens */
    Prefixes specials;    /* the vocabulary's. An id here is a place in that list */
    bool starts_special[256];

    /* What the models keep */
    bool adds_space;  /* before each text */
    bool marks_start; /* BPE: before the first text, unless it starts with one */
    bool finds_bases; /* DNA: also where they have no tags */
    bool lowercases, strips_accents, composes, joins_spaces;
    Splitter splitter;
    Map ranks;                    /* BPE: "left right" to its place in the list of merges */
    uint8_t joints[256][256 / 8]; /* BPE and SentencePiece: a bit for each two bytes that allow_joint was given */
    Prefixes prefixes;
    Str character_map; /* Unigram: SentencePiece's compiled normalizer */
};

static inline Str piece_of(const Tokenizer *tokenizer, int32_t id) {
    assert(id >= 0 && id < tokenizer->vocabulary.count);
    const size_t *starts = tokenizer->piece_starts + id;
    return (Str){tokenizer->pieces + starts[0], starts[1] - starts[0]};
}

/* Gives the id, and fails if it is MAP_ABSENT. `role` is as the keys spell it. */
int32_t required_token(int32_t id, const char *role, Error *err);

/* Appends the token, or fails if the vocabulary has none for this role. */
void push_unknown(const Tokenizer *tokenizer, Ids *ids, Error *err);

/* For a search whose memory grows with its text. Refuses one that is too long. */
bool check_searched_length(size_t length, Error *err);

/* ---- specials.c ---- */

bool index_specials(Tokenizer *tokenizer, Error *err);

/* The owner of white space that a special token strips. */
extern const Token swallowed_space;

/* Gives each byte of `text` the special token that covers it, if any. `owners` starts out zeroed. */
void claim_specials(const Tokenizer *tokenizer, Str text, bool parse_control, const Token **owners, Error *err);

/* ---- bpe.c ---- */

static inline bool has_flag(const Tokenizer *tokenizer, PretokenizerFlag flag) {
    assert(tokenizer->model->has_pretokenizer);
    return tokenizer->splitter.kind->flags & flag;
}

void append_spelled_bytes(Text *out, Str bytes); /* a printable character for each */

/* Appends what a character becomes before the model "whitespace" splits at spaces. */
void whitespace_normalize(const Tokenizer *tokenizer, int32_t character, Text *out);

/* ---- wordpiece.c ---- */

/* Appends what a character becomes, with a space wherever a word ends. */
void wordpiece_normalize(const Tokenizer *tokenizer, int32_t character, Text *out);

/* ---- plamo.c ---- */

double plamo_score(const Token *token); /* a whole number */

/* ---- sentencepiece.c ---- */

void append_with_word_marks(Text *out, Str text);
void decode_word_marks(const Tokenizer *tokenizer, Str spelling, Text *out);
void push_bytes(const Vocabulary *vocabulary, Str bytes, Ids *ids, Error *err);

/* ---- merge.c ---- */

/* Says that a merge may join a part that ends in `left` to one that starts with `right`. */
void allow_joint(Tokenizer *tokenizer, char left, char right);

/* Joins a word's characters: always the two neighbours that cost least, and the leftmost among equals. */
typedef struct {
    const Tokenizer *tokenizer;
    Error *err;

    /* Gives NAN for two that do not join. They lie next to each other. */
    float (*cost)(const Tokenizer *tokenizer, Str left, Str right, Text *scratch);

    Text scratch;
    Str stretch, rest; /* of the word: what has been merged, and what comes after that */
    size_t next;       /* the symbol to hand out */
    VEC(struct Symbol) symbols;
    VEC(struct Bigram) heap;
} Merger;

void merge_word(Merger *merger, Str word);
Str take_merged(Merger *merger); /* the word's next part; empty after the last */
void merger_free(Merger *merger);

#endif
