#include "vision/kinds.h"

#include "base/text.h"

#define QWEN_MARKERS "<|vision_start|> <|vision_end|> "

/* clang-format off */
static const ProjectorKind kinds[] = {
    {.name = "gemma3", .traits = HAS_LAYER_NORMS | MAY_SWAP_FFN, .table = TABLE_OF_PLACES,
        .project = project_gemma3, .markers = "<start_of_image> <end_of_image> ", .sees_both_ways = true},
    {.name = "gemma4v", .traits = HAS_CLAMPS | HAS_V_NORM | HAS_RAW_SCORES | HAS_RAW_PIXELS | HAS_ONLY_GELU,
        .table = TABLE_OF_AXES, .rope = PATCH_ROPE_HALVES, .rope_base = 100,
        .project = project_gemma4, .markers = "<|image> <image|> ", .sees_both_ways = true},
    {.name = "idefics3", .traits = HAS_LAYER_NORMS | MAY_SWAP_FFN, .table = TABLE_OF_PLACES,
        .project = project_idefics3, .markers = "<fake_token_around_image> "},
    {.name = "lfm2", .traits = HAS_LAYER_NORMS | MAY_KEEP_LAST_LAYER, .table = TABLE_WITH_ANTIALIASING,
        .project = project_lfm2, .needs = "mm.1.bias mm.2.bias ", .markers = "<|image_start|> <|image_end|> "},
    {.name = "pixtral", .traits = HAS_ROW_BREAKS, .rope = PATCH_ROPE_NEIGHBOURS, .rope_base = 10000,
        .project = project_pixtral, .markers = "[IMG_END] "},
    {.name = "qwen2.5vl_merger", .traits = HAS_TWO_FRAMES | HAS_WINDOWS | MAY_SWAP_FFN,
        .rope = PATCH_ROPE_SECTIONS, .rope_base = 10000,
        .project = project_qwen, .needs = "mm.0.bias mm.2.bias ", .markers = QWEN_MARKERS},
    {.name = "qwen3vl_merger", .traits = HAS_LAYER_NORMS | HAS_TWO_FRAMES | HAS_DEEPSTACK,
        .table = TABLE_WITH_ALIGNED_CORNERS, .rope = PATCH_ROPE_SECTIONS, .rope_base = 10000,
        .project = project_qwen, .needs = "v.patch_embd.bias mm.0.bias mm.2.bias ", .markers = QWEN_MARKERS},
};
/* clang-format on */

bool is_projector_file(const Metadata *meta) {
    return str_is(meta_string(meta, "general.architecture", "", &(Error){0}), "clip");
}

/* A file with one encoder may name its kind in the first key alone. */
static Str kind_name(const Metadata *meta, const char *own_key, Error *err) {
    Str name = meta_string(meta, "clip.projector_type", "", err);
    return name.length ? name : meta_string(meta, own_key, "", err);
}

static void refuse_kind(Str name, Error *err) {
    Text known = {.err = err};
    for (size_t i = 0; i < COUNT(kinds); i++)
        text_format(&known, "%s%s", i ? ", " : "", kinds[i].name);
    fail(err, DECANT_UNSUPPORTED, "projectors of the kind '%.*s' are not supported; those that are: %s", STR_ARGS(name),
         text_str(&known).data);
    free(known.at);
}

static bool check_has_vision(const Metadata *meta, Error *err) {
    if (!is_projector_file(meta))
        return fail(err, DECANT_BAD_INPUT, "this is no projector; name the model's mmproj file");
    if (meta_bool(meta, "clip.has_vision_encoder", false, err)) return true;
    if (!meta_bool(meta, "clip.has_audio_encoder", false, err))
        return fail(err, DECANT_UNSUPPORTED,
                    "this projector has no vision encoder, by key clip.has_vision_encoder; name one for images");
    Str name = kind_name(meta, "clip.audio.projector_type", err);
    return fail(err, DECANT_UNSUPPORTED,
                "this projector, of the kind '%.*s', is for audio, which is not supported; name one for images",
                STR_ARGS(name));
}

const ProjectorKind *projector_kind_of(const Metadata *meta, Error *err) {
    if (!check_has_vision(meta, err)) return NULL;
    Str name = kind_name(meta, "clip.vision.projector_type", err);
    if (!name.length) meta_require(meta, "clip.projector_type", err);
    if (failed(err)) return NULL;
    if (str_is(name, "qwen2.5o")) name = str_of("qwen2.5vl_merger"); /* with an encoder of audio beside it */
    for (size_t i = 0; i < COUNT(kinds); i++) {
        if (str_is(name, kinds[i].name)) return &kinds[i];
    }
    refuse_kind(name, err);
    return NULL;
}

/* No key tells Gemma 4 E2B and E4B, which read images causally, from the larger ones. */
bool image_sees_both_ways(const ProjectorKind *kind, size_t model_width) {
    bool is_small_gemma4 = str_is(str_of(kind->name), "gemma4v") && (model_width == 1536 || model_width == 2560);
    return kind->sees_both_ways && !is_small_gemma4;
}
