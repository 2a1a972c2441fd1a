/* One sequence on a compiled model: the inside of a decant_context. */
#ifndef API_CONTEXT_H
#define API_CONTEXT_H

#include "api/model.h"
#include "runtime/engine.h"

struct decant_context {
    const decant_model *model;
    decant_graph *graph;
    Engine *engine;
    ModelFacts facts;
    bool uses_f16;
    float *spare_logits; /* one row, for a step whose logits the caller does not want */

    VEC(int32_t) tokens; /* those in the cache */
    bool spoilt;         /* a step failed half-way, so none of the cache can be trusted */

    /* The tokens before the first step whose logits were not finite. In OpenVINO's attention, a value that is not
     * finite also spoils the earlier tokens of its step, so no more than these are used again. */
    size_t sound_length;
};

/* As decant_context_feed. */
bool context_feed(decant_context *context, const int32_t *tokens, size_t count, float *logits, size_t logit_rows,
                  Error *err);

/* Leaves at most the first `length` tokens: fewer, if the model cannot go back to just there or they are not sound. */
bool context_rewind(decant_context *context, size_t length, Error *err);

#endif
