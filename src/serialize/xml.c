#include "serialize/xml.h"

#include <inttypes.h>
#include <stdio.h>

#include "bridge.h"
#include "source/graph.h"

typedef struct {
    const Ir *g;
    Document *document;
    Text *xml;
    ConstantHome home;
    uint32_t *ids; /* of each node's layer */
    bool in_body;
} XmlWriter;

/* In a list of tensor names, a comma needs escaping too. */
static void write_listed(Text *xml, const char *name) {
    for (; *name; name++) {
        if (*name == ',') text_append(xml, str_of("\\"));
        text_append_xml(xml, (Str){name, 1});
    }
}

static void write_attribute(Text *xml, const char *key, const char *value) {
    text_format(xml, " %s=\"", key);
    text_append_xml(xml, str_of(value));
    text_append(xml, str_of("\""));
}

static void write_type(Text *xml, const char *element_key, const char *shape_key, const TensorType *type) {
    text_format(xml, " %s=\"%s\" %s=\"", element_key, element_info(type->element)->name, shape_key);
    for (int i = 0; i < type->shape.rank; i++) {
        if (i) text_append(xml, str_of(","));
        if (size_is_constant(type->shape.dims[i]))
            text_format(xml, "%" PRId64, type->shape.dims[i]);
        else
            text_append(xml, str_of("?"));
    }
    text_append(xml, str_of("\""));
}

/* ---- Constants ---- */

/* The linked file that holds the blob; or NULL. */
static const MappedFile *file_holding(const Ir *g, const Blob *blob) {
    if (!blob->size) return NULL;
    for (size_t i = 0; i < g->linked_file_count; i++) {
        const MappedFile *file = &g->linked_files[i];
        uintptr_t offset = (uintptr_t)blob->bytes - (uintptr_t)file->memory.data; /* huge if it lies before */
        if (file->path && offset < file->memory.size) return file;
    }
    return NULL;
}

static void write_linked_constant(XmlWriter *w, const Blob *blob, const MappedFile *file) {
    write_attribute(w->xml, "file", file->path);
    text_format(w->xml, " file_size=\"%zu\" start=\"%td\"", file->memory.size,
                (const uint8_t *)blob->bytes - file->memory.data);
    (void)vec_push(&w->document->linked_blobs, *blob, w->g->err);
}

/* Gives the blob's number. Two constants may have one blob, as when the embeddings are also the head. */
static size_t add_blob(Document *document, const Blob *blob, Error *err) {
    Str key = {(const char *)blob, sizeof *blob};
    int32_t known = map_get(&document->blob_numbers, key);
    if (known != MAP_ABSENT) return (size_t)known;
    size_t number = document->blobs.count;
    if (!vec_push(&document->offsets, document->bin_size, err)) return 0;
    if (!vec_push(&document->blobs, *blob, err)) return 0;
    map_put(&document->blob_numbers, key, (int32_t)number, err);
    document->bin_size += round_up(blob->size, BLOB_ALIGNMENT);
    return number;
}

static void write_constant(XmlWriter *w, const Blob *blob) {
    const MappedFile *file = file_holding(w->g, blob);
    if (file) {
        write_linked_constant(w, blob, file);
        return;
    }
    size_t number = add_blob(w->document, blob, w->g->err);
    if (failed(w->g->err)) return;
    if (w->home == CONSTANTS_IN_MEMORY)
        text_format(w->xml, " index=\"%zu\"", number);
    else
        text_format(w->xml, " offset=\"%zu\" size=\"%zu\"", w->document->offsets.at[number], blob->size);
}

/* A constant that is not in the .bin file needs an op that the bridge knows. */
static OpName layer_op(const XmlWriter *w, const IrNode *node) {
    if (node->op != IR_CONST) return ir_op_name(node);
    if (w->home == CONSTANTS_IN_MEMORY) return (OpName){.type = BRIDGE_CONSTANT_TYPE, .opset = WEIGHT_OP_OPSET};
    if (file_holding(w->g, &node->blob)) return (OpName){.type = BRIDGE_LINKED_CONSTANT_TYPE, .opset = WEIGHT_OP_OPSET};
    return ir_op_name(node);
}

/* ---- Layers ---- */

static void write_data(XmlWriter *w, const IrNode *node) {
    text_format(w->xml, "\t\t\t<data%s%s", *node->attributes ? " " : "", node->attributes);
    if (node->op == IR_PARAMETER || node->op == IR_STEP_INPUT || node->op == IR_CONST)
        write_type(w->xml, "element_type", "shape", node->outputs);
    if (node->op == IR_CONST) write_constant(w, &node->blob);
    if (node->op == IR_READ_VALUE) write_type(w->xml, "variable_type", "variable_shape", node->outputs);
    if (node->op == IR_READ_VALUE || node->op == IR_ASSIGN) write_attribute(w->xml, "variable_id", node->name);
    if (node->op == IR_SET_ROWS) write_attribute(w->xml, "cache", node->cache);
    text_format(w->xml, "/>\n");
}

