/* Images in a prompt: see docs/images.md. The conventions are those of decant.h. */
#ifndef DECANT_IMAGES_H
#define DECANT_IMAGES_H

#include "decant.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A compiled vision encoder, which turns an image into what one model reads. It serves one thread at a time, which
 * need not be that of a context. */
typedef struct decant_projector decant_projector;

/* Whether the model's own file holds a vision encoder, as some of Ollama's do. */
DECANT_API bool decant_model_has_projector(const decant_model *model);

/* `mmproj` is the projector's GGUF file, opened as a model is; or NULL for the one in `model`. Both must outlive the
 * projector. One that was made for another model is DECANT_BAD_INPUT. */
DECANT_API decant_projector *decant_projector_create(const decant_model *model, const decant_model *mmproj,
                                                     const decant_options *options, decant_error *error);
DECANT_API void decant_projector_destroy(decant_projector *projector);

/* The most that an image's file may hold. Both are checked before any decoding. */
#define DECANT_MOST_IMAGE_BYTES (32 << 20)
#define DECANT_MOST_IMAGE_PIXELS (64 << 20)

/* Decodes the bytes of a PNG, JPEG or WebP file, turns it upright, and runs the encoder. Keep the image for as long as
 * a conversation has it: a context finds it in its cache by this handle, and not by its pixels. It never changes, so
 * threads may share it, and it may outlive the projector. */
DECANT_API decant_image *decant_image_create(decant_projector *projector, const void *bytes, size_t size,
                                             decant_error *error);
DECANT_API void decant_image_destroy(decant_image *image);

/* What the encoder gave: `*rows` vectors of `*width` floats, one for each place that the image takes in a prompt. They
 * belong to the image. */
DECANT_API const float *decant_image_embeddings(const decant_image *image, size_t *rows, size_t *width);

/* As decant_template_encode, for messages that have parts of the type "image", "image_url" or "input_image". What such
 * a part holds is not read: `images` has one for each, in their order. An image's rows become negative tokens, so give
 * the same images to the generation, on a context that was made with the option takes_images. */
DECANT_API int32_t *decant_template_encode_images(const decant_template *chat_template,
                                                  const decant_tokenizer *tokenizer, const char *conversation,
                                                  const decant_image *const *images, size_t image_count, size_t *count,
                                                  decant_error *error);

/* As decant_model_convert and decant_model_link, for OpenVINO GenAI's VLMPipeline: see docs/export.md. `mmproj` is as
 * for decant_projector_create. A kind of model that GenAI does not know is DECANT_UNSUPPORTED. */
DECANT_API decant_status decant_model_convert_vlm(const decant_model *model, const decant_model *mmproj,
                                                  const char *folder, const decant_options *options,
                                                  decant_error *error);
DECANT_API decant_status decant_model_link_vlm(const decant_model *model, const decant_model *mmproj,
                                               const char *folder, const decant_options *options, decant_error *error);

#ifdef __cplusplus
}
#endif
#endif
