/* The parts that look tokens up. Their graph is the whole model's, of which each keeps one output. */
#include "vlm/parts.h"

/* i64 [sequences, tokens]. GenAI pads with -1, which a packed table would refuse. */
static Value add_ids(Edges *edges) {
    Ir *g = edges->g;
    Value own = ir_find(g, &edges->own_inputs, TOKENS_INPUT);
    Value ids = add_edge_input(edges, "input_ids", I64, SHAPE(ir_dim(g, own, -2), ir_dim(g, own, -1)));
    return ir_binary(g, IR_MAXIMUM, ids, ir_i64(g, 0));
}

static void token_edges(Edges *edges) {
    Ir *g = edges->g;
    Value ids = add_ids(edges);
    feed_own_input(edges, TOKENS_INPUT, ids);
    Shape shape = SHAPE(ir_dim(g, ids, 0), ir_dim(g, ids, 1), edges->vlm->facts.width);
    ir_result(g, "inputs_embeds", ir_reshape(g, own_output(edges, TOKEN_ROWS_OUTPUT), shape));
}

/* An image's tokens get the row of token 0. */
static void layer_edges(Edges *edges) {
    const Vlm *vlm = edges->vlm;
    Ir *g = edges->g;
    Value ids = add_ids(edges);
    for (const char *placeholders = vlm->family->placeholders; *placeholders;) {
        int64_t id = meta_index_of(&vlm->keys, "tokenizer.ggml.tokens", take_word(&placeholders), g->err);
        Value is_placeholder = ir_binary(g, IR_EQUAL, ids, ir_i64(g, id));
        ids = ir_select(g, is_placeholder, ir_i64(g, 0), ids);
    }
    feed_own_input(edges, TOKENS_INPUT, ids);
    Value rows = own_output(edges, LAYER_ROWS_OUTPUT);
    Shape shape = SHAPE(ir_dim(g, ids, 0), ir_dim(g, ids, 1), ir_dim(g, rows, -2), ir_dim(g, rows, -1));
    ir_result(g, "per_layer_inputs", ir_reshape(g, rows, shape));
}

void add_lookups(Vlm *vlm) {
    ModelFacts facts;
    const decant_graph *graph =
        keep_graph(vlm, arch_build(vlm->model, FOR_LOOKUPS, vlm->options, &facts, NULL, vlm->err));
    add_part(vlm, (VlmPart){PART_FILES(TEXT_EMBEDDINGS), .graph = graph, .file = vlm->model, .make_edges = token_edges,
                            .is_a_small_end = true});
    if (vlm->facts.layer_input_width)
        add_part(vlm, (VlmPart){PART_FILES(LAYER_EMBEDDINGS), .graph = graph, .file = vlm->model,
                                .make_edges = layer_edges, .is_a_small_end = true});
}