static bool widens_weights(const Ir *g, const IrNode *node) {
    if (node->op != IR_CONVERT || ir_node(g, node->inputs[0])->op != IR_CONST) return false;
    Element from = ir_element(g, node->inputs[0]);
    return from == F16 || from == BF16;
}

/* Without "decompression", OpenVINO expands 16-bit weights to f32 when it compiles. */
static void write_marks(XmlWriter *w, const IrNode *node) {
    bool decompresses = widens_weights(w->g, node);
    if (!decompresses && !node->precise) return;
    text_format(w->xml, "\t\t\t<rt_info>");
    if (decompresses) text_format(w->xml, "<attribute name=\"decompression\" version=\"0\"/>");
    if (node->precise) text_format(w->xml, "<attribute name=\"precise\" version=\"0\"/>");
    text_format(w->xml, "</rt_info>\n");
}

static void write_tensor_name(Text *xml, const char *name, size_t *count) {
    text_append(xml, str_of(*count ? "," : " names=\""));
    write_listed(xml, name);
    (*count)++;
}

/* Whether the node gives its name to that tensor. */
static bool names_tensor(const IrNode *node, Value value) {
    return node->op == IR_PARAMETER || (node->op == IR_RESULT && same_value(node->inputs[0], value));
}

/* Callers find an input or a result by the name of its tensor. */
static void write_tensor_names(XmlWriter *w, Value value) {
    if (w->in_body) return;
    const Ir *g = w->g;
    size_t count = 0;
    for (size_t i = 0; i < g->roots.count; i++) {
        const IrNode *root = &g->nodes.at[g->roots.at[i]];
        if (names_tensor(root, value)) write_tensor_name(w->xml, root->name, &count);
    }
    const IrNode *maker = ir_node(g, value);
    if (names_tensor(maker, value)) write_tensor_name(w->xml, maker->name, &count);
    if (count) text_append(w->xml, str_of("\""));
}

static void write_input_ports(XmlWriter *w, const IrNode *node) {
    if (!node->input_count) return;
    text_append(w->xml, str_of("\t\t\t<input>"));
    for (uint32_t i = 0; i < node->input_count; i++)
        text_format(w->xml, "<port id=\"%u\"/>", i);
    text_append(w->xml, str_of("</input>\n"));
}

/* Their numbers follow those of the inputs. */
static void write_output_ports(XmlWriter *w, uint32_t index) {
    const IrNode *node = &w->g->nodes.at[index];
    if (!node->output_count) return;
    text_append(w->xml, str_of("\t\t\t<output>"));
    for (uint32_t i = 0; i < node->output_count; i++) {
        const TensorType *type = &node->outputs[i];
        text_format(w->xml, "<port id=\"%u\" precision=\"%s\"", node->input_count + i,
                    element_info(type->element)->precision);
        write_tensor_names(w, (Value){index, i});
        text_append(w->xml, str_of(">"));
        for (int axis = 0; axis < type->shape.rank; axis++)
            text_format(w->xml, "<dim>%" PRId64 "</dim>", MAX(type->shape.dims[axis], -1));
        text_append(w->xml, str_of("</port>"));
    }
    text_append(w->xml, str_of("</output>\n"));
}

static void write_body(const XmlWriter *outer, const IrNode *scan);

static void write_layer(XmlWriter *w, uint32_t index) {
    const IrNode *node = &w->g->nodes.at[index];
    OpName op = ir_op_name(node);
    if (!op.opset) fail(w->g->err, DECANT_FAILED, "%s, from %s, was never lowered", op.type, node->origin);
    text_format(w->xml, "\t\t<layer id=\"%u\" name=\"", w->ids[index]);
    text_append_xml(w->xml, str_of(node->name ? node->name : node->origin));
    if (node->op != IR_PARAMETER) text_format(w->xml, "/%s_%u", op.type, w->ids[index]);
    op = layer_op(w, node);
    text_format(w->xml, "\" type=\"%s\" version=\"%s\">\n", op.type, op.opset ? op.opset : "");
    write_data(w, node);
    write_marks(w, node);
    write_input_ports(w, node);
    write_output_ports(w, index);
    if (node->op == IR_SCAN || node->op == IR_LOOP) write_body(w, node);
    text_format(w->xml, "\t\t</layer>\n");
}

static void write_edge(XmlWriter *w, Value from, size_t layer, uint32_t port) {
    text_format(w->xml, "\t\t<edge from-layer=\"%u\" from-port=\"%u\" to-layer=\"%zu\" to-port=\"%u\"/>\n",
                w->ids[from.node], ir_node(w->g, from)->input_count + from.port, layer, port);
}

