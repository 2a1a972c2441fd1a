/* A source graph as text:  %7 = RMS_NORM %6 epsilon=1e-05 : F32[576,tokens,1,1]  ; attn_norm-0 */
#include <stdio.h>

#include "source/infer.h"

MaskText mask_text(const decant_input_params *mask) {
    static const char *const reaches[] = {"back", "chunk", "both_ways"};
    MaskText words;
    snprintf(words.text, sizeof words.text, "reach=%s window=%d distances=%d", reaches[mask->reach], mask->window,
             mask->distances != 0);
    return words;
}

static void dump_input(const decant_input_params *input, Text *text) {
    static const char *const roles[] = {"data",       "tokens",      "positions", "mask",    "cache",
                                        "cache_rows", "output_rows", "state",     "presence"};
    text_format(text, " role=%s", roles[input->role]);
    if (input->role == DECANT_ROLE_MASK) text_format(text, " %s", mask_text(input).text);
    if (input->images_both_ways) text_format(text, " images_both_ways");
    if (input->in_place) text_format(text, " in_place");
}

static void dump_params(const Source *source, const SourceNode *node, Text *text) {
    if (node->is_view)
        text_format(text, " strides=%s offset=%s", shape_text(&source->sizes, node->layout.strides, AXES).text,
                    size_text(&source->sizes, node->layout.offset).text);
    else if (node->op == OP_INPUT)
        dump_input(&node->input, text);
    else
        params_dump(source, node, text);
}

static void dump_output(const SourceOutput *output, Text *text) {
    static const char *const roles[] = {"", " role=logits", " role=hidden"};
    text_format(text, "output %s = %%%u%s\n", output->name, output->node, roles[output->role]);
}

void source_dump(const Source *source, const uint32_t *groups, Text *text) {
    for (uint32_t i = 1; i < source->nodes.count; i++) {
        const SourceNode *node = &source->nodes.at[i];
        text_format(text, "%%%u = %s", i, source_op_name(node->op));
        for (size_t j = 0; j < MAX_INPUTS; j++)
            if (node->inputs[j]) text_format(text, "%s %%%u", j ? "," : "", node->inputs[j]);
        dump_params(source, node, text);
        text_format(text, " : %s%s", node->type->name, shape_text(&source->sizes, node->shape, AXES).text);
        if (groups && groups[i]) text_format(text, " in weight op %u", groups[i]);
        if (*node->name) text_format(text, "  ; %s", node->name);
        text_format(text, "\n");
    }
    for (size_t i = 0; i < source->outputs.count; i++)
        dump_output(&source->outputs.at[i], text);
}

char *decant_graph_text(const decant_graph *graph, decant_error *error) {
    Text text = {.err = ERROR_BEGIN(error)};
    fail_as(text.err, &graph->err);
    text_append(&text, str_of(""));
    source_dump(graph, NULL, &text);
    if (!failed(text.err)) return text.at;
    free(text.at);
    return NULL;
}
