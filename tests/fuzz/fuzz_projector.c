/* A projector, or one of Ollama's files with an encoder, through to conversion and to the patches of a picture. An
 * input needs only the header, as zeroes stand in for the weights. Its last byte chooses the options and the picture.
 */
#include "api/model.h"
#include "gguf/ollama_vision.h"
#include "runtime/vision.h"
#include "support.h"

enum { WEIGHT_BYTES = 16 << 20, MOST_CUT_PIXELS = 1 << 18, MOST_CUT_FLOATS = 1 << 22 };
enum { PORTABLE = 1, EXACT = 2, DESCRIBED = 4, SHAPE_SHIFT = 3 };

/* Keys may ask for far larger slices, which would only take long. */
static bool has_small_slices(const Encoder *encoder) {
    const SlicingRule *rule = &encoder->slicing;
    size_t pixels =
        MAX(MAX(rule->least_pixels, rule->tile_side * rule->tile_side), rule->longest_edge * rule->longest_edge);
    size_t patches = pixels / rule->patch / rule->patch;
    return pixels <= MOST_CUT_PIXELS && patches * (size_t)encoder->width <= MOST_CUT_FLOATS;
}

static void cut_picture(Vision *vision, size_t shape, Error *err) {
    Picture picture;
    if (!picture_create(&picture, (Extent){.width = 1 + 7 * shape, .height = 60}, err)) return;
    Slicing slicing = {0};
    if (slicing_create(&slicing, &picture, &vision->encoder.slicing, err)) {
        const Slice *last = vec_end(&slicing.slices) - 1;
        patches_cut(&vision->patches, &vision->encoder, &slicing, last, &vision->compiled.serialized.kernels, err);
    }
    slicing_free(&slicing);
    picture_free(&picture);
}

static void try_encoder(const ModelFile *file, uint8_t choices, Error *err) {
    decant_options options = DECANT_OPTIONS_INIT;
    options.weights = choices & PORTABLE ? DECANT_WEIGHTS_PORTABLE : DECANT_WEIGHTS_PACKED;
    options.exact = choices & EXACT;
    Vision vision = {0};
    if (vision_build(&vision, file, err)) vision_convert(&vision, &options, err);
    if (!failed(err) && has_small_slices(&vision.encoder)) cut_picture(&vision, choices >> SHAPE_SHIFT, err);
    vision_free(&vision);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t choices = size ? data[size - 1] : 0;
    decant_model *model = open_bytes((Str){(const char *)data, size}, WEIGHT_BYTES, &(Error){0});
    if (!model) return 0;
    Error err = {0};
    if (choices & DESCRIBED) decant_free(decant_model_describe(model, NULL, &err));
    insist(!failed(&err), err.message);

    ModelFile bundled = {0};
    if (!has_bundled_encoder(&model->file))
        try_encoder(&model->file, choices, &err);
    else if (unbundle_encoder(&bundled, &model->file, &err))
        try_encoder(&bundled, choices, &err);
    check_refusal(&err);
    file_close(&bundled);
    decant_model_close(model);
    return 0;
}
