#include <math.h>

#include "talk.h"

static decant_sampling sampling_of(const decant_model *model, const Arguments *args) {
    decant_sampling given = args->sampling;
    decant_sampling s = {.size = sizeof s};
    decant_sampling_defaults(model, &s);
    if (!isnan(given.repeat_penalty)) s.repeat_penalty = given.repeat_penalty;
    if (given.repeat_last_n != NOT_GIVEN) s.repeat_last_n = given.repeat_last_n;
    if (given.top_k != NOT_GIVEN) s.top_k = given.top_k;
    if (!isnan(given.top_p)) s.top_p = given.top_p;
    if (!isnan(given.min_p)) s.min_p = given.min_p;
    if (!isnan(given.temperature)) s.temperature = given.temperature;
    s.seed = given.seed;
    s.presence_penalty = given.presence_penalty;
    s.frequency_penalty = given.frequency_penalty;
    s.logit_biases = args->logit_biases.at;
    s.logit_bias_count = args->logit_biases.count;
    return s;
}

static int create_context(Speaker *speaker, bool takes_images) {
    decant_options options = speaker->args->options;
    options.draft_model = speaker->draft_model;
    options.takes_images = takes_images;
    if (speaker->context) options.notice = NULL; /* the first has given them */
    decant_error error;
    decant_context *context = decant_context_create(speaker->model, &options, &error);
    if (!context) return report(&error);
    decant_context_destroy(speaker->context);
    speaker->context = context;
    speaker->takes_images = takes_images;
    return EXIT_DONE;
}

/* The context comes first: an unsupported architecture matters more than its tokenizer. */
int speaker_open(Speaker *speaker, const decant_model *model, const Arguments *args) {
    decant_error error;
    speaker->model = model;
    speaker->args = args;
    speaker->sampling = sampling_of(model, args);
    if (args->draft_model) {
        int status = open_model(args->draft_model, &args->hub, NULL, &speaker->draft_model);
        if (status) return status;
    }
    int status = create_context(speaker, args->mmproj || args->images.count);
    if (status) return status;
    speaker->tokenizer = decant_tokenizer_create(model, &args->options, &error);
    if (!speaker->tokenizer) return report(&error);
    return viewer_open(&speaker->viewer, model, args);
}

void speaker_close(Speaker *speaker) {
    viewer_close(&speaker->viewer);
    decant_tokenizer_destroy(speaker->tokenizer);
    decant_context_destroy(speaker->context);
    decant_model_close(speaker->draft_model);
}

/* A chat that began with text alone gets a new context, which reads the earlier turns again. */
int speaker_show(Speaker *speaker, const char *path, Conversation *conversation) {
    decant_image *image = NULL;
    int status = viewer_load(&speaker->viewer, path, &image);
    if (!status && !speaker->takes_images) status = create_context(speaker, true);
    if (!status) return conversation_attach(conversation, image);
    decant_image_destroy(image);
    return status;
}

int speaker_show_flagged(Speaker *speaker, Conversation *conversation) {
    const Texts *paths = &speaker->args->images;
    int status = EXIT_DONE;
    for (size_t i = 0; i < paths->count && !status; i++)
        status = speaker_show(speaker, paths->at[i], conversation);
    return status;
}

static double rate(size_t tokens, double seconds) { return seconds > 0 ? (double)tokens / seconds : 0; }

/* An answer's first token comes of reading the prompt, so it is no part of the answer's rate. */
static void print_timings(const decant_outcome *o, bool is_random) {
    fprintf(stderr, "[prompt: %zu tokens cached, %zu read at %.1f/s | answer: %zu tokens at %.1f/s", o->reused_tokens,
            o->read_tokens, rate(o->read_tokens, o->read_seconds), o->made_tokens,
            rate(o->made_tokens ? o->made_tokens - 1 : 0, o->made_seconds));
    if (o->drafted_tokens)
        fprintf(stderr, " | drafts: %zu of %zu accepted, %.0f%%", o->accepted_tokens, o->drafted_tokens,
                100 * (double)o->accepted_tokens / (double)o->drafted_tokens);
    if (is_random) fprintf(stderr, " | seed %u", o->seed);
    fputs("]\n", stderr);
}

/* `generation` says where the answer goes. `printer` is NULL if that is nowhere to be seen. */
static int generate(const Speaker *speaker, const Tokens *prompt, decant_generation generation, Printer *printer,
                    decant_outcome *outcome) {
    const Arguments *args = speaker->args;
    *outcome = (decant_outcome){.size = sizeof *outcome, .stop = DECANT_STOP_MAX_TOKENS};
    if (args->verbose_prompt) tokens_print(prompt, stderr);
    if (!prompt->count)
        return complain(EXIT_FAILED, "the prompt is empty, and this model has no BOS token to start from");
    if (!args->predict) return EXIT_DONE;
    generation.size = sizeof generation;
    generation.prompt = prompt->ids;
    generation.prompt_length = prompt->count;
    generation.max_tokens = args->predict < 0 ? 0 : (size_t)args->predict;
    generation.sampling = &speaker->sampling;
    generation.stops = args->stops.at;
    generation.stop_count = args->stops.count;
    generation.cancelled = speaker->cancelled;
    decant_error error;
    if (decant_context_generate(speaker->context, speaker->tokenizer, &generation, outcome, &error))
        return report(&error);
    if (printer) {
        int status = printer_end(printer);
        if (status) return status;
    }
    if (outcome->stop == DECANT_STOP_CONTEXT_FULL)
        complain(EXIT_DONE, "stopped, as the context of %d tokens is full; -c sets its length",
                 decant_context_capacity(speaker->context));
    if (!args->no_timings) print_timings(outcome, speaker->sampling.temperature > 0);
    return EXIT_DONE;
}

int speaker_continue(const Speaker *speaker, const Tokens *prompt) {
    Printer printer = {0};
    decant_outcome outcome;
    decant_generation generation = {.user = &printer, .on_text = printer_print_text};
    return generate(speaker, prompt, generation, &printer, &outcome);
}

static int take_message(decant_answer *answer, json_t **message) {
    decant_error error;
    char *text = decant_answer_finish(answer, &error);
    if (!text) return report(&error);
    *message = json_loads(text, JSON_ALLOW_NUL, NULL);
    decant_free(text);
    if (!*message) return out_of_memory();
    return EXIT_DONE;
}

int speaker_answer(const Speaker *speaker, const Conversation *conversation, Reply *reply) {
    bool streams = !speaker->args->json;
    Tokens prompt = {0};
    Printer printer = {0};
    decant_answer_options options = printer_options(&printer);
    decant_generation generation = {.images = (const decant_image *const *)conversation->images,
                                    .image_count = conversation_image_parts(conversation)};
    int status = conversation_encode(conversation, speaker->tokenizer, speaker->args->verbose_prompt, &prompt);
    if (!status)
        status = conversation_await(conversation, speaker->tokenizer, streams ? &options : NULL, &generation.answer);
    if (!status) status = generate(speaker, &prompt, generation, streams ? &printer : NULL, &reply->outcome);
    if (!status) status = take_message(generation.answer, &reply->message);
    reply->prompt_tokens = prompt.count;
    decant_answer_destroy(generation.answer);
    decant_free(prompt.ids);
    return status;
}
