#include "gguf/ollama_vision.h"

#include <inttypes.h>

#include "gguf/edit.h"

typedef struct {
    ModelFile *to;
    const ModelFile *from;
    Str architecture;
    Error *err;
} Unbundler;

/* ---- What Ollama's engine knew of each family ---- */

typedef struct {
    float mean[3], deviation[3];
} Normalization;

static const Normalization from_0_to_1 = {.deviation = {1, 1, 1}};
static const Normalization around_zero = {.mean = {0.5F, 0.5F, 0.5F}, .deviation = {0.5F, 0.5F, 0.5F}};
static const Normalization as_in_clip = {.mean = {0.48145466F, 0.4578275F, 0.40821073F},
                                         .deviation = {0.26862954F, 0.26130258F, 0.27577711F}};

typedef void Amendment(const Unbundler *u);
static Amendment amend_pixtral, amend_qwen25vl, split_frames;

typedef struct {
    const char *architectures; /* parted by spaces */
    const char *kind, *activation_key;
    const Normalization *normalization;
    double epsilon;
    Amendment *amend;
} BundledKind;

/* clang-format off */
static const BundledKind bundled_kinds[] = {
    {.architectures = "gemma3", .kind = "gemma3", .activation_key = "clip.use_gelu",
        .normalization = &around_zero, .epsilon = 1e-6},
    {.architectures = "gemma4", .kind = "gemma4v", .activation_key = "clip.use_gelu",
        .normalization = &from_0_to_1, .epsilon = 1e-6},
    {.architectures = "lfm2", .kind = "lfm2", .activation_key = "clip.use_gelu",
        .normalization = &around_zero, .epsilon = 1e-6},
    {.architectures = "mistral3", .kind = "pixtral", .activation_key = "clip.use_silu",
        .normalization = &as_in_clip, .epsilon = 1e-5, .amend = amend_pixtral},
    {.architectures = "qwen2vl", .kind = "qwen2.5vl_merger", .activation_key = "clip.use_silu",
        .normalization = &as_in_clip, .epsilon = 1e-6, .amend = amend_qwen25vl},
    {.architectures = "qwen3vl qwen3vlmoe qwen35 qwen35moe", .kind = "qwen3vl_merger", .activation_key = "clip.use_gelu",
        .normalization = &around_zero, .epsilon = 1e-6, .amend = split_frames},
};

typedef struct {
    const char *old, *plain;
} Renaming;

/* These follow "vision.". Other keys keep their names. */
static const Renaming key_names[] = {
    {"min_tiles", "preproc_min_tiles"}, {"max_tiles", "preproc_max_tiles"}, {"tile_size", "preproc_tile_size"},
    {"max_pixels_tolerance", "preproc_max_pixels_tolerance"},
};

/* Parts of tensors' names. The first that a name holds counts. */
static const Renaming tensor_names[] = {
    {"v.patch_embedding.", "v.patch_embd."}, {"v.patch_embed.bias", "v.patch_embd.bias"},
    {"v.patch_conv.", "v.patch_embd."}, {"v.patch_embd_0.", "v.patch_embd."},
    {"v.patch_embd_1.weight", "v.patch_embd.weight.1"},
    {"v.position_embedding.", "v.position_embd."}, {"v.pos_embed.", "v.position_embd."},
    {"v.encoder_norm.", "v.pre_ln."},
    {"v.post_layernorm.", "v.post_ln."}, {"v.merger.norm.", "v.post_ln."}, {"v.merger.ln_q.", "v.post_ln."},
    {"model.vision_tower.std_", "v.std_"},

    {".layer_norm1.", ".ln1."}, {".norm1.", ".ln1."}, {".attn_norm.", ".ln1."},
    {".layer_norm2.", ".ln2."}, {".norm2.", ".ln2."}, {".ffn_norm.", ".ln2."},
    {".attn_output.", ".attn_out."},
    {".mlp.fc1.", ".ffn_up."}, {".mlp.linear_fc1.", ".ffn_up."},
    {".mlp.fc2.", ".ffn_down."}, {".mlp.linear_fc2.", ".ffn_down."},

    {"v.merger.linear_fc1.", "mm.0."}, {"v.merger.linear_fc2.", "mm.2."}, {"v.merger.mlp.", "mm."},
    {"mm.mm_", "mm."}, {"mm.linear_", "mm."}, {"mm.norm.", "mm.input_norm."}, {"mm.layer_norm.", "mm.input_norm."},
    {".merging_layer.", "."}, {".linear_fc", ".fc"},
};
/* clang-format on */

