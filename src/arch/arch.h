/* From a GGUF file to a source graph. The builder is a caller of decant_graph.h like any other. */
#ifndef ARCH_ARCH_H
#define ARCH_ARCH_H

#include <stdio.h>

#include "decant_graph.h"
#include "gguf/file.h"

/* What the graph gives for each token. Under the pooling "rank", its embedding is one of "scores": a single logit. */
typedef enum {
    FOR_LOGITS,     /* "logits", from a graph with caches, for one sequence */
    FOR_EMBEDDINGS, /* "embeddings", from a graph that takes whole texts and keeps nothing */
    FOR_EXPORT,     /* embeddings if the model makes no text, or if the file or the options name a pooling; else logits.
                     * Its sequences may have padding */
    FOR_VLM,        /* logits as for an export, from embeddings that other models have looked up: see below */
    FOR_CAUSAL_VLM, /* the same, where no token of an image sees those after it */
    FOR_LOOKUPS,    /* those embeddings */
    FOR_HIDDEN_STATES, /* the very same logits as the first, and the hidden states that the MTP layer needs */
    FOR_MTP            /* the MTP layer alone: logits and a hidden state, as the model might give after that token */
} Purpose;

/* What the last two kinds of graph have besides. A hidden state is what the head reads, as f32 [width, rows];
 * or for an MTP layer that wants the stream itself, that without the last norm's weight. */
#define HIDDEN_OUTPUT "hidden"             /* both: of the output rows */
#define OTHER_ROWS_INPUT "other_rows"      /* the model: i32, the tokens that are not among those, */
#define OTHER_HIDDEN_OUTPUT "other_hidden" /* and their hidden states */
#define HIDDEN_INPUT "previous_hidden"     /* the MTP layer: for each token, that of the token before it */

/* What a graph of logits has besides, with the option takes_images. Each input has a row for each token. An image's
 * row comes in parts as wide as the model: the first stands in for an embedding, and under DeepStack part N + 1 is
 * added to the result of layer N. */
#define IS_TEXT_INPUT "is_text"               /* f32: 1, or 0 for an image's row */
#define ROPE_POSITIONS_INPUT "rope_positions" /* i32 [tokens, sequences, 4], in a model with M-RoPE */

/* A graph for a VLM has those inputs but the first, and part 0 holds the embeddings of text too. If the model has an
 * input for each layer, it also takes what is looked up for that. A graph of lookups gives both. */
#define TOKENS_INPUT "tokens"
#define LAYER_ROWS_INPUT "given_layer_rows" /* f32 [size, layers, tokens, sequences] */
#define TOKEN_ROWS_OUTPUT "token_rows"      /* f32 [width, rows] */
#define LAYER_ROWS_OUTPUT "layer_rows"      /* f32 [size, layers, rows] */

typedef struct {
    char text[32];
} InputName;

/* f32: that part of an image's row, or zeroes for text. */
static inline InputName image_part_input(size_t number) {
    InputName name;
    snprintf(name.text, sizeof name.text, "image_part.%zu", number);
    return name;
}

enum { MOST_ADAPTERS = 64 };

/* What a graph for a context has for each adapter. f32: its scale for each token. */
static inline InputName adapter_scales_input(size_t number) {
    InputName name;
    snprintf(name.text, sizeof name.text, "lora_scale.%zu", number);
    return name;
}

typedef struct {
    const char *architecture;
    int32_t vocabulary_size, context_length;
    bool context_is_fixed;         /* as the model has an embedding for each position, and no more */
    int32_t embedding_size;        /* 0 if the graph gives logits */
    decant_pooling pooling;        /* of embeddings; never the default */
    bool reranks;                  /* the embedding that the pooling picks is a pair's logit */
    bool scores_are_probabilities; /* llama.cpp gives that logit's sigmoid */
    bool lacks_pooler;             /* an encoder's classifier reads a token's vector directly */
    int32_t trained_context;
    int32_t stored_layers;    /* with any for MTP */
    int32_t width;            /* of a hidden state */
    double stretched_context; /* what the options' RoPE scale makes of the original context; 0 if they give none */
    bool has_rope, has_yarn;
    int32_t image_parts; /* of an image's row; 0 if the graph takes no images */
    bool sees_images_both_ways;
    int32_t layer_input_width; /* the size of LAYER_ROWS_INPUT, or 0 */
} ModelFacts;

const char *arch_name(size_t index); /* NULL past the last */

/* Whether the file has an MTP layer, and none of the model's own. */
bool arch_is_mtp_file(const ModelFile *file);

/* The graph borrows the file's weights. Of the options, `context_length`, `exact`, `pooling` and RoPE's count. With a
 * `sink`, building goes on past a bad tensor, and the sink hears of every problem; `err` gets the first either way. */
decant_graph *arch_build(const ModelFile *file, Purpose purpose, const decant_options *options, ModelFacts *facts,
                         const ProblemSink *sink, Error *err);

#endif
