/* From a projector's file to the source graph of its encoder.
 *
 * The graph takes one slice of any size as a list of patches, and knows where each lies only from its inputs. So one
 * compiled model serves every image, and patches.h can put them in the order that suits the later steps. */
#ifndef VISION_ENCODER_H
#define VISION_ENCODER_H

#include "gguf/file.h"
#include "image/slicing.h"
#include "vision/kinds.h"

/* A graph has those of these inputs that its kind reads. */
#define PIXELS_INPUT "pixels"                   /* f32 [RGB * patch * patch, a token's patches, tokens] */
#define COLUMNS_INPUT "columns"                 /* i32 [patches] */
#define ROWS_INPUT "rows"                       /* i32 [patches] */
#define PLACES_INPUT "places"                   /* i32 [patches]: rows of a TABLE_OF_PLACES */
#define RESIZED_TABLE_INPUT "resized_positions" /* f32 [width, patches] */
#define WINDOWS_INPUT "windows"                 /* f32 [patches, patches]: a mask with a block for each window */

/* Output 0 is the tokens' embeddings, and each further one a part for DeepStack. All are f32 [model_width, tokens]. */
typedef struct {
    char text[32];
} OutputName;
OutputName encoder_output_name(size_t index);

typedef enum { ENCODER_QUICK_GELU, ENCODER_GELU, ENCODER_SILU } EncoderActivation;

/* What the file says of its encoder. It borrows the file. */
typedef struct {
    const ProjectorKind *kind;
    SlicingRule slicing;
    int64_t layers, width, heads, kv_heads, head_size;
    float epsilon;
    EncoderActivation activation;
    PatchRope rope;
    int64_t window_period; /* every so many layers one sees all patches; 0 if all do */
    size_t window_side;    /* in tokens */

    const FileTensor *position_table, *row_break; /* or NULL */
    size_t table_side;                            /* the patches that the table has along an axis */
    size_t model_width, deepstack_count;
} Encoder;

static inline bool resizes_table(const Encoder *encoder) { return encoder->kind->table >= TABLE_WITH_ALIGNED_CORNERS; }
static inline size_t patch_floats(const Encoder *e) { return RGB * e->slicing.patch * e->slicing.patch; }
static inline size_t patches_in_token(const Encoder *e) { return e->slicing.merge * e->slicing.merge; }

/* The graph borrows the file's weights. With a `sink`, building goes on past a bad tensor, and the sink hears of every
 * problem; `err` gets the first either way. */
decant_graph *encoder_build(const ModelFile *file, Encoder *encoder, const ProblemSink *sink, Error *err);

/* Refuses an encoder that was made for another model, by that model's keys. */
bool encoder_check_model(const Encoder *encoder, const Metadata *model, Error *err);

#endif
