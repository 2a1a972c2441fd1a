#include "model/context.h"

#include "base/options.h"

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
    free(context->tokens.at);
    free(context);
}

int32_t decant_context_vocabulary_size(const decant_context *context) { return context->facts.vocabulary_size; }
int32_t decant_context_capacity(const decant_context *context) { return context->facts.context_length; }
int32_t decant_context_length(const decant_context *context) { return (int32_t)context->tokens.count; }
int32_t decant_context_threads(const decant_context *context) { return engine_threads(context->engine); }

bool context_feed(decant_context *context, const int32_t *tokens, size_t count, float *logits, size_t logit_rows,
                  Error *err) {
    if (logit_rows > count || (logit_rows && !logits))
        return fail(err, DECANT_BAD_ARGUMENT, "logits need a buffer, and a token for each row");
    if (!model_check_tokens(&context->facts, context->tokens.count, tokens, count, err) ||
        !vec_reserve(&context->tokens, count, err))
        return false;
    size_t vocabulary_size = (size_t)context->facts.vocabulary_size, first_row = count - logit_rows;
    for (size_t at = 0; at < count; at += CHUNK_TOKENS) {
        size_t end = MIN(at + CHUNK_TOKENS, count), from = MAX(at, first_row);
        Chunk chunk = {tokens + at,     end - at, context->tokens.count, end > from ? end - from : 0,
                       vocabulary_size, NULL};
        if (chunk.logit_rows) chunk.logits = logits + (from - first_row) * vocabulary_size;
        if (!engine_step(context->engine, &chunk, err)) {
            context->spoilt = true;
            return false;
        }
        memcpy(context->tokens.at + context->tokens.count, chunk.tokens, chunk.count * sizeof *tokens);
        context->tokens.count += chunk.count;
    }
    return true;
}

bool context_rewind(decant_context *context, size_t length, Error *err) {
    if (context->spoilt) length = 0;
    if (context->spoilt || length < context->tokens.count)
        context->tokens.count = engine_rewind(context->engine, length, err);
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
