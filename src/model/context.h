/* One sequence on a compiled model: the inside of a decant_context. */
#ifndef MODEL_CONTEXT_H
#define MODEL_CONTEXT_H

#include "model/model.h"
#include "runtime/engine.h"

struct decant_context {
    const decant_model *model;
    decant_graph *graph;
    Engine *engine;
    ModelFacts facts;
    VEC(int32_t) tokens; /* those in the cache */
    bool spoilt;         /* a step failed half-way, so none of the cache can be trusted */
};

/* As decant_context_feed. */
bool context_feed(decant_context *context, const int32_t *tokens, size_t count, float *logits, size_t logit_rows,
                  Error *err);

/* Leaves at most the first `length` tokens: fewer, if the model cannot go back to just there. */
bool context_rewind(decant_context *context, size_t length, Error *err);

#endif
