/* `decant bench --json` for embeddings. The prompt is cut into texts of one length, which run BATCH at a time.
 *
 *   embedder MODEL THREADS PROMPT TEXT_LENGTH BATCH */
#include "decant.h"
#include "measure.h"
#include "support.h"

enum { ARG_MODEL = 1, ARG_THREADS, ARG_PROMPT, ARG_TEXT_LENGTH, ARG_BATCH, ARG_COUNT };
enum { MOST_TEXTS = 256 };

typedef struct {
    decant_embedder *embedder;
    int32_t text_length, batch;
} TextFeeder;

static decant_error error;

static bool feed(void *self, const int32_t *tokens, int32_t count) {
    const TextFeeder *feeder = self;
    for (int32_t at = 0; at < count;) {
        const int32_t *texts[MOST_TEXTS];
        size_t lengths[MOST_TEXTS];
        int32_t text = 0;
        for (; text < feeder->batch && at < count; text++) {
            int32_t length = count - at < feeder->text_length ? count - at : feeder->text_length;
            texts[text] = tokens + at;
            lengths[text] = (size_t)length;
            at += length;
        }
        float *vectors = decant_embedder_embed_batch(feeder->embedder, texts, lengths, (size_t)text, &error);
        if (!vectors) return false;
        decant_free(vectors);
    }
    return true;
}

static bool reset(void *self) { return true; }

int main(int argc, char **argv) {
    if (argc != ARG_COUNT) return 2;
    TextFeeder feeder = {.text_length = number(argv[ARG_TEXT_LENGTH]), .batch = number(argv[ARG_BATCH])};
    if (feeder.text_length < 1 || feeder.batch < 1 || feeder.batch > MOST_TEXTS) return 2;
    decant_options options = DECANT_OPTIONS_INIT;
    options.threads = number(argv[ARG_THREADS]);
    options.parallel = feeder.batch;
    decant_model *model = decant_model_open(argv[ARG_MODEL], &error);
    if (!model) exit_with(error.message);
    feeder.embedder = decant_embedder_create(model, &options, &error);
    if (!feeder.embedder) exit_with(error.message);

    Subject subject = {.self = &feeder, .vocabulary_size = EMBEDDED_TOKEN_IDS, .feed = feed, .reset = reset};
    Workload workload = {.prompt = number(argv[ARG_PROMPT]), .repetitions = 1};
    Figures figures;
    if (!measure(&subject, &workload, &figures)) exit_with(error.status ? error.message : "out of memory");
    print_figures_json(&workload, options.threads, &figures);
    decant_embedder_destroy(feeder.embedder);
    decant_model_close(model);
    return 0;
}
