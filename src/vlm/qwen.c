/* Qwen's encoders, which GenAI runs in three parts: it embeds each image's patches, adds the positions that it has
 * resized, and gives all images of a prompt to the layers at once. Its patches are in our order. */
#include "vision/stages.h"
#include "vlm/parts.h"

#define FIRST_FRAME_INPUT "first_frame"
#define SECOND_FRAME_INPUT "second_frame"
#define PATCHES_INPUT "patches"
#define IMAGES_INPUT "images" /* a mask with a block for each image */
#define OUTPUT "output"

enum { FRAMES = 2, CORNERS = 4 };

static Size own_dim(const Edges *edges, const char *input, int axis) {
    return ir_dim(edges->g, ir_find(edges->g, &edges->own_inputs, input), axis);
}

static Value as_matrix(Ir *g, Value x) { return ir_reshape(g, x, SHAPE(ir_dim(g, x, -2), ir_dim(g, x, -1))); }

/* ---- What passes between the parts ----
 *
 * GenAI adds the positions into the patches that it keeps for a conversation, and so does it again in each turn. To
 * undo that, a row has three stretches: the patch, the sum of its positions, and a count of those. */

static Size passed_width(const Encoder *encoder) {
    return encoder->table_side ? 2 * encoder->width + 1 : encoder->width;
}

static Value passed_patches(Ir *g, const Encoder *encoder, Value x) {
    return ir_pad(g, x, 1, 0, passed_width(encoder) - encoder->width, 0);
}

static Value passed_positions(Ir *g, const Encoder *encoder, Value rows) {
    return ir_pad(g, ir_pad(g, rows, 2, encoder->width, 0, 0), 2, 0, 1, 1);
}

static Value placed_patches(Ir *g, const Encoder *encoder, Value passed) {
    if (!encoder->table_side) return passed;
    Value sum = ir_slice(g, passed, 1, encoder->width, encoder->width);
    Value position = ir_div(g, sum, ir_slice(g, passed, 1, 2 * encoder->width, 1));
    return ir_add(g, ir_slice(g, passed, 1, 0, encoder->width), position);
}

/* ---- Patches ---- */

static void patch_stages(EncoderBuilder *b) {
    decant_size patches = decant_graph_symbol(b->g, "patches");
    Tensor first = encoder_add_input(b, FIRST_FRAME_INPUT, DECANT_TYPE_F32, (int64_t)patch_floats(b->encoder), patches);
    Tensor second =
        encoder_add_input(b, SECOND_FRAME_INPUT, DECANT_TYPE_F32, (int64_t)patch_floats(b->encoder), patches);
    decant_graph_output_as(b->g, OUTPUT, embed_frames(b, first, second), DECANT_OUTPUT_HIDDEN);
}

static void patch_edges(Edges *edges) {
    Ir *g = edges->g;
    Size patches = own_dim(edges, FIRST_FRAME_INPUT, -2);
    Size floats = own_dim(edges, FIRST_FRAME_INPUT, -1);
    Value x = add_edge_input(edges, "hidden_states", F32, SHAPE(patches, FRAMES * floats));
    x = ir_reshape(g, x, SHAPE(patches, RGB, FRAMES, floats / RGB));
    feed_own_input(edges, FIRST_FRAME_INPUT, ir_slice(g, x, 2, 0, 1));
    feed_own_input(edges, SECOND_FRAME_INPUT, ir_slice(g, x, 2, 1, 1));
    ir_result(g, "last_hidden_state", passed_patches(g, &edges->vlm->encoder, as_matrix(g, own_output(edges, OUTPUT))));
}

/* ---- Positions: the rows of the table at the corners around each patch ---- */

static void position_stages(EncoderBuilder *b) {
    decant_size count = decant_graph_product(b->g, CORNERS, decant_graph_symbol(b->g, "patches"));
    Tensor places = encoder_add_input(b, PLACES_INPUT, DECANT_TYPE_I32, count, 1);
    decant_graph_output_as(b->g, OUTPUT, sg_get_rows(b->g, square_position_table(b), places), DECANT_OUTPUT_HIDDEN);
}

