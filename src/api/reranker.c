/* Scores for pairs of a query and a document. A reranker is an embedder whose vectors have one element. */
#include <math.h>

#include "api/embedder.h"
#include "base/options.h"
#include "tokenizer/pairs.h"

struct decant_reranker {
    const decant_model *model;
    decant_embedder *embedder;
    Tokenizer *tokenizer;
    PairFormat format;
};

/* The model comes first, since a lack of a classifier explains more than a lack of a format does. */
static bool load(decant_reranker *reranker, Options *options, Error *err) {
    if (options->pooling && options->pooling != DECANT_POOLING_RANK)
        return fail(err, DECANT_BAD_ARGUMENT, "a reranker pools as its classifier needs; leave the option pooling out");
    options->pooling = DECANT_POOLING_RANK;
    reranker->embedder = embedder_create(reranker->model, options, err);
    if (!reranker->embedder) return false;
    reranker->tokenizer = decant_tokenizer_create(reranker->model, options, err);
    if (!reranker->tokenizer) return false;
    pair_format_init(&reranker->format, reranker->tokenizer, &reranker->model->file.meta, err);
    return model_blame(reranker->model, err) == DECANT_OK;
}

decant_reranker *decant_reranker_create(const decant_model *model, const decant_options *options, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    if (!options_import(&settings, options, err)) return NULL;
    decant_reranker *reranker = heap_array(1, sizeof *reranker, err);
    if (!reranker) return NULL;
    reranker->model = model;
    if (load(reranker, &settings, err)) return reranker;
    decant_reranker_destroy(reranker);
    return NULL;
}

void decant_reranker_destroy(decant_reranker *reranker) {
    if (!reranker) return;
    pair_format_free(&reranker->format);
    decant_tokenizer_destroy(reranker->tokenizer);
    decant_embedder_destroy(reranker->embedder);
    free(reranker);
}

int32_t decant_reranker_capacity(const decant_reranker *reranker) {
    return decant_embedder_capacity(reranker->embedder);
}

int32_t *decant_reranker_encode(const decant_reranker *reranker, const char *query, size_t query_length,
                                const char *document, size_t document_length, bool truncate, size_t *count,
                                decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    size_t limit = truncate ? (size_t)decant_reranker_capacity(reranker) : SIZE_MAX;
    Ids ids = {0};
    (void)vec_reserve(&ids, 1, err); /* so that a pair with no tokens does not give NULL */
    pair_encode(&reranker->format, reranker->tokenizer, (Str){query, query_length}, (Str){document, document_length},
                limit, &ids, err);
    if (failed(err)) {
        free(ids.at);
        *count = 0;
        return NULL;
    }
    *count = ids.count;
    return ids.at;
}

float *decant_reranker_score(decant_reranker *reranker, const int32_t *const *pairs, const size_t *counts,
                             size_t pair_count, decant_error *error) {
    float *scores = decant_embedder_embed_batch(reranker->embedder, pairs, counts, pair_count, error);
    if (!scores || !embedder_facts(reranker->embedder)->scores_are_probabilities) return scores;
    for (size_t i = 0; i < pair_count; i++)
        scores[i] = 1 / (1 + expf(-scores[i]));
    return scores;
}
