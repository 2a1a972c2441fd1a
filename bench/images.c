/* The seconds from an image's bytes to its embeddings, and on to the first token of an answer about it. The first of
 * two rounds warms up.
 *
 *   images MODEL MMPROJ IMAGE THREADS */
#include "decant_images.h"
#include "support.h"

enum { ARG_MODEL = 1, ARG_MMPROJ, ARG_IMAGE, ARG_THREADS, ARG_COUNT };

static const char CONVERSATION[] =
    "{\"messages\": [{\"role\": \"user\", \"content\": [{\"type\": \"image\"}, "
    "{\"type\": \"text\", \"text\": \"What is this?\"}]}], \"add_generation_prompt\": true}";

typedef struct {
    decant_projector *projector;
    decant_context *context;
    decant_tokenizer *tokenizer;
    decant_template *chat_template;
} Viewer;

typedef struct {
    double encoded, answered;
} Seconds;

static decant_error error;

static void *made(void *handle) {
    if (!handle) exit_with(error.message);
    return handle;
}

static Seconds look_at(const Viewer *viewer, const void *bytes, size_t size) {
    double start = seconds_now();
    decant_image *image = made(decant_image_create(viewer->projector, bytes, size, &error));
    Seconds seconds = {.encoded = seconds_now() - start};

    decant_generation generation = DECANT_GENERATION_INIT;
    generation.images = (const decant_image *[]){image};
    generation.image_count = 1;
    generation.max_tokens = 1;
    int32_t *prompt = made(decant_template_encode_images(viewer->chat_template, viewer->tokenizer, CONVERSATION,
                                                         generation.images, 1, &generation.prompt_length, &error));
    generation.prompt = prompt;
    if (decant_context_generate(viewer->context, viewer->tokenizer, &generation, NULL, &error))
        exit_with(error.message);
    seconds.answered = seconds_now() - start;
    decant_free(prompt);
    decant_image_destroy(image);
    return seconds;
}

int main(int argc, char **argv) {
    if (argc != ARG_COUNT) return 2;
    static char bytes[DECANT_MOST_IMAGE_BYTES];
    FILE *file = fopen(argv[ARG_IMAGE], "rb");
    if (!file) exit_with("cannot open the image");
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);

    decant_options options = DECANT_OPTIONS_INIT;
    options.threads = number(argv[ARG_THREADS]);
    options.takes_images = true;
    decant_model *model = made(decant_model_open(argv[ARG_MODEL], &error));
    decant_model *mmproj = made(decant_model_open(argv[ARG_MMPROJ], &error));
    Viewer viewer;
    viewer.projector = made(decant_projector_create(model, mmproj, &options, &error));
    viewer.context = made(decant_context_create(model, &options, &error));
    viewer.tokenizer = made(decant_tokenizer_create(model, &options, &error));
    viewer.chat_template = made(decant_template_create(model, NULL, &error));

    look_at(&viewer, bytes, size);
    Seconds seconds = look_at(&viewer, bytes, size);
    printf("{\"encoded_s\": %.4f, \"answered_s\": %.4f}\n", seconds.encoded, seconds.answered);

    decant_template_destroy(viewer.chat_template);
    decant_tokenizer_destroy(viewer.tokenizer);
    decant_context_destroy(viewer.context);
    decant_projector_destroy(viewer.projector);
    decant_model_close(mmproj);
    decant_model_close(model);
    return 0;
}