/* The caller frees w->ids. */
static bool number_layers(XmlWriter *w, const NodeList *order) {
    w->ids = heap_array(w->g->nodes.count, sizeof *w->ids, w->g->err);
    if (!w->ids) return false;
    for (uint32_t i = 0; i < order->count; i++)
        w->ids[order->at[i]] = i;
    return true;
}

/* The nodes, and after them a Result for each of `results`. */
static void write_graph(XmlWriter *w, const NodeList *order, size_t result_count, const Value *results) {
    text_format(w->xml, "\t<layers>\n");
    for (size_t i = 0; i < order->count; i++)
        write_layer(w, order->at[i]);
    for (size_t i = 0; i < result_count; i++)
        text_format(w->xml,
                    "\t\t<layer id=\"%zu\" name=\"result_%zu\" type=\"Result\" version=\"opset1\">"
                    "<input><port id=\"0\"/></input></layer>\n",
                    order->count + i, i);
    text_format(w->xml, "\t</layers>\n\t<edges>\n");
    for (size_t i = 0; i < order->count; i++) {
        const IrNode *node = &w->g->nodes.at[order->at[i]];
        for (uint32_t port = 0; port < node->input_count; port++)
            write_edge(w, node->inputs[port], i, port);
    }
    for (size_t i = 0; i < result_count; i++)
        write_edge(w, results[i], order->count + i, 0);
    text_format(w->xml, "\t</edges>\n");
}

/* ---- Bodies. ir.h tells the order of their inputs and results. ---- */

/* The attributes of a port that each step has one slice of. */
typedef struct {
    char text[64];
} Slicing;

static Slicing slicing_of(const Body *body) {
    Slicing slicing;
    snprintf(slicing.text, sizeof slicing.text, " axis=\"%d\" start=\"0\" end=\"-1\" stride=\"1\" part_size=\"1\"",
             body->axis);
    return slicing;
}

static void write_port(XmlWriter *w, const char *kind, int64_t port, size_t layer, const char *more) {
    text_format(w->xml, "\t\t\t\t<%s external_port_id=\"%" PRId64 "\" internal_layer_id=\"%zu\"%s/>\n", kind, port,
                layer, more);
}

static void write_back_edge(XmlWriter *w, size_t result, Value input) {
    text_format(w->xml, "<edge from-layer=\"%zu\" to-layer=\"%u\"/>", result, w->ids[input.node]);
}

static void map_inputs(XmlWriter *w, const IrNode *node, uint32_t first) {
    const Body *body = node->body;
    Slicing slicing = slicing_of(body);
    for (uint32_t i = first; i < node->input_count; i++)
        write_port(w, "input", i, w->ids[body->inputs[i].node], body->sliced[i] ? slicing.text : "");
}

/* `results` is the layer of the body's first result. */
static void write_scan_map(XmlWriter *w, const IrNode *node, size_t results) {
    const Body *body = node->body;
    text_format(w->xml, "\t\t\t<port_map>\n");
    map_inputs(w, node, 0);
    write_port(w, "output", node->input_count, results + SCAN_OUTPUT, slicing_of(body).text);
    write_port(w, "output", node->input_count + 1, results + SCAN_NEXT_STATE, "");
    text_format(w->xml, "\t\t\t</port_map>\n\t\t\t<back_edges>");
    write_back_edge(w, results + SCAN_NEXT_STATE, body->inputs[SCAN_STATE_INPUT]);
    text_format(w->xml, "</back_edges>\n");
}

static void write_loop_map(XmlWriter *w, const IrNode *node, size_t results) {
    const Body *body = node->body;
    Value state = body->inputs[node->input_count - 2];
    Value outputs = body->inputs[node->input_count - 1];
    text_format(w->xml, "\t\t\t<port_map>\n");
    map_inputs(w, node, LOOP_FIRST_OPERAND);
    write_port(w, "output", node->input_count, results + LOOP_OUTPUTS, "");
    write_port(w, "output", node->input_count + 1, results + LOOP_NEXT_STATE, "");
    write_port(w, "input", -1, w->ids[body->inputs[LOOP_STEP_INPUT].node], " purpose=\"current_iteration\"");
    write_port(w, "output", -1, results + LOOP_CONDITION, " purpose=\"execution_condition\"");
    text_format(w->xml, "\t\t\t</port_map>\n\t\t\t<back_edges>");
    write_back_edge(w, results + LOOP_NEXT_STATE, state);
    write_back_edge(w, results + LOOP_OUTPUTS, outputs);
    text_format(w->xml, "</back_edges>\n");
}

