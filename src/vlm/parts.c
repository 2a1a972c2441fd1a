#include "vlm/parts.h"

#include "base/options.h"

Value add_edge_input(Edges *edges, const char *name, Element element, Shape shape) {
    return ir_parameter(edges->g, name, (TensorType){element, shape}, (decant_input_params){0});
}

void feed_own_input(Edges *edges, const char *name, Value x) {
    Ir *g = edges->g;
    Value input = ir_find(g, &edges->own_inputs, name);
    assert(input.node || failed(g->err));
    ir_replace(g, input, ir_convert(g, ir_reshape(g, x, ir_shape(g, input)), ir_element(g, input)));
}

Value own_output(const Edges *edges, const char *name) {
    Value result = ir_find(edges->g, &edges->own_outputs, name);
    return result.node ? ir_node(edges->g, result)->inputs[0] : result;
}

typedef struct {
    const Vlm *vlm;
    EdgeMaker *make_edges;
} EdgePass;

static void replace_edges(void *user, Ir *g) {
    const EdgePass *pass = user;
    Edges edges = {.vlm = pass->vlm, .g = g, .own_inputs = g->parameters, .own_outputs = g->roots};
    g->parameters = (NodeList){0};
    g->roots = (NodeList){0};
    g->main_result = 0;
    pass->make_edges(&edges);
    free(edges.own_inputs.at);
    free(edges.own_outputs.at);
}

void add_part(Vlm *vlm, VlmPart part) {
    if (failed(vlm->err)) return;
    /* The caller's own pass and dumps are for the decoder. */
    Options options = *vlm->options;
    options.form = DECANT_FORM_STATELESS;
    options.dump = NULL;
    options.keep_caches = NULL;
    if (part.is_a_small_end) options.no_fusion = true;
    options.pass = replace_edges;
    options.user = &(EdgePass){.vlm = vlm, .make_edges = part.make_edges};
    Target target = export_target(&options, DECANT_FORM_STATELESS);
    target.is_from_file = true;
    Ir *ir = pipeline_run(part.graph, &target, vlm->err);
    if (!ir) return;
    ir->pairs.count = 0; /* no part has a cache, though the graph of a lookup does */
    ir->attended.count = 0;
    if (vlm->links_weights) {
        ir->linked_files = part.file->shards.at;
        ir->linked_file_count = part.file->shards.count;
    }
    assert(vlm->part_count < COUNT(vlm->parts));
    vlm->parts[vlm->part_count++] = (ExportFile){.name = part.xml,
                                                 .weights_name = part.bin,
                                                 .ir = ir,
                                                 .source = part.file == vlm->model ? NULL : "its projector"};
}

decant_graph *keep_graph(Vlm *vlm, decant_graph *graph) {
    if (graph && vec_push(&vlm->graphs, graph, vlm->err)) return graph;
    decant_graph_destroy(graph);
    return NULL;
}
