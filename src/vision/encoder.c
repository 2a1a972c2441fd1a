/* A whole encoder: its keys, its inputs, and the order of its stages. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "vision/stages.h"

#define ROW_BREAK "v.token_embd.img_break"

OutputName encoder_output_name(size_t index) {
    OutputName name = {"embeddings"};
    if (index) snprintf(name.text, sizeof name.text, "deepstack.%zu", index - 1);
    return name;
}

/* ---- Keys ---- */

static int64_t optional_length(Loader *loader, const char *suffix, int64_t fallback) {
    return meta_find(loader->meta, arch_key(loader, suffix)) ? key_length(loader, suffix) : fallback;
}

static void read_heads(Loader *loader, Encoder *e) {
    e->heads = key_length(loader, "attention.head_count");
    e->head_size = optional_length(loader, "attention.head_dim", MAX(e->width / e->heads, 1));
    if (e->rope != PATCH_ROPE_NONE && e->head_size % 4)
        fail(&loader->err, DECANT_BAD_INPUT,
             "heads of %" PRId64 " cannot turn by row and by column; download or make the GGUF file again",
             e->head_size);
    e->kv_heads = optional_length(loader, "attention.head_count_kv", e->heads);
    if (e->heads % e->kv_heads) refuse_key(loader, "it must divide the count of heads");
}

static EncoderActivation read_activation(Loader *loader, const ProjectorKind *kind) {
    bool uses_gelu = meta_bool(loader->meta, "clip.use_gelu", false, &loader->err);
    bool uses_silu = meta_bool(loader->meta, "clip.use_silu", false, &loader->err);
    if (uses_gelu && uses_silu)
        fail(&loader->err, DECANT_BAD_INPUT,
             "keys clip.use_gelu and clip.use_silu are both true; download or make the GGUF file again");
    if (uses_gelu || kind->traits & HAS_ONLY_GELU) return ENCODER_GELU;
    return uses_silu ? ENCODER_SILU : ENCODER_QUICK_GELU;
}

static void read_windows(Loader *loader, Encoder *e) {
    const size_t window_pixels = 112;
    required_key(loader, "n_wa_pattern");
    e->window_period = key_count(loader, "n_wa_pattern", 0);
    e->window_side = window_pixels / e->slicing.patch / e->slicing.merge;
    if (e->window_period && !e->window_side) refuse_key(loader, "a token is larger than a window");
}

static size_t table_side(const Encoder *e) {
    size_t rows = (size_t)length_or_one(e->position_table, 1);
    switch (e->kind->table) {
    case TABLE_NONE: return 0;
    case TABLE_OF_PLACES: return e->slicing.tile_side / e->slicing.patch;
    case TABLE_OF_AXES: return rows;
    default: return (size_t)sqrt((double)rows);
    }
}

static bool read_encoder(Loader *loader, Encoder *e) {
    if (!slicing_rule_read(&e->slicing, str_of(e->kind->name), loader->meta, &loader->err)) return false;
    e->layers = loader->layers;
    e->width = key_length(loader, "embedding_length");
    e->epsilon = meta_real(loader->meta, required_key(loader, "attention.layer_norm_epsilon"), 0, &loader->err);
    e->activation = read_activation(loader, e->kind);
    e->rope = e->kind->rope;
    if (e->rope == PATCH_ROPE_NEIGHBOURS && loader->file->is_ollamas) e->rope = PATCH_ROPE_STAGGERED;
    read_heads(loader, e);
    if (e->kind->traits & HAS_WINDOWS) read_windows(loader, e);
    e->position_table = find_tensor(loader, name_of("v.position_embd.weight"));
    e->table_side = table_side(e);
    if (e->kind->traits & HAS_ROW_BREAKS) e->row_break = find_tensor(loader, name_of(ROW_BREAK));
    return !failed(&loader->err);
}

/* ---- Any graph of stages ---- */

static void build(Loader *loader, EncoderStages *stages, Encoder *encoder) {
    if (!loader_start(loader, FOR_EMBEDDINGS) || !read_encoder(loader, encoder)) return;
    EncoderBuilder b = {.loader = loader, .g = loader->graph, .encoder = encoder, .layer = -1};
    stages(&b);
    free(b.deepstack.at);
    if (!failed(&loader->first_tensor) && !failed(&loader->err)) decant_graph_status(loader->graph, &loader->err);
}

decant_graph *encoder_build_stages(const ModelFile *file, EncoderStages *stages, Encoder *encoder,
                                   const ProblemSink *sink, Error *err) {
    Arch keys = {.name = "clip.vision"};
    Loader loader = {.arch = &keys,
                     .file = file,
                     .meta = &file->meta,
                     .options = &(decant_options)DECANT_OPTIONS_INIT,
                     .sink = sink};
    loader.graph = decant_graph_create(&loader.err);
    *encoder = (Encoder){.kind = projector_kind_of(&file->meta, &loader.err)};
    if (encoder->kind && !failed(&loader.err)) {
        keys.needs = encoder->kind->needs;
        build(&loader, stages, encoder);
    }
    return loader_finish(&loader, err);
}

/* ---- The whole ---- */

