/* How each kind of projector wants its pictures. Most of this is in no file: llama.cpp knows it by the kind. */
#include <math.h>

#include "decant_images.h"
#include "image/slicing.h"

#define KEY(name) "clip.vision." name

enum { MOST_SIDE = 8192, MOST_PATCH = 256, MOST_MERGE = 16 };

/* Changes `*value`, which is the default, if the file has the key. */
static void read_size(const Metadata *meta, const char *key, Range range, size_t *value, Error *err) {
    *value = (size_t)meta_integer(meta, key, range, (int64_t)*value, err);
}

static void require_size(const Metadata *meta, const char *key, int64_t most, size_t *value, Error *err) {
    *value = 1;
    if (meta_require(meta, key, err)) read_size(meta, key, (Range){1, most}, value, err);
}

static void limit_tokens(SlicingRule *rule, size_t least, size_t most) {
    size_t side = rule->patch * rule->merge;
    rule->least_pixels = least * side * side;
    rule->most_pixels = most * side * side;
}

/* ---- The keys of each kind ---- */

static void read_qwen(SlicingRule *rule, const Metadata *meta, Error *err) {
    meta_integer(meta, KEY("spatial_merge_size"), (Range){2, 2}, 2, err);
    limit_tokens(rule, 8, 4096);
    read_size(meta, KEY("image_min_pixels"), (Range){1, DECANT_MOST_IMAGE_PIXELS}, &rule->least_pixels, err);
    read_size(meta, KEY("image_max_pixels"), (Range){1, DECANT_MOST_IMAGE_PIXELS}, &rule->most_pixels, err);
}

static void read_gemma3(SlicingRule *rule, const Metadata *meta, Error *err) {
    read_size(meta, KEY("projector.scale_factor"), (Range){1, MOST_MERGE}, &rule->merge, err);
    require_size(meta, KEY("image_size"), MOST_SIDE, &rule->tile_side, err);
}

static void read_gemma4(SlicingRule *rule, const Metadata *meta, Error *err) {
    read_size(meta, KEY("projector.scale_factor"), (Range){1, MOST_MERGE}, &rule->merge, err);
    limit_tokens(rule, 70, 1120);
}

static void read_pixtral(SlicingRule *rule, const Metadata *meta, Error *err) {
    read_size(meta, KEY("spatial_merge_size"), (Range){1, MOST_MERGE}, &rule->merge, err);
    read_size(meta, KEY("preproc_image_size"), (Range){0, MOST_SIDE}, &rule->longest_edge, err);
    if (rule->longest_edge) {
        size_t tokens_a_side = divide_up(rule->longest_edge, rule->patch * rule->merge);
        limit_tokens(rule, 1, tokens_a_side * tokens_a_side);
    } else {
        rule->layout = LAYOUT_BY_AREA;
        rule->keeps_aspect = true;
        limit_tokens(rule, 8, 1024);
    }
}

static void read_idefics3(SlicingRule *rule, const Metadata *meta, Error *err) {
    read_size(meta, KEY("projector.scale_factor"), (Range){1, MOST_MERGE}, &rule->merge, err);
    require_size(meta, KEY("image_size"), MOST_SIDE, &rule->tile_side, err);
    read_size(meta, KEY("preproc_image_size"), (Range){0, MOST_SIDE}, &rule->longest_edge, err);
    if (rule->longest_edge) return;
    rule->layout = LAYOUT_TILES_BY_SIZE;
    rule->filter.shape = FILTER_BICUBIC;
    rule->keeps_aspect = true;
}

static Filter named_filter(const Metadata *meta, Error *err) {
    Str name = meta_string(meta, KEY("image_resize_algo"), "bilinear", err);
    if (str_is(name, "bilinear")) return (Filter){.shape = FILTER_BILINEAR, .has_short_weights = true};
    if (str_is(name, "bicubic")) return (Filter){.shape = FILTER_BICUBIC, .has_short_weights = true};
    if (!str_is(name, "lanczos"))
        fail(err, DECANT_UNSUPPORTED, "key %s is '%.*s', but Decant resizes only by bilinear, bicubic or lanczos",
             KEY("image_resize_algo"), STR_ARGS(name));
    return (Filter){.shape = FILTER_LANCZOS};
}

static void read_lfm2(SlicingRule *rule, const Metadata *meta, Error *err) {
    rule->filter = named_filter(meta, err);
    read_size(meta, KEY("projector.scale_factor"), (Range){1, MOST_MERGE}, &rule->merge, err);
    read_size(meta, KEY("preproc_tile_size"), (Range){1, MOST_SIDE}, &rule->tile_side, err);
    read_size(meta, KEY("preproc_min_tiles"), (Range){1, MOST_TILES}, &rule->least_tiles, err);
    read_size(meta, KEY("preproc_max_tiles"), (Range){1, MOST_TILES}, &rule->most_tiles, err);
    rule->tiling_tolerance = meta_real(meta, KEY("preproc_max_pixels_tolerance"), 2, err);
    limit_tokens(rule, 64, 256);
}

/* ---- The table ---- */

