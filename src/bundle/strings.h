/* Builders of the ops of OpenVINO Tokenizers. Every length that is known only at run time is the same symbol here, so
 * the shapes of these graphs prove nothing. */
#ifndef BUNDLE_STRINGS_H
#define BUNDLE_STRINGS_H

#include "ir/build.h"

/* Lists of any lengths, as spans of one vector. Strings are lists of bytes. */
typedef struct {
    Value begins, ends, items;
} Ragged;

#define RAGGED(r) (r).begins, (r).ends, (r).items

/* A batch of texts, cut up. */
typedef struct {
    Value row_begins, row_ends; /* each text's span of the pieces */
    Ragged text;
    Value skips; /* u8: 1 for a piece that no later step may change. The CPU plugin mistypes booleans here */
} Pieces;

#define PIECES(p) (p).row_begins, (p).row_ends, RAGGED((p).text)

/* ---- Vectors and constants ---- */

Size any_length(Ir *g);
Value vector_op(Ir *g, IrOp op, Element element, const char *attributes, uint32_t input_count, Value *inputs);
Value i32_scalar(Ir *g, int32_t value);
Value i32_vector(Ir *g, size_t count, const int32_t *values);
Value byte_vector(Ir *g, Str bytes);
Value length_of(Ir *g, Value vector); /* an i32 scalar */
Value places_in(Ir *g, Value vector); /* 0, 1, 2, ... */
Value appended(Ir *g, Value vector, Value more);
Value sliced(Ir *g, Value vector, int64_t start, int64_t stop, int64_t step);

/* A node that gives a vector for each letter of `outputs`: i for i32, u for u8. */
Value string_op(Ir *g, IrOp op, const char *outputs, const char *attributes, uint32_t input_count, Value *inputs);

/* The three outputs from `port` on. */
static inline Ragged ragged_at(Value op, uint32_t port) {
    return (Ragged){.begins = ir_port(op, port), .ends = ir_port(op, port + 1), .items = ir_port(op, port + 2)};
}

/* The outputs of an op that gives pieces. The text takes three. */
enum { PORT_ROW_BEGINS, PORT_ROW_ENDS, PORT_TEXT, PORT_SKIPS = PORT_TEXT + 3 };

Value string_input(Ir *g, const char *name);
Ragged unpacked(Ir *g, Value strings);
Ragged reversed(Ir *g, Ragged lists); /* the items of each list */

/* Joins the lists of several segments, row by row. One with scalar bounds serves every row. */
Ragged combined(Ir *g, size_t count, const Ragged *segments);

/* ---- Tables ---- */

/* Strings that someone else owns, each with a token. It starts out zeroed. */
typedef struct {
    VEC(Str) keys;
    VEC(int32_t) ids;
    Map places;
} TokenTable;

enum { NO_TOKEN = MAP_ABSENT };

bool table_add(Ir *g, TokenTable *table, Str key, int32_t id); /* false if the key is there already */
void table_free(TokenTable *table);

Ragged string_constants(Ir *g, size_t count, const Str *strings);
Value looked_up(Ir *g, Ragged text, const TokenTable *table); /* each string's token, or NO_TOKEN */

/* ---- Steps on pieces. Patterns are PCRE2's, in UTF and UCP mode. ---- */

Value is_skipped(Ir *g, Pieces pieces);
void skip_where(Ir *g, Pieces *pieces, Value condition);
void split_at(Ir *g, Pieces *pieces, const char *pattern); /* each match, and what lies between, is a piece */
void cut_out(Ir *g, Pieces *pieces, const char *pattern);  /* the same without the matches */
void replace_all(Ir *g, Pieces *pieces, const char *pattern, const char *replacement);
void map_characters(Ir *g, Pieces *pieces, Str character_map);
void compose_characters(Ir *g, Pieces *pieces); /* to NFC */
void spell_bytes(Ir *g, Pieces *pieces);        /* as append_spelled_bytes does */

#endif
