#include "passes/vlm_inputs.h"

#include "arch/arch.h"

static Value add_input(Ir *g, const char *name, Element element, Shape shape) {
    return ir_parameter(g, name, (TensorType){element, shape}, (decant_input_params){0});
}

static Value find_input(const Ir *g, const char *name) { return ir_find(g, &g->parameters, name); }

/* `x` may have any shape and type. */
static void replace_input(Ir *g, Value input, Value x) {
    node_list_remove(&g->parameters, input.node);
    ir_replace(g, input, ir_convert(g, ir_reshape(g, x, ir_shape(g, input)), ir_element(g, input)));
}

/* This takes the first place, from input_ids: paging finds the counts of sequences and tokens there. */
static void take_embeddings(Ir *g, TextInputs text) {
    Value ids = find_input(g, "input_ids");
    Value own = find_input(g, image_part_input(0).text);
    Value x = add_input(g, "inputs_embeds", F32, SHAPE(ir_dim(g, ids, 0), ir_dim(g, ids, 1), ir_dim(g, own, -1)));
    if (failed(g->err)) return;
    assert(g->parameters.at[0] == ids.node);
    node_list_remove(&g->parameters, x.node);
    g->parameters.at[0] = x.node;
    replace_input(g, own, text.factor.node ? ir_mul(g, x, text.factor) : x);
}

static void take_layer_embeddings(Ir *g) {
    Value own = find_input(g, LAYER_ROWS_INPUT);
    if (own.node) replace_input(g, own, add_input(g, "per_layer_inputs", F32, ir_shape(g, own)));
}

/* GenAI's last three rows are the time, the row and the column. M-RoPE's fourth position is always 0. */
static void take_mrope_positions(Ir *g, Value plain, Size rows) {
    node_list_remove(&g->parameters, plain.node);
    Value all = add_input(g, "position_ids", I64, SHAPE(rows, ir_dim(g, plain, 0), ir_dim(g, plain, 1)));
    Value first = ir_slice(g, all, 0, 0, 1);
    replace_input(g, plain, first);
    Value three = ir_slice(g, all, 0, rows - 3, 3);
    Value zeroes = ir_mul(g, first, ir_i64(g, 0));
    replace_input(g, find_input(g, ROPE_POSITIONS_INPUT), ir_concat(g, 0, INPUTS(three, zeroes)));
}

static void take_positions(Ir *g, TextInputs text, VlmPositions positions) {
    switch (positions) {
    case VLM_POSITIONS_UNRELIABLE: ir_replace(g, text.positions, text.token_numbers); break;
    case VLM_POSITIONS_MROPE: take_mrope_positions(g, text.positions, 3); break;
    case VLM_POSITIONS_PLAIN_AND_MROPE: take_mrope_positions(g, text.positions, 4); break;
    default: break;
    }
}

/* GenAI gives the rows of the images' tokens alone, and a mask that says which tokens those are. Without an image, the
 * mask may be a single false for any number of tokens. */
static void take_deepstack(Ir *g, Size token_count) {
    Size layers = 0;
    while (find_input(g, image_part_input((size_t)layers + 1).text).node)
        layers++;
    if (!layers) return;
    Size width = ir_dim(g, find_input(g, image_part_input(1).text), -1);
    Shape mask_shape = SHAPE(size_symbol(&g->sizes, "mask_rows"), size_symbol(&g->sizes, "mask_columns"));
    Value mask = ir_flatten(g, add_input(g, "visual_pos_masks", BOOLEAN, mask_shape));
    Value given =
        add_input(g, "deepstack_visual_embeds", F32, SHAPE(layers, size_symbol(&g->sizes, "image_rows"), width));

    TensorType per_token = {I32, SHAPE(token_count)};
    Value is_image = ir_convert(g, mask, I32);
    is_image = ir_emit(g, IR_BROADCAST, per_token, NULL, INPUTS(is_image, ir_sizes(g, per_token.shape)));
    Value counts = ir_emit(g, IR_CUM_SUM, per_token, NULL, INPUTS(is_image, ir_i64(g, 0)));
    Value after_zeroes = ir_pad(g, given, 1, 1, 0, 0);
    Value rows = ir_gather(g, after_zeroes, ir_mul(g, counts, is_image), 1, 0);
    for (Size layer = 0; layer < layers; layer++)
        replace_input(g, find_input(g, image_part_input((size_t)layer + 1).text), ir_slice(g, rows, 0, layer, 1));
}

void take_vlm_inputs(Ir *g, TextInputs text, VlmPositions positions) {
    take_embeddings(g, text);
    take_layer_embeddings(g);
    take_deepstack(g, ir_count(g, ir_shape(g, text.positions)));
    take_positions(g, text, positions);
    g->keeps_unread_inputs = true; /* GenAI sets them all */
}
