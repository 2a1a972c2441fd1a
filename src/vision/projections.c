/* From the last layer's patches to the model's tokens: each kind's way to merge them, and its last products. */
#include <inttypes.h>
#include <math.h>

#include "vision/stages.h"

/* ---- Merging the patches of each token ---- */

static int64_t joined_width(const Encoder *e) { return e->width * (int64_t)patches_in_token(e); }

/* One after the other. */
static Tensor join_patches(EncoderBuilder *b, Tensor x) {
    return sg_reshape(b->g, x, joined_width(b->encoder), b->tokens, 1, 1);
}

/* As [a token's patches, width, tokens]. */
static Tensor by_channel(EncoderBuilder *b, Tensor x) {
    x = sg_reshape(b->g, x, b->encoder->width, (int64_t)patches_in_token(b->encoder), b->tokens, 1);
    return sg_unary(b->g, "DUP", sg_transpose(b->g, x));
}

static Tensor mean_of_patches(EncoderBuilder *b, Tensor x) {
    return sg_reshape(b->g, sg_unary(b->g, "MEAN", by_channel(b, x)), b->encoder->width, b->tokens, 1, 1);
}

/* ---- The last products ---- */

static Tensor to_model_width(EncoderBuilder *b, const char *stem, Tensor x) {
    size_t *width = &b->encoder->model_width;
    if (!*width) *width = (size_t)encoder_stored_length(b, stem, 1);
    return encoder_linear_part(b, stem, x, all_of((int64_t)*width));
}

static Tensor perceptron(EncoderBuilder *b, const char *first_stem, const char *second_stem, Tensor x) {
    return to_model_width(b, second_stem, sg_unary(b->g, "GELU", encoder_linear(b, first_stem, x)));
}

/* ---- The kinds ---- */

Tensor project_idefics3(EncoderBuilder *b, Tensor x) { return to_model_width(b, "mm.model.fc", join_patches(b, x)); }

Tensor project_lfm2(EncoderBuilder *b, Tensor x) {
    const float pytorch_epsilon = 1e-5F;
    x = join_patches(b, x);
    if (encoder_uses(b, "mm.input_norm", ".weight"))
        x = encoder_scale_and_shift(b, "mm.input_norm", sg_norm(b->g, "NORM", x, pytorch_epsilon));
    return perceptron(b, "mm.1", "mm.2", x);
}

Tensor project_qwen(EncoderBuilder *b, Tensor x) { return perceptron(b, "mm.0", "mm.2", join_patches(b, x)); }

Tensor project_deepstack(EncoderBuilder *b, int64_t layer, Tensor x) {
    x = encoder_norm(b, name_of("v.deepstack.%" PRId64 ".norm", layer).text, join_patches(b, x));
    Name first = name_of("v.deepstack.%" PRId64 ".fc1", layer);
    Name second = name_of("v.deepstack.%" PRId64 ".fc2", layer);
    return perceptron(b, first.text, second.text, x);
}

/* Its matrix is stored transposed. */
Tensor project_gemma3(EncoderBuilder *b, Tensor x) {
    Encoder *e = b->encoder;
    x = encoder_scale_and_shift(b, "mm.soft_emb_norm", sg_rms_norm(b->g, mean_of_patches(b, x), e->epsilon));
    int64_t model_width = encoder_stored_length(b, "mm.input_projection", 0);
    e->model_width = (size_t)model_width;
    Tensor matrix = load_tensor(b->loader, name_of("mm.input_projection.weight"), model_width, e->width, 1);
    return sg_binary(b->g, "OUT_PROD", matrix, sg_transpose(b->g, x));
}

Tensor project_gemma4(EncoderBuilder *b, Tensor x) {
    const Encoder *e = b->encoder;
    x = sg_scale(b->g, mean_of_patches(b, x), sqrtf((float)e->width));
    if (encoder_uses(b, "v.std_bias", "") || encoder_uses(b, "v.std_scale", "")) {
        x = sg_sub(b->g, x, load_tensor(b->loader, name_of("v.std_bias"), e->width, 1, 1));
        x = sg_mul(b->g, x, load_tensor(b->loader, name_of("v.std_scale"), e->width, 1, 1));
    }
    return to_model_width(b, "mm.input_projection", sg_rms_norm(b->g, x, e->epsilon));
}

Tensor project_pixtral(EncoderBuilder *b, Tensor x) {
    const Encoder *e = b->encoder;
    if (e->slicing.merge > 1 || encoder_uses(b, "mm.patch_merger", ".weight")) {
        x = by_channel(b, encoder_norm(b, "mm.input_norm", x));
        x = encoder_linear(b, "mm.patch_merger", sg_reshape(b->g, x, joined_width(e), b->tokens, 1, 1));
    }
    return perceptron(b, "mm.1", "mm.2", x);
}
