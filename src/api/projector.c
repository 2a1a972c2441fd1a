/* Projectors, and the images that they make. */
#include <stdatomic.h>

#include "api/model.h"
#include "base/encoded_image.h"
#include "base/options.h"
#include "decant_images.h"
#include "gguf/ollama_vision.h"
#include "runtime/vision.h"

struct decant_projector {
    const decant_model *source; /* whose file has the encoder */
    ModelFile bundled;          /* that encoder as a file of its own, if it is the model's */
    Vision vision;
};

/* ---- Projectors ---- */

bool decant_model_has_projector(const decant_model *model) { return has_known_encoder(&model->file); }

/* Ollama names a blob as its own projector, so `mmproj` may be one too. */
const ModelFile *model_encoder_file(const decant_model *model, const decant_model *mmproj, ModelFile *bundled,
                                    Error *err) {
    const ModelFile *file = mmproj ? &mmproj->file : &model->file;
    if (has_bundled_encoder(file)) return unbundle_encoder(bundled, file, err) ? bundled : NULL;
    if (mmproj) return file;
    fail(err, DECANT_BAD_INPUT, "this file has no vision encoder; name the model's mmproj file too");
    return NULL;
}

static bool start(decant_projector *projector, const decant_model *model, const decant_model *mmproj,
                  const Options *options, Error *err) {
    const ModelFile *file = model_encoder_file(model, mmproj, &projector->bundled, err);
    if (!file || !vision_build(&projector->vision, file, err)) return false;
    if (!encoder_check_model(&projector->vision.encoder, &model->file.meta, err)) return false;
    if (!vision_convert(&projector->vision, options, err)) return false;
    return vision_compile(&projector->vision, options, err);
}

decant_projector *decant_projector_create(const decant_model *model, const decant_model *mmproj,
                                          const decant_options *options, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    if (!options_import(&settings, options, err)) return NULL;
    decant_projector *projector = heap_array(1, sizeof *projector, err);
    if (!projector) return NULL;
    projector->source = mmproj ? mmproj : model;
    if (start(projector, model, mmproj, &settings, err)) return projector;
    model_blame(projector->source, err);
    decant_projector_destroy(projector);
    return NULL;
}

void decant_projector_destroy(decant_projector *projector) {
    if (!projector) return;
    vision_free(&projector->vision);
    file_close(&projector->bundled);
    free(projector);
}

/* ---- Images ---- */

typedef struct {
    decant_image image;
    Arena memory; /* of its slices and their texts */
} OwnedImage;

/* From -2 down, as -1 often stands for no token. */
static int32_t new_image_token(Error *err) {
    static atomic_int_least64_t next = -2;
    int64_t token = atomic_fetch_sub(&next, 1);
    if (token >= INT32_MIN) return (int32_t)token;
    fail(err, DECANT_FAILED, "this process has made as many images as it can tell apart; start it again");
    return 0;
}

/* Fills in all but the values of the embeddings. */
static bool lay_out(OwnedImage *owned, const Vision *vision, const Slicing *slicing, Error *err) {
    decant_image *image = &owned->image;
    image->token = new_image_token(err);
    image->sees_both_ways = image_sees_both_ways(vision->encoder.kind, vision->encoder.model_width);
    image->text_after = arena_format(&owned->memory, err, "%s", slicing->text_after);
    image->slices = arena_array(&owned->memory, slicing->slices.count, sizeof *image->slices, err);
    if (failed(err)) return false;
    for (const Slice *slice = slicing->slices.at; slice < vec_end(&slicing->slices); slice++) {
        ImageSlice laid = {.text_before = arena_format(&owned->memory, err, "%s", slice->text_before),
                           .token_count = vision_token_count(vision, slice),
                           .columns = token_grid(&vision->encoder, slice).width};
        image->slices[image->slice_count++] = laid;
        image->token_count += laid.token_count;
    }
    image->width = vision_width(vision);
    image->embeddings = heap_array(image->token_count, image->width * sizeof *image->embeddings, err);
    return !failed(err);
}

static bool encode_slices(decant_image *image, Vision *vision, const Slicing *slicing, Error *err) {
    float *rows = image->embeddings;
    for (size_t i = 0; i < image->slice_count; i++) {
        if (!vision_encode(vision, slicing, &slicing->slices.at[i], rows, err)) return false;
        rows += image->slices[i].token_count * image->width;
    }
    return true;
}

static decant_image *encode(decant_projector *projector, const Slicing *slicing, Error *err) {
    OwnedImage *owned = heap_array(1, sizeof *owned, err);
    if (!owned) return NULL;
    decant_image *image = &owned->image;
    if (lay_out(owned, &projector->vision, slicing, err)) encode_slices(image, &projector->vision, slicing, err);
    if (!failed(err)) return image;
    model_blame(projector->source, err);
    decant_image_destroy(image);
    return NULL;
}

decant_image *decant_image_create(decant_projector *projector, const void *bytes, size_t size, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Picture picture;
    if (!picture_decode(&picture, bytes, size, err)) return NULL;
    Slicing slicing = {0};
    bool is_sliced = slicing_create(&slicing, &picture, &projector->vision.encoder.slicing, err);
    picture_free(&picture);
    decant_image *image = is_sliced ? encode(projector, &slicing, err) : NULL;
    slicing_free(&slicing);
    return image;
}

void decant_image_destroy(decant_image *image) {
    if (!image) return;
    OwnedImage *owned = (OwnedImage *)image;
    arena_free(&owned->memory);
    free(image->embeddings);
    free(owned);
}

const float *decant_image_embeddings(const decant_image *image, size_t *rows, size_t *width) {
    *rows = image->token_count;
    *width = image->width;
    return image->embeddings;
}
