/* What the files of the one model builder share.
 *
 * The graph has the form of llama.cpp's own: the tokens of all sequences form one axis of "rows", except inside
 * attention and the recurrences, and attention reads views of the cache. Biases, fused matrices, further norms and a
 * tied head follow from which tensors exist, except where the architecture needs them.
 *
 * No call has two arguments that add nodes, so that nodes come in the same order from every compiler.
 *
 * Each file calls only those whose sections come before its own. */
#ifndef ARCH_BUILDER_H
#define ARCH_BUILDER_H

#include "arch/hparams.h"
#include "arch/ops.h"

typedef struct {
    Tensor k, v;
} KeysAndValues;

typedef enum { FULL_ATTENTION, SLIDING_ATTENTION, ATTENTION_SPANS } AttentionSpan;

/* A layer, where it leaves the rows behind that are not wanted. */
typedef struct {
    Tensor stream, normed, mixed; /* the second only where blocks are parallel */
    const char *stem;             /* of the product that `mixed` goes to */
} Untrimmed;

/* An adapter's input of scales, and what the latest product made of it. */
typedef struct {
    Tensor input;
    Tensor value; /* for each row of that product, its token's scale times `factor` */
    float factor;
} AdapterRowScales;

typedef struct {
    size_t count;
    bool scales_vary; /* from token to token */
    AdapterRowScales scales[MOST_ADAPTERS];
} Adapters;

struct Builder {
    Loader *loader;
    const Arch *arch;
    decant_graph *g;
    Hparams hp;
    ModelFacts facts;
    Adapters adapters;
    const Type *cache_type; /* NULL for a graph that keeps nothing from one call to the next */

    decant_size sequences, tokens, cells; /* tokens and cells of one sequence */
    decant_size rows;                     /* the tokens of all of them */
    Tensor ids, positions, presence, cache_rows, output_rows;
    Tensor masks[ATTENTION_SPANS];
    KeysAndValues shared[ATTENTION_SPANS]; /* for the layers that compute none */
    bool takes_lookups, gives_lookups;     /* in the two graphs of a VLM */
    Tensor rope_positions;                 /* [rows, 4], where images make M-RoPE's differ */
    Tensor embedding, layer_inputs;
    Tensor first_values; /* those of RWKV-7's first layer */
    Tensor stages;       /* the stream's earlier ones, as [width, stages, rows] */
    Tensor last_stream;  /* of the output rows, before the last norm */

    int64_t loop;        /* of those through the layers */
    Layer layer;         /* with index -1 outside the layers */
    bool trims;          /* no later block mixes tokens, so only the output rows matter */
    Untrimmed untrimmed; /* of the latest layer */
};

/* ---- adapters.c ---- */

/* Before the first product, and after the last. */
void start_adapters(Builder *b, Purpose purpose);
void refuse_unapplied_adapters(Builder *b);

/* What all adapters add to a product with that weight, or to the tokens' embeddings; or none. Make it before the
 * product itself, since a model's last product counts as its head. */
Tensor product_delta(Builder *b, Name matrix, Tensor x, Part rows);
Tensor experts_delta(Builder *b, Name matrices, Tensor x, Tensor ids, int64_t out);
Tensor embedding_delta(Builder *b, Tensor ids);
Tensor first_type_delta(Builder *b); /* one row, for token_types */
Tensor with_delta(Builder *b, Tensor y, Tensor delta);

/* ---- builder.c. A stem such as "attn_q" stands for this layer's tensors of that name. ---- */

bool layer_has(const Builder *b, const char *stem);
bool layer_uses(const Builder *b, const char *stem);  /* it has the weight, or the architecture needs it */
bool layer_omits(const Builder *b, const char *stem); /* it lacks the weight, and the architecture allows that */
void require_weight(Builder *b, const char *stem);    /* as require_tensor */

Name tensor_name(const Builder *b, const char *stem, const char *suffix);
int64_t stored_length(const Builder *b, const char *stem, int axis); /* 1 if there is no such weight */

