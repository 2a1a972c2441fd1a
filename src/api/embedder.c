/* Embeddings of whole texts. A token may see those after it, so no text is ever cut across steps. */
#include "api/embedder.h"

#include "api/instance.h"
#include "base/options.h"
#include "kernels/finite.h"

struct decant_embedder {
    Instance instance;
    Segment *segments; /* one for each text that a step may have, each with its empty sequence */
    size_t segment_count;
};

/* ---- Making one ---- */

static bool make_segments(decant_embedder *embedder, const Options *options, Error *err) {
    embedder->segment_count = embedder->instance.backend.layout.is_opaque ? 1 : parallel_count(options);
    embedder->segments = heap_array(embedder->segment_count, sizeof *embedder->segments, err);
    for (size_t i = 1; i < embedder->segment_count && !failed(err); i++)
        embedder->segments[i].sequence = runtime_fork(&embedder->instance.runtime, 0, 0, OWNER_CALLER, err);
    return !failed(err);
}

decant_embedder *embedder_create(const decant_model *model, const Options *options, Error *err) {
    decant_embedder *embedder = heap_array(1, sizeof *embedder, err);
    if (!embedder) return NULL;
    if (instance_init(&embedder->instance, model, FOR_EMBEDDINGS, options, err)) make_segments(embedder, options, err);
    if (!failed(err)) return embedder;
    model_blame(model, err);
    decant_embedder_destroy(embedder);
    return NULL;
}

decant_embedder *decant_embedder_create(const decant_model *model, const decant_options *options, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    if (!options_import(&settings, options, err)) return NULL;
    if (settings.pooling != DECANT_POOLING_RANK) return embedder_create(model, &settings, err);
    fail(err, DECANT_BAD_ARGUMENT, "the option pooling set to rank gives scores, and no embeddings; use a reranker");
    return NULL;
}

void decant_embedder_destroy(decant_embedder *embedder) {
    if (!embedder) return;
    instance_free(&embedder->instance);
    free(embedder->segments);
    free(embedder);
}

const ModelFacts *embedder_facts(const decant_embedder *embedder) { return &embedder->instance.facts; }

int32_t decant_embedder_size(const decant_embedder *embedder) { return embedder->instance.facts.embedding_size; }
int32_t decant_embedder_capacity(const decant_embedder *embedder) { return embedder->instance.facts.context_length; }
decant_pooling decant_embedder_pooling(const decant_embedder *embedder) { return embedder->instance.facts.pooling; }

/* ---- Pooling ---- */

static size_t vector_count(const decant_embedder *embedder, size_t tokens) {
    return decant_embedder_pooling(embedder) == DECANT_POOLING_NONE ? tokens : 1;
}

static void mean_of_rows(const float *rows, size_t count, size_t size, float *out) {
    for (size_t i = 0; i < size; i++) {
        double sum = 0;
        for (size_t row = 0; row < count; row++)
            sum += rows[row * size + i];
        out[i] = (float)(sum / (double)count);
    }
}

static void pool(decant_pooling pooling, const float *rows, size_t count, size_t size, float *out) {
    switch (pooling) {
    case DECANT_POOLING_MEAN: mean_of_rows(rows, count, size, out); break;
    case DECANT_POOLING_CLS: memcpy(out, rows, size * sizeof *out); break;
    case DECANT_POOLING_LAST: memcpy(out, rows + (count - 1) * size, size * sizeof *out); break;
    default: memcpy(out, rows, count * size * sizeof *out);
    }
}

/* ---- Embedding ---- */

typedef struct {
    const int32_t *const *tokens;
    const size_t *counts;
    size_t count;
    size_t next; /* the first that has no vectors yet */
    float *out;  /* where they go */
} TextQueue;

static void blame_text(const TextQueue *texts, size_t index, Error *err) {
    if (texts->count > 1) error_wrap(err, "text %zu of %zu", index + 1, texts->count);
}

