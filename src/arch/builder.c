/* The pieces that every block is made of: weights by their stems, products and norms. */
#include "arch/builder.h"

#include <inttypes.h>

Name tensor_name(const Builder *b, const char *stem, const char *suffix) {
    if (b->layer.index < 0) return name_of("%s%s", stem, suffix);
    return name_of("blk.%" PRId64 ".%s%s", b->layer.index, stem, suffix);
}

/* A few weights have no suffix. */
static Name weight_name(const Builder *b, const char *stem) {
    bool is_bare = has_kind(b->loader, stem) || needs_kind(b->loader, stem);
    return tensor_name(b, stem, is_bare ? "" : ".weight");
}

bool layer_has(const Builder *b, const char *stem) { return find_tensor(b->loader, weight_name(b, stem)); }

bool layer_uses(const Builder *b, const char *stem) { return uses_tensor(b->loader, weight_name(b, stem)); }

bool layer_omits(const Builder *b, const char *stem) {
    Name kind = name_of("%s.weight", stem);
    return str_is_among(str_of(kind.text), b->arch->may_lack) && !layer_has(b, stem);
}

void require_weight(Builder *b, const char *stem) { require_tensor(b->loader, weight_name(b, stem)); }

int64_t stored_length(const Builder *b, const char *stem, int axis) {
    const FileTensor *tensor = find_tensor(b->loader, weight_name(b, stem));
    return length_or_one(tensor, axis);
}

int64_t inner_width(const Builder *b, const char *up_stem, const char *down_stem) {
    return layer_has(b, down_stem) ? stored_length(b, down_stem, 0) : stored_length(b, up_stem, 1);
}

Tensor weight(Builder *b, const char *stem, int64_t width, int64_t height, int64_t depth) {
    return load_tensor(b->loader, weight_name(b, stem), width, height, depth);
}

Tensor named(const Builder *b, Tensor x, const char *stem) {
    if (b->layer.index < 0) return decant_graph_name(b->g, x, stem);
    return decant_graph_name(b->g, x, name_of("%s-%" PRId64, stem, layer_number(b)).text);
}

Tensor with_bias(Builder *b, const char *stem, Tensor x, Part elements) {
    Name name = tensor_name(b, stem, ".bias");
    if (!uses_tensor(b->loader, name)) return x;
    return sg_add(b->g, x, load_elements(b->loader, name, elements));
}

Tensor scaled_product(Builder *b, const char *stem, Tensor x, Part rows) {
    Tensor matrix = load_rows(b->loader, weight_name(b, stem), sg_length(b->g, x, 0), rows);
    Tensor delta = product_delta(b, weight_name(b, stem), x, rows);
    Tensor y = named(b, sg_mul_mat(b->g, matrix, x), stem);
    Name scale = tensor_name(b, stem, ".scale");
    const FileTensor *stored = find_tensor(b->loader, scale);
    if (stored && stored->shape[0] == 1) y = sg_mul(b->g, y, load_tensor(b->loader, scale, 1, 1, 1));
    return with_delta(b, y, delta);
}

Tensor linear_part(Builder *b, const char *stem, Tensor x, Part rows) {
    return with_bias(b, stem, scaled_product(b, stem, x, rows), rows);
}

Tensor linear(Builder *b, const char *stem, Tensor x, int64_t out) { return linear_part(b, stem, x, whole(out)); }

/* As experts that every token chooses, the matrices stay in the file's own blocks. */
Tensor linear_each(Builder *b, const char *stem, Tensor x, int64_t out) {
    decant_graph *g = b->g;
    int64_t count = sg_length(g, x, 1);
    Tensor ids = sg_cast(g, sg_arange(g, count, 1), DECANT_TYPE_I32);
    ids = sg_repeat(g, ids, count, sg_length(g, x, 2), 1, 1);
    Tensor matrices = weight(b, stem, sg_length(g, x, 0), out, count);
    Tensor delta = experts_delta(b, weight_name(b, stem), x, ids, out);
    return with_delta(b, named(b, sg_mul_mat_id(g, matrices, x, ids), stem), delta);
}

static Tensor bare_norm(Builder *b, Tensor x, float epsilon) {
    return sg_norm(b->g, b->hp.has_layer_norms ? "NORM" : "RMS_NORM", x, epsilon);
}

static Tensor with_gains(Builder *b, const char *stem, Tensor x, int64_t groups) {
    int64_t length = sg_length(b->g, x, 0);
    if (b->arch->traits & BARE_NORMS) return named(b, x, stem);
    x = sg_mul(b->g, x, weight(b, stem, length, groups, 1));
    return named(b, with_bias(b, stem, x, whole(length)), stem);
}

Tensor norm_groups(Builder *b, const char *stem, Tensor x, int64_t groups, float epsilon) {
    return with_gains(b, stem, bare_norm(b, x, epsilon), groups);
}

Tensor norm_slices(Builder *b, const char *stem, Tensor x, int64_t slices) {
    decant_graph *g = b->g;
    int64_t width = sg_length(g, x, 0);
    decant_size rows = sg_length(g, x, 1);
    x = bare_norm(b, sg_reshape(g, x, width / slices, slices, rows, 1), b->hp.norm_epsilon);
    return with_gains(b, stem, sg_reshape(g, x, width, rows, 1, 1), 1);
}

Tensor norm(Builder *b, const char *stem, Tensor x) {
    if (b->hp.norm_slices > 1) return norm_slices(b, stem, x, b->hp.norm_slices);
    return norm_groups(b, stem, x, 1, b->hp.norm_epsilon);
}

Tensor wanted_rows(Builder *b, Tensor x) {
    bool has_all = sg_length(b->g, x, 1) == b->rows;
    if (!b->trims || !has_all || !exists(b->output_rows)) return x;
    return sg_get_rows(b->g, x, b->output_rows);
}

Tensor mixer_output(Builder *b, const char *stem, Tensor x) {
    b->untrimmed.mixed = x;
    b->untrimmed.stem = stem;
    return linear(b, stem, wanted_rows(b, x), b->hp.width);
}