/* The width between two matrices. Either tells it, so that the lack of one does not make the other look misshapen. */
int64_t inner_width(const Builder *b, const char *up_stem, const char *down_stem);

Tensor weight(Builder *b, const char *stem, int64_t width, int64_t height, int64_t depth);
Tensor named(const Builder *b, Tensor x, const char *stem);

/* This layer's place among those that run, where the model loops through them. */
static inline int64_t layer_number(const Builder *b) { return b->loop * b->hp.layers + b->layer.index; }

/* A product, with the scale and the bias that the file may have for it. */
Tensor linear(Builder *b, const char *stem, Tensor x, int64_t out);
Tensor linear_part(Builder *b, const char *stem, Tensor x, Part rows);
Tensor scaled_product(Builder *b, const char *stem, Tensor x, Part rows);
Tensor with_bias(Builder *b, const char *stem, Tensor x, Part elements);
static inline Part whole(int64_t length) { return (Part){.first = 0, .count = length, .total = length}; }

/* One of `parts` that lie side by side, each of that length. */
static inline Part equal_part(int64_t index, int64_t parts, int64_t length) {
    assert(index < parts);
    return (Part){.first = index * length, .count = length, .total = parts * length};
}

/* Row i of each token in `x` meets matrix i. */
Tensor linear_each(Builder *b, const char *stem, Tensor x, int64_t out);

/* The architecture's kind of norm, along axis 0. Its weights may differ along axis 1, if that has `groups`. */
Tensor norm(Builder *b, const char *stem, Tensor x);
Tensor norm_groups(Builder *b, const char *stem, Tensor x, int64_t groups, float epsilon);

/* Norms equal slices of each row of [width, rows] by themselves, and then applies one weight of that width. */
Tensor norm_slices(Builder *b, const char *stem, Tensor x, int64_t slices);

/* The rows that still matter. */
Tensor wanted_rows(Builder *b, Tensor x);

/* A mixer's last product, on those rows. */
Tensor mixer_output(Builder *b, const char *stem, Tensor x);

/* ---- activations.c ---- */

static inline bool is_gated(const Builder *b) { return b->hp.activation <= SWIGLU_OAI; }
Tensor activate(Builder *b, Tensor gate, Tensor up); /* `up` is none if it follows in `gate`, or there is no gate */

/* The same with `up` given, and with both factors of SwiGLU held within a limit, unless that is 0. */
Tensor activate_within(Builder *b, Tensor gate, Tensor up, float limit);

/* What lies above the 95th percentile of a normal distribution with the row's mean and deviation. */
Tensor gaussian_top_k(Builder *b, Tensor gate);

/* ---- experts.c ---- */

/* The weighted sum of the experts that the router picks for `routed`. */
Tensor expert_ffn(Builder *b, Tensor x, Tensor routed);

/* Attention's values, as the weighted sum of some experts of one matrix each. */
bool has_value_experts(const Builder *b);
Tensor expert_values(Builder *b, Tensor x, int64_t out);

/* ---- ffn.c ---- */

bool has_experts(const Builder *b);
Tensor feed_forward(Builder *b, Tensor x);
Tensor dense_ffn(Builder *b, const char *suffix, Tensor x, int64_t inner);

/* ---- attention.c ---- */

Mixer mix_attention;

bool has_fused_qkv(const Builder *b);

/* For a layer that does not read all of the matrices of Q, K and V, but must have them. */
void require_projections(Builder *b);

/* Each takes heads as [size, heads, rows]. Attention gives their results side by side. */
Tensor rotate(Builder *b, Tensor x, int64_t offset);
Tensor attend(Builder *b, Tensor q, KeysAndValues kv);

/* The gate that the layer has for those results, and their product with it. */
Tensor project_gate(Builder *b, Tensor x, int64_t width);
Tensor with_gate(Builder *b, Tensor results, Tensor gate);

/* ---- latent.c ---- */

Mixer mix_latent_attention;

/* ---- recurrent.c, for the files of the recurrent mixers. table.h declares those mixers. ---- */

