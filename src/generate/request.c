#include "generate/request.h"

#include "answer/formats.h"
#include "base/clock.h"
#include "generate/answer.h"

/* A template often rewrites the opening of an answer once that is history, as when it drops "<think>". So the
 * checkpoint of a turn lies this far before the end of its prompt, or after an image that is there. */
enum { TURN_MARGIN = 16 };

/* ---- Making one ---- */

static bool check_job(const decant_generation *job, Error *err) {
    if (!job->prompt || !job->prompt_length) return fail(err, DECANT_BAD_ARGUMENT, "the prompt has no tokens");
    if (!stream_check_stops(job->stops, job->stop_count, err)) return false;
    return !job->answer || answer_check_open(job->answer, err);
}

static bool prepare_picking(Request *request, const Metadata *meta, size_t width) {
    const decant_generation *job = &request->job;
    Error *err = &request->err;
    if (!sampler_init(&request->sampler, job->sampling, meta, tokenizer_vocabulary(request->tokenizer), width, err))
        return false;
    request->outcome.seed = request->sampler.settings.seed;
    if (job->on_logprobs && !logprobs_init(&request->logprobs, width, job->top_logprobs, err)) return false;
    if (job->fill_mask) request->mask = heap_array(mask_word_count(width), sizeof *request->mask, err);
    request->logits = heap_array(width, sizeof *request->logits, err);
    return !failed(err);
}

bool request_init(Request *request, const decant_generation *job, const Tokenizer *tokenizer, const Metadata *meta,
                  size_t width) {
    Error *err = &request->err;
    request->job = *job;
    request->tokenizer = tokenizer;
    request->sequence = NO_SEQUENCE;
    if (!check_job(job, err) || !prepare_picking(request, meta, width)) return false;
    if (!find_image_spans(job, &request->images, err)) return false;
    request->stream = stream_make(job->stops, job->stop_count, &request->stops, err);
    if (failed(err) || !vec_reserve(&request->tokens, job->prompt_length, err)) return false;
    memcpy(request->tokens.at, job->prompt, job->prompt_length * sizeof *job->prompt);
    request->tokens.count = job->prompt_length;
    request->job.prompt = NULL;
    request->job.images = NULL;
    request->job.stops = NULL;
    request->job.sampling = NULL;
    return true;
}

void request_free(Request *request) {
    sampler_free(&request->sampler);
    stream_free(&request->stream);
    logprobs_free(&request->logprobs);
    arena_free(&request->stops);
    free(request->tokens.at);
    free(request->images.at);
    free(request->mask);
    free(request->logits);
}

void request_begin(Request *request, size_t reused_tokens) {
    if (request->since != 0) return;
    request->since = monotonic_seconds();
    request->outcome.reused_tokens = reused_tokens;
}

bool request_is_cancelled(const Request *request) {
    return request->job.cancelled && request->job.cancelled(request->job.user);
}

size_t request_turn_length(const Request *request) {
    size_t length = request->job.prompt_length - MIN(request->job.prompt_length, TURN_MARGIN);
    const ImageSpan *image = image_span_at(&request->images, length);
    return image ? image->end : length;
}

/* ---- Each token ---- */

/* NULL if the caller allows every token at this step. */
static const uint32_t *ask_for_mask(Request *request) {
    if (!request->job.fill_mask) return NULL;
    size_t word_count = mask_word_count(request->sampler.width);
    memset(request->mask, 0, word_count * sizeof *request->mask);
    bool applies = request->job.fill_mask(request->job.user, request->mask, word_count);
    return applies ? request->mask : NULL;
}

static int32_t pick_token(Request *request, const float *logits) {
    SamplerInput input = {.logits = logits,
                          .tokens = request->tokens.at,
                          .token_count = request->tokens.count,
                          .mask = ask_for_mask(request)};
    return sampler_pick(&request->sampler, &input, &request->err);
}

static void report_token(Request *request, const float *logits, int32_t token) {
    const decant_generation *job = &request->job;
    if (job->on_logprobs) {
        Logprobs *logprobs = &request->logprobs;
        logprobs_compute(logprobs, logits, token);
        job->on_logprobs(job->user, token, logprobs->picked, logprobs->top, logprobs->top_count);
    }
    if (job->on_token) request->stopped_by_caller = !job->on_token(job->user, token);
}

static void hand_over(Request *request, Str text) {
    const decant_generation *job = &request->job;
    if (!text.length || failed(&request->err)) return;
    if (job->answer) answer_add(job->answer, text, &request->err);
    if (job->on_text && !request->stopped_by_caller)
        request->stopped_by_caller = !job->on_text(job->user, text.data, text.length);
}

/* Gives whether the answer stops after the token that was just handed over, and then why. */
static bool find_stop(const Request *request, size_t capacity, decant_stop *stop) {
    const decant_generation *job = &request->job;
    if (request->stopped_by_caller || failed(&request->err))
        *stop = DECANT_STOP_CALLER;
    else if (request->stream.stopped)
        *stop = DECANT_STOP_TEXT;
    else if (job->answer && answer_has_stopped(job->answer))
        *stop = answer_stop(job->answer);
    else if (request->outcome.made_tokens == job->max_tokens)
        *stop = DECANT_STOP_MAX_TOKENS;
    else if (request->tokens.count > capacity)
        *stop = DECANT_STOP_CONTEXT_FULL;
    else
        return false;
    return true;
}

static bool ends_answer(const Request *request, int32_t token) {
    const Vocabulary *vocabulary = tokenizer_vocabulary(request->tokenizer);
    return token < vocabulary->count && vocabulary->tokens[token].ends_answer;
}

/* Gives the seconds since it was last called. */
static double lap(Request *request) {
    double start = request->since;
    request->since = monotonic_seconds();
    return start != 0 ? request->since - start : 0;
}

int32_t request_advance(Request *request, const float *logits, size_t capacity) {
    if (!request->outcome.made_tokens) request->outcome.read_seconds = lap(request);
    int32_t token = pick_token(request, logits);
    if (!failed(&request->err)) request->outcome.made_tokens++;
    if (failed(&request->err) || ends_answer(request, token)) {
        request_end(request, DECANT_STOP_END);
        return token;
    }

    (void)vec_push(&request->tokens, token, &request->err);
    report_token(request, logits, token);
    hand_over(request, stream_add(&request->stream, answer_piece(request->tokenizer, token)));
    decant_stop stop;
    if (find_stop(request, capacity, &stop)) request_end(request, stop);
    return token;
}

decant_outcome request_outcome(const Request *request) {
    decant_outcome outcome = request->outcome;
    if (request->is_done || request->since == 0) return outcome;
    double seconds = monotonic_seconds() - request->since;
    if (outcome.made_tokens)
        outcome.made_seconds = seconds;
    else
        outcome.read_seconds = seconds;
    return outcome;
}

void request_end(Request *request, decant_stop stop) {
    assert(!request->is_done);
    request->outcome = request_outcome(request);
    request->outcome.stop = stop;
    request->is_done = true;
    hand_over(request, stream_finish(&request->stream));
    if (request->job.answer && !failed(&request->err)) answer_end(request->job.answer, &request->err);
}