static void position_edges(Edges *edges) {
    Ir *g = edges->g;
    Size patches;
    size_divides(&g->sizes, CORNERS, own_dim(edges, PLACES_INPUT, -1), &patches);
    feed_own_input(edges, PLACES_INPUT, add_edge_input(edges, "input", I64, SHAPE(CORNERS, patches)));
    Value rows = own_output(edges, OUTPUT);
    rows = ir_reshape(g, rows, SHAPE(CORNERS, patches, ir_dim(g, rows, -1)));
    ir_result(g, "last_hidden_state", passed_positions(g, &edges->vlm->encoder, rows));
}

/* ---- The layers and the merger ---- */

static void merger_stages(EncoderBuilder *b) {
    b->tokens = decant_graph_symbol(b->g, "tokens");
    decant_size patches = decant_graph_product(b->g, (int64_t)patches_in_token(b->encoder), b->tokens);
    Tensor x = encoder_add_input(b, PATCHES_INPUT, DECANT_TYPE_F32, b->encoder->width, patches);
    b->columns = encoder_add_input(b, COLUMNS_INPUT, DECANT_TYPE_I32, patches, 1);
    b->rows = encoder_add_input(b, ROWS_INPUT, DECANT_TYPE_I32, patches, 1);
    b->mask = encoder_add_input(b, IMAGES_INPUT, DECANT_TYPE_F32, patches, patches);
    b->window_mask = encoder_add_input(b, WINDOWS_INPUT, DECANT_TYPE_F32, patches, patches);
    add_encoder_outputs(b, run_encoder_layers(b, x));
}

static Value kept_precise(Ir *g, Value x) {
    g->nodes.at[x.node].precise = true;
    return x;
}

/* A patch's angles are those of its row and then those of its column. The first of each turns by 1 for each step, so it
 * is that number. bf16 would round it above 256. */
static Value place_from_angles(Ir *g, Value angles, Size index) {
    return ir_convert(g, kept_precise(g, ir_slice(g, kept_precise(g, angles), 1, index, 1)), I32);
}

/* `order` lists the tokens window by window. With none, `x` stays as it is. */
static Value in_window_order(Ir *g, Value x, Value order) {
    if (!order.node) return x;
    Size tokens = ir_dim(g, order, 0);
    Size width;
    size_divides(&g->sizes, tokens, ir_count(g, ir_shape(g, x)), &width);
    return ir_gather(g, ir_reshape(g, x, SHAPE(tokens, width)), order, 0, 0);
}

static Value in_image_order(Ir *g, Value x, Value order) {
    if (!order.node) return x;
    Value numbers = ir_range(g, 0, ir_dim(g, order, 0));
    Value inverse = ir_emit(g, IR_SCATTER, ir_type(g, numbers), NULL, INPUTS(numbers, order, numbers, ir_i64(g, 0)));
    return ir_gather(g, x, inverse, 0, 0);
}

static void add_deepstack_output(Edges *edges) {
    Ir *g = edges->g;
    uint32_t count = (uint32_t)edges->vlm->encoder.deepstack_count;
    Value *layers = arena_array(&g->arena, count, sizeof *layers, g->err);
    if (!layers) return;
    for (uint32_t i = 0; i < count; i++)
        layers[i] = ir_unsqueeze(g, as_matrix(g, own_output(edges, encoder_output_name(1 + i).text)), 0);
    ir_result(g, "deepstack_feature_lists", ir_concat(g, 0, count, layers));
}

