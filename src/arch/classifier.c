/* A reranker's head. It runs on every token, so that its result can be pooled as an embedding is. */
#include "arch/builder.h"

/* ---- Whether there is one ---- */

/* Jina's is a single row of cls. In other models cls only prepares for cls.output. */
bool has_classifier(const Builder *b) {
    if (!b->arch->classifier) return false;
    return layer_has(b, "cls.output") || (layer_has(b, "cls") && stored_length(b, "cls", 1) == 1);
}

void require_classifier(Builder *b) {
    if (has_classifier(b)) return;
    if (b->arch->classifier)
        fail(&b->loader->err, DECANT_UNSUPPORTED,
             "the model has no classifier (tensor cls.output.weight), so it cannot rerank; name a reranker's file that "
             "llama.cpp's own converter made");
    else
        fail(&b->loader->err, DECANT_UNSUPPORTED,
             "architecture '%s' has no classifier, so it cannot rerank; name the file of a reranker", b->arch->name);
}

bool looks_like_reranker(const Builder *b) {
    if (!has_classifier(b)) return false;
    return b->arch->traits & ENCODER || meta_find(b->loader->meta, "tokenizer.chat_template.rerank");
}

/* ---- Encoders ---- */

static bool reads_mean(Builder *b) {
    enum { POOLING_MEAN = 1 }; /* as files number it */
    int64_t fallback = b->arch->classifier == CLASSIFIER_OF_MEAN ? POOLING_MEAN : 0;
    if (key_count(b->loader, "classifier.pooling_type", fallback) != POOLING_MEAN) return false;
    if (b->hp.alibi > 0) refuse_key(b->loader, "a mean in a model with ALiBi");
    return true;
}

/* Gives each token the mean of its text. Attention with equal scores is just that, and knows where texts end. */
static Tensor mean_of_text(Builder *b, Tensor x) {
    int64_t heads = read_layer(b->loader, &b->hp, 0).heads;
    if (b->hp.width % heads) heads = 1;
    int64_t size = b->hp.width / heads;
    b->layer = (Layer){.index = -1, .heads = heads, .kv_heads = heads, .head = {.key_size = size, .value_size = size}};
    Tensor values = sg_reshape(b->g, x, size, heads, b->rows, 1);
    Tensor zeroes = sg_scale(b->g, values, 0);
    return attend(b, zeroes, (KeysAndValues){.k = zeroes, .v = values});
}

static const char *activation_op(Builder *b) {
    const char *fallback = b->arch->classifier == CLASSIFIER_OF_MEAN ? "gelu" : "tanh";
    Str name = meta_string(b->loader->meta, arch_key(b->loader, "classifier.activation"), fallback, &b->loader->err);
    if (str_is(name, "gelu")) return "GELU_ERF";
    if (str_is(name, "silu")) return "SILU";
    if (!str_is(name, "tanh")) refuse_key(b->loader, "the known activations are gelu, silu and tanh");
    return "TANH";
}

/* Of several labels, llama.cpp reports the first. */
static Tensor first_label(Builder *b, Tensor x) {
    if (reads_mean(b)) x = mean_of_text(b, x);
    b->facts.lacks_pooler = !layer_has(b, "cls");
    if (layer_has(b, "cls")) {
        x = linear(b, "cls", x, stored_length(b, "cls", 1));
        x = sg_unary(b->g, activation_op(b), x);
        if (layer_has(b, "cls.norm")) x = norm(b, "cls.norm", x);
    }
    if (!layer_has(b, "cls.output")) return x;
    return linear_part(b, "cls.output", x, equal_part(0, stored_length(b, "cls.output", 1), 1));
}

/* ---- Decoders ---- */

/* The sigmoid of this is the share of "yes" in a softmax of the two. */
static Tensor yes_over_no(Builder *b, Tensor x) {
    Tensor yes = linear_part(b, "cls.output", x, equal_part(0, 2, 1));
    Tensor no = linear_part(b, "cls.output", x, equal_part(1, 2, 1));
    return sg_sub(b->g, yes, no);
}

void add_scores(Builder *b, Tensor x) {
    b->facts.embedding_size = 1;
    b->facts.scores_are_probabilities = b->arch->classifier == CLASSIFIER_YES_OR_NO;
    if (b->facts.scores_are_probabilities)
        x = yes_over_no(b, x);
    else
        x = first_label(b, x);
    decant_graph_output_as(b->g, "scores", x, DECANT_OUTPUT_HIDDEN);
}
