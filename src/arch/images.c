/* How a model takes an image: as rows that stand in for the embeddings of tokens, with positions of their own. */
#include "arch/builder.h"

static Tensor add_token_input(Builder *b, const char *name, decant_type type, int64_t width) {
    Tensor input = sg_input(b->g, name, DECANT_ROLE_DATA, type, (decant_size[]){width, b->tokens, b->sequences, 1});
    return sg_reshape(b->g, input, width, b->rows, 1, 1);
}

static Tensor image_part(Builder *b, int64_t number) {
    return add_token_input(b, image_part_input((size_t)number).text, DECANT_TYPE_F32, b->hp.width);
}

static bool has_mrope(const Builder *b) { return b->hp.full.rope.mode & DECANT_ROPE_MROPE; }

void add_image_inputs(Builder *b) {
    int64_t deepstack_layers = key_count(b->loader, "n_deepstack_layers", 0);
    if (deepstack_layers > b->hp.layers) {
        fail(&b->loader->err, DECANT_BAD_INPUT, "key %s names more layers than the model has", b->loader->key);
        return;
    }
    b->facts.image_parts = 1 + (int32_t)deepstack_layers;
    b->facts.sees_images_both_ways = b->arch->both_ways_in_images != IN_NO_LAYERS;
    if (!has_mrope(b)) return;
    Tensor positions = sg_input(b->g, ROPE_POSITIONS_INPUT, DECANT_ROLE_DATA, DECANT_TYPE_I32,
                                (decant_size[]){b->tokens, b->sequences, 4, 1});
    b->rope_positions = sg_reshape(b->g, positions, b->rows, 4, 1, 1);
}

void add_vlm_inputs(Builder *b, Purpose purpose) {
    add_image_inputs(b);
    assert(b->arch->traits & SCALED_EMBEDDING || b->hp.embedding_scale == 1); /* or images would need the scale */
    b->takes_lookups = true;
    b->facts.layer_input_width = (int32_t)b->hp.layer_input_width;
    if (purpose == FOR_CAUSAL_VLM) b->facts.sees_images_both_ways = false;
}

bool mask_sees_images_both_ways(const Builder *b, int64_t window) {
    if (!b->facts.sees_images_both_ways) return false;
    return b->arch->both_ways_in_images == IN_ALL_LAYERS || window > 0;
}

Tensor given_layer_rows(Builder *b, Tensor looked_up) {
    int64_t size = b->hp.layer_input_width;
    if (b->gives_lookups)
        decant_graph_output(b->g, LAYER_ROWS_OUTPUT, sg_reshape(b->g, looked_up, size, b->hp.layers, b->rows, 1));
    if (!b->takes_lookups) return looked_up;
    Tensor given = sg_input(b->g, LAYER_ROWS_INPUT, DECANT_ROLE_DATA, DECANT_TYPE_F32,
                            (decant_size[]){size, b->hp.layers, b->tokens, b->sequences});
    return sg_reshape(b->g, given, size * b->hp.layers, b->rows, 1, 1);
}

/* A Gemma scales only its tokens' embeddings, and any other model an image's rows too. */
Tensor with_image_rows(Builder *b, Tensor embedding) {
    if (b->gives_lookups) decant_graph_output(b->g, TOKEN_ROWS_OUTPUT, embedding);
    if (b->takes_lookups) return image_part(b, 0);
    if (!b->facts.image_parts) return embedding;
    Tensor of_text = sg_mul(b->g, embedding, add_token_input(b, IS_TEXT_INPUT, DECANT_TYPE_F32, 1));
    Tensor of_images = image_part(b, 0);
    if (!(b->arch->traits & SCALED_EMBEDDING)) of_images = sg_scale(b->g, of_images, b->hp.embedding_scale);
    return sg_add(b->g, of_text, of_images);
}

Tensor with_deepstack(Builder *b, Tensor x) {
    int64_t number = b->layer.index + 1;
    if (number >= b->facts.image_parts) return x;
    return sg_add(b->g, x, wanted_rows(b, image_part(b, number)));
}