static void write_body(const XmlWriter *outer, const IrNode *node) {
    const Body *body = node->body;
    size_t result_count = node->op == IR_LOOP ? LOOP_RESULT_COUNT : SCAN_RESULT_COUNT;
    Value ends[COUNT(body->inputs) + COUNT(body->results)];
    size_t count = 0;
    for (size_t i = 0; i < node->input_count; i++)
        if (body->inputs[i].node) ends[count++] = body->inputs[i];
    memcpy(ends + count, body->results, sizeof body->results);
    NodeList order = ir_sources(outer->g, count + result_count, ends);
    XmlWriter w = *outer;
    w.in_body = true;
    if (number_layers(&w, &order)) {
        if (node->op == IR_LOOP)
            write_loop_map(&w, node, order.count);
        else
            write_scan_map(&w, node, order.count);
        text_format(w.xml, "\t\t\t<body>\n");
        write_graph(&w, &order, result_count, body->results);
        text_format(w.xml, "\t\t\t</body>\n");
    }
    free(w.ids);
    free(order.at);
}

/* ---- The model's rt_info ---- */

static void write_info(Text *xml, const char *name, const char *value) {
    text_format(xml, "\t\t\t<info");
    write_attribute(xml, "name", name);
    write_attribute(xml, "value", value);
    text_format(xml, "/>\n");
}

/* A map from each input's name to its output's. */
static void write_pairs(const Ir *g, Text *xml, const char *key, decant_role role) {
    size_t count = 0;
    for (const Pair *pair = g->pairs.at; pair < vec_end(&g->pairs); pair++) {
        if (pair->role != role) continue;
        if (!count) text_format(xml, "\t\t<%s>\n", key);
        write_info(xml, pair->input, pair->output);
        count++;
    }
    if (count) text_format(xml, "\t\t</%s>\n", key);
}

/* What the caller must put in each mask. */
static void write_masks(const Ir *g, const NodeList *order, Text *xml) {
    size_t count = 0;
    for (size_t i = 0; i < order->count; i++) {
        const IrNode *node = &g->nodes.at[order->at[i]];
        if (node->op != IR_PARAMETER || node->input.role != DECANT_ROLE_MASK) continue;
        if (!count) text_format(xml, "\t\t<decant_masks>\n");
        write_info(xml, node->name, mask_text(&node->input).text);
        count++;
    }
    if (count) text_format(xml, "\t\t</decant_masks>\n");
}

static void write_runtime_options(const Ir *g, Text *xml) {
    if (!g->cache_precision && !g->exact_products && !g->activations_scale) return;
    text_format(xml, "\t\t<runtime_options>\n");
    if (g->cache_precision) text_format(xml, "\t\t\t<KV_CACHE_PRECISION value=\"%s\"/>\n", g->cache_precision);
    if (g->exact_products) text_format(xml, "\t\t\t<DYNAMIC_QUANTIZATION_GROUP_SIZE value=\"0\"/>\n");
    if (g->activations_scale)
        text_format(xml, "\t\t\t<ACTIVATIONS_SCALE_FACTOR value=\"%d\"/>\n", g->activations_scale);
    text_format(xml, "\t\t</runtime_options>\n");
}

static void write_rt_info(const Ir *g, const NodeList *order, Text *xml) {
    text_format(xml, "\t<rt_info>\n");
    if (g->not_pageable) text_format(xml, "\t\t<decant_not_pageable value=\"%s\"/>\n", g->not_pageable);
    for (const Note *note = g->notes.at; note < vec_end(&g->notes); note++) {
        text_format(xml, "\t\t<%s value=\"", note->key);
        text_append_xml(xml, note->value);
        text_format(xml, "\"/>\n");
    }
    write_masks(g, order, xml);
    write_pairs(g, xml, "decant_caches", DECANT_ROLE_CACHE);
    write_pairs(g, xml, "decant_states", DECANT_ROLE_STATE);
    write_runtime_options(g, xml);
    text_format(xml, "\t</rt_info>\n");
}

bool document_write(Document *document, const Ir *g, ConstantHome home) {
    Text *xml = &document->xml;
    xml->err = g->err;
    XmlWriter w = {.g = g, .document = document, .xml = xml, .home = home};
    NodeList order = ir_order(g);
    text_append(xml, str_of(XML_START));
    if (number_layers(&w, &order)) write_graph(&w, &order, 0, NULL);
    write_rt_info(g, &order, xml);
    text_format(xml, "</net>\n");
    free(order.at);
    free(w.ids);
    return !failed(g->err);
}

void document_free(Document *document) {
    free(document->xml.at);
    free(document->blobs.at);
    free(document->offsets.at);
    map_free(&document->blob_numbers);
    free(document->linked_blobs.at);
}
