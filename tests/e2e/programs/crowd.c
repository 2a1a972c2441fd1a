/* Many requests and sequences in one context: crowd MODEL CACHE_LIMIT
 * Prints each request's prompt and greedy answer as a line of ids, parted by a colon. */
#include <stdio.h>
#include <stdlib.h>

#include "decant.h"

enum { CLIENTS = 20, SHARED = 40, LONGEST = SHARED + CLIENTS, ANSWER = 30 };

typedef struct {
    decant_request *request;
    int32_t prompt[LONGEST], answer[ANSWER];
    size_t prompt_length, answer_length;
} Client;

static void check(const decant_error *error) {
    if (!error->status) return;
    fprintf(stderr, "%s\n", error->message);
    _Exit(1);
}

static bool keep_token(void *user, int32_t token) {
    Client *client = user;
    client->answer[client->answer_length++] = token;
    return true;
}

static void submit(decant_context *context, const decant_tokenizer *tokenizer, Client *client, size_t number) {
    client->prompt_length = SHARED + 1 + number;
    for (size_t i = 0; i < client->prompt_length; i++)
        client->prompt[i] = (int32_t)(i < SHARED ? 4 + i : 50 + number);
    decant_sampling greedy = {.size = sizeof greedy, .repeat_penalty = 1, .top_p = 1};
    decant_generation job = {.size = sizeof job,
                             .prompt = client->prompt,
                             .prompt_length = client->prompt_length,
                             .max_tokens = ANSWER,
                             .sampling = &greedy,
                             .user = client,
                             .on_token = keep_token};
    decant_error error;
    client->request = decant_context_submit(context, tokenizer, &job, &error);
    check(&error);
}

/* Two sequences that share a block write to it, and one goes back over tokens. */
static void feed_forks(decant_context *context, const int32_t *tokens) {
    decant_error error;
    decant_context_feed(context, tokens, 5, NULL, 0, &error);
    check(&error);
    int32_t fork = decant_sequence_fork(context, 0, 5, &error);
    check(&error);
    decant_segment segments[] = {{.sequence = 0, .tokens = tokens, .count = 2},
                                 {.sequence = fork, .undoable = 3, .tokens = tokens, .count = 4}};
    decant_batch batch = DECANT_BATCH_INIT;
    batch.segments = segments;
    batch.segment_count = 2;
    decant_context_run(context, &batch, &error);
    check(&error);
    if (decant_sequence_rewind(context, fork, 7) != 7) abort();
    decant_sequence_release(context, fork);
    decant_sequence_release(context, 0);
}

static void print_ids(const int32_t *ids, size_t count, const char *end) {
    for (size_t i = 0; i < count; i++)
        printf("%d ", ids[i]);
    fputs(end, stdout);
}

int main(int argc, char **argv) {
    static Client clients[CLIENTS], latecomer;
    if (argc != 3) return 2;
    decant_error error;
    decant_model *model = decant_model_open(argv[1], &error);
    check(&error);
    decant_tokenizer *tokenizer = decant_tokenizer_create(model, NULL, &error);
    check(&error);
    decant_options options = {.size = sizeof options,
                              .exact = true,
                              .threads = 2,
                              .parallel = CLIENTS,
                              .cache_limit = strtoul(argv[2], NULL, 10)};
    decant_context *context = decant_context_create(model, &options, &error);
    check(&error);

    for (size_t i = 0; i < CLIENTS; i++)
        submit(context, tokenizer, &clients[i], i);
    for (size_t step = 0; decant_context_pending(context); step++) {
        decant_context_step(context, NULL);
        if (step != 8) continue;
        decant_request_destroy(clients[1].request);
        clients[1].request = NULL;
    }
    feed_forks(context, clients[0].prompt);
    submit(context, tokenizer, &latecomer, 0);
    decant_context_step(context, NULL);
    decant_context_destroy(context);
    decant_request_destroy(latecomer.request);

    for (Client *client = clients; client < clients + CLIENTS; client++) {
        if (client->request) decant_request_outcome(client->request, NULL, &error);
        check(&error);
        decant_request_destroy(client->request);
        print_ids(client->prompt, client->prompt_length, ":");
        print_ids(client->answer, client->answer_length, "\n");
    }
    decant_tokenizer_destroy(tokenizer);
    decant_model_close(model);
    return 0;
}
