/* Making an answer: reading what is new of the prompt, then picking token after token. */
#include <math.h>
#include <time.h>

#include "base/options.h"
#include "model/context.h"
#include "model/sampler.h"
#include "model/stream.h"
#include "tokenizer/tokenizer.h"

/* A template often rewrites the opening of an answer once that is history, as when it drops "<think>". So a recurrent
 * model's mark lies this far before the end of the prompt. */
enum { MARK_MARGIN = 16 };

typedef struct {
    decant_context *context;
    const Tokenizer *tokenizer;
    decant_generation job;
    decant_outcome outcome;
    Sampler sampler;
    Stream stream;
    VEC(int32_t) suppressed; /* tokens that the file says must never be picked */
    float *logits;
    bool stopped_by_caller;
    Error *err;
} Answer;

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static bool prepare(Answer *a) {
    const decant_generation *job = &a->job;
    if (!job->prompt || !job->prompt_length) return fail(a->err, DECANT_BAD_ARGUMENT, "the prompt has no tokens");
    for (size_t i = 0; i < job->stop_count; i++)
        if (!job->stops || !job->stops[i] || !*job->stops[i])
            return fail(a->err, DECANT_BAD_ARGUMENT, "a stop string must not be empty");
    a->stream = stream_make(job->stops, job->stop_count, a->err);

    const Vocabulary *vocabulary = tokenizer_vocabulary(a->tokenizer);
    int32_t width = a->context->facts.vocabulary_size;
    for (int32_t token = 0; token < MIN(width, vocabulary->count); token++)
        if (vocabulary->tokens[token].suppressed) (void)vec_push(&a->suppressed, token, a->err);
    a->logits = heap_array((size_t)width, sizeof *a->logits, a->err);
    return sampler_init(&a->sampler, a->context->model, job->sampling, (size_t)width, a->err) &&
           model_check_tokens(&a->context->facts, 0, job->prompt, job->prompt_length, a->err);
}

static bool step(Answer *a, const int32_t *tokens, size_t count, bool with_logits) {
    a->stopped_by_caller = a->job.cancelled && a->job.cancelled(a->job.user);
    return !a->stopped_by_caller && context_feed(a->context, tokens, count, a->logits, with_logits, a->err);
}

/* The last token is always run, for its logits. */
static bool read_prompt(Answer *a) {
    decant_context *context = a->context;
    const int32_t *prompt = a->job.prompt;
    size_t length = a->job.prompt_length, shared = 0;
    while (shared < MIN(context->tokens.count, length - 1) && context->tokens.at[shared] == prompt[shared]) shared++;
    if (!context_rewind(context, shared, a->err)) return false;
    a->outcome.reused_tokens = context->tokens.count;

    size_t mark = engine_needs_marks(context->engine) && length > MARK_MARGIN ? length - MARK_MARGIN : 0;
    for (size_t at = context->tokens.count, end; at < length; at = end) {
        if (mark && at == mark && !engine_mark(context->engine, mark, a->err)) return false;
        end = MIN(at + CHUNK_TOKENS, at < mark ? mark : length);
        if (!step(a, prompt + at, end - at, end == length)) return false;
        a->outcome.read_tokens += end - at;
    }
    return true;
}

static void hand_over(Answer *a, Str text) {
    if (text.length && a->job.on_text && !a->stopped_by_caller && !failed(a->err))
        a->stopped_by_caller = !a->job.on_text(a->job.user, text.data, text.length);
}

static decant_stop make_tokens(Answer *a) {
    const Vocabulary *vocabulary = tokenizer_vocabulary(a->tokenizer);
    const decant_context *context = a->context;
    int32_t token;
    do {
        for (size_t i = 0; i < a->suppressed.count; i++) a->logits[a->suppressed.at[i]] = -INFINITY;
        token = sampler_pick(&a->sampler, a->logits, context->tokens.at, context->tokens.count, a->err);
        a->outcome.made_tokens++;
        if (failed(a->err) || (token < vocabulary->count && vocabulary->tokens[token].ends_answer))
            return DECANT_STOP_END;

        Str piece;
        piece.data = decant_tokenizer_piece(a->tokenizer, token, &piece.length);
        a->stopped_by_caller = a->job.on_token && !a->job.on_token(a->job.user, token);
        hand_over(a, stream_add(&a->stream, piece));
        if (a->stopped_by_caller || failed(a->err)) break;
        if (a->stream.stopped) return DECANT_STOP_TEXT;
        if (a->outcome.made_tokens == a->job.max_tokens) return DECANT_STOP_MAX_TOKENS;
        if (context->tokens.count == (size_t)context->facts.context_length) return DECANT_STOP_CONTEXT_FULL;
    } while (step(a, &token, 1, true));
    return DECANT_STOP_CALLER;
}

static void generate(Answer *a) {
    a->outcome.seed = a->sampler.settings.seed;
    double start = seconds_now();
    bool read = read_prompt(a);
    a->outcome.read_seconds = seconds_now() - start;
    a->outcome.stop = read ? make_tokens(a) : DECANT_STOP_CALLER;
    hand_over(a, stream_finish(&a->stream));
    a->outcome.made_seconds = seconds_now() - start - a->outcome.read_seconds;
}

decant_status decant_context_generate(decant_context *context, const decant_tokenizer *tokenizer,
                                      const decant_generation *generation, decant_outcome *outcome,
                                      decant_error *error) {
    Answer a = {context, tokenizer, .err = ERROR_BEGIN(error)};
    if (struct_import(&a.job, sizeof a.job, generation, generation->size, a.err) && prepare(&a)) generate(&a);
    if (outcome) {
        a.outcome.size = outcome->size;
        memcpy(outcome, &a.outcome, MIN(sizeof a.outcome, a.outcome.size));
    }
    sampler_free(&a.sampler);
    stream_free(&a.stream);
    free(a.suppressed.at);
    free(a.logits);
    return model_blame(context->model, a.err);
}
