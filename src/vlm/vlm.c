/* The families that GenAI knows, and the order in which their parts are made. */
#include "vlm/parts.h"

#define QWEN_PLACEHOLDERS "<|image_pad|> <|video_pad|>"
#define QWEN_FIELDS                                                                                     \
    .markers = "<|vision_start|> <|vision_end|> " QWEN_PLACEHOLDERS, .placeholders = QWEN_PLACEHOLDERS, \
    .add_vision = add_qwen_vision, .describe_model = describe_qwen_model, .describe_images = describe_qwen_images

/* clang-format off */
static const VlmFamily families[] = {
    {.model_type = "gemma3", .architectures = "gemma3", .kind = "gemma3", .positions = VLM_POSITIONS_UNRELIABLE,
        .markers = "<start_of_image> <end_of_image> <image_soft_token>", .placeholders = "<image_soft_token>",
        .add_vision = add_gemma3_vision, .describe_images = describe_gemma3_images},
    {.model_type = "gemma4", .architectures = "gemma4", .kind = "gemma4v", .positions = VLM_POSITIONS_PLAIN,
        .markers = "<|image> <image|> <|image|> <|video|>", .placeholders = "<|image|> <|video|>",
        .add_vision = add_gemma4_vision, .describe_model = describe_gemma4_model,
        .describe_images = describe_gemma4_images},
    {.model_type = "qwen2_5_vl", .architectures = "qwen2vl", .kind = "qwen2.5vl_merger",
        .positions = VLM_POSITIONS_MROPE, QWEN_FIELDS},
    /* GenAI has no name for the one with experts, whose inputs are the same. */
    {.model_type = "qwen3_vl", .architectures = "qwen3vl qwen3vlmoe", .kind = "qwen3vl_merger", .has_deepstack = true,
        .positions = VLM_POSITIONS_MROPE, QWEN_FIELDS},
    {.model_type = "qwen3_5", .architectures = "qwen35", .kind = "qwen3vl_merger",
        .positions = VLM_POSITIONS_PLAIN_AND_MROPE, QWEN_FIELDS},
    {.model_type = "qwen3_5_moe", .architectures = "qwen35moe", .kind = "qwen3vl_merger",
        .positions = VLM_POSITIONS_PLAIN_AND_MROPE, QWEN_FIELDS},
};
/* clang-format on */

static const VlmFamily *find_family(const Vlm *vlm) {
    Str architecture = meta_string(&vlm->model->meta, "general.architecture", "", vlm->err);
    const char *kind = vlm->encoder.kind->name;
    bool has_deepstack = vlm->encoder.deepstack_count > 0;
    for (const VlmFamily *family = families; family < families + COUNT(families); family++) {
        bool is_the_pair = str_is_among(architecture, family->architectures) && str_is(str_of(kind), family->kind);
        if (is_the_pair && family->has_deepstack == has_deepstack) return family;
    }
    fail(vlm->err, DECANT_UNSUPPORTED,
         "GenAI's VLMPipeline knows no '%.*s' model with this '%s' projector; of Decant's it knows Gemma 3, Gemma 4, "
         "Qwen2.5-VL, Qwen3-VL and Qwen3.5. Run or serve the model in Decant, or convert it for text alone",
         STR_ARGS(architecture), kind);
    return NULL;
}

bool vlm_add_vision(Vlm *vlm) {
    decant_graph *whole = encoder_build(vlm->projector, &vlm->encoder, NULL, vlm->err); /* checks every tensor */
    decant_graph_destroy(whole);
    if (failed(vlm->err) || !encoder_check_model(&vlm->encoder, &vlm->model->meta, vlm->err)) return false;
    vlm->family = find_family(vlm);
    if (vlm->family) vlm->family->add_vision(vlm);
    return !failed(vlm->err);
}

decant_graph *vlm_add_language(Vlm *vlm) {
    if (!prepare_markers(vlm)) return NULL;
    Purpose purpose = image_sees_both_ways(vlm->encoder.kind, vlm->encoder.model_width) ? FOR_VLM : FOR_CAUSAL_VLM;
    decant_graph *decoder = keep_graph(vlm, arch_build(vlm->model, purpose, vlm->options, &vlm->facts, NULL, vlm->err));
    if (decoder) add_lookups(vlm);
    return failed(vlm->err) ? NULL : decoder;
}

void vlm_free(Vlm *vlm) {
    for (size_t i = 0; i < vlm->part_count; i++)
        ir_destroy((Ir *)vlm->parts[i].ir);
    for (size_t i = 0; i < vlm->graphs.count; i++)
        decant_graph_destroy(vlm->graphs.at[i]);
    free(vlm->graphs.at);
    free(vlm->keys.entries.at);
    free(vlm->spellings.at);
}

void vlm_describe_model(const Vlm *vlm, json_t *config) {
    json_put(config, "model_type", json_string(vlm->family->model_type), vlm->err);
    json_put(config, "vision_config", json_pack("{si}", "patch_size", (int)vlm->encoder.slicing.patch), vlm->err);
    if (vlm->family->describe_model) vlm->family->describe_model(vlm, config);
}

static json_t *channels_json(const float values[RGB]) { return json_pack("[fff]", values[0], values[1], values[2]); }

void vlm_describe_images(const Vlm *vlm, json_t *config) {
    const SlicingRule *rule = &vlm->encoder.slicing;
    json_put(config, "patch_size", json_integer((int)rule->patch), vlm->err);
    json_put(config, "image_mean", channels_json(rule->mean), vlm->err);
    json_put(config, "image_std", channels_json(rule->deviation), vlm->err);
    vlm->family->describe_images(vlm, config);
}