static Str architecture_of(const ModelFile *blob) {
    return meta_string(&blob->meta, "general.architecture", "", &(Error){0});
}

static const BundledKind *bundled_kind_of(const ModelFile *blob) {
    for (size_t i = 0; i < COUNT(bundled_kinds); i++) {
        if (str_is_among(architecture_of(blob), bundled_kinds[i].architectures)) return &bundled_kinds[i];
    }
    return NULL;
}

bool has_bundled_encoder(const ModelFile *blob) {
    for (const FileTensor *tensor = blob->tensors.at; tensor < vec_end(&blob->tensors); tensor++) {
        if (tensor->is_bundled && str_starts(tensor->name, "v.")) return true;
    }
    return false;
}

bool has_known_encoder(const ModelFile *blob) { return bundled_kind_of(blob) && has_bundled_encoder(blob); }

/* ---- Keys ---- */

static const char *blob_key(const Unbundler *u, const char *suffix) {
    return arena_format(&u->to->edits, u->err, "%.*s.%s", STR_ARGS(u->architecture), suffix);
}

static void copy_keys(const Unbundler *u) {
    const char *start = blob_key(u, "vision.");
    const Metadata *meta = &u->from->meta;
    for (const MetaEntry *entry = meta->entries.at; entry < vec_end(&meta->entries) && !failed(u->err); entry++) {
        if (!str_starts(entry->key, start)) continue;
        Str suffix = str_from(entry->key, strlen(start));
        for (size_t i = 0; i < COUNT(key_names); i++) {
            if (str_is(suffix, key_names[i].old)) suffix = str_of(key_names[i].plain);
        }
        edit_set_entry(u->to, arena_format(&u->to->edits, u->err, "clip.vision.%.*s", STR_ARGS(suffix)), *entry,
                       u->err);
    }
}

static void fill_value(const Unbundler *u, const char *key, MetaKind kind, MetaItem value) {
    if (!meta_find(&u->to->meta, key)) edit_set_value(u->to, key, kind, value, u->err);
}

static void fill_channels(const Unbundler *u, const char *key, const float values[3]) {
    if (meta_find(&u->to->meta, key)) return;
    Str items = {(const char *)values, 3 * sizeof *values};
    MetaEntry entry = {.items = items, .type = meta_type_named("f32"), .is_array = true, .count = 3};
    edit_set_entry(u->to, key, entry, u->err);
}

static void fill_keys(const Unbundler *u, const BundledKind *kind) {
    fill_value(u, "general.architecture", META_STRING, (MetaItem){.string = str_of("clip")});
    fill_value(u, "clip.projector_type", META_STRING, (MetaItem){.string = str_of(kind->kind)});
    fill_value(u, "clip.has_vision_encoder", META_BOOL, (MetaItem){.integer = true});
    fill_value(u, kind->activation_key, META_BOOL, (MetaItem){.integer = true});
    fill_value(u, "clip.vision.attention.layer_norm_epsilon", META_REAL, (MetaItem){.real = kind->epsilon});
    fill_channels(u, "clip.vision.image_mean", kind->normalization->mean);
    fill_channels(u, "clip.vision.image_std", kind->normalization->deviation);
}

/* Item `index` of an array of layers' numbers, or -1. */
static int64_t listed_layer(const Unbundler *u, const char *key, size_t index) {
    return meta_layer_integer(&u->to->meta, key, index, (Range){0, INT16_MAX}, -1, u->err);
}

/* ---- Tensors ---- */

static void add_tensor(const Unbundler *u, const char *name, FileTensor tensor) {
    tensor.name = str_of(name);
    tensor.is_bundled = false;
    if (!vec_push(&u->to->tensors, tensor, u->err)) return;
    map_put(&u->to->tensor_by_name, tensor.name, (int32_t)u->to->tensors.count - 1, u->err);
}

/* Ollama counts DeepStack's mergers, where a plain file has the numbers of their layers. */
static const char *by_layer(const Unbundler *u, const char *name) {
    static const char start[] = "v.deepstack_merger.";
    if (!str_starts(str_of(name), start)) return name;
    char *rest;
    size_t index = strtoul(name + strlen(start), &rest, 10);
    int64_t layer = listed_layer(u, "clip.vision.deepstack_visual_indexes", index);
    return layer < 0 ? name : arena_format(&u->to->edits, u->err, "v.deepstack.%" PRId64 "%s", layer, rest);
}

