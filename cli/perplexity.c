/* The perplexity command. As llama.cpp does, it cuts the text into chunks as long as the context, runs each by itself,
 * and scores the second half of each. */
#include <math.h>
#include <stdlib.h>

#include "cli.h"

enum { DEFAULT_CONTEXT = 512, STEP = 128 /* rows of logits in memory at once */ };

typedef struct {
    decant_context *context;
    float *logits;
    size_t width;        /* of a row of logits */
    size_t count;        /* of the tokens scored */
    double sum, squares; /* of each token's negative log-likelihood */
} Scorer;

static void score(Scorer *scorer, const float *logits, int32_t next) {
    float largest = logits[0];
    for (size_t i = 1; i < scorer->width; i++)
        largest = logits[i] > largest ? logits[i] : largest;
    double total = 0;
    for (size_t i = 0; i < scorer->width; i++)
        total += expf(logits[i] - largest);
    double loss = log(total) + largest - logits[next];
    scorer->sum += loss;
    scorer->squares += loss * loss;
    scorer->count++;
}

/* The last token is fed too, which checks that it is in the vocabulary. */
static bool score_chunk(Scorer *scorer, const int32_t *ids, size_t length, decant_error *error) {
    if (decant_context_reset(scorer->context, error)) return false;
    if (decant_context_feed(scorer->context, ids, length / 2, NULL, 0, error)) return false;
    for (size_t at = length / 2; at < length; at += STEP) {
        size_t count = length - at < STEP ? length - at : STEP;
        if (decant_context_feed(scorer->context, ids + at, count, scorer->logits, count, error)) return false;
        for (size_t i = 0; i < count && at + i + 1 < length; i++) {
            int32_t next = ids[at + i + 1];
            if ((size_t)next < scorer->width) score(scorer, scorer->logits + i * scorer->width, next);
        }
    }
    return true;
}

/* If the text was given a BOS, each chunk starts with one. */
static int score_text(Scorer *scorer, const Tokens *tokens, bool has_bos, const Arguments *args) {
    size_t length = (size_t)decant_context_capacity(scorer->context);
    size_t chunks = tokens->count / length;
    if (length < 3) return complain(EXIT_USAGE, "a context of %zu tokens has none to score; raise -c", length);
    if (chunks < 2)
        return complain(EXIT_FAILED,
                        "the text has %zu tokens, but a context of %zu needs %zu; use more text, or lower -c",
                        tokens->count, length, 2 * length);
    if (args->chunks > 0 && (size_t)args->chunks < chunks) chunks = (size_t)args->chunks;
    decant_error error;
    for (size_t chunk = 0; chunk < chunks; chunk++) {
        if (has_bos) tokens->ids[chunk * length] = tokens->ids[0];
        if (!score_chunk(scorer, tokens->ids + chunk * length, length, &error)) return report(&error);
        show_progress(chunk + 1, chunks);
    }
    double count = (double)scorer->count;
    double mean = scorer->sum / count;
    if (!isfinite(exp(mean)))
        return complain(EXIT_FAILED,
                        "%s: the perplexity is not finite, as the model rules out tokens of the text; use another "
                        "text, or another model",
                        args->operand);
    printf("%.4f\n", exp(mean));
    double spread = sqrt(fmax(scorer->squares / count - mean * mean, 0) / fmax(count - 1, 1));
    return complain(EXIT_DONE, "%zu tokens scored in %zu chunks, with a standard error of %.4f", scorer->count, chunks,
                    spread * exp(mean));
}

static int measure(Scorer *scorer, const decant_tokenizer *tokenizer, const Arguments *args) {
    Arguments plain = *args;
    plain.no_parse_special = true;
    Input input = {0};
    Tokens tokens = {0};
    Tokens frame = {0}; /* what an empty text is given */
    int status = input_read(&input, NULL, args->prompt_file);
    if (!status) status = input_complete(&input, args);
    if (!status) status = tokens_encode(&tokens, tokenizer, input.text, input.length, &plain);
    if (!status) status = tokens_encode(&frame, tokenizer, "", 0, &plain);
    if (!status) status = score_text(scorer, &tokens, frame.count && frame.ids[0] == tokens.ids[0], args);
    free(input.text);
    decant_free(tokens.ids);
    decant_free(frame.ids);
    return status;
}

static int run_scorer(Scorer *scorer, const decant_tokenizer *tokenizer, const Arguments *args) {
    scorer->width = (size_t)decant_context_vocabulary_size(scorer->context);
    scorer->logits = calloc(STEP * scorer->width, sizeof *scorer->logits);
    if (!scorer->logits) return out_of_memory();
    return measure(scorer, tokenizer, args);
}

int command_perplexity(const decant_model *model, const Arguments *args) {
    decant_options options = args->options;
    if (!options.context_length) options.context_length = DEFAULT_CONTEXT;
    decant_error error;
    Scorer scorer = {.context = decant_context_create(model, &options, &error)};
    if (!scorer.context) return report(&error);
    decant_tokenizer *tokenizer = decant_tokenizer_create(model, &options, &error);
    int status;
    if (tokenizer)
        status = run_scorer(&scorer, tokenizer, args);
    else
        status = report(&error);
    free(scorer.logits);
    decant_tokenizer_destroy(tokenizer);
    decant_context_destroy(scorer.context);
    return status;
}
