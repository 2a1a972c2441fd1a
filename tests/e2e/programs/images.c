/* Answers a message with an image, and then prints how each misuse of that image is refused.
 * Usage: images MODEL MMPROJ IMAGE */
#include <stdio.h>
#include <stdlib.h>

#include "decant_images.h"

static const char conversation[] =
    "{\"messages\": [{\"role\": \"user\", \"content\": [{\"type\": \"image\"}, \"What is this?\"]}]}";

static decant_error error;

static void *need(void *made) {
    if (made) return made;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static decant_image *load(decant_projector *projector, const char *path) {
    static char bytes[1 << 20];
    FILE *file = need(fopen(path, "rb"));
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    return need(decant_image_create(projector, bytes, size, &error));
}

static void print_outcome(decant_status status) { puts(status ? error.message : "done"); }

static void misuse(decant_context *context, const decant_tokenizer *tokenizer, decant_generation sound,
                   const decant_image *other) {
    print_outcome(decant_context_feed(context, sound.prompt, 1, NULL, 0, &error));

    decant_generation job = sound;
    job.image_count = 0;
    print_outcome(decant_context_generate(context, tokenizer, &job, NULL, &error));

    job = sound;
    job.images = &other;
    print_outcome(decant_context_generate(context, tokenizer, &job, NULL, &error));

    job = sound;
    while (job.prompt[job.prompt_length] >= 0) /* which drops the image's last row too */
        job.prompt_length--;
    print_outcome(decant_context_generate(context, tokenizer, &job, NULL, &error));
}

int main(int argc, char **argv) {
    decant_model *model = need(decant_model_open(argv[1], &error));
    decant_model *mmproj = need(decant_model_open(argv[2], &error));
    decant_projector *projector = need(decant_projector_create(model, mmproj, NULL, &error));
    decant_image *image = load(projector, argv[3]);
    decant_image *other = load(projector, argv[3]);
    decant_projector_destroy(projector);
    const decant_image *images[] = {image, other};

    decant_tokenizer *tokenizer = need(decant_tokenizer_create(model, NULL, &error));
    decant_template *chat = need(decant_template_create(model, NULL, &error));
    decant_generation job = DECANT_GENERATION_INIT;
    int32_t *prompt =
        need(decant_template_encode_images(chat, tokenizer, conversation, images, 1, &job.prompt_length, &error));
    job.prompt = prompt;
    job.images = images;
    job.image_count = 1;
    job.max_tokens = 4;

    decant_options options = DECANT_OPTIONS_INIT;
    options.takes_images = true;
    decant_context *context = need(decant_context_create(model, &options, &error));
    print_outcome(decant_context_generate(context, tokenizer, &job, NULL, &error));
    job.prompt_length--;
    misuse(context, tokenizer, job, other);
    decant_context_destroy(context);

    context = need(decant_context_create(model, NULL, &error));
    print_outcome(decant_context_generate(context, tokenizer, &job, NULL, &error));
    size_t count;
    decant_free(decant_template_encode_images(chat, tokenizer, conversation, images, 2, &count, &error));
    print_outcome(error.status);

    decant_context_destroy(context);
    decant_free(prompt);
    decant_template_destroy(chat);
    decant_tokenizer_destroy(tokenizer);
    decant_image_destroy(other);
    decant_image_destroy(image);
    decant_model_close(mmproj);
    decant_model_close(model);
    return 0;
}
