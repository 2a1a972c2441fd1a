/* One answer in the making: its tokens so far, and what is done with each new one. It runs no model. */
#ifndef GENERATE_REQUEST_H
#define GENERATE_REQUEST_H

#include "generate/draft.h"
#include "generate/images.h"
#include "generate/logprobs.h"
#include "generate/sampler.h"
#include "generate/stream.h"
#include "runtime/adapter_scales.h"
#include "tokenizer/tokenizer.h"

/* It starts out zeroed, must not move, and always needs freeing. */
typedef struct {
    Error err;
    bool is_done;
    decant_outcome outcome;

    decant_generation job; /* without its prompt, its images, its stops and its sampling, which are copied */
    const Tokenizer *tokenizer;
    VEC(int32_t) tokens; /* the prompt, and then the answer */
    ImageSpans images;
    AdapterScales adapter_scales;
    Arena stops;
    Sampler sampler;
    Stream stream;
    Logprobs logprobs; /* only with on_logprobs */
    uint32_t *mask;    /* only with fill_mask */
    float *logits;     /* of its last token, in a step without a draft */
    bool stopped_by_caller;
    double since; /* when it began to read, or to answer; 0 before */

    /* The scheduler's */
    SequenceId sequence; /* NO_SEQUENCE while it waits */
    bool takes_sequence_0;
    size_t branch; /* where it parts from an earlier prompt, or where a later one parts from it; or 0 */
    Draft draft;
    size_t unverified; /* the drafted tokens at the end of its sequence, while a step is followed up */
} Request;

/* For a job that has been imported, on a model with so many logits. Errors go to request->err. */
bool request_init(Request *request, const decant_generation *job, const Tokenizer *tokenizer, const Metadata *meta,
                  size_t width);
void request_free(Request *request);

/* It has a sequence, which holds so many of its tokens. That happens again if it had to give the sequence up. */
void request_begin(Request *request, size_t reused_tokens);

bool request_is_cancelled(const Request *request);

/* Where its sequence should be able to go back to, for the conversation's next turn. */
size_t request_turn_length(const Request *request);

/* Picks the next token, hands it to the caller and gives it; or -1. The request then has one more, or is done. */
int32_t request_advance(Request *request, const float *logits, size_t capacity);

/* How it has gone so far, with the time up to now. */
decant_outcome request_outcome(const Request *request);

/* Hands over what text was held back, unless there was an error, beside which `stop` means nothing. */
void request_end(Request *request, decant_stop stop);

#endif
