/* The last part of adapt-to-genai, for a decoder that GenAI's VLMPipeline runs. */
#ifndef PASSES_VLM_INPUTS_H
#define PASSES_VLM_INPUTS_H

#include "passes/passes.h"

/* What the pass has made. Each is [sequences, tokens] unless it says otherwise. */
typedef struct {
    Value positions;     /* the input position_ids */
    Value token_numbers; /* as the attention mask gives them, from 0 */
    Value factor;        /* f32 [sequences, tokens, 1], which the embeddings must be multiplied by; or poison */
} TextInputs;

/* Puts VLMPipeline's inputs in place of input_ids, position_ids and those that arch.h lists for images. */
void take_vlm_inputs(Ir *g, TextInputs text, VlmPositions positions);

#endif
