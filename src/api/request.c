/* Making answers: many at once as requests, or one from start to end. */
#include <math.h>

#include "api/context.h"
#include "base/encoded_image.h"
#include "base/options.h"

struct decant_request {
    Request request;
    const decant_model *model;
    Scheduler *scheduler; /* it is gone, perhaps, once the request is done */
};

static bool check_image(const ModelFacts *facts, const decant_image *image, Error *err) {
    if (!facts->image_parts)
        return fail(err, DECANT_BAD_ARGUMENT, "the prompt has an image; make the context with the option takes_images");
    bool fits_rows = image->width == (size_t)facts->image_parts * (size_t)facts->width;
    bool fits_masks = !image->sees_both_ways || facts->sees_images_both_ways;
    if (fits_rows && fits_masks) return true;
    return fail(err, DECANT_BAD_INPUT, "an image comes from the projector of another model; use this model's own");
}

static bool check_prompt(const ModelFacts *facts, const decant_generation *job, const ImageSpans *spans, Error *err) {
    for (size_t i = 0; i < job->image_count; i++) {
        if (!check_image(facts, job->images[i], err)) return false;
    }
    if (!model_check_length(facts, 0, job->prompt_length, err)) return false;
    size_t text = 0; /* where the next stretch of text begins */
    for (const ImageSpan *span = spans->at; span < vec_end(spans); span++) {
        if (!model_check_tokens(facts, text, job->prompt + text, span->first - text, err)) return false;
        text = span->end;
    }
    return model_check_tokens(facts, text, job->prompt + text, job->prompt_length - text, err);
}

static bool take_adapter_scales(Request *request, const Instance *instance, const float *scales) {
    request->adapter_scales = instance->adapter_scales;
    if (!scales) return true;
    for (size_t i = 0; i < instance->backend.adapters.count; i++) {
        if (!isfinite(scales[i]))
            return fail(&request->err, DECANT_BAD_ARGUMENT, "the scale of adapter %zu must be a finite number", i);
        request->adapter_scales.of[i] = scales[i];
    }
    return true;
}

static bool start(decant_request *handle, const Instance *instance, const decant_tokenizer *tokenizer,
                  const decant_generation *generation) {
    Request *request = &handle->request;
    decant_generation job;
    if (!struct_import(&job, sizeof job, generation, generation->size, &request->err)) return false;
    if (!request_init(request, &job, tokenizer, &instance->model->file.meta, instance->runtime.setup.width))
        return false;
    if (!check_prompt(&instance->facts, &job, &request->images, &request->err)) return false;
    if (!take_adapter_scales(request, instance, job.adapter_scales)) return false;
    return scheduler_add(handle->scheduler, request, &request->err);
}

decant_request *decant_context_submit(decant_context *context, const decant_tokenizer *tokenizer,
                                      const decant_generation *generation, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    decant_request *handle = heap_array(1, sizeof *handle, err);
    if (!handle) return NULL;
    handle->model = context->instance.model;
    handle->scheduler = &context->scheduler;
    if (start(handle, &context->instance, tokenizer, generation)) return handle;
    handle->request.is_done = true;
    decant_request_outcome(handle, NULL, err);
    decant_request_destroy(handle);
    return NULL;
}

void decant_request_destroy(decant_request *request) {
    if (!request) return;
    if (!request->request.is_done) scheduler_remove(request->scheduler, &request->request);
    request_free(&request->request);
    free(request);
}

decant_status decant_context_step(decant_context *context, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    if (context_check_idle(context, err)) scheduler_step(&context->scheduler);
    return err->status;
}

size_t decant_context_pending(const decant_context *context) {
    size_t count = 0;
    for (size_t i = 0; i < context->scheduler.requests.count; i++) {
        if (!context->scheduler.requests.at[i]->is_done) count++;
    }
    return count;
}

bool decant_request_done(const decant_request *request) { return request->request.is_done; }

static void export_outcome(decant_outcome ours, decant_outcome *theirs) {
    if (!theirs) return;
    ours.size = theirs->size;
    memcpy(theirs, &ours, MIN(sizeof ours, ours.size));
}

decant_status decant_request_outcome(const decant_request *request, decant_outcome *outcome, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    export_outcome(request_outcome(&request->request), outcome);
    fail_as(err, &request->request.err);
    return model_blame(request->model, err);
}

decant_status decant_context_generate(decant_context *context, const decant_tokenizer *tokenizer,
                                      const decant_generation *generation, decant_outcome *outcome,
                                      decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    export_outcome((decant_outcome){0}, outcome);
    if (!context_check_idle(context, err)) return err->status;
    decant_request *handle = decant_context_submit(context, tokenizer, generation, err);
    if (!handle) return err->status;
    handle->request.takes_sequence_0 = true;
    while (!handle->request.is_done)
        scheduler_step(&context->scheduler);
    decant_request_outcome(handle, outcome, err);
    decant_request_destroy(handle);
    return err->status;
}

void decant_sampling_defaults(const decant_model *model, decant_sampling *sampling) {
    decant_sampling ours = sampling_defaults(&model->file.meta);
    ours.size = sampling->size;
    memcpy(sampling, &ours, MIN(sizeof ours, ours.size));
}