static const char *plain_name(const Unbundler *u, Str old) {
    const char *name = by_layer(u, arena_format(&u->to->edits, u->err, "%.*s", STR_ARGS(old)));
    for (const Renaming *part = tensor_names; part < tensor_names + COUNT(tensor_names); part++) {
        const char *at = strstr(name, part->old);
        if (!at) continue;
        return arena_format(&u->to->edits, u->err, "%.*s%s%s", (int)(at - name), name, part->plain,
                            at + strlen(part->old));
    }
    return name;
}

#define BOTH_FRAMES "v.patch_embed.weight"

/* Gemma 4's clamp_data repeats limits that have tensors of their own. */
static void copy_tensors(const Unbundler *u) {
    const ModelFile *blob = u->from;
    for (const FileTensor *tensor = blob->tensors.at; tensor < vec_end(&blob->tensors) && !failed(u->err); tensor++) {
        if (!tensor->is_bundled || str_starts(tensor->name, "mtp.")) continue;
        if (!str_is_among(tensor->name, BOTH_FRAMES " v.clamp_data"))
            add_tensor(u, plain_name(u, tensor->name), *tensor);
    }
}

/* ---- Amendments ---- */

/* One kernel of [patch, patch, frames, channels * width] becomes one for each frame. These two are copies. */
static void split_frames(const Unbundler *u) {
    static const char *const names[] = {"v.patch_embd.weight", "v.patch_embd.weight.1"};
    const FileTensor *both = file_tensor(u->from, BOTH_FRAMES);
    if (!both || !both->bytes || both->shape[2] != COUNT(names) || both->shape[3] % 3) return;
    size_t planes = (size_t)both->shape[3];
    size_t plane_bytes = both->bytes / COUNT(names) / planes;
    for (size_t frame = 0; frame < COUNT(names); frame++) {
        uint8_t *data = arena_array(&u->to->edits, planes, plane_bytes, u->err);
        if (!data) return;
        for (size_t plane = 0; plane < planes; plane++)
            memcpy(data + plane * plane_bytes, both->data + (plane * COUNT(names) + frame) * plane_bytes, plane_bytes);
        FileTensor one = *both;
        one.shape[2] = 3;
        one.shape[3] /= 3;
        one.bytes /= COUNT(names);
        one.data = data;
        add_tensor(u, names[frame], one);
    }
}

static void amend_qwen25vl(const Unbundler *u) {
    int64_t first_full_layer = listed_layer(u, "clip.vision.fullatt_block_indexes", 0);
    int64_t period = first_full_layer < 0 ? 8 : first_full_layer + 1;
    fill_value(u, "clip.vision.n_wa_pattern", META_INTEGER, (MetaItem){.integer = period});
}

/* The break between rows is the model's own embedding of that token. */
static void amend_pixtral(const Unbundler *u) {
    const MetaEntry *merge = meta_find(&u->from->meta, blob_key(u, "spatial_merge_size"));
    if (merge) edit_set_entry(u->to, "clip.vision.spatial_merge_size", *merge, u->err);

    const FileTensor *table = file_tensor(u->from, "token_embd.weight");
    int64_t token = meta_index_of(&u->from->meta, "tokenizer.ggml.tokens", str_of("[IMG_BREAK]"), u->err);
    if (!table || table->rank != 2 || token < 0 || token >= table->shape[1]) return;
    FileTensor row = *table;
    row.rank = 1;
    row.shape[1] = 1;
    row.bytes /= (uint64_t)table->shape[1];
    row.data += (uint64_t)token * row.bytes;
    add_tensor(u, "v.token_embd.img_break", row);
}

/* ---- The whole ---- */

bool unbundle_encoder(ModelFile *projector, const ModelFile *blob, Error *err) {
    Unbundler u = {.to = projector, .from = blob, .architecture = architecture_of(blob), .err = err};
    const BundledKind *kind = bundled_kind_of(blob);
    if (!kind)
        return fail(err, DECANT_UNSUPPORTED, "the vision encoder of '%.*s' is not supported; use the model for text",
                    STR_ARGS(u.architecture));
    projector->is_ollamas = true;
    copy_keys(&u);
    fill_keys(&u, kind);
    copy_tensors(&u);
    if (kind->amend && !failed(err)) kind->amend(&u);
    return !failed(err);
}
