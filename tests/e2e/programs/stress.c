/* The library in a long-lived program. Link it with LeakSanitizer.
 *   stress threads MODEL N   two contexts of one model give N answers each, at once, and must give what they do alone
 *   stress cycles MODEL N    opens, generates and closes N times, and prints what the process holds after each */
#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decant.h"

size_t __sanitizer_get_current_allocated_bytes(void);

/* Now and then TBB ends with one of these still held by a worker. If they piled up, the heap's size would show it. */
const char *__lsan_default_suppressions(void) {
    return "leak:__TBB_internal_allocate_binding_handler\nleak:tbb::detail::r1::observe\n";
}

enum { ANSWER_TOKENS = 12, MOST_LOGITS = 256 };

typedef struct {
    size_t count;
    int32_t tokens[ANSWER_TOKENS];
    float logits[MOST_LOGITS]; /* of a token after them */
} Answer;

typedef struct {
    const decant_model *model;
    const decant_tokenizer *tokenizer;
    const char *text;
    long rounds, differences;
    Answer alone;
} Speaker;

static void check(const decant_error *error) {
    if (!error->status) return;
    fprintf(stderr, "%s\n", error->message);
    _Exit(1);
}

static bool keep_token(void *user, int32_t token) {
    Answer *answer = user;
    answer->tokens[answer->count++] = token;
    return true;
}

static Answer speak(const Speaker *speaker) {
    decant_error error;
    decant_options options = DECANT_OPTIONS_INIT;
    options.threads = 2;
    decant_context *context = decant_context_create(speaker->model, &options, &error);
    check(&error);
    if (decant_context_vocabulary_size(context) > MOST_LOGITS) abort();

    decant_sampling sampling = {.size = sizeof sampling};
    decant_sampling_defaults(speaker->model, &sampling);
    sampling.seed = 1;
    Answer answer = {0};
    decant_generation job = {sizeof job, .max_tokens = ANSWER_TOKENS, .sampling = &sampling, .user = &answer,
                             .on_token = keep_token};
    int32_t *prompt = decant_tokenizer_encode(speaker->tokenizer, speaker->text, strlen(speaker->text), 0,
                                              &job.prompt_length, &error);
    check(&error);
    job.prompt = prompt;
    decant_context_generate(context, speaker->tokenizer, &job, NULL, &error);
    check(&error);
    decant_context_feed(context, prompt, 1, answer.logits, 1, &error);
    check(&error);
    decant_free(prompt);
    decant_context_destroy(context);
    return answer;
}

static void *keep_speaking(void *user) {
    Speaker *speaker = user;
    for (long i = 0; i < speaker->rounds; i++) {
        Answer answer = speak(speaker);
        speaker->differences += memcmp(&answer, &speaker->alone, sizeof answer) != 0;
    }
    return NULL;
}

static void run_threads(Speaker first, long rounds) {
    Speaker speakers[2] = {first, first};
    speakers[1].text = "12 b 12 A ab a a b";
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        speakers[i].alone = speak(&speakers[i]), speakers[i].rounds = rounds;
    for (int i = 0; i < 2; i++)
        if (pthread_create(&threads[i], NULL, keep_speaking, &speakers[i])) abort();
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    printf("{\"tokens\": [%zu, %zu], \"alike\": %d, \"differences\": %ld}\n", speakers[0].alone.count,
           speakers[1].alone.count, !memcmp(&speakers[0].alone, &speakers[1].alone, sizeof(Answer)),
           speakers[0].differences + speakers[1].differences);
}

static int count_entries(const char *folder) {
    DIR *listing = opendir(folder);
    int count = 0;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

static void print_holdings(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    int mappings = 0, of_models = 0;
    for (char line[4096]; fgets(line, sizeof line, maps); mappings++)
        of_models += strstr(line, ".gguf") != NULL;
    fclose(maps);
    printf("{\"heap\": %zu, \"files\": %d, \"threads\": %d, \"mappings\": %d, \"models\": %d}\n",
           __sanitizer_get_current_allocated_bytes(), count_entries("/proc/self/fd"), count_entries("/proc/self/task"),
           mappings, of_models);
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    bool threads = !strcmp(argv[1], "threads");
    long count = strtol(argv[3], NULL, 10);
    for (long i = 0; i < (threads ? 1 : count); i++) {
        decant_error error;
        decant_model *model = decant_model_open(argv[2], &error);
        decant_tokenizer *tokenizer = model ? decant_tokenizer_create(model, NULL, &error) : NULL;
        check(&error);
        Speaker speaker = {model, tokenizer, .text = "a ab b"};
        if (threads)
            run_threads(speaker, count);
        else
            speak(&speaker);
        decant_tokenizer_destroy(tokenizer);
        decant_model_close(model);
        if (!threads) print_holdings();
    }
    return 0;
}
