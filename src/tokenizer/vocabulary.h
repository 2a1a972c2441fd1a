/* A file's tokens: their spellings, their kinds, and which of them begin and end a text. */
#ifndef TOKENIZER_VOCABULARY_H
#define TOKENIZER_VOCABULARY_H

#include "gguf/metadata.h"

/* The file's own numbers. */
typedef enum { TOKEN_NORMAL = 1, TOKEN_UNKNOWN, TOKEN_CONTROL, TOKEN_USER_DEFINED, TOKEN_UNUSED, TOKEN_BYTE } TokenKind;

typedef struct {
    Str text; /* as the file spells it */
    float score;
    TokenKind kind;
    bool ends_answer, suppressed;
    bool is_control_in_file;          /* though its kind may have changed, so that it shows in an answer */
    bool is_normal_in_file;           /* though it may have become a control token */
    bool strips_before, strips_after; /* a special token that swallows the white space next to it */
} Token;

/* Each is MAP_ABSENT where there is none. */
typedef struct {
    int32_t bos, eos, unknown, separator, padding;
} Roles;

typedef struct {
    Token *tokens;
    int32_t count;
    Roles roles;
    float lowest_score;       /* of a normal token */
    const char *missing_mask; /* the spelling of a mask token that the model should have, and lacks */
    Map by_text;
    VEC(const Token *) specials; /* tokens that are found in text by their spelling, longest first */
} Vocabulary;

/* `defaults` are those of the kind of tokenizer. */
bool vocabulary_read(Vocabulary *vocabulary, const Metadata *meta, Roles defaults, Error *err);
void vocabulary_free(Vocabulary *vocabulary);

static inline int32_t token_spelled(const Vocabulary *vocabulary, Str text) {
    return map_get(&vocabulary->by_text, text);
}

int32_t token_of_byte(const Vocabulary *vocabulary, char byte); /* the one spelled as in <0x0A>, or MAP_ABSENT */

bool spells_an_end(Str text); /* as "<|im_end|>" does, which ends an answer whatever the file says */

#endif
