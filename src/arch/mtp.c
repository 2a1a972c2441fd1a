/* Multi-token prediction. After the model's own layers a file may have one that guesses the token after the next, from
 * the next token and the model's hidden state. */
#include <inttypes.h>

#include "arch/builder.h"

/* ---- What a file has ---- */

bool arch_is_mtp_file(const ModelFile *file) {
    bool has_layer = false;
    for (const FileTensor *tensor = file->tensors.at; tensor < vec_end(&file->tensors); tensor++) {
        if (str_starts(tensor->name, "blk.0.")) return false;
        if (str_ends(tensor->name, ".nextn.eh_proj.weight")) has_layer = true;
    }
    return has_layer;
}

static void refuse_absent_layer(Loader *loader, const char *what, const char *name) {
    fail(&loader->err, DECANT_UNSUPPORTED,
         "the file has no MTP layer (%s %s); name a file that has it with the option draft_model, or use the option "
         "spec_type set to ngram",
         what, name);
}

void check_mtp(Loader *loader, Purpose purpose) {
    if (!(loader->arch->traits & MTP))
        fail(&loader->err, DECANT_UNSUPPORTED,
             "no MTP layer of architecture '%s' is supported; use the option spec_type set to ngram",
             loader->arch->name);
    bool is_in_another_file = purpose != FOR_MTP && loader->options->draft_model;
    if (is_in_another_file) return;
    Name first = name_of("blk.%" PRId64 ".nextn.eh_proj.weight", loader->layers);
    if (!key_count(loader, "nextn_predict_layers", 0)) refuse_absent_layer(loader, "none in key", loader->key);
    if (!file_tensor(loader->file, first.text)) refuse_absent_layer(loader, "no tensor", first.text);
}

/* ---- The model's side ---- */

/* A layer that reads the stream itself starts with an RMS norm. Doing that here, and leaving it only the norm's weight,
 * keeps the states within the range of f16. */
static Tensor bare_hidden_state(Builder *b, Tensor stream) { return sg_rms_norm(b->g, stream, b->hp.norm_epsilon); }

static bool reads_stream(const Builder *b) { return b->arch->traits & UNNORMED_HIDDEN; }

/* The last layer goes on with the output rows alone, just as it does without MTP, and the other rows take a way of
 * their own. Together they would be a longer product, which rounds in another way and could change an answer. */
void add_hidden_states(Builder *b, Tensor of_output_rows) {
    decant_graph *g = b->g;
    if (reads_stream(b)) of_output_rows = bare_hidden_state(b, b->last_stream);
    decant_graph_output(g, HIDDEN_OUTPUT, of_output_rows);
    b->output_rows = sg_input(g, OTHER_ROWS_INPUT, DECANT_ROLE_DATA, DECANT_TYPE_I32,
                              (decant_size[]){decant_graph_symbol(g, "others"), 1, 1, 1});
    b->layer = read_layer(b->loader, &b->hp, b->hp.layers - 1);
    Tensor x = finish_layer_again(b);
    b->layer.index = -1;
    decant_graph_output(g, OTHER_HIDDEN_OUTPUT, reads_stream(b) ? bare_hidden_state(b, x) : norm(b, "output_norm", x));
}

/* ---- The MTP layer. It may have its own embeddings, last norm and head, and otherwise has the model's. ---- */

/* Gives the stem of the weight to use, and leaves the builder in the layer only if that is the layer's own. */
static const char *own_or_shared(Builder *b, const char *own_stem, const char *shared_stem) {
    b->layer.index = b->hp.layers;
    if (layer_has(b, own_stem)) return own_stem;
    b->layer.index = -1;
    return shared_stem;
}

static Tensor embed_tokens(Builder *b) {
    const char *stem = own_or_shared(b, "nextn.embed_tokens", "token_embd");
    Tensor table = weight(b, stem, b->hp.width, b->hp.vocabulary_size, 1);
    return named(b, sg_get_rows(b->g, table, b->ids), "embedding");
}

static Tensor norm_hidden_state(Builder *b, Tensor hidden) {
    if (reads_stream(b)) return sg_mul(b->g, hidden, weight(b, "nextn.hnorm", b->hp.width, 1, 1));
    return norm(b, "nextn.hnorm", hidden);
}

/* MiMo's files may have the layer's own under a second name. */
static const char *last_norm_stem(Builder *b) {
    allow_tensors(b->loader, tensor_name(b, "layer_output_norm", ".weight"));
    if (layer_has(b, "layer_output_norm") && !layer_has(b, "nextn.shared_head_norm")) return "layer_output_norm";
    return own_or_shared(b, "nextn.shared_head_norm", "output_norm");
}

static Tensor run_layer(Builder *b, Tensor embedding) {
    decant_graph *g = b->g;
    int64_t width = b->hp.width;
    Tensor hidden = sg_input(g, HIDDEN_INPUT, DECANT_ROLE_DATA, DECANT_TYPE_F32,
                             (decant_size[]){width, b->tokens, b->sequences, 1});
    b->layer = read_layer(b->loader, &b->hp, b->hp.layers);
    b->trims = true;
    embedding = norm(b, "nextn.enorm", embedding);
    hidden = norm_hidden_state(b, sg_reshape(g, hidden, width, b->rows, 1, 1));
    Tensor x = linear(b, "nextn.eh_proj", sg_concat(g, 0, embedding, hidden), width);
    return named(b, build_layer(b, x), "layer");
}

void build_mtp(Builder *b) {
    Tensor stream = run_layer(b, embed_tokens(b));
    Tensor x = norm(b, last_norm_stem(b), stream);
    Tensor scaled = sg_scale(b->g, x, b->hp.logit_scale);
    const char *model_head = has_kind(b->loader, "output.weight") ? "output" : "token_embd";
    Tensor logits = linear(b, own_or_shared(b, "nextn.shared_head_head", model_head), scaled, b->hp.vocabulary_size);
    decant_graph_output_as(b->g, "logits", logits, DECANT_OUTPUT_LOGITS);
    decant_graph_output(b->g, HIDDEN_OUTPUT, reads_stream(b) ? bare_hidden_state(b, stream) : x);
}
