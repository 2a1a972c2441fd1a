/* What every stage is made of: tensors by their stems, products and norms. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "vision/stages.h"

static Name name_in_layer(int64_t layer, const char *stem, const char *suffix) {
    if (layer < 0) return name_of("%s%s", stem, suffix);
    return name_of("v.blk.%" PRId64 ".%s%s", layer, stem, suffix);
}

Name encoder_tensor_name(const EncoderBuilder *b, const char *stem, const char *suffix) {
    return name_in_layer(b->layer, stem, suffix);
}

bool encoder_uses(const EncoderBuilder *b, const char *stem, const char *suffix) {
    if (uses_tensor(b->loader, encoder_tensor_name(b, stem, suffix))) return true;
    if (b->layer < 0) return false;
    return find_tensor(b->loader, name_in_layer(0, stem, suffix)) ||
           find_tensor(b->loader, name_in_layer(b->encoder->layers - 1, stem, suffix));
}

int64_t encoder_stored_length(const EncoderBuilder *b, const char *stem, int axis) {
    return length_or_one(find_tensor(b->loader, encoder_tensor_name(b, stem, ".weight")), axis);
}

static Tensor named(const EncoderBuilder *b, Tensor x, const char *stem) {
    return decant_graph_name(b->g, x, encoder_tensor_name(b, stem, "").text);
}

/* ---- Products ---- */

/* A limit is a tensor of one number. */
static float read_limit(EncoderBuilder *b, Name name, float fallback) {
    const FileTensor *tensor = find_tensor(b->loader, name);
    if (!tensor) return fallback;
    float limit = NAN;
    if (tensor->type_number == TYPE_F32 && tensor->bytes == sizeof limit) memcpy(&limit, tensor->data, sizeof limit);
    if (isnan(limit))
        fail(&b->loader->err, DECANT_BAD_INPUT,
             "tensor %s must be one F32 number; download or make the GGUF file again", name.text);
    load_tensor(b->loader, name, 1, 1, 1);
    return fminf(fmaxf(limit, -FLT_MAX), FLT_MAX);
}

static Tensor clamp(EncoderBuilder *b, const char *stem, const char *side, Tensor x) {
    if (!(b->encoder->kind->traits & HAS_CLAMPS)) return x;
    Name limits = encoder_tensor_name(b, stem, side);
    float min = read_limit(b, name_of("%s_min", limits.text), -FLT_MAX);
    float max = read_limit(b, name_of("%s_max", limits.text), FLT_MAX);
    if (min > max)
        fail(&b->loader->err, DECANT_BAD_INPUT,
             "tensor %s_min is above its maximum; download or make the GGUF file again", limits.text);
    if (min == -FLT_MAX && max == FLT_MAX) return x;
    return sg_clamp(b->g, x, min, max);
}

static Tensor add_bias_part(EncoderBuilder *b, const char *stem, Tensor x, Part elements) {
    if (!encoder_uses(b, stem, ".bias")) return x;
    return sg_add(b->g, x, load_elements(b->loader, encoder_tensor_name(b, stem, ".bias"), elements));
}

Tensor encoder_add_bias(EncoderBuilder *b, const char *stem, Tensor x) {
    return add_bias_part(b, stem, x, all_of(sg_length(b->g, x, 0)));
}

Tensor encoder_linear_part(EncoderBuilder *b, const char *stem, Tensor x, Part rows) {
    Tensor matrix = load_rows(b->loader, encoder_tensor_name(b, stem, ".weight"), sg_length(b->g, x, 0), rows);
    x = clamp(b, stem, ".input", x);
    x = named(b, sg_mul_mat(b->g, matrix, x), stem);
    return add_bias_part(b, stem, clamp(b, stem, ".output", x), rows);
}

Tensor encoder_linear(EncoderBuilder *b, const char *stem, Tensor x) {
    return encoder_linear_part(b, stem, x, all_of(encoder_stored_length(b, stem, 1)));
}

/* ---- Norms ---- */

Tensor encoder_scale_and_shift(EncoderBuilder *b, const char *stem, Tensor x) {
    Tensor weight = load_tensor(b->loader, encoder_tensor_name(b, stem, ".weight"), sg_length(b->g, x, 0), 1, 1);
    return named(b, encoder_add_bias(b, stem, sg_mul(b->g, x, weight)), stem);
}

Tensor encoder_norm(EncoderBuilder *b, const char *stem, Tensor x) {
    const char *op = b->encoder->kind->traits & HAS_LAYER_NORMS ? "NORM" : "RMS_NORM";
    return encoder_scale_and_shift(b, stem, sg_norm(b->g, op, x, b->encoder->epsilon));
}
