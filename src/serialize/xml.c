#include "serialize/xml.h"

#include <inttypes.h>

#include "bridge.h"

typedef struct {
    const Ir *g;
    Document *document;
    Text *xml;
    ConstantHome home;
    uint32_t *ids; /* of each node's layer */
} Writer;

/* Any text, inside an attribute. In a list of tensor names, a comma needs escaping too. */
static void write_escaped(Text *xml, const char *text, bool in_list) {
    for (; *text; text++) {
        if (in_list && *text == ',') text_append(xml, str_of("\\"));
        if ((unsigned char)*text < ' ' || strchr("<>&\"", *text))
            text_format(xml, "&#%d;", *text);
        else
            text_append(xml, (Str){text, 1});
    }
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

static void write_constant(Writer *w, const Blob *blob) {
    Document *document = w->document;
    if (w->home == CONSTANTS_IN_MEMORY)
        text_format(w->xml, " index=\"%zu\"", document->blobs.count);
    else
        text_format(w->xml, " offset=\"%zu\" size=\"%zu\"", document->bin_size, blob->size);
    document->bin_size += round_up(blob->size, BLOB_ALIGNMENT);
    (void)vec_push(&document->blobs, *blob, w->g->err);
}

static void write_data(Writer *w, const IrNode *node) {
    text_format(w->xml, "\t\t\t<data%s%s", *node->attributes ? " " : "", node->attributes);
    if (node->op == IR_PARAMETER || node->op == IR_CONST) write_type(w->xml, "element_type", "shape", node->outputs);
    if (node->op == IR_CONST) write_constant(w, &node->blob);
    if (node->op == IR_READ_VALUE) write_type(w->xml, "variable_type", "variable_shape", node->outputs);
    if (node->op == IR_READ_VALUE || node->op == IR_ASSIGN) {
        text_format(w->xml, " variable_id=\"");
        write_escaped(w->xml, node->name, false);
        text_format(w->xml, "\"");
    }
    text_format(w->xml, "/>\n");

    /* Without this mark, OpenVINO expands 16-bit weights to f32 when it compiles. */
    if (node->op != IR_CONVERT || ir_node(w->g, node->inputs[0])->op != IR_CONST) return;
    Element from = ir_element(w->g, node->inputs[0]);
    if (from == F16 || from == BF16)
        text_format(w->xml, "\t\t\t<rt_info><attribute name=\"decompression\" version=\"0\"/></rt_info>\n");
}

/* Callers find an input or a result by the name of its tensor. */
static void write_tensor_names(Writer *w, Value value) {
    const Ir *g = w->g;
    size_t count = 0;
    for (size_t i = 0; i <= g->roots.count; i++) {
        const IrNode *node = i < g->roots.count ? &g->nodes.at[g->roots.at[i]] : ir_node(g, value);
        if (node->op != IR_PARAMETER && !(node->op == IR_RESULT && same_value(node->inputs[0], value))) continue;
        text_append(w->xml, str_of(count++ ? "," : " names=\""));
        write_escaped(w->xml, node->name, true);
    }
    if (count) text_append(w->xml, str_of("\""));
}

static void write_ports(Writer *w, uint32_t index) {
    const IrNode *node = &w->g->nodes.at[index];
    for (uint32_t i = 0; i < node->input_count; i++)
        text_format(w->xml, "%s<port id=\"%u\"/>%s", i ? "" : "\t\t\t<input>", i,
                    i + 1 < node->input_count ? "" : "</input>\n");
    for (uint32_t i = 0; i < node->output_count; i++) {
        const TensorType *type = &node->outputs[i];
        text_format(w->xml, "%s<port id=\"%u\" precision=\"%s\"", i ? "" : "\t\t\t<output>", node->input_count + i,
                    element_info(type->element)->precision);
        write_tensor_names(w, (Value){index, i});
        text_append(w->xml, str_of(">"));
        for (int axis = 0; axis < type->shape.rank; axis++)
            text_format(w->xml, "<dim>%" PRId64 "</dim>", MAX(type->shape.dims[axis], -1));
        text_format(w->xml, "</port>%s", i + 1 < node->output_count ? "" : "</output>\n");
    }
}

static void write_layer(Writer *w, uint32_t index) {
    const IrNode *node = &w->g->nodes.at[index];
    const char *type = ir_op_name(node->op), *opset = ir_op_opset(node->op);
    if (!opset) fail(w->g->err, DECANT_FAILED, "%s, from %s, was never lowered", type, node->origin);
    text_format(w->xml, "\t\t<layer id=\"%u\" name=\"", w->ids[index]);
    write_escaped(w->xml, node->name ? node->name : node->origin, false);
    if (node->op != IR_PARAMETER) text_format(w->xml, "/%s_%u", type, w->ids[index]);
    bool borrowed = node->op == IR_CONST && w->home == CONSTANTS_IN_MEMORY;
    text_format(w->xml, "\" type=\"%s\" version=\"%s\">\n", borrowed ? BRIDGE_CONSTANT_TYPE : type,
                borrowed ? WEIGHT_OP_OPSET
                : opset  ? opset
                         : "");
    write_data(w, node);
    write_ports(w, index);
    text_format(w->xml, "\t\t</layer>\n");
}

static void write_edges(Writer *w, uint32_t index) {
    const IrNode *node = &w->g->nodes.at[index];
    for (uint32_t i = 0; i < node->input_count; i++) {
        Value from = node->inputs[i];
        text_format(w->xml, "\t\t<edge from-layer=\"%u\" from-port=\"%u\" to-layer=\"%u\" to-port=\"%u\"/>\n",
                    w->ids[from.node], ir_node(w->g, from)->input_count + from.port, w->ids[index], i);
    }
}

static void write_runtime_options(const Ir *g, Text *xml) {
    if (!g->cache_precision && !g->exact) return;
    text_format(xml, "\t<rt_info>\n\t\t<runtime_options>\n");
    if (g->cache_precision) text_format(xml, "\t\t\t<KV_CACHE_PRECISION value=\"%s\"/>\n", g->cache_precision);
    if (g->exact) text_format(xml, "\t\t\t<DYNAMIC_QUANTIZATION_GROUP_SIZE value=\"0\"/>\n");
    text_format(xml, "\t\t</runtime_options>\n\t</rt_info>\n");
}

bool document_write(Document *document, const Ir *g, ConstantHome home) {
    Text *xml = &document->xml;
    xml->err = g->err;
    Writer w = {g, document, xml, home, heap_array(g->nodes.count, sizeof *w.ids, g->err)};
    if (!w.ids) return false;
    NodeList order = ir_order(g);
    for (uint32_t i = 0; i < order.count; i++) w.ids[order.at[i]] = i;

    text_format(xml, "<?xml version=\"1.0\"?>\n<net name=\"decant\" version=\"11\">\n\t<layers>\n");
    for (size_t i = 0; i < order.count; i++) write_layer(&w, order.at[i]);
    text_format(xml, "\t</layers>\n\t<edges>\n");
    for (size_t i = 0; i < order.count; i++) write_edges(&w, order.at[i]);
    text_format(xml, "\t</edges>\n");
    write_runtime_options(g, xml);
    text_format(xml, "</net>\n");
    free(order.at);
    free(w.ids);
    return !failed(g->err);
}

void document_free(Document *document) {
    free(document->xml.at);
    free(document->blobs.at);
}

void blob_make(const Blob *blob, const Kernels *kernels, size_t at, size_t size, void *out) {
    size_t row_bytes = blob_row_bytes(blob);
    for (size_t done = 0; done < size; done += row_bytes)
        blob->make(kernels, &blob->source, (at + done) / row_bytes, (char *)out + done);
}