typedef struct {
    const char *kinds; /* parted by spaces */
    void (*read_keys)(SlicingRule *rule, const Metadata *meta, Error *err);
    SlicingRule defaults;
} KindRule;

static const KindRule KIND_RULES[] = {
    {.kinds = "qwen2.5vl_merger qwen3vl_merger",
     .read_keys = read_qwen,
     .defaults = {.layout = LAYOUT_BY_AREA,
                  .filter.shape = FILTER_BICUBIC,
                  .rounds_to_even = true,
                  .merge = 2,
                  .markers = {.start = "<|vision_start|>", .end = "<|vision_end|>"}}},
    {.kinds = "gemma3",
     .read_keys = read_gemma3,
     .defaults = {.layout = LAYOUT_SQUARE,
                  .filter.shape = FILTER_BILINEAR,
                  .keeps_aspect = true,
                  .merge = 4,
                  .markers = {.start = "<start_of_image>", .end = "<end_of_image>"}}},
    {.kinds = "gemma4v",
     .read_keys = read_gemma4,
     .defaults = {.layout = LAYOUT_BY_AREA,
                  .filter.shape = FILTER_BICUBIC,
                  .merge = 3,
                  .markers = {.start = "<|image>", .end = "<image|>"}}},
    {.kinds = "pixtral",
     .read_keys = read_pixtral,
     .defaults =
         {.layout = LAYOUT_BY_EDGE, .filter.shape = FILTER_BICUBIC, .merge = 1, .markers = {.end = "[IMG_END]"}}},
    {.kinds = "idefics3",
     .read_keys = read_idefics3,
     .defaults = {.layout = LAYOUT_TILES_BY_EDGE,
                  .filter.shape = FILTER_LANCZOS,
                  .merge = 1,
                  .markers = {.tile_row = "<fake_token_around_image><row_",
                              .tile_end = ">",
                              .between_rows = "\n",
                              .overview = "\n\n<fake_token_around_image><global-img>",
                              .end = "<fake_token_around_image>"}}},
    {.kinds = "lfm2",
     .read_keys = read_lfm2,
     .defaults = {.layout = LAYOUT_TILES_BY_ASPECT,
                  .rounds_to_even = true,
                  .merge = 1,
                  .tile_side = 512,
                  .least_tiles = 2,
                  .most_tiles = 10,
                  .markers = {.start = "<|image_start|>",
                              .tile_row = "<|img_row_",
                              .tile_end = "|>",
                              .overview = "<|img_thumbnail|>",
                              .end = "<|image_end|>"}}},
};

/* ---- What all kinds have ---- */

static void read_colours(SlicingRule *rule, const Metadata *meta, Error *err) {
    if (!meta_require(meta, KEY("image_mean"), err) || !meta_require(meta, KEY("image_std"), err)) return;
    for (size_t channel = 0; channel < RGB; channel++) {
        rule->mean[channel] = meta_layer_real(meta, KEY("image_mean"), channel, err);
        rule->deviation[channel] = meta_layer_real(meta, KEY("image_std"), channel, err);
        if (!isnormal(rule->deviation[channel]))
            fail(err, DECANT_BAD_INPUT, "key %s has a zero, but pixels are divided by it", KEY("image_std"));
    }
}

static bool check_sizes(const SlicingRule *rule, Error *err) {
    size_t side = rule->patch * rule->merge;
    if (rule->tile_side % side)
        return fail(err, DECANT_BAD_INPUT, "the projector's images of %zu pixels a side are not whole tokens of %zu",
                    rule->tile_side, side);
    if (rule->least_pixels > rule->most_pixels)
        return fail(err, DECANT_BAD_INPUT, "the projector wants at least %zu pixels, but at most %zu",
                    rule->least_pixels, rule->most_pixels);
    if (rule->least_tiles > rule->most_tiles)
        return fail(err, DECANT_BAD_INPUT, "the projector wants at least %zu tiles, but at most %zu", rule->least_tiles,
                    rule->most_tiles);
    size_t pixels = MAX(rule->most_pixels, rule->most_tiles * rule->tile_side * rule->tile_side);
    if (pixels > DECANT_MOST_IMAGE_PIXELS)
        return fail(err, DECANT_BAD_INPUT, "the projector takes images of %zu pixels, past the limit of %d", pixels,
                    DECANT_MOST_IMAGE_PIXELS);
    return true;
}

bool slicing_rule_read(SlicingRule *rule, Str kind, const Metadata *meta, Error *err) {
    for (const KindRule *row = KIND_RULES; row < KIND_RULES + COUNT(KIND_RULES); row++) {
        if (!str_is_among(kind, row->kinds)) continue;
        *rule = row->defaults;
        require_size(meta, KEY("patch_size"), MOST_PATCH, &rule->patch, err);
        row->read_keys(rule, meta, err);
        read_colours(rule, meta, err);
        if (failed(err)) return false;
        return check_sizes(rule, err);
    }
    return fail(err, DECANT_UNSUPPORTED, "Decant cannot prepare images for a projector of the kind '%.*s'",
                STR_ARGS(kind));
}
