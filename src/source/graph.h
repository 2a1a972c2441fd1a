/* The inside of a source graph. decant_graph.h says how one is built; this is how it is read.
 *
 * Nodes are in an order in which they can run, and hold no effects any more. Each node that is neither a view nor a
 * write is the root of some memory. A write is that whole memory's next version, and a view reads one version. */
#ifndef SOURCE_GRAPH_H
#define SOURCE_GRAPH_H

#include "base/map.h"
#include "base/size.h"
#include "decant_graph.h"
#include "kernels/types.h"

enum { AXES = 4, MAX_INPUTS = 7 };

typedef enum {
    OP_NONE, /* node 0, which stands for a missing or failed value */
    OP_INPUT,
    OP_WEIGHT,
    OP_PAGED, /* only source_page makes one */
#define OP(name, ...) OP_##name,
#include "source/ops.def"
    OP_COUNT,
    OP_FIRST = OP_PAGED + 1 /* of those that a caller can name */
} SourceOp;

/* Where a tensor's elements lie in its root's memory, in bytes. */
typedef struct {
    Size strides[AXES], offset;
} Layout;

typedef struct {
    SourceOp op;
    const char *name;
    const Type *type;
    Size shape[AXES];
    /* Node numbers, with 0 for none. A view's only input is the version that it reads. */
    uint32_t inputs[MAX_INPUTS];
    union {
        decant_op_params params;
        decant_input_params input;
        const void *data; /* of a weight */
        const struct PagedNode *paged;
    };
    Size parts[2][AXES]; /* the shapes of the ports after 0, which lie one after the other in it */
    uint32_t part_count;
    uint32_t interleaved_head; /* 0; or, of a portable matrix, the size of a head for interleaved_row */

    bool is_view;
    Layout layout;
    uint32_t root;
    uint32_t newest; /* of a root: its last version so far */
} SourceNode;

typedef struct {
    const char *name;
    uint32_t node;
    decant_output_role role;
} SourceOutput;

typedef struct decant_graph {
    Error err;
    Arena arena;
    SizeTable sizes;
    VEC(SourceNode) nodes;
    VEC(SourceOutput) outputs;
    Map weight_names; /* to a node of each name */
} Source;

/* Where a row lies in a matrix that stores the two halves of each head in turns: 0, half, 1, half + 1, and so on. */
static inline size_t interleaved_row(size_t row, size_t head_size) {
    size_t half = head_size / 2;
    size_t place = row % head_size;
    return row - place + place % half * 2 + place / half;
}

const char *source_op_name(SourceOp op);

static inline const SourceNode *source_input(const Source *source, const SourceNode *node, size_t index) {
    assert(index < MAX_INPUTS);
    return &source->nodes.at[node->inputs[index]];
}

static inline const SourceNode *source_first(const Source *source, SourceOp op) {
    for (size_t i = 0; i < source->nodes.count; i++)
        if (source->nodes.at[i].op == op) return &source->nodes.at[i];
    return NULL;
}

/* The first input with that role, or NULL. */
const SourceNode *source_input_with_role(const Source *source, decant_role role);

/* The output that is not data; or the first, if all are; or NULL. */
const SourceOutput *source_main_output(const Source *source);

/* The version of the memory that a node reads or is. */
static inline uint32_t source_version(const Source *source, uint32_t node) {
    return source->nodes.at[node].is_view ? source->nodes.at[node].inputs[0] : node;
}

/* Whether it is an input whose new version outlasts the run: a cache, a state, or any that is in place. */
static inline bool source_is_written_cache(const SourceNode *node) {
    if (node->op != OP_INPUT || node->newest == node->root) return false;
    return node->input.role == DECANT_ROLE_CACHE || node->input.role == DECANT_ROLE_STATE || node->input.in_place;
}

/* Whether a node's elements lie in the caller's own memory. */
static inline bool source_is_in_place(const Source *source, const SourceNode *node) {
    const SourceNode *root = &source->nodes.at[node->root];
    return root->op == OP_INPUT && root->input.in_place;
}

/* The node that a write goes to, or 0 for any other node. */
uint32_t source_target(const SourceNode *node);

static inline Size rope_pairs(const decant_rope_params *rope) {
    return rope->mode == DECANT_ROPE_VISION ? rope->dims : rope->dims / 2;
}
static inline Size rope_positions(const decant_rope_params *rope) { return rope->mode & DECANT_ROPE_MROPE ? 4 : 1; }

/* Along how many axes an op slides its window. */
static inline int window_axes(const SourceNode *node) {
    switch (node->op) {
    case OP_IM2COL: return node->params.window.is_2d ? 2 : 1;
    case OP_POOL_1D:
    case OP_COL2IM_1D:
    case OP_CONV_TRANSPOSE_1D: return 1;
    case OP_IM2COL_3D:
    case OP_CONV_3D: return 3;
    default: return 2;
    }
}

/* The view of its first input that a SET or an ACC changes. */
SourceNode source_region(const SourceNode *node, const SourceNode *part);

/* These take the sizes apart from the graph, as later steps compute in a copy of their own. */
Layout dense_layout(SizeTable *sizes, const Type *type, const Size shape[AXES]);
bool source_is_dense(SizeTable *sizes, const SourceNode *node);
/* Whether it is a view of everything, in order. */
bool source_is_reshape(const Source *source, SizeTable *sizes, const SourceNode *node);

typedef struct {
    char text[64];
} MaskText;
MaskText mask_text(const decant_input_params *mask);

/* One line for each node. With `groups`, each line also says which weight op the node is in. */
void source_dump(const Source *source, const uint32_t *groups, Text *text);

#endif
