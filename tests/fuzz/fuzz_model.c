/* A GGUF file, through to conversion. An input needs only the header, as zeroes stand in for the weights. Its last byte
 * chooses the options. It is tried as a model, and as an adapter for one with fused matrices and experts. */
#include <jansson.h>

#include "support.h"

enum { WEIGHT_BYTES = 16 << 20 };
enum { FORM = 3, PACKED = 4, EXACT = 8, INTEGER_ZERO_POINT = 16, POOLED = 32, DESCRIBED = 64, NO_WEIGHTS = 128 };

static void describe(const decant_model *model, decant_spec_type spec_type) {
    Error err;
    decant_options options = DECANT_OPTIONS_INIT;
    options.spec_type = spec_type;
    char *text = decant_model_describe(model, &options, &err);
    insist(text, err.message);
    json_t *json = json_loads(text, JSON_ALLOW_NUL, NULL);
    insist(json, "the description is not JSON");
    json_decref(json);
    decant_free(text);
}

static void convert_as_adapter(const decant_model *file, decant_options options) {
    Error err;
    decant_model *model = decant_model_open(ADAPTED_MODEL, &err);
    insist(model, err.message);
    options.adapters = &(decant_adapter){.file = file, .scale = 1};
    options.adapter_count = 1;
    convert_and_discard(model, options);
    decant_model_close(model);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t choices = size ? data[size - 1] : 0;
    decant_model *model =
        open_bytes((Str){(const char *)data, size}, choices & NO_WEIGHTS ? 0 : WEIGHT_BYTES, &(Error){0});
    if (!model) return 0;
    if (choices & DESCRIBED) {
        describe(model, DECANT_SPEC_DEFAULT);
        describe(model, DECANT_SPEC_MTP);
    }
    decant_options options = DECANT_OPTIONS_INIT;
    options.form = (decant_form)(choices & FORM);
    options.weights = choices & PACKED ? DECANT_WEIGHTS_PACKED : DECANT_WEIGHTS_PORTABLE;
    options.exact = choices & EXACT;
    options.zero_point = choices & INTEGER_ZERO_POINT ? DECANT_ZERO_POINT_INTEGER : DECANT_ZERO_POINT_EXACT;
    options.pooling = choices & POOLED ? DECANT_POOLING_MEAN : DECANT_POOLING_DEFAULT;
    convert_and_discard(model, options);
    convert_as_adapter(model, options);
    decant_model_close(model);
    return 0;
}
