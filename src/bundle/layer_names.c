#include "bundle/layer_names.h"

#include <stdio.h>

#include "source/operands.h"
#include "source/token_rows.h"

/* The architectures whose checkpoints have the modules below, and whose files have the same matrices. */
static const char unchanged_architectures[] =
    "apertus cohere2 command-r exaone4 gemma gemma2 gemma3 gemma3n gemma4 gpt-oss hunyuan-dense nemotron olmo2 olmoe "
    "qwen2 qwen2moe qwen2vl qwen3 qwen35 qwen35moe qwen3moe qwen3vl qwen3vlmoe seed_oss stablelm";

/* The same, but in each head of Q and K the file has the rows of the two halves interleaved. */
static const char interleaved_architectures[] = "arcee deci granite granitemoe llama minicpm mistral3 olmo smollm3";

/* Those whose layers may be part of a model that also takes images. */
static const char nested_architectures[] = "gemma3 gemma3n gemma4 mistral3 qwen2vl qwen35 qwen35moe qwen3vl qwen3vlmoe";

static const struct {
    const char *tensor, *module;
} modules[] = {
    {.tensor = ".attn_q.weight", .module = "self_attn.q_proj"},
    {.tensor = ".attn_k.weight", .module = "self_attn.k_proj"},
    {.tensor = ".attn_v.weight", .module = "self_attn.v_proj"},
    {.tensor = ".attn_output.weight", .module = "self_attn.o_proj"},
    {.tensor = ".ffn_gate.weight", .module = "mlp.gate_proj"},
    {.tensor = ".ffn_up.weight", .module = "mlp.up_proj"},
    {.tensor = ".ffn_down.weight", .module = "mlp.down_proj"},
};

/* ---- Names ---- */

/* Of the weight that a node multiplies by; empty for any other node. */
static Str matrix_name(const Source *source, const SourceNode *node) {
    const SourceNode *matrix = source_input(source, node, MUL_MAT_MATRIX);
    return str_of(node->op == OP_MUL_MAT && matrix->op == OP_WEIGHT ? matrix->name : "");
}

static const char *module_of(Str matrix) {
    for (size_t i = 0; i < COUNT(modules); i++) {
        if (str_starts(matrix, "blk.") && str_ends(matrix, modules[i].tensor)) return modules[i].module;
    }
    return NULL;
}

static bool is_head(Str matrix) { return str_is_among(matrix, "output.weight token_embd.weight"); }

/* GenAI would add its product before a scale that the file has for the matrix, and so that would be scaled too. */
static bool has_scale(const Source *source, Str matrix) {
    char name[128];
    snprintf(name, sizeof name, "%.*sscale", (int)(matrix.length - strlen("weight")), matrix.data);
    return map_get(&source->weight_names, str_of(name)) != MAP_ABSENT;
}

/* Half an adapter is worse than none, so a file whose Q, K and V are one matrix gets no names at all. */
static bool has_plain_products(const Source *source) {
    bool has_queries = false;
    for (const SourceNode *node = source->nodes.at; node < vec_end(&source->nodes); node++) {
        Str matrix = matrix_name(source, node);
        if (!module_of(matrix) && !is_head(matrix)) continue;
        if (has_scale(source, matrix)) return false;
        if (str_ends(matrix, ".attn_q.weight")) has_queries = true;
    }
    return has_queries;
}

/* Releases of Transformers differ in where they nest a language model, and one name can hold both places. */
static const char *name_in_layer(Source *source, Str matrix, bool is_nested, Error *err) {
    long layer = strtol(matrix.data + strlen("blk."), NULL, 10);
    const char *path = arena_format(&source->arena, err, "layers.%ld.%s", layer, module_of(matrix));
    if (!is_nested) return arena_format(&source->arena, err, "model.%s", path);
    return arena_format(&source->arena, err, "language_model.model.%s|model.language_model.%s", path, path);
}