static bool check_texts(const decant_embedder *embedder, const TextQueue *texts, Error *err) {
    for (size_t i = 0; i < texts->count && !failed(err); i++) {
        if (!texts->counts[i]) fail(err, DECANT_BAD_INPUT, "a text of no tokens has no embedding");
        model_check_tokens(&embedder->instance.facts, 0, texts->tokens[i], texts->counts[i], err);
        blame_text(texts, i, err);
    }
    return !failed(err);
}

/* As many of the next texts as fit a chunk and the cache, or one that is longer. Gives their tokens in `rows`. */
static Batch next_batch(decant_embedder *embedder, const TextQueue *texts, size_t *rows) {
    Batch batch = {.segments = embedder->segments};
    *rows = 0;
    for (size_t i = texts->next; i < texts->count && batch.count < embedder->segment_count; i++) {
        if (batch.count && *rows + texts->counts[i] > CHUNK_TOKENS) break;
        Segment *segment = &embedder->segments[batch.count++];
        segment->tokens = texts->tokens[i];
        segment->count = texts->counts[i];
        segment->outputs = texts->counts[i];
        if (batch.count > 1 && !cache_has_room(embedder->instance.backend.cache, &batch)) {
            batch.count--;
            break;
        }
        *rows += texts->counts[i];
    }
    return batch;
}

static void take_vectors(const decant_embedder *embedder, const Segment *segment, TextQueue *texts, Error *err) {
    const Runtime *runtime = &embedder->instance.runtime;
    size_t floats = vector_count(embedder, segment->count) * runtime->setup.width;
    pool(decant_embedder_pooling(embedder), segment->results, segment->count, runtime->setup.width, texts->out);
    const char *results = embedder->instance.facts.reranks ? "the scores" : "the embeddings";
    if (!all_finite(texts->out, floats)) fail_not_finite(runtime, results, err);
    blame_text(texts, texts->next, err);
    texts->next++;
    texts->out += floats;
}

static void embed_next_batch(decant_embedder *embedder, TextQueue *texts, Error *err) {
    Runtime *runtime = &embedder->instance.runtime;
    size_t row_count;
    Batch batch = next_batch(embedder, texts, &row_count);
    float *rows = heap_array(row_count, runtime->setup.width * sizeof *rows, err);
    if (!rows) return;
    for (size_t i = 0, row = 0; i < batch.count; i++) {
        embedder->segments[i].results = rows + row * runtime->setup.width;
        row += batch.segments[i].count;
    }
    runtime_step(runtime, &batch, err);
    for (size_t i = 0; i < batch.count; i++) {
        if (!failed(err)) take_vectors(embedder, &batch.segments[i], texts, err);
        runtime_rewind(runtime, batch.segments[i].sequence, 0);
    }
    free(rows);
}

static float *embed_all(decant_embedder *embedder, TextQueue *texts, Error *err) {
    if (!check_texts(embedder, texts, err)) return NULL;
    size_t count = 0;
    for (size_t i = 0; i < texts->count; i++)
        count += vector_count(embedder, texts->counts[i]);
    float *vectors = heap_array(count, embedder->instance.runtime.setup.width * sizeof *vectors, err);
    texts->out = vectors;
    while (!failed(err) && texts->next < texts->count)
        embed_next_batch(embedder, texts, err);
    if (!failed(err)) return vectors;
    free(vectors);
    return NULL;
}

float *decant_embedder_embed_batch(decant_embedder *embedder, const int32_t *const *texts, const size_t *counts,
                                   size_t text_count, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    TextQueue all = {.tokens = texts, .counts = counts, .count = text_count};
    float *vectors = embed_all(embedder, &all, err);
    model_blame(embedder->instance.model, err);
    return vectors;
}

float *decant_embedder_embed(decant_embedder *embedder, const int32_t *tokens, size_t count, decant_error *error) {
    return decant_embedder_embed_batch(embedder, &tokens, &count, 1, error);
}
