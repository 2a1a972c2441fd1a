/* The embed command. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "items.h"

/* What llama.cpp divides by: nothing for -1, the largest value over 32760 for 0, and else the norm of that order. */
static double length_of(const float *vector, size_t size, int32_t order) {
    if (order < 0) return 1;
    double length = 0;
    for (size_t i = 0; i < size; i++)
        length = order ? length + pow(fabsf(vector[i]), order) : fmax(length, fabsf(vector[i]));
    if (length == 0) return 1;
    return order ? pow(length, 1.0 / order) : length / 32760;
}

static void print_vector(const float *vector, size_t size, int32_t order) {
    double length = length_of(vector, size, order);
    printf("[");
    for (size_t i = 0; i < size; i++)
        printf("%s%.9g", i ? ", " : "", (double)(float)(vector[i] / length));
    printf("]");
}

typedef struct {
    const Arguments *args;
    EmbedItems items;
    Tokens *tokens; /* of each item */
    decant_embedder *embedder;
    decant_tokenizer *tokenizer;
} EmbedJob;

/* Gives the rows after those of this text. */
static const float *print_embedding(const EmbedJob *job, const float *rows, size_t token_count) {
    bool pooled = decant_embedder_pooling(job->embedder) != DECANT_POOLING_NONE;
    size_t size = (size_t)decant_embedder_size(job->embedder);
    size_t count = pooled ? 1 : token_count;
    if (isatty(STDOUT_FILENO)) clear_progress();
    if (!pooled) fputs("[", stdout);
    for (size_t row = 0; row < count; row++) {
        if (row) fputs(", ", stdout);
        print_vector(rows + row * size, size, job->args->embed.normalize);
    }
    puts(pooled ? "" : "]");
    return rows + count * size;
}

static size_t capacity_of(const EmbedJob *job) { return (size_t)decant_embedder_capacity(job->embedder); }

/* `item` is NULL for --ids. */
static int embed_tokens(const EmbedJob *job, const Tokens *tokens, const EmbedItem *item) {
    decant_error error;
    float *rows = decant_embedder_embed(job->embedder, tokens->ids, tokens->count, &error);
    if (!rows)
        return report_at(item, tokens->count > capacity_of(job) ? " is too long without --truncate" : "", &error);
    print_embedding(job, rows, tokens->count);
    decant_free(rows);
    return ferror(stdout) ? cannot_write() : EXIT_DONE;
}

/* Returns whether any were cut off. */
static bool truncate_if_asked(const EmbedJob *job, Tokens *tokens) {
    if (!job->args->embed.truncate || tokens->count <= capacity_of(job)) return false;
    tokens->count = decant_tokenizer_truncate(job->tokenizer, tokens->ids, tokens->count, capacity_of(job));
    return true;
}

/* All are checked before the first is run, so that a long job does not fail near its end. */
static int encode_items(EmbedJob *job) {
    const EmbedItem *first_cut = NULL;
    size_t cut_count = 0;
    for (size_t i = 0; i < job->items.count; i++) {
        const EmbedItem *item = &job->items.at[i];
        Tokens *tokens = &job->tokens[i];
        decant_error error;
        tokens->ids = decant_tokenizer_encode(job->tokenizer, item->content.text, item->content.length, 0,
                                              &tokens->count, &error);
        if (!tokens->ids) return report_at(item, "", &error);
        if (truncate_if_asked(job, tokens)) {
            if (!first_cut) first_cut = item;
            cut_count++;
        }
        bool will_be_refused = !tokens->count || tokens->count > capacity_of(job);
        if (will_be_refused) return embed_tokens(job, tokens, item); /* for the library's words */
    }
    if (!first_cut) return EXIT_DONE;
    return complain(EXIT_DONE, "cut %zu of %zu texts to %zu tokens; the first is line %zu of %s", cut_count,
                    job->items.count, capacity_of(job), first_cut->line, first_cut->source);
}

enum { BATCH_TEXTS = 8, BATCH_TOKENS = 512 };

/* How many items go to the library at once, from that one on. */
static size_t batch_length(const EmbedJob *job, size_t first) {
    size_t most = job->items.count - first < BATCH_TEXTS ? job->items.count - first : BATCH_TEXTS;
    size_t tokens = 0;
    size_t count = 0;
    for (; count < most && tokens < BATCH_TOKENS; count++)
        tokens += job->tokens[first + count].count;
    return count;
}

/* This gives the results before the text that fails, and names that text's line. */
static int embed_one_by_one(const EmbedJob *job, size_t first, size_t count) {
    int status = EXIT_DONE;
    for (size_t i = first; i < first + count && !status; i++)
        status = embed_tokens(job, &job->tokens[i], &job->items.at[i]);
    return status;
}

static int embed_batch(const EmbedJob *job, size_t first, size_t count) {
    const int32_t *texts[BATCH_TEXTS];
    size_t lengths[BATCH_TEXTS];
    for (size_t i = 0; i < count; i++) {
        texts[i] = job->tokens[first + i].ids;
        lengths[i] = job->tokens[first + i].count;
    }
    float *vectors = decant_embedder_embed_batch(job->embedder, texts, lengths, count, NULL);
    if (!vectors) return embed_one_by_one(job, first, count);
    const float *rows = vectors;
    for (size_t i = 0; i < count; i++)
        rows = print_embedding(job, rows, lengths[i]);
    decant_free(vectors);
    return ferror(stdout) ? cannot_write() : EXIT_DONE;
}

static int embed_items(EmbedJob *job) {
    size_t count = job->items.count;
    if (!count) return EXIT_DONE;
    job->tokens = calloc(count, sizeof *job->tokens);
    if (!job->tokens) return out_of_memory();
    int status = encode_items(job);
    for (size_t first = 0; first < count && !status;) {
        size_t length = batch_length(job, first);
        show_progress(first, count);
        status = embed_batch(job, first, length);
        first += length;
    }
    clear_progress();
    for (size_t i = 0; i < count; i++)
        decant_free(job->tokens[i].ids);
    free(job->tokens);
    return status;
}

static int embed_ids(const EmbedJob *job, Tokens *ids) {
    if (truncate_if_asked(job, ids)) complain(EXIT_DONE, "cut the ids to %zu tokens", ids->count);
    return embed_tokens(job, ids, NULL);
}

static int load(EmbedJob *job, const decant_model *model) {
    decant_error error;
    job->embedder = decant_embedder_create(model, &job->args->options, &error);
    if (!job->embedder) return report(&error);
    if (job->args->ids && !job->args->embed.truncate) return EXIT_DONE;
    job->tokenizer = decant_tokenizer_create(model, &job->args->options, &error);
    return job->tokenizer ? EXIT_DONE : report(&error);
}

int command_embed(const decant_model *model, const Arguments *args) {
    EmbedJob job = {.args = args};
    Tokens ids = {0};
    int status = args->ids ? tokens_parse(&ids, args->ids) : items_read(&job.items, args);
    if (!status) status = load(&job, model);
    if (!status) status = args->ids ? embed_ids(&job, &ids) : embed_items(&job);
    decant_tokenizer_destroy(job.tokenizer);
    decant_embedder_destroy(job.embedder);
    items_free(&job.items);
    free(ids.ids);
    return status;
}
