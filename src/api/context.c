#include "api/context.h"

#include <math.h>

#include "api/warnings.h"
#include "base/options.h"
#include "openvino/compiled.h"

static bool start(decant_context *context, const Options *options, Error *err) {
    const ModelFacts *facts = &context->facts;
    context->graph = arch_build(&context->model->file, FOR_LOGITS, options, &context->facts, NULL, err);
    if (!context->graph) return false;
    context->uses_f16 = !options->exact && (facts->cache_bytes_per_token || !runs_on_cpu(options));
    context->spare_logits = heap_array((size_t)facts->vocabulary_size, sizeof *context->spare_logits, err);
    if (!context->spare_logits) return false;
    context->engine = engine_create(context->graph, facts->context_length, options, err);
    if (!context->engine) return false;
    warn_of_options(facts, options);
    return true;
}

decant_context *decant_context_create(const decant_model *model, const decant_options *options, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    decant_context *context = options_import(&settings, options, err) ? heap_array(1, sizeof *context, err) : NULL;
    if (!context) return NULL;
    context->model = model;
    if (start(context, &settings, err)) return context;
    model_blame(model, err);
    decant_context_destroy(context);
    return NULL;
}

void decant_context_destroy(decant_context *context) {
    if (!context) return;
    engine_destroy(context->engine);
    decant_graph_destroy(context->graph);
    free(context->spare_logits);
    free(context->tokens.at);
    free(context);
}

int32_t decant_context_vocabulary_size(const decant_context *context) { return context->facts.vocabulary_size; }
int32_t decant_context_capacity(const decant_context *context) { return context->facts.context_length; }
int32_t decant_context_length(const decant_context *context) { return (int32_t)context->tokens.count; }
int32_t decant_context_threads(const decant_context *context) { return engine_threads(context->engine); }

/* Minus infinity is how a model rules a token out, so it is sound for all tokens but one. The loops never end early,
 * so that the compiler can use vectors. */
static bool logits_are_sound(const float *logits, size_t rows, size_t width) {
    int sound = 1;
    for (size_t row = 0; row < rows; row++, logits += width) {
        int has_finite = 0;
        for (size_t i = 0; i < width; i++) {
            sound &= logits[i] < INFINITY;
            has_finite |= logits[i] > -INFINITY;
        }
        sound &= has_finite;
    }
    return sound;
}

/* Logits that nobody asked for are no error, but they still show whether the cache is sound. */
static bool feed_chunk(decant_context *context, Chunk chunk, Error *err) {
    bool is_wanted = chunk.logit_rows;
    if (!is_wanted) {
        chunk.logit_rows = 1;
        chunk.logits = context->spare_logits;
    }
    if (!engine_step(context->engine, &chunk, err)) {
        context->spoilt = true;
        return false;
    }
    memcpy(context->tokens.at + chunk.past, chunk.tokens, chunk.count * sizeof *chunk.tokens);
    context->tokens.count += chunk.count;

    bool is_sound = logits_are_sound(chunk.logits, chunk.logit_rows, chunk.vocabulary_size);
    if (is_sound && context->sound_length == chunk.past) context->sound_length = context->tokens.count;
    if (is_wanted && !is_sound) return fail_not_finite("the logits", context->uses_f16, err);
    return true;
}

bool context_feed(decant_context *context, const int32_t *tokens, size_t count, float *logits, size_t logit_rows,
                  Error *err) {
    if (logit_rows > count || (logit_rows && !logits))
        return fail(err, DECANT_BAD_ARGUMENT, "logits need a buffer, and a token for each row");
    if (context->spoilt) return fail(err, DECANT_FAILED, "an earlier step failed half-way; reset the context");
    if (!model_check_tokens(&context->facts, context->tokens.count, tokens, count, err) ||
        !vec_reserve(&context->tokens, count, err))
        return false;
    size_t vocabulary_size = (size_t)context->facts.vocabulary_size, first_row = count - logit_rows;
    for (size_t at = 0; at < count; at += CHUNK_TOKENS) {
        size_t end = MIN(at + CHUNK_TOKENS, count), from = MAX(at, first_row);
        Chunk chunk = {.tokens = tokens + at,
                       .count = end - at,
                       .past = context->tokens.count,
                       .logit_rows = end > from ? end - from : 0,
                       .vocabulary_size = vocabulary_size};
        if (chunk.logit_rows) chunk.logits = logits + (from - first_row) * vocabulary_size;
        if (!feed_chunk(context, chunk, err)) return false;
    }
    return true;
}

bool context_rewind(decant_context *context, size_t length, Error *err) {
    length = context->spoilt ? 0 : MIN(length, context->sound_length);
    if (context->spoilt || length < context->tokens.count)
        context->tokens.count = engine_rewind(context->engine, length, err);
    context->sound_length = context->tokens.count;
    context->spoilt = failed(err);
    return !failed(err);
}

decant_status decant_context_feed(decant_context *context, const int32_t *tokens, size_t count, float *logits,
                                  size_t logit_rows, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    context_feed(context, tokens, count, logits, logit_rows, err);
    return model_blame(context->model, err);
}

decant_status decant_context_reset(decant_context *context, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    context_rewind(context, 0, err);
    return model_blame(context->model, err);
}

decant_status decant_context_profile(decant_context *context,
                                     void (*report)(void *user, const char *op, double seconds), void *user,
                                     decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    engine_profile(context->engine, report, user, err);
    return model_blame(context->model, err);
}