static void name_products(Source *source, bool is_nested, Error *err) {
    for (SourceNode *node = source->nodes.at; node < vec_end(&source->nodes); node++) {
        Str matrix = matrix_name(source, node);
        if (is_head(matrix))
            node->name = is_nested ? "language_model.lm_head" : "lm_head";
        else if (module_of(matrix))
            node->name = name_in_layer(source, matrix, is_nested, err);
    }
}

/* ---- The checkpoint's order of Q and K. Their product is the same in any order that both have. ---- */

/* Notes the size of a head for every node on the way from the weights to that one. Fails where the order matters. */
static bool trace_heads(const Source *source, uint32_t index, Size head_size, Size *head_sizes) {
    const SourceNode *node = &source->nodes.at[index];
    head_sizes[index] = head_size;
    if (node->is_view) return trace_heads(source, node->inputs[0], head_size, head_sizes);
    switch (node->op) {
    case OP_WEIGHT: return !node->type->bits || node->shape[1] > 1; /* a bias is reordered value by value */
    case OP_ADD:
        if (!trace_heads(source, node->inputs[1], head_size, head_sizes)) return false;
        break;
    case OP_MUL:
        if (source_input(source, node, 1)->shape[0] != 1) return false;
        break;
    case OP_ROPE:
        if (node->params.rope.mode != DECANT_ROPE_NORMAL || node->params.rope.dims != head_size) return false;
        break;
    case OP_MUL_MAT:
    case OP_SET_ROWS:
    case OP_SCALE:
    case OP_CLAMP: break;
    default: return false;
    }
    return trace_heads(source, node->inputs[0], head_size, head_sizes);
}

static bool trace_attentions(const Source *source, Size *head_sizes) {
    for (const SourceNode *node = source->nodes.at; node < vec_end(&source->nodes); node++) {
        if (node->op != OP_FLASH_ATTN_EXT) continue;
        Size head_size = source_input(source, node, FLASH_Q)->shape[0];
        if (head_size % 2) return false;
        if (!trace_heads(source, node->inputs[FLASH_Q], head_size, head_sizes)) return false;
        if (!trace_heads(source, node->inputs[FLASH_K], head_size, head_sizes)) return false;
    }
    return true;
}

static void reorder_bias(Source *source, SourceNode *bias, size_t head_size, Error *err) {
    size_t count = (size_t)bias->shape[0];
    size_t bytes = bias->type->block_bytes;
    uint8_t *copy = arena_array(&source->arena, count, bytes, err);
    if (!copy) return;
    for (size_t i = 0; i < count; i++)
        memcpy(copy + i * bytes, (const uint8_t *)bias->data + interleaved_row(i, head_size) * bytes, bytes);
    bias->data = copy;
}

static void reorder_node(Source *source, SourceNode *node, Size head_size, Error *err) {
    if (node->op == OP_ROPE)
        node->params.rope.mode = DECANT_ROPE_NEOX;
    else if (node->op == OP_WEIGHT && is_vector(node))
        reorder_bias(source, node, (size_t)head_size, err);
    else if (node->op == OP_WEIGHT)
        node->interleaved_head = (uint32_t)head_size;
}

/* Gives false, and changes nothing, for a model that does more to Q and K than is known here. */
static bool restore_order(Source *source, Error *err) {
    Size *head_sizes = heap_array(source->nodes.count, sizeof *head_sizes, err);
    if (!head_sizes) return false;
    bool is_possible = trace_attentions(source, head_sizes);
    if (is_possible) {
        for (size_t i = 0; i < source->nodes.count; i++)
            if (head_sizes[i]) reorder_node(source, &source->nodes.at[i], head_sizes[i], err);
    }
    free(head_sizes);
    return is_possible;
}

bool name_layers_for_adapters(Source *source, const char *architecture, Error *err) {
    Str name = str_of(architecture);
    if (!has_plain_products(source)) return true;
    bool is_as_in_checkpoint = str_is_among(name, unchanged_architectures);
    if (str_is_among(name, interleaved_architectures)) is_as_in_checkpoint = restore_order(source, err);
    if (is_as_in_checkpoint) name_products(source, str_is_among(name, nested_architectures), err);
    return !failed(err);
}
