/* The inside of a source graph. decant_graph.h says how one is built; this is how it is read.
 *
 * Nodes are in an order in which they can run, and hold no effects any more. Each node that is neither a view nor a
 * write is the root of some memory. A write is that whole memory's next version, and a view reads one version. */
#ifndef SOURCE_GRAPH_H
#define SOURCE_GRAPH_H

#include "base/size.h"
#include "decant_graph.h"
#include "kernels/types.h"

enum { AXES = 4, MAX_INPUTS = 4 };

typedef enum {
    OP_NONE, /* node 0, which stands for a missing or failed value */
    OP_INPUT,
    OP_WEIGHT,
#define OP(name, ...) OP_##name,
#include "source/ops.def"
    OP_COUNT,
    OP_FIRST = OP_WEIGHT + 1
} SourceOp;

typedef union {
    char none;
    const void *data; /* of a weight */
    decant_input_params input;
    decant_shape_params shape;
    decant_view_params view;
    decant_permute_params permute;
    decant_norm_params norm;
    decant_rope_params rope;
    decant_attention_params attention;
} SourceParams;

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
    SourceParams params;

    bool is_view;
    Layout layout;
    uint32_t root;
    uint32_t newest; /* of a root: its last version so far */
} SourceNode;

typedef struct {
    const char *name;
    uint32_t node;
} SourceOutput;

typedef struct decant_graph {
    Error err;
    Arena arena;
    SizeTable sizes;
    VEC(SourceNode) nodes;
    VEC(SourceOutput) outputs;
} Source;

const char *source_op_name(SourceOp op);

static inline const SourceNode *source_input(const Source *source, const SourceNode *node, size_t index) {
    return &source->nodes.at[node->inputs[index]];
}

/* The version of the memory that a node reads or is. */
static inline uint32_t source_version(const Source *source, uint32_t node) {
    return source->nodes.at[node].is_view ? source->nodes.at[node].inputs[0] : node;
}

static inline bool source_is_written_cache(const SourceNode *node) {
    return node->op == OP_INPUT && node->params.input.role == DECANT_ROLE_CACHE && node->newest != node->root;
}

/* These take the sizes apart from the graph, as later steps compute in a copy of their own. */
Layout dense_layout(SizeTable *sizes, const Type *type, const Size shape[AXES]);
bool source_is_dense(SizeTable *sizes, const SourceNode *node);
bool source_is_reshape(const Source *source, SizeTable *sizes,
                       const SourceNode *node); /* a view of everything, in order */

/* One line for each node. With `groups`, each line also says which weight op the node is in. */
void source_dump(const Source *source, const uint32_t *groups, Text *text);

#endif
