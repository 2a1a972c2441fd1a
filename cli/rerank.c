/* The rerank command. */
#include <stdlib.h>

#include "items.h"
#include "json/any_json.h"

typedef struct {
    size_t index; /* of its document */
    Tokens tokens;
    float score;
} Pair;

typedef struct {
    const Arguments *args;
    Input query;
    EmbedItems documents;
    Pair *pairs; /* one for each that is no blank line */
    size_t pair_count;
    decant_reranker *reranker;
} RerankJob;

static size_t capacity_of(const RerankJob *job) { return (size_t)decant_reranker_capacity(job->reranker); }

static const EmbedItem *document_of(const RerankJob *job, const Pair *pair) { return &job->documents.at[pair->index]; }

/* ---- Scoring ---- */

static int score_alone(const RerankJob *job, Pair *pair) {
    const int32_t *ids = pair->tokens.ids;
    decant_error error;
    float *score = decant_reranker_score(job->reranker, &ids, &pair->tokens.count, 1, &error);
    if (!score) {
        bool needs_flag = pair->tokens.count > capacity_of(job) && !job->args->embed.truncate;
        return report_at(document_of(job, pair), needs_flag ? " is too long with the query, without --truncate" : "",
                         &error);
    }
    pair->score = *score;
    decant_free(score);
    return EXIT_DONE;
}

enum { BATCH_PAIRS = 8 };

/* After a failure they go one by one, so that the message names the line. */
static int score_batch(const RerankJob *job, Pair *pairs, size_t count) {
    const int32_t *ids[BATCH_PAIRS];
    size_t lengths[BATCH_PAIRS];
    for (size_t i = 0; i < count; i++) {
        ids[i] = pairs[i].tokens.ids;
        lengths[i] = pairs[i].tokens.count;
    }
    float *scores = decant_reranker_score(job->reranker, ids, lengths, count, NULL);
    int status = EXIT_DONE;
    for (size_t i = 0; i < count && !status; i++) {
        if (scores)
            pairs[i].score = scores[i];
        else
            status = score_alone(job, &pairs[i]);
    }
    decant_free(scores);
    return status;
}

static int score_pairs(const RerankJob *job) {
    size_t count = job->pair_count;
    int status = EXIT_DONE;
    for (size_t first = 0; first < count && !status; first += BATCH_PAIRS) {
        show_progress(first, count);
        status = score_batch(job, &job->pairs[first], count - first < BATCH_PAIRS ? count - first : BATCH_PAIRS);
    }
    clear_progress();
    return status;
}

/* ---- Encoding ---- */

static int encode(const RerankJob *job, Pair *pair, bool truncate) {
    const EmbedItem *document = document_of(job, pair);
    decant_error error;
    decant_free(pair->tokens.ids);
    pair->tokens.ids = decant_reranker_encode(job->reranker, job->query.text, job->query.length, document->content.text,
                                              document->content.length, truncate, &pair->tokens.count, &error);
    return pair->tokens.ids ? EXIT_DONE : report_at(document, "", &error);
}

/* All are checked before the first is run, so that a long job does not fail near its end. */
static int encode_pairs(const RerankJob *job) {
    const EmbedItem *first_cut = NULL;
    size_t cut_count = 0;
    for (size_t i = 0; i < job->pair_count; i++) {
        Pair *pair = &job->pairs[i];
        int status = encode(job, pair, false);
        if (!status && job->args->embed.truncate && pair->tokens.count > capacity_of(job)) {
            if (!first_cut) first_cut = document_of(job, pair);
            cut_count++;
            status = encode(job, pair, true);
        }
        if (status) return status;
        if (pair->tokens.count > capacity_of(job)) return score_alone(job, pair); /* for the library's words */
    }
    if (!first_cut) return EXIT_DONE;
    return complain(EXIT_DONE, "cut %zu of %zu pairs to %zu tokens; the first is line %zu of %s", cut_count,
                    job->pair_count, capacity_of(job), first_cut->line, first_cut->source);
}

/* ---- Printing ---- */

static int best_first(const void *left, const void *right) {
    const Pair *a = left, *b = right;
    if (a->score != b->score) return a->score > b->score ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static int print_pair(const RerankJob *job, const Pair *pair) {
    const Input *content = &document_of(job, pair)->content;
    json_t *text = json_stringn_nocheck(content->text, content->length);
    char *quoted = text ? any_json_dump(text) : NULL;
    json_decref(text);
    if (!quoted) return out_of_memory();
    printf("{\"index\": %zu, \"score\": %.9g, \"text\": %s}\n", pair->index, (double)pair->score, quoted);
    free(quoted);
    return ferror(stdout) ? cannot_write() : EXIT_DONE;
}

static int print_ranking(const RerankJob *job) {
    size_t count = job->pair_count;
    qsort(job->pairs, count, sizeof *job->pairs, best_first);
    size_t top_n = (size_t)job->args->embed.top_n;
    if (top_n && top_n < count) count = top_n;
    int status = EXIT_DONE;
    for (size_t i = 0; i < count && !status; i++)
        status = print_pair(job, &job->pairs[i]);
    return status;
}

/* ---- The command ---- */

/* A model would score a blank line all the same, and perhaps above a document. */
static void list_pairs(RerankJob *job) {
    for (size_t i = 0; i < job->documents.count; i++) {
        const EmbedItem *document = &job->documents.at[i];
        if (document->is_record || !is_blank(&document->content)) job->pairs[job->pair_count++].index = i;
    }
}

static int rerank(RerankJob *job) {
    if (!job->documents.count) return EXIT_DONE;
    job->pairs = calloc(job->documents.count, sizeof *job->pairs);
    if (!job->pairs) return out_of_memory();
    list_pairs(job);
    int status = encode_pairs(job);
    if (!status) status = score_pairs(job);
    if (!status) status = print_ranking(job);
    for (size_t i = 0; i < job->pair_count; i++)
        decant_free(job->pairs[i].tokens.ids);
    free(job->pairs);
    return status;
}

static int load(RerankJob *job, const decant_model *model) {
    decant_error error;
    job->reranker = decant_reranker_create(model, &job->args->options, &error);
    return job->reranker ? EXIT_DONE : report(&error);
}

int command_rerank(const decant_model *model, const Arguments *args) {
    RerankJob job = {.args = args};
    int status = input_complete(&job.query, args);
    if (!status) status = items_read_file(&job.documents, args);
    if (!status) status = load(&job, model);
    if (!status) status = rerank(&job);
    decant_reranker_destroy(job.reranker);
    items_free(&job.documents);
    free(job.query.text);
    return status;
}
