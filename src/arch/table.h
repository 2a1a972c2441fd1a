/* What sets an architecture apart. A row holds only what its files cannot tell us, and zero is the common case:
 * RMS norms before each block, NEOX RoPE, SwiGLU, no window, and experts chosen by a softmax and weighted to sum to 1.
 */
#ifndef ARCH_TABLE_H
#define ARCH_TABLE_H

#include "base/base.h"
#include "decant_graph.h"

typedef struct Loader Loader;
typedef struct Hparams Hparams;
typedef struct Builder Builder;

typedef enum { ROPE_NEOX, ROPE_NORMAL, ROPE_NONE, ROPE_MROPE, ROPE_IMROPE } RopeKind;

/* Those up to SWIGLU_OAI have a gate. */
typedef enum { SWIGLU, GEGLU, GEGLU_ERF, REGLU, SITU, SWIGLU_OAI, GELU, RELU_SQUARED, XIELU } Activation;

/* Above zero these are the values of the key expert_gating_func. */
typedef enum {
    GATING_FROM_KEY = -1,
    GATING_SOFTMAX = 1,
    GATING_SIGMOID,
    GATING_OF_CHOSEN,
    GATING_SQRT_SOFTPLUS
} Gating;

/* Bits of a 64-bit word. */
typedef enum {
    ENCODER = 1ULL << 0,          /* it has no head, and gives only embeddings */
    LAYER_NORM = 1ULL << 1,       /* in place of RMS */
    BARE_NORMS = 1ULL << 2,       /* norms have no weights */
    NO_PRE_NORMS = 1ULL << 3,     /* blocks read the residual stream as it is */
    NORMS_AFTER_SUMS = 1ULL << 4, /* the residual stream itself is normed after each block, and not again at the end */
    MISNAMED_LAST_NORM = 1ULL << 5, /* token_embd_norm is the last norm */
    PARALLEL = 1ULL << 6,           /* attention and the FFN read the same stream */
    ONE_BLOCK = 1ULL << 7,          /* a layer is recurrent, or attention, or an FFN */
    TWO_MIXERS = 1ULL << 8,         /* every layer is recurrent and has attention too */
    PRUNED = 1ULL << 9,             /* a layer may lack its attention or all of itself */
    SCALED_EMBEDDING = 1ULL << 10,  /* by the root of the width */
    NORMED_EMBEDDING = 1ULL << 11,  /* with no weights */
    LATE_QK_NORM = 1ULL << 12,      /* after RoPE */
    V_NORM = 1ULL << 13,            /* with no weights */
    GATE_IN_Q = 1ULL << 14,         /* each head of Q is followed by a gate for that head's result */
    ALIBI = 1ULL << 15,             /* with a largest bias of 8 */
    RAW_WEIGHTS = 1ULL << 16,       /* the chosen experts' weights are not made to sum to 1 */
    WEIGHT_FIRST = 1ULL << 17,      /* they scale an expert's input and not its result, and groups go by logits */
    ALTUP = 1ULL << 18,             /* there are four residual streams */
    OPTIONAL_EPSILON = 1ULL << 19,  /* a file may lack the norms' epsilon */
    CLS_PROJECTION = 1ULL << 20,    /* cls.output is no classifier, but projects the embeddings */
    BIDIRECTIONAL = 1ULL << 21,     /* tokens see those after them, whatever attention.causal says */
    MTP = 1ULL << 22,               /* a layer after the last, with the same blocks and attention, can draft tokens */
    UNNORMED_HIDDEN = 1ULL << 23,   /* that layer reads the residual stream from before the last norm */
    BARE_QK_NORMS = 1ULL << 24,     /* Q and K are normed even where they have no weights for it */
    FLAT_QK_NORMS = 1ULL << 25,     /* weights as long as all heads still mean a norm for each head */
    EARLY_ROUTER = 1ULL << 26,      /* experts are chosen by the layer's input, before attention */
    BIASED_LOGITS = 1ULL << 27,     /* they are chosen by their logits plus the bias, and not by their scores plus it */
    AVERAGED_EXPERTS = 1ULL << 28,  /* the shared expert and the routed ones give their mean, and not their sum */
    EMBEDDING_SKIP = 1ULL << 29,    /* each layer adds the embedding again, times its layer_output_scale */
    NO_ATTENTION = 1ULL << 30,      /* every layer is recurrent, whatever its count of KV heads */
    NORMED_RESIDUALS = 1ULL << 31,  /* a block's result is added to its normed input, times residual_scale */
} Trait;

/* llama.cpp acts on each of these keys only in some architectures, and so must we. */
typedef enum {
    KEY_SCALES = 1 << 0, /* embedding_scale, residual_scale, and logit_scale as a divisor */
    KEY_LOGIT_FACTOR = 1 << 1,
    KEY_LOGIT_CAP = 1 << 2,
    KEY_ATTENTION_SCALE = 1 << 3,
    KEY_ATTENTION_CAP = 1 << 4,
    KEY_CLAMP = 1 << 5,
    KEY_ALIBI = 1 << 6,
    KEY_SECTIONS = 1 << 7,    /* sections, if there are any, turn RoPE into MROPE */
    KEY_ROPE_SWITCH = 1 << 8, /* rope.scaling.finetuned = false turns RoPE off */
    KEY_RECURRENT = 1 << 9,   /* a list or an interval tells the recurrent layers, and not a lack of KV heads */
    KEY_GATING = 1 << 10,
    KEY_EXPERT_NORM = 1 << 11,
    KEY_EXPERT_SCALE = 1 << 12,
    KEY_SHARED_EXPERT = 1 << 13, /* the shared expert's width tells whether there is one */
    KEY_FOLDED_LATENT = 1 << 14, /* attention.key_length_mla tells that the cache holds the latent vector */
    KEY_ROPE_ALPHA = 1 << 15,
    KEY_YARN_BETAS = 1 << 16,
    KEY_SHARED_COUNT = 1 << 17, /* the count of shared experts tells whether there is one */
    KEY_ROPE_PATTERN = 1 << 18, /* a list tells the layers that have RoPE */
    KEY_SWIGLU_LIMITS = 1 << 19,
    KEYS_OF_WEIGHTS = KEY_EXPERT_NORM | KEY_EXPERT_SCALE,
    KEYS_OF_ROUTING = KEY_GATING | KEYS_OF_WEIGHTS
} OptionalKey;