/* What this layer keeps for each sequence, as [n0, n1, n2, sequences]. Store after every read. */
Tensor read_state(Builder *b, const char *kind, int64_t n0, int64_t n1, int64_t n2);
void store_state(Builder *b, Tensor state, Tensor next);

/* Zeroes the rows of padding, which must leave no trace in a state. */
Tensor without_padding(Builder *b, Tensor x);

/* Each channel's sum over the last `length` tokens, weighted by its own kernel. */
Tensor convolve(Builder *b, const char *stem, Tensor x, int64_t length);
Tensor convolve_with(Builder *b, const char *state_kind, Tensor x, Tensor filters); /* of [length, channels] */

/* Divides each innermost row by the root of `epsilon` plus its sum of squares. */
Tensor unit_length(Builder *b, Tensor x, float epsilon);

/* [size * heads, rows] as [size, heads, tokens, sequences] */
Tensor by_sequence(Builder *b, Tensor x, int64_t size, int64_t heads);

/* Runs a recurrence, stores its state, and gives its outputs as [size, heads, rows]. */
Tensor recur(Builder *b, const char *op, const Tensor *inputs, size_t count, Tensor state);

/* The same for an op that takes [size, heads, rows]. Its last input is the state, which this fills in. */
Tensor recur_by_rows(Builder *b, const char *op, Tensor *inputs, size_t count, const decant_recurrence_params *params);

/* Linear attention, plain or as RWKV-6 has it. Heads and results are [size, heads, rows]. */
typedef struct {
    Tensor q, k, v, decays;
} LinearHeads;

Tensor attend_linearly(Builder *b, LinearHeads heads, float scale);
Tensor attend_with_bonus(Builder *b, LinearHeads heads, Tensor bonus);

/* ---- rwkv.c ---- */

/* RWKV's FFN, which reads all rows and gives those that are wanted. */
Tensor channel_mix(Builder *b, Tensor x);

/* ---- kimi.c ---- */

void end_stage(Builder *b, Tensor x);
Tensor mix_stages(Builder *b, const char *query_stem, Tensor x); /* `x` is the latest */

/* ---- gemma.c ---- */

Tensor embed_layer_inputs(Builder *b, Tensor embedding);
Tensor layer_input(Builder *b, Tensor x);
Tensor two_branch_ffn(Builder *b, Tensor x);

/* Between the first and the last, the stream is [width, 4, rows]. */
Tensor altup_spread(Builder *b, Tensor x);
Tensor altup_layer(Builder *b, Tensor streams);
Tensor altup_merge(Builder *b, Tensor streams);

/* ---- images.c. All but the first two change nothing in a graph that takes no images. ---- */

void add_image_inputs(Builder *b);
void add_vlm_inputs(Builder *b, Purpose purpose);
bool mask_sees_images_both_ways(const Builder *b, int64_t window);
Tensor with_image_rows(Builder *b, Tensor embedding);
Tensor given_layer_rows(Builder *b, Tensor looked_up);
Tensor with_deepstack(Builder *b, Tensor x); /* for the result of a layer */

/* ---- layer.c ---- */

Tensor build_layer(Builder *b, Tensor x);

/* The latest layer from its mixer's last product on, for the rows that are wanted now. */
Tensor finish_layer_again(Builder *b);

/* ---- classifier.c ---- */

bool has_classifier(const Builder *b);
void require_classifier(Builder *b);

/* Whether the file is a reranker's though it names no pooling, as most published ones do not. */
bool looks_like_reranker(const Builder *b);

/* The graph's output, from the result of the last norm. */
void add_scores(Builder *b, Tensor x);

/* ---- mtp.c ---- */

/* Refuses a file that cannot serve one of the two purposes that involve an MTP layer. */
void check_mtp(Loader *loader, Purpose purpose);

/* The outputs that a model gains for its MTP layer, once it is built. */
void add_hidden_states(Builder *b, Tensor of_output_rows);

/* That layer's own graph, from its inputs on. */
void build_mtp(Builder *b);

/* ---- model.c ---- */

void build_model(Loader *loader, Purpose purpose, ModelFacts *facts);

#endif
