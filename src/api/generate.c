/* Making an answer: reading what is new of the prompt, then picking token after token. */
#include <time.h>

#include "answer/formats.h"
#include "api/answer.h"
#include "api/context.h"
#include "base/options.h"
#include "generate/logprobs.h"
#include "generate/sampler.h"
#include "generate/stream.h"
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
    Logprobs logprobs; /* only with on_logprobs */
    uint32_t *mask;    /* only with fill_mask */
    float *logits;
    bool stopped_by_caller;
    Error *err;
} Generator;

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static bool prepare_picking(Generator *g) {
    const decant_generation *job = &g->job;
    const Metadata *meta = &g->context->model->file.meta;
    size_t width = (size_t)g->context->facts.vocabulary_size;
    if (!sampler_init(&g->sampler, job->sampling, meta, tokenizer_vocabulary(g->tokenizer), width, g->err))
        return false;
    if (job->on_logprobs && !logprobs_init(&g->logprobs, width, job->top_logprobs, g->err)) return false;
    if (job->fill_mask) g->mask = heap_array(mask_word_count(width), sizeof *g->mask, g->err);
    g->logits = heap_array(width, sizeof *g->logits, g->err);
    return !failed(g->err);
}

static bool prepare(Generator *g, const decant_generation *generation) {
    if (!struct_import(&g->job, sizeof g->job, generation, generation->size, g->err)) return false;
    const decant_generation *job = &g->job;
    if (!job->prompt || !job->prompt_length) return fail(g->err, DECANT_BAD_ARGUMENT, "the prompt has no tokens");
    if (!stream_check_stops(job->stops, job->stop_count, g->err)) return false;
    if (job->answer && !answer_check_open(job->answer, g->err)) return false;
    g->stream = stream_make(job->stops, job->stop_count, g->err);
    if (!prepare_picking(g)) return false;
    return model_check_tokens(&g->context->facts, 0, job->prompt, job->prompt_length, g->err);
}

static bool step(Generator *g, const int32_t *tokens, size_t count, bool with_logits) {
    g->stopped_by_caller = g->job.cancelled && g->job.cancelled(g->job.user);
    if (g->stopped_by_caller) return false;
    return context_feed(g->context, tokens, count, g->logits, with_logits, g->err);
}

/* The last token is always run, for its logits. */
static bool read_prompt(Generator *g) {
    decant_context *context = g->context;
    const int32_t *prompt = g->job.prompt;
    size_t length = g->job.prompt_length;
    size_t shared = 0;
    while (shared < MIN(context->tokens.count, length - 1) && context->tokens.at[shared] == prompt[shared])
        shared++;
    if (!context_rewind(context, shared, g->err)) return false;
    g->outcome.reused_tokens = context->tokens.count;

    size_t mark = engine_needs_marks(context->engine) && length > MARK_MARGIN ? length - MARK_MARGIN : 0;
    size_t at = context->tokens.count;
    while (at < length) {
        if (mark && at == mark && !engine_mark(context->engine, mark, g->err)) return false;
        size_t end = MIN(at + CHUNK_TOKENS, at < mark ? mark : length);
        if (!step(g, prompt + at, end - at, end == length)) return false;
        g->outcome.read_tokens += end - at;
        at = end;
    }
    return true;
}

static void hand_over(Generator *g, Str text) {
    if (!text.length || failed(g->err)) return;
    if (g->job.answer) answer_add(g->job.answer, text, g->err);
    if (g->job.on_text && !g->stopped_by_caller)
        g->stopped_by_caller = !g->job.on_text(g->job.user, text.data, text.length);
}

/* NULL if the caller allows every token at this step. */
static const uint32_t *ask_for_mask(Generator *g) {
    if (!g->job.fill_mask) return NULL;
    size_t word_count = mask_word_count(g->sampler.width);
    memset(g->mask, 0, word_count * sizeof *g->mask);
    bool applies = g->job.fill_mask(g->job.user, g->mask, word_count);
    return applies ? g->mask : NULL;
}

static int32_t pick_token(Generator *g) {
    SamplerInput input = {
        .logits = g->logits,
        .tokens = g->context->tokens.at,
        .token_count = g->context->tokens.count,
        .mask = ask_for_mask(g),
    };
    return sampler_pick(&g->sampler, &input, g->err);
}

static void report_token(Generator *g, int32_t token) {
    if (g->job.on_logprobs) {
        Logprobs *logprobs = &g->logprobs;
        logprobs_compute(logprobs, g->logits, token);
        g->job.on_logprobs(g->job.user, token, logprobs->picked, logprobs->top, logprobs->top_count);
    }
    if (g->job.on_token) g->stopped_by_caller = !g->job.on_token(g->job.user, token);
}

static decant_stop make_tokens(Generator *g) {
    const Vocabulary *vocabulary = tokenizer_vocabulary(g->tokenizer);
    const decant_context *context = g->context;
    int32_t token;
    do {
        token = pick_token(g);
        if (failed(g->err)) return DECANT_STOP_END;
        g->outcome.made_tokens++;
        if (token < vocabulary->count && vocabulary->tokens[token].ends_answer) return DECANT_STOP_END;

        report_token(g, token);
        hand_over(g, stream_add(&g->stream, answer_piece(g->tokenizer, token)));
        if (g->stopped_by_caller || failed(g->err)) break;
        if (g->stream.stopped) return DECANT_STOP_TEXT;
        if (g->job.answer && decant_answer_stopped(g->job.answer)) return answer_stop(g->job.answer);
        if (g->outcome.made_tokens == g->job.max_tokens) return DECANT_STOP_MAX_TOKENS;
        if (context->tokens.count == (size_t)context->facts.context_length) return DECANT_STOP_CONTEXT_FULL;
    } while (step(g, &token, 1, true));
    return DECANT_STOP_CALLER;
}

static void generate(Generator *g) {
    g->outcome.seed = g->sampler.settings.seed;
    double start = seconds_now();
    bool read = read_prompt(g);
    g->outcome.read_seconds = seconds_now() - start;
    g->outcome.stop = read ? make_tokens(g) : DECANT_STOP_CALLER;
    hand_over(g, stream_finish(&g->stream));
    if (g->job.answer && !failed(g->err)) answer_end(g->job.answer, g->err);
    g->outcome.made_seconds = seconds_now() - start - g->outcome.read_seconds;
}

decant_status decant_context_generate(decant_context *context, const decant_tokenizer *tokenizer,
                                      const decant_generation *generation, decant_outcome *outcome,
                                      decant_error *error) {
    Generator g = {.context = context, .tokenizer = tokenizer, .err = ERROR_BEGIN(error)};
    if (prepare(&g, generation)) generate(&g);
    if (outcome) {
        g.outcome.size = outcome->size;
        memcpy(outcome, &g.outcome, MIN(sizeof g.outcome, g.outcome.size));
    }
    sampler_free(&g.sampler);
    stream_free(&g.stream);
    logprobs_free(&g.logprobs);
    free(g.mask);
    free(g.logits);
    return model_blame(context->model, g.err);
}

void decant_sampling_defaults(const decant_model *model, decant_sampling *sampling) {
    decant_sampling ours = sampling_defaults(&model->file.meta);
    ours.size = sampling->size;
    memcpy(sampling, &ours, MIN(sizeof ours, ours.size));
}
