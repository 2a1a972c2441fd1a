/* Making a context, and asking it about itself. */
#include "api/context.h"

#include "base/options.h"

static bool start(decant_context *context, const decant_model *model, const Options *options, Error *err) {
    if (options->keep_caches || options->pass)
        return fail(err, DECANT_BAD_ARGUMENT,
                    "a context owns its caches, so it takes neither the option keep_caches nor the option pass");
    context->is_profiled = options->profile;
    if (!drafting_check(model, options, err)) return false;
    if (!instance_init(&context->instance, model, drafting_purpose(options), options, err)) return false;
    if (!scheduler_init(&context->scheduler, &context->instance.runtime, parallel_count(options), err)) return false;
    if (!drafting_init(&context->drafting, &context->instance, options, err)) return false;
    if (!context->drafting.speculation.drafter) return true;
    return scheduler_use_drafter(&context->scheduler, context->drafting.speculation, err);
}

decant_context *decant_context_create(const decant_model *model, const decant_options *options, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    if (!options_import(&settings, options, err)) return NULL;
    decant_context *context = heap_array(1, sizeof *context, err);
    if (!context) return NULL;
    if (start(context, model, &settings, err)) return context;
    model_blame(model, err);
    decant_context_destroy(context);
    return NULL;
}

void decant_context_destroy(decant_context *context) {
    if (!context) return;
    scheduler_free(&context->scheduler);
    drafting_free(&context->drafting);
    instance_free(&context->instance);
    free(context);
}

bool context_check_idle(const decant_context *context, Error *err) {
    if (!context->scheduler.is_stepping) return true;
    return fail(err, DECANT_BAD_ARGUMENT, "a callback cannot run its own context; do that once the step has returned");
}

int32_t decant_context_vocabulary_size(const decant_context *context) {
    return context->instance.facts.vocabulary_size;
}
int32_t decant_context_capacity(const decant_context *context) { return context->instance.facts.context_length; }

int32_t decant_context_length(const decant_context *context) {
    return (int32_t)scheduler_verified_length(&context->scheduler, 0);
}

int32_t decant_context_threads(const decant_context *context) {
    const Compiled *compiled = &context->instance.backend.compiled;
    return compiled->bridge->threads(compiled->model);
}

size_t decant_context_cache_used(const decant_context *context) {
    return cache_used_bytes(context->instance.backend.cache);
}
size_t decant_context_cache_limit(const decant_context *context) {
    return cache_limit(context->instance.backend.cache);
}

bool decant_context_thread_seconds(const decant_context *context, double *shared, double *parallel) {
    return compiled_thread_seconds(&context->instance.backend.compiled, shared, parallel);
}

decant_status decant_context_profile(decant_context *context,
                                     void (*report)(void *user, const char *op, double seconds), void *user,
                                     decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    if (context->is_profiled)
        compiled_profile(&context->instance.backend.compiled, report, user, err);
    else
        fail(err, DECANT_BAD_ARGUMENT, "make the context with the option profile");
    return model_blame(context->instance.model, err);
}
