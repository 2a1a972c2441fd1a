/* Gemma's encoders, which GenAI runs whole. It gives the patches row by row, and ours go token by token. */
#include "vlm/parts.h"

/* A grid of tokens. */
typedef struct {
    Size rows, columns, merge;
} Grid;

/* Of [patches, width]. */
static Value token_by_token(Ir *g, Value x, Grid grid) {
    x = ir_reshape(g, x, SHAPE(grid.rows, grid.merge, grid.columns, grid.merge, ir_dim(g, x, -1)));
    return ir_transpose(g, x, (int64_t[]){0, 2, 1, 3, 4});
}

/* The encoder's graph has one symbol, for its tokens. */
static void set_token_count(Edges *edges, Grid grid) {
    Ir *g = edges->g;
    Size tokens = ir_dim(g, ir_find(g, &edges->own_inputs, PIXELS_INPUT), -3);
    ir_substitute(g, tokens, size_multiply(&g->sizes, grid.rows, grid.columns));
}

static void add_embeddings_output(Edges *edges) {
    Ir *g = edges->g;
    Value x = own_output(edges, encoder_output_name(0).text);
    ir_result(g, "last_hidden_state", ir_reshape(g, x, SHAPE(1, ir_dim(g, x, -2), ir_dim(g, x, -1))));
}

static void add_whole_encoder(Vlm *vlm, EdgeMaker *make_edges) {
    const decant_graph *graph = keep_graph(vlm, encoder_build(vlm->projector, &vlm->encoder, NULL, vlm->err));
    add_part(vlm, (VlmPart){PART_FILES(VISION_EMBEDDINGS), .graph = graph, .file = vlm->projector_home,
                            .make_edges = make_edges});
}

/* ---- Gemma 3: one square image ---- */

static void gemma3_edges(Edges *edges) {
    Ir *g = edges->g;
    const SlicingRule *rule = &edges->vlm->encoder.slicing;
    Size patch = (Size)rule->patch;
    Size side = (Size)rule->tile_side / patch; /* in patches */
    Grid grid = {.rows = side / (Size)rule->merge, .columns = side / (Size)rule->merge, .merge = (Size)rule->merge};
    set_token_count(edges, grid);

    Value x = add_edge_input(edges, "pixel_values", F32, SHAPE(1, RGB, side * patch, side * patch));
    x = ir_transpose(g, ir_reshape(g, x, SHAPE(RGB, side, patch, side, patch)), (int64_t[]){1, 3, 0, 2, 4});
    x = ir_reshape(g, x, SHAPE(side * side, RGB * patch * patch));
    feed_own_input(edges, PIXELS_INPUT, token_by_token(g, x, grid));
    Value places = ir_reshape(g, ir_range(g, 0, side * side), SHAPE(side * side, 1));
    feed_own_input(edges, PLACES_INPUT, token_by_token(g, places, grid));
    add_embeddings_output(edges);
}

void add_gemma3_vision(Vlm *vlm) { add_whole_encoder(vlm, gemma3_edges); }

void describe_gemma3_images(const Vlm *vlm, json_t *config) {
    int side = (int)vlm->encoder.slicing.tile_side;
    json_put(config, "size", json_pack("{sisi}", "height", side, "width", side), vlm->err);
}

/* ---- Gemma 4: patches with their places, and then padding ---- */

/* `places` is [1, patches, 2], with the column and the row of each, or -1 for padding. */
static Grid measure_grid(Ir *g, Value places, Size merge) {
    Grid grid = {.rows = size_symbol(&g->sizes, "token_rows"),
                 .columns = size_symbol(&g->sizes, "token_columns"),
                 .merge = merge};
    Value last_place = ir_flatten(g, ir_reduce(g, IR_REDUCE_MAX, places, 1));
    Value patches = ir_add(g, last_place, ir_i64(g, 1));
    Value tokens = ir_div(g, patches, ir_i64(g, merge));
    g->measured =
        ir_emit(g, IR_BROADCAST, (TensorType){F32, SHAPE(grid.columns, grid.rows)}, NULL, INPUTS(ir_f32(g, 0), tokens));
    return grid;
}

static void gemma4_edges(Edges *edges) {
    Ir *g = edges->g;
    const Encoder *encoder = &edges->vlm->encoder;
    Size floats = (Size)patch_floats(encoder);
    Size padded = size_symbol(&g->sizes, "padded_patches");
    Value x = add_edge_input(edges, "pixel_values", F32, SHAPE(1, padded, floats));
    Value places = add_edge_input(edges, "image_position_ids", I64, SHAPE(1, padded, 2));
    Grid grid = measure_grid(g, places, (Size)encoder->slicing.merge);
    set_token_count(edges, grid);
    Size patches = ir_count(g, SHAPE(grid.rows, grid.columns, grid.merge, grid.merge));

    x = ir_reshape(g, ir_slice(g, x, 1, 0, patches), SHAPE(patches, floats / RGB, RGB));
    x = ir_reshape(g, ir_transpose(g, x, (int64_t[]){0, 2, 1}), SHAPE(patches, floats));
    feed_own_input(edges, PIXELS_INPUT, token_by_token(g, x, grid));
    places = ir_slice(g, places, 1, 0, patches);
    feed_own_input(edges, COLUMNS_INPUT, token_by_token(g, ir_slice(g, places, 2, 0, 1), grid));
    feed_own_input(edges, ROWS_INPUT, token_by_token(g, ir_slice(g, places, 2, 1, 1), grid));
    add_embeddings_output(edges);
}

void add_gemma4_vision(Vlm *vlm) { add_whole_encoder(vlm, gemma4_edges); }

/* GenAI scales every image to `max_soft_tokens`, all of which may lie in one row. */
void describe_gemma4_images(const Vlm *vlm, json_t *config) {
    const size_t published_tokens = 280;
    size_t merge = vlm->encoder.slicing.merge;
    size_t tokens = MIN(published_tokens, vlm->encoder.table_side / merge);
    json_put(config, "pooling_kernel_size", json_integer((int)merge), vlm->err);
    json_put(config, "max_soft_tokens", json_integer((int)tokens), vlm->err);
}

void describe_gemma4_model(const Vlm *vlm, json_t *config) {
    json_t *text = json_pack("{si}", "hidden_size_per_layer_input", vlm->facts.layer_input_width);
    if (vlm->facts.sees_images_both_ways)
        json_put(text, "use_bidirectional_attention", json_string("vision"), vlm->err);
    json_put(config, "text_config", text, vlm->err);
}
