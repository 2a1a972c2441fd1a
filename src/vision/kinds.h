/* What sets a kind of projector apart. A row holds only what its files cannot tell us. Biases, gates and further norms
 * follow from which tensors exist. How its pictures are sized and marked is in image/rules.c. */
#ifndef VISION_KINDS_H
#define VISION_KINDS_H

#include "decant_graph.h"
#include "gguf/metadata.h"

typedef struct EncoderBuilder EncoderBuilder;

/* What is added to each patch for its place. The last two resize a square table to the slice's grid. */
typedef enum {
    TABLE_NONE,
    TABLE_OF_PLACES, /* a row for each patch of a tile */
    TABLE_OF_AXES,   /* a row for its column, and one for its row */
    TABLE_WITH_ALIGNED_CORNERS,
    TABLE_WITH_ANTIALIASING
} PositionTable;

/* How a patch's row and column turn a head. */
typedef enum {
    PATCH_ROPE_NONE,
    PATCH_ROPE_SECTIONS,   /* NEOX pairs: the first half of them by the row, and the others by the column */
    PATCH_ROPE_NEIGHBOURS, /* the same with neighbours as pairs; even frequencies for the row, odd for the column */
    PATCH_ROPE_STAGGERED,  /* NEOX pairs with those frequencies */
    PATCH_ROPE_HALVES      /* each half of the head by itself, in NEOX pairs: the first by the column */
} PatchRope;

typedef enum {
    HAS_LAYER_NORMS = 1 << 0,     /* in place of RMS */
    HAS_TWO_FRAMES = 1 << 1,      /* a kernel for each frame of a pair, which a still image fills with itself */
    HAS_WINDOWS = 1 << 2,         /* by the key n_wa_pattern */
    HAS_DEEPSTACK = 1 << 3,       /* some layers may have a merger of their own */
    HAS_ROW_BREAKS = 1 << 4,      /* a learned token follows each row of tokens but the last */
    HAS_CLAMPS = 1 << 5,          /* a product may have limits on what enters and leaves it */
    HAS_V_NORM = 1 << 6,          /* with no weights */
    HAS_RAW_SCORES = 1 << 7,      /* attention does not scale them */
    HAS_RAW_PIXELS = 1 << 8,      /* they come from 0 to 1, and the graph centres them */
    HAS_ONLY_GELU = 1 << 9,       /* whatever the keys say */
    MAY_SWAP_FFN = 1 << 10,       /* old files name ffn_up and ffn_down the other way round */
    MAY_KEEP_LAST_LAYER = 1 << 11 /* a file may have a layer after those that run */
} EncoderTrait;

/* From [width, patches] to the model's [width, tokens]. The patches of each token come together, row by row. */
typedef decant_value Projection(EncoderBuilder *b, decant_value x);

typedef struct {
    const char *name;
    unsigned traits;
    PositionTable table;
    PatchRope rope;
    float rope_base;
    Projection *project;
    const char *needs;   /* tensors that are optional in other kinds, each followed by a space */
    const char *markers; /* tokens that the model must have, likewise */
    bool sees_both_ways; /* in the model, a token sees the rest of its slice */
} ProjectorKind;

/* Whether the keys are those of a projector's file, of any kind. */
bool is_projector_file(const Metadata *meta);

/* That of the file's vision encoder. Refuses any other kind, and a file with only audio. */
const ProjectorKind *projector_kind_of(const Metadata *meta, Error *err);

/* Whether a model of that width lets a token see the rest of its slice. */
bool image_sees_both_ways(const ProjectorKind *kind, size_t model_width);

Projection project_idefics3, project_lfm2, project_qwen, project_gemma3, project_gemma4, project_pixtral;

#endif
