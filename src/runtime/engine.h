/* A decoder's source graph, compiled by OpenVINO, with the cache of one sequence. */
#ifndef RUNTIME_ENGINE_H
#define RUNTIME_ENGINE_H

#include "base/error.h"
#include "decant_graph.h"

enum { CHUNK_TOKENS = 512 }; /* the most in one step, which bounds the memory of activations */

typedef struct Engine Engine;

/* The engine borrows the graph, and has room for `capacity` tokens. */
Engine *engine_create(const decant_graph *graph, int32_t capacity, const decant_options *options, Error *err);
void engine_destroy(Engine *engine);

int engine_threads(const Engine *engine);
bool engine_profile(Engine *engine, void (*report)(void *user, const char *op, double seconds), void *user, Error *err);

/* Tokens that follow `past` others, with the logits of the last `logit_rows`. That is at least 1, as some of
 * OpenVINO's ops cannot do with none. */
typedef struct {
    const int32_t *tokens;
    size_t count, past, logit_rows, vocabulary_size;
    float *logits;
} Chunk;

bool engine_step(Engine *engine, const Chunk *chunk, Error *err);

/* Goes back to the first `length` tokens or, where it cannot, to fewer. Returns how many are left. */
size_t engine_rewind(Engine *engine, size_t length, Error *err);

/* A recurrent state cannot forget tokens, so it goes back only to the last mark: a copy, made at `length` tokens. */
bool engine_needs_marks(const Engine *engine);
bool engine_mark(Engine *engine, size_t length, Error *err);

#endif