/* The RoPE of the layers that slide. All but the first two take their base from rope.freq_base_swa, if it exists. */
typedef enum {
    SLIDING_SAME,     /* that of the other layers */
    SLIDING_TRAINED,  /* the same, but with the file's base and scale whatever the options say */
    SLIDING_SCALED,   /* the same but for the base */
    SLIDING_UNSCALED, /* and without the scaling factor */
    SLIDING_OWN_BASE, /* and with a base of 10000 by default */
    SLIDING_PLAIN     /* as unscaled, and with a magnitude of 1 */
} SlidingRope;

enum { WINDOW_FROM_KEY = -1, LISTED_LAYERS = -1 };

typedef struct {
    int period;      /* every so many layers one sees all tokens; or LISTED_LAYERS; or 0 where there are no windows */
    bool full_first; /* that layer starts its period, and does not end it */
    int length;      /* where the key is absent; 0 for no window */
    SlidingRope rope;
    bool rope_only_here; /* the other layers do not rotate */
} Sliding;

typedef enum { IN_NO_LAYERS, IN_ALL_LAYERS, IN_SLIDING_LAYERS } WhichLayers;

/* What a reranker of the architecture has after its last layer. Keys may change an encoder's row and activation. */
typedef enum {
    NO_CLASSIFIER,
    CLASSIFIER_OF_FIRST, /* reads the first token, and has tanh */
    CLASSIFIER_OF_MEAN,  /* reads the mean of all tokens, and has GELU */
    CLASSIFIER_YES_OR_NO /* the two rows of a decoder's head for those words */
} Classifier;

/* A block that mixes tokens. It takes and gives [width, rows]. */
typedef decant_value Mixer(Builder *b, decant_value x);

/* Amends the values that the common keys gave. */
typedef void Quirk(Loader *loader, Hparams *hp);

typedef struct {
    const char *name;
    RopeKind rope;
    Activation activation;
    uint64_t traits;
    unsigned keys;
    Sliding sliding;
    WhichLayers both_ways_in_images; /* where a token of an image sees the rest of it, if its projector wants that */
    Gating gating;
    Classifier classifier;
    Mixer *recurrent;
    Quirk *quirk;
    const char *required_key; /* one that is optional elsewhere, but whose default would be wrong here */

    /* Lists of kinds of tensor, such as "attn_q.bias", each followed by a space. A plain model of its traits has the
     * tensors that its blocks read; any other tensor is used in the layers that have it. These are the exceptions. */
    const char *needs;    /* beyond the plain model's, in each layer that has the block to which they belong */
    const char *may_lack; /* of the plain model's */
    const char *ignores;  /* llama.cpp loads these and does not use them */
} Arch;

/* Lists that keys may call for as well. */
#define QK_NORMS "attn_q_norm.weight attn_k_norm.weight "
#define SHARED_EXPERT "ffn_up_shexp.weight " /* it brings the expert's other matrices with it */
#define LATENT_EXPERTS "ffn_latent_down.weight ffn_latent_up.weight "

const Arch *arch_at(size_t index); /* NULL past the last */

Mixer mix_short_convolution, mix_mamba, mix_mamba2, mix_delta_net;
Mixer mix_plamo_mamba, mix_delta_attention, mix_lightning_attention, mix_rwkv6, mix_rwkv7;

Quirk quirks_of_baichuan, quirks_of_bailingmoe, quirks_of_command_r, quirks_of_deepseek2, quirks_of_deepseek2_ocr,
    quirks_of_exaone4, quirks_of_gemma2, quirks_of_gemma3, quirks_of_gemma3n, quirks_of_gemma4, quirks_of_gptneox,
    quirks_of_granite, quirks_of_jais, quirks_of_lfm2, quirks_of_llama4, quirks_of_minicpm, quirks_of_minicpm3,
    quirks_of_mistral3, quirks_of_mistral4, quirks_of_mpt, quirks_of_muse_glimmer, quirks_of_nemotron_h,
    quirks_of_olmo2, quirks_of_qwen, quirks_of_smollm3;
Quirk quirks_of_afmoe, quirks_of_cohere2moe, quirks_of_domynedge, quirks_of_flint, quirks_of_k2_horizon,
    quirks_of_laguna, quirks_of_maion_coder, quirks_of_maple, quirks_of_mimo2, quirks_of_nanbeige,
    quirks_of_smallthinker, quirks_of_step35;
Quirk quirks_of_gemma_embedding2, quirks_of_jina_bert_v2, quirks_of_modern_bert;
Quirk quirks_of_bailingmoe3, quirks_of_kimi_k3, quirks_of_lfm3, quirks_of_minimax_01, quirks_of_plamo2, quirks_of_rwkv6;

#endif