static void merger_edges(Edges *edges) {
    Ir *g = edges->g;
    const Encoder *encoder = &edges->vlm->encoder;
    Value embeddings = as_matrix(g, own_output(edges, encoder_output_name(0).text));
    Size tokens = ir_dim(g, embeddings, 0);
    Size patches = own_dim(edges, PATCHES_INPUT, -2);
    Value x = add_edge_input(edges, "hidden_states", F32, SHAPE(patches, passed_width(encoder)));
    feed_own_input(edges, IMAGES_INPUT, add_edge_input(edges, "attention_mask", F32, SHAPE(1, patches, patches)));
    Value angles = add_edge_input(edges, "rotary_pos_emb", F32, SHAPE(patches, encoder->head_size / 2));
    Value order = {0};
    if (encoder->kind->traits & HAS_WINDOWS) {
        Value windows = add_edge_input(edges, "window_attention_mask", F32, SHAPE(1, patches, patches));
        feed_own_input(edges, WINDOWS_INPUT, windows);
        order = add_edge_input(edges, "window_index", I64, SHAPE(tokens));
        g->keeps_unread_inputs = true; /* GenAI sets the mask even if no layer has windows */
    }

    Value rows = place_from_angles(g, angles, 0);
    g->measured = ir_reshape(g, rows, SHAPE(tokens, (Size)patches_in_token(encoder)));
    feed_own_input(edges, PATCHES_INPUT, in_window_order(g, placed_patches(g, encoder, x), order));
    feed_own_input(edges, ROWS_INPUT, in_window_order(g, rows, order));
    Value columns = place_from_angles(g, angles, encoder->head_size / 4);
    feed_own_input(edges, COLUMNS_INPUT, in_window_order(g, columns, order));
    ir_result(g, "last_hidden_state", in_image_order(g, embeddings, order));
    if (encoder->deepstack_count) add_deepstack_output(edges);
}

/* ---- All three ---- */

static void add_stages(Vlm *vlm, EncoderStages *stages, VlmPart part) {
    Encoder encoder;
    part.graph = keep_graph(vlm, encoder_build_stages(vlm->projector, stages, &encoder, NULL, vlm->err));
    part.file = vlm->projector_home;
    add_part(vlm, part);
}

void add_qwen_vision(Vlm *vlm) {
    add_stages(vlm, patch_stages, (VlmPart){PART_FILES(VISION_EMBEDDINGS), .make_edges = patch_edges});
    if (vlm->encoder.table_side)
        add_stages(vlm, position_stages, (VlmPart){PART_FILES(VISION_POSITIONS), .make_edges = position_edges});
    add_stages(vlm, merger_stages, (VlmPart){PART_FILES(VISION_MERGER), .make_edges = merger_edges});
}

/* GenAI makes a mask with a float for each pair of patches, which for the 4,096 tokens here is 1 GiB. */
void describe_qwen_images(const Vlm *vlm, json_t *config) {
    Error *err = vlm->err;
    const SlicingRule *rule = &vlm->encoder.slicing;
    size_t most_pixels = MIN(rule->most_pixels, 4096 * patches_in_token(&vlm->encoder) * rule->patch * rule->patch);
    json_put(config, "merge_size", json_integer((int)rule->merge), err);
    json_put(config, "temporal_patch_size", json_integer(FRAMES), err);
    json_put(config, "min_pixels", json_integer((int)MIN(rule->least_pixels, most_pixels)), err);
    json_put(config, "max_pixels", json_integer((int)most_pixels), err);
}

void describe_qwen_model(const Vlm *vlm, json_t *config) {
    Error *err = vlm->err;
    const Encoder *encoder = &vlm->encoder;
    json_t *vision = json_object_get(config, "vision_config");
    if (encoder->kind->traits & HAS_WINDOWS) {
        size_t pixels = MAX(encoder->window_side, 1) * encoder->slicing.patch * encoder->slicing.merge;
        json_put(vision, "window_size", json_integer((int)pixels), err);
    }
    if (encoder->table_side) {
        size_t places = encoder->table_side * encoder->table_side;
        json_put(vision, "num_position_embeddings", json_integer((json_int_t)places), err);
    }
    if (!encoder->deepstack_count) return;
    json_t *layers = json_array();
    for (int64_t layer = 0; layer < encoder->layers; layer++)
        if (file_tensor(vlm->projector, name_of("v.deepstack.%d.fc1.weight", (int)layer).text))
            check_json(json_array_append_new(layers, json_integer(layer)), err);
    json_put(vision, "deepstack_visual_indexes", layers, err);
}