Tensor encoder_add_input(EncoderBuilder *b, const char *name, decant_type type, decant_size n0, decant_size n1) {
    return sg_input(b->g, name, DECANT_ROLE_DATA, type, (decant_size[]){n0, n1, 1, 1});
}

/* Gives the pixels. Inputs that no stage reads do not reach the model. */
static Tensor add_inputs(EncoderBuilder *b) {
    b->tokens = decant_graph_symbol(b->g, "tokens");
    decant_size floats = (int64_t)patch_floats(b->encoder);
    decant_size in_token = (int64_t)patches_in_token(b->encoder);
    decant_size patches = decant_graph_product(b->g, in_token, b->tokens);
    const decant_size by_token[] = {floats, in_token, b->tokens, 1};
    Tensor pixels = sg_input(b->g, PIXELS_INPUT, DECANT_ROLE_DATA, DECANT_TYPE_F32, by_token);
    b->columns = encoder_add_input(b, COLUMNS_INPUT, DECANT_TYPE_I32, patches, 1);
    b->rows = encoder_add_input(b, ROWS_INPUT, DECANT_TYPE_I32, patches, 1);
    b->window_mask = encoder_add_input(b, WINDOWS_INPUT, DECANT_TYPE_F32, patches, patches);
    return sg_reshape(b->g, pixels, floats, patches, 1, 1);
}

/* A graph can resize only to sizes that it knows, so patches.c does that. */
static Tensor add_positions(EncoderBuilder *b, Tensor x) {
    if (b->encoder->kind->table == TABLE_NONE) return x;
    if (b->encoder->kind->table == TABLE_OF_AXES) return add_axis_positions(b, x);
    decant_size patches = sg_length(b->g, x, 1);
    Tensor table = square_position_table(b);
    if (resizes_table(b->encoder))
        return sg_add(b->g, x, encoder_add_input(b, RESIZED_TABLE_INPUT, DECANT_TYPE_F32, b->encoder->width, patches));
    Tensor places = encoder_add_input(b, PLACES_INPUT, DECANT_TYPE_I32, patches, 1);
    return sg_add(b->g, x, sg_get_rows(b->g, table, places));
}

static void account_for_tensors(EncoderBuilder *b) {
    Loader *loader = b->loader;
    const Encoder *e = b->encoder;
    if (e->kind->traits & HAS_ROW_BREAKS) load_tensor(loader, name_of(ROW_BREAK), (int64_t)e->model_width, 1, 1);
    if (e->kind->traits & MAY_KEEP_LAST_LAYER) allow_tensors(loader, name_of("v.blk.%" PRId64 ".", e->layers));
    allow_tensors(loader, name_of("a.")); /* an encoder of audio */
    allow_tensors(loader, name_of("mm.a."));
    refuse_unused_tensors(loader);
}

void add_encoder_outputs(EncoderBuilder *b, Tensor x) {
    x = b->encoder->kind->project(b, x);
    decant_graph_output_as(b->g, encoder_output_name(0).text, x, DECANT_OUTPUT_HIDDEN);
    for (size_t i = 0; i < b->deepstack.count; i++)
        decant_graph_output(b->g, encoder_output_name(1 + i).text, b->deepstack.at[i]);
    b->encoder->deepstack_count = b->deepstack.count;
}

static void all_stages(EncoderBuilder *b) {
    Tensor x = add_positions(b, embed_patches(b, add_inputs(b)));
    add_encoder_outputs(b, run_encoder_layers(b, x));
    account_for_tensors(b);
}

decant_graph *encoder_build(const ModelFile *file, Encoder *encoder, const ProblemSink *sink, Error *err) {
    return encoder_build_stages(file, all_stages, encoder, sink, err);
}

/* ---- The model that reads its images ---- */

#define OTHER_MODEL "this projector was made for another model: "
#define WAY_OUT "; get the mmproj file that was published with the model"

static size_t model_count(const Metadata *model, const char *suffix, Error *err) {
    Str architecture = meta_string(model, "general.architecture", "", err);
    Name key = name_of("%.*s.%s", STR_ARGS(architecture), suffix);
    return (size_t)meta_integer(model, key.text, (Range){0, INT32_MAX}, 0, err);
}

bool encoder_check_model(const Encoder *encoder, const Metadata *model, Error *err) {
    size_t width = model_count(model, "embedding_length", err);
    if (width != encoder->model_width)
        fail(err, DECANT_BAD_INPUT, OTHER_MODEL "it gives embeddings of %zu, and the model's are of %zu" WAY_OUT,
             encoder->model_width, width);
    size_t deepstack_count = model_count(model, "n_deepstack_layers", err);
    if (deepstack_count != encoder->deepstack_count)
        fail(err, DECANT_BAD_INPUT, OTHER_MODEL "it feeds %zu DeepStack layers, and the model has %zu" WAY_OUT,
             encoder->deepstack_count, deepstack_count);
    for (const char *markers = encoder->kind->markers; *markers;) {
        Str marker = take_word(&markers);
        if (meta_index_of(model, "tokenizer.ggml.tokens", marker, err) < 0)
            fail(err, DECANT_BAD_INPUT, OTHER_MODEL "the model's vocabulary lacks the marker %.*s" WAY_OUT,
                 STR_ARGS(marker));
    }
    return !failed(err);
}
