/* A source graph as text:  %7 = RMS_NORM %6 epsilon=1e-05 : F32[576,tokens,1,1]  ; attn_norm-0 */
#include "source/graph.h"

static void dump_params(const Source *source, const SourceNode *node, Text *text) {
    static const char *const roles[] = {"data", "tokens", "positions", "mask", "cache", "cache_rows", "output_rows"};
    const SourceParams *params = &node->params;
    if (node->is_view)
        text_format(text, " strides=%s offset=%s", shape_text(&source->sizes, node->layout.strides, AXES).text,
                    size_text(&source->sizes, node->layout.offset).text);
    switch (node->op) {
    case OP_INPUT:
        text_format(text, " role=%s", roles[params->input.role]);
        if (params->input.window) text_format(text, " window=%d", params->input.window);
        break;
    case OP_RMS_NORM: text_format(text, " epsilon=%g", params->norm.epsilon); break;
    case OP_FLASH_ATTN_EXT: text_format(text, " scale=%g", params->attention.scale); break;
    case OP_ROPE: {
        const decant_rope_params *rope = &params->rope;
        text_format(text, " mode=%d dims=%d base=%g frequency_scale=%g magnitude=%g", rope->mode, rope->dims,
                    rope->base, rope->frequency_scale, rope->magnitude);
        if (rope->yarn_mix != 0)
            text_format(text, " yarn=%g,%g,%g,%d", rope->yarn_mix, rope->yarn_beta_fast, rope->yarn_beta_slow,
                        rope->original_context);
        break;
    }
    default: break;
    }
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
        text_format(text, "%s%s\n", *node->name ? "  ; " : "", node->name);
    }
    for (size_t i = 0; i < source->outputs.count; i++)
        text_format(text, "output %s = %%%u\n", source->outputs.at[i].name, source->outputs.at[i].node);
}
