/* From pixels to the first layer's input. */
#include "vision/stages.h"

#define POSITION_TABLE "v.position_embd.weight"

/* A convolution whose stride is its size is a product with each patch. */
static Tensor convolve_patches(EncoderBuilder *b, const char *name, Tensor pixels) {
    const Encoder *e = b->encoder;
    int64_t patch = (int64_t)e->slicing.patch;
    const int64_t stored[] = {patch, patch, RGB, e->width};
    Tensor kernels = load_flattened(b->loader, name_of("%s", name), stored, (int64_t)patch_floats(e), all_of(e->width));
    return decant_graph_name(b->g, sg_mul_mat(b->g, kernels, pixels), name);
}

Tensor embed_frames(EncoderBuilder *b, Tensor first, Tensor second) {
    Tensor x = convolve_patches(b, "v.patch_embd.weight", first);
    return encoder_add_bias(b, "v.patch_embd", sg_add(b->g, x, convolve_patches(b, "v.patch_embd.weight.1", second)));
}

Tensor embed_patches(EncoderBuilder *b, Tensor pixels) {
    unsigned traits = b->encoder->kind->traits;
    if (traits & HAS_TWO_FRAMES) return embed_frames(b, pixels, pixels);
    if (traits & HAS_RAW_PIXELS) pixels = sg_affine(b->g, pixels, 2, -1);
    return encoder_add_bias(b, "v.patch_embd", convolve_patches(b, "v.patch_embd.weight", pixels));
}

Tensor square_position_table(EncoderBuilder *b) {
    int64_t side = (int64_t)b->encoder->table_side;
    return load_tensor(b->loader, name_of(POSITION_TABLE), b->encoder->width, side * side, 1);
}

Tensor add_axis_positions(EncoderBuilder *b, Tensor x) {
    const Tensor places[] = {b->columns, b->rows};
    int64_t side = (int64_t)b->encoder->table_side;
    const int64_t axes = COUNT(places);
    const int64_t stored[] = {b->encoder->width, side, axes, 1};
    for (int64_t axis = 0; axis < axes; axis++) {
        Part rows = {.first = axis * side, .count = side, .total = axes * side};
        Tensor table = load_flattened(b->loader, name_of(POSITION_TABLE), stored, b->encoder->width, rows);
        x = sg_add(b->g, x, sg_get_rows(b->g, table, places[axis]));
    }
    return x;
}
