/* The stages of an encoder's graph, which can also make graphs of their own.
 *
 * Values are [width, patches], where the patches of each token come together, row by row. As in arch/builder.h, no
 * call has two arguments that add nodes. */
#ifndef VISION_STAGES_H
#define VISION_STAGES_H

#include "arch/loader.h"
#include "arch/ops.h"
#include "vision/encoder.h"

struct EncoderBuilder {
    Loader *loader;
    decant_graph *g;
    Encoder *encoder;
    int64_t layer; /* -1 outside the layers */

    /* Inputs, which the caller sets before the stages that read them. */
    decant_size tokens;
    Tensor columns, rows;     /* i32 [patches] */
    Tensor mask, window_mask; /* of the layers that see all patches, and of the others; the first may be none */

    VEC(Tensor) deepstack; /* what run_encoder_layers has made for DeepStack, each [model_width, tokens] */
};

/* ---- encoder.c ---- */

/* Reads the keys, and has `stages` add inputs, stages and outputs to a new graph. Tensors may stay unused. */
typedef void EncoderStages(EncoderBuilder *b);
decant_graph *encoder_build_stages(const ModelFile *file, EncoderStages *stages, Encoder *encoder,
                                   const ProblemSink *sink, Error *err);

Tensor encoder_add_input(EncoderBuilder *b, const char *name, decant_type type, decant_size n0, decant_size n1);

/* Projects what the layers gave, and adds the outputs that encoder.h describes. */
void add_encoder_outputs(EncoderBuilder *b, Tensor x);

/* ---- pieces.c. Inside a layer, a stem such as "attn_q" stands for that layer's tensors of that name. ---- */

Name encoder_tensor_name(const EncoderBuilder *b, const char *stem, const char *suffix);

/* Whether the file has the tensor or needs to. Every layer needs what the first or the last one has. */
bool encoder_uses(const EncoderBuilder *b, const char *stem, const char *suffix);

int64_t encoder_stored_length(const EncoderBuilder *b, const char *stem, int axis); /* 1 if there is no such weight */

/* A product, with the bias and the clamps that the file may have for it. The first has as many rows as are stored. */
Tensor encoder_linear(EncoderBuilder *b, const char *stem, Tensor x);
Tensor encoder_linear_part(EncoderBuilder *b, const char *stem, Tensor x, Part rows);

Tensor encoder_add_bias(EncoderBuilder *b, const char *stem, Tensor x);        /* if there is one */
Tensor encoder_scale_and_shift(EncoderBuilder *b, const char *stem, Tensor x); /* by the weight, and any bias */
Tensor encoder_norm(EncoderBuilder *b, const char *stem, Tensor x);            /* the kind's, with those */

static inline Part all_of(int64_t length) { return (Part){.count = length, .total = length}; }

/* ---- embedding.c ---- */

/* `pixels` is [RGB * patch * patch, patches], normalised, with each patch as [RGB][patch][patch]. */
Tensor embed_patches(EncoderBuilder *b, Tensor pixels);
Tensor embed_frames(EncoderBuilder *b, Tensor first, Tensor second); /* for a kind that HAS_TWO_FRAMES */

/* A square table as [width, side * side]. */
Tensor square_position_table(EncoderBuilder *b);

/* For a TABLE_OF_AXES. */
Tensor add_axis_positions(EncoderBuilder *b, Tensor x);

/* ---- layers.c ---- */

/* With the norms before the first and after the last. */
Tensor run_encoder_layers(EncoderBuilder *b, Tensor x);

/* ---- projections.c, which also has each kind's `project` ---- */

/* What the merger after that layer makes of its result. */
Tensor project_deepstack(EncoderBuilder *b, int64_t layer, Tensor x);

#endif
