/* One sequence on a compiled model: feeding it in chunks, and generating from it. */
#include <math.h>

#include "arch/arch.h"
#include "base/options.h"
#include "model/model.h"
#include "runtime/engine.h"
#include "tokenizer/tokenizer.h"

struct decant_context {
    const decant_model *model;
    decant_graph *graph;
    Engine *engine;
    ModelFacts facts;
    size_t length;
};

decant_context *decant_context_create(const decant_model *model, const decant_options *options, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    decant_context *context = options_import(&settings, options, err) ? heap_array(1, sizeof *context, err) : NULL;
    if (!context) return NULL;
    context->model = model;
    context->graph = arch_build(&model->file, FOR_LOGITS, &settings, &context->facts, NULL, err);
    if (context->graph) context->engine = engine_create(context->graph, context->facts.context_length, &settings, err);
    if (context->engine) return context;
    model_blame(model, err);
    decant_context_destroy(context);
    return NULL;
}

void decant_context_destroy(decant_context *context) {
    if (!context) return;
    engine_destroy(context->engine);
    decant_graph_destroy(context->graph);
    free(context);
}

int32_t decant_context_vocabulary_size(const decant_context *context) { return context->facts.vocabulary_size; }
int32_t decant_context_capacity(const decant_context *context) { return context->facts.context_length; }
int32_t decant_context_length(const decant_context *context) { return (int32_t)context->length; }
int32_t decant_context_threads(const decant_context *context) { return engine_threads(context->engine); }

static size_t room_in(const decant_context *context) { return (size_t)context->facts.context_length - context->length; }

static bool feed(decant_context *context, const int32_t *tokens, size_t count, float *logits, size_t logit_rows,
                 Error *err) {
    if (logit_rows > count || (logit_rows && !logits))
        return fail(err, DECANT_BAD_ARGUMENT, "logits need a buffer, and a token for each row");
    if (!model_check_tokens(&context->facts, context->length, tokens, count, err)) return false;
    size_t vocabulary_size = (size_t)context->facts.vocabulary_size, first_row = count - logit_rows;
    for (size_t at = 0; at < count; at += CHUNK_TOKENS) {
        size_t end = MIN(at + CHUNK_TOKENS, count), from = MAX(at, first_row);
        Chunk chunk = {tokens + at, end - at, context->length, end > from ? end - from : 0, vocabulary_size, NULL};
        if (chunk.logit_rows) chunk.logits = logits + (from - first_row) * vocabulary_size;
        if (!engine_step(context->engine, &chunk, err)) return false;
        context->length += chunk.count;
    }
    return true;
}

decant_status decant_context_feed(decant_context *context, const int32_t *tokens, size_t count, float *logits,
                                  size_t logit_rows, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    feed(context, tokens, count, logits, logit_rows, err);
    return model_blame(context->model, err);
}

decant_status decant_context_reset(decant_context *context, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    if (engine_reset(context->engine, err)) context->length = 0;
    return model_blame(context->model, err);
}

static int32_t likeliest(const float *logits, int32_t count, Error *err) {
    int32_t best = 0;
    bool sound = true;
    for (int32_t i = 0; i < count; i++) {
        if (logits[i] > logits[best]) best = i;
        sound &= !isnan(logits[i]);
    }
    if (!sound)
        fail(err, DECANT_BAD_INPUT, "the model's logits are not numbers; its weights may be damaged, or need --exact");
    return best;
}

static decant_stop generate(decant_context *context, const decant_tokenizer *tokenizer, const decant_generation *job,
                            float *logits, Error *err) {
    bool fed = feed(context, job->prompt, job->prompt_length, logits, 1, err);
    for (size_t made = 1; fed; made++) {
        int32_t token = likeliest(logits, context->facts.vocabulary_size, err);
        if (failed(err) || (token < tokenizer_vocabulary(tokenizer)->count &&
                            tokenizer_vocabulary(tokenizer)->tokens[token].ends_answer))
            break;
        if (!job->on_token(job->user, token)) return DECANT_STOP_CALLER;
        if (made == job->max_tokens) return DECANT_STOP_MAX_TOKENS;
        if (!room_in(context)) return DECANT_STOP_CONTEXT_FULL;
        fed = feed(context, &token, 1, logits, 1, err);
    }
    return DECANT_STOP_END;
}

decant_status decant_context_generate(decant_context *context, const decant_tokenizer *tokenizer,
                                      const decant_generation *generation, decant_stop *stop, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    decant_generation job;
    struct_import(&job, sizeof job, generation, generation->size, err);
    if (!job.prompt_length || !job.on_token)
        fail(err, DECANT_BAD_ARGUMENT, "generating needs a prompt that is not empty, and a callback");
    float *logits = heap_array((size_t)context->facts.vocabulary_size, sizeof *logits, err);
    decant_stop reason = failed(err) ? DECANT_STOP_END : generate(context, tokenizer, &job, logits, err);
    if (stop) *stop = reason;
    free(logits);
    return model_blame(context->model, err);
}
