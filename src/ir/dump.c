/* The IR as text:  %41 = Multiply %39, %40 : f32[1,1,tokens,896]  ; from attn_norm-0 */
#include <inttypes.h>

#include "ir/ir.h"

static void dump_small_constant(const IrNode *node, Text *text) {
    Element element = node->outputs->element;
    size_t bytes = element_info(element)->bits / 8;
    if (!node->blob.bytes || (element != I64 && element != F32) || node->blob.size > MAX_RANK * bytes) return;
    for (size_t at = 0; at < node->blob.size; at += bytes) {
        union {
            int64_t integer;
            float real;
        } value = {0};
        memcpy(&value, (const char *)node->blob.bytes + at, bytes);
        if (element == I64)
            text_format(text, " %" PRId64, value.integer);
        else
            text_format(text, " %g", value.real);
    }
}

static void dump_node(const Ir *g, const IrNode *node, const uint32_t *numbers, Text *text) {
    text_format(text, "%s", ir_op_name(node).type);
    if (node->name) text_format(text, " %s", node->name);
    for (uint32_t i = 0; i < node->input_count; i++) {
        text_format(text, "%s %%%u", i ? "," : "", numbers[node->inputs[i].node]);
        if (node->inputs[i].port) text_format(text, ".%u", node->inputs[i].port);
    }
    if (node->op == IR_CONST) dump_small_constant(node, text);
    if (node->op == IR_SIZES) text_format(text, " %s", ir_shape_text(g, node->sizes).text);
    if (*node->attributes) text_format(text, " %s", node->attributes);
    for (uint32_t i = 0; i < node->output_count; i++) {
        text_format(text, "%s %s%s", i ? "," : " :", element_info(node->outputs[i].element)->name,
                    ir_shape_text(g, node->outputs[i].shape).text);
    }
    if (node->precise) text_format(text, " precise");
    if (*node->origin) text_format(text, "  ; from %s", node->origin);
    text_format(text, "\n");
}

void ir_dump(const Ir *g, Text *text) {
    NodeList order = ir_order(g);
    uint32_t *numbers = heap_array(g->nodes.count, sizeof *numbers, g->err);
    for (uint32_t i = 0; i < order.count && !failed(g->err); i++) {
        numbers[order.at[i]] = i;
        text_format(text, "%%%u = ", i);
        dump_node(g, &g->nodes.at[order.at[i]], numbers, text);
    }
    free(numbers);
    free(order.at);
}
