/* Embeddings of whole texts. */
#include "api/model.h"
#include "api/warnings.h"
#include "arch/arch.h"
#include "base/options.h"
#include "kernels/finite.h"
#include "openvino/compiled.h"

struct decant_embedder {
    const decant_model *model;
    decant_graph *graph;
    Compiled compiled;
    ModelFacts facts;
    bool uses_f16; /* it has no cache, so only another device than the CPU may */
};

decant_embedder *decant_embedder_create(const decant_model *model, const decant_options *options, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    decant_embedder *embedder = options_import(&settings, options, err) ? heap_array(1, sizeof *embedder, err) : NULL;
    if (!embedder) return NULL;
    embedder->model = model;
    embedder->uses_f16 = !settings.exact && !runs_on_cpu(&settings);
    embedder->graph = arch_build(&model->file, FOR_EMBEDDINGS, &settings, &embedder->facts, NULL, err);
    Target target = {.options = &settings, .form = DECANT_FORM_GENAI};
    if (embedder->graph && compiled_make(&embedder->compiled, embedder->graph, target, err)) {
        warn_of_options(&embedder->facts, &settings);
        return embedder;
    }
    model_blame(model, err);
    decant_embedder_destroy(embedder);
    return NULL;
}

void decant_embedder_destroy(decant_embedder *embedder) {
    if (!embedder) return;
    compiled_free(&embedder->compiled);
    decant_graph_destroy(embedder->graph);
    free(embedder);
}

int32_t decant_embedder_size(const decant_embedder *embedder) { return embedder->facts.embedding_size; }
int32_t decant_embedder_capacity(const decant_embedder *embedder) { return embedder->facts.context_length; }
decant_pooling decant_embedder_pooling(const decant_embedder *embedder) { return embedder->facts.pooling; }

/* Leaves the result in the first row. */
static void pool(decant_pooling pooling, float *rows, size_t count, size_t size) {
    if (pooling == DECANT_POOLING_LAST) memmove(rows, rows + (count - 1) * size, size * sizeof *rows);
    for (size_t i = 0; i < size && pooling == DECANT_POOLING_MEAN; i++) {
        double sum = 0;
        for (size_t row = 0; row < count; row++)
            sum += rows[row * size + i];
        rows[i] = (float)(sum / (double)count);
    }
}

/* Fills a row for each token. */
static bool run_model(decant_embedder *embedder, const int32_t *tokens, size_t count, float *rows, Error *err) {
    size_t size = (size_t)embedder->facts.embedding_size;
    int64_t *ids = heap_array(count, sizeof *ids, err), *ones = heap_array(count, sizeof *ones, err);
    for (size_t i = 0; i < count && !failed(err); i++) {
        ids[i] = tokens[i];
        ones[i] = 1;
    }
    const Binding inputs[] = {{"input_ids", ids, 2, {1, count}}, {"attention_mask", ones, 2, {1, count}}};
    if (!failed(err) && compiled_bind(&embedder->compiled, inputs, COUNT(inputs), err))
        compiled_run(&embedder->compiled, "last_hidden_state", rows, count * size, err);
    free(ids);
    free(ones);
    return !failed(err);
}

static float *embed(decant_embedder *embedder, const int32_t *tokens, size_t count, Error *err) {
    size_t size = (size_t)embedder->facts.embedding_size;
    decant_pooling pooling = embedder->facts.pooling;
    float *rows = heap_array(count, size * sizeof *rows, err);
    if (rows && run_model(embedder, tokens, count, rows, err)) {
        pool(pooling, rows, count, size);
        size_t vectors = pooling == DECANT_POOLING_NONE ? count : 1;
        if (all_finite(rows, vectors * size)) return rows;
        fail_not_finite("the embeddings", embedder->uses_f16, err);
    }
    free(rows);
    return NULL;
}

float *decant_embedder_embed(decant_embedder *embedder, const int32_t *tokens, size_t count, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    if (!count) fail(err, DECANT_BAD_INPUT, "a text of no tokens has no embedding");
    float *rows =
        model_check_tokens(&embedder->facts, 0, tokens, count, err) ? embed(embedder, tokens, count, err) : NULL;
    model_blame(embedder->model, err);
    return rows;
}
