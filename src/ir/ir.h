/* The IR: a graph of OpenVINO ops with symbolic shapes. Axes are in OpenVINO's order, outermost first.
 *
 * Like a source graph it latches its first error, and builders then return poison: node 0, a scalar whose every
 * dimension reads as 1. Equal nodes are made once. Nothing is ever deleted: what no result reaches is just not there.
 */
#ifndef IR_IR_H
#define IR_IR_H

#include "base/map.h"
#include "base/mapping.h"
#include "base/size.h"
#include "decant_graph.h"
#include "ops/paged/paged.h"
#include "ops/task_table.h"

typedef enum {
    IR_POISON,
#define IR_OP(id, ...) IR_##id,
#include "ir/ops.def"
} IrOp;

typedef enum { F32, F16, BF16, I64, I32, I16, I8, U8, I4, U4, BOOLEAN, STRING } Element;

typedef struct {
    const char *name, *precision; /* OpenVINO's two spellings */
    size_t bits;
} ElementInfo;

const ElementInfo *element_info(Element element);

enum { MAX_RANK = 5 };

typedef struct {
    int rank;
    Size dims[MAX_RANK];
} Shape;

#define SHAPE(...) ((Shape){(int)COUNT(((Size[]){__VA_ARGS__})), {__VA_ARGS__}})
#define SCALAR ((Shape){0})

static inline Shape shape_with(Shape shape, int axis, Size length) {
    assert(axis >= 0 && axis < MAX_RANK);
    shape.dims[axis] = length;
    return shape;
}

typedef struct {
    Element element;
    Shape shape;
} TensorType;

typedef struct {
    uint32_t node, port;
} Value;

static inline bool same_value(Value a, Value b) { return a.node == b.node && a.port == b.port; }

/* Another output of the same node. Poison stays poison. */
static inline Value ir_port(Value v, uint32_t port) { return (Value){v.node, v.node ? port : 0}; }

/* The places of some ops' inputs, for the passes that read them. */
enum { SDPA_Q, SDPA_K, SDPA_V, SDPA_MASK, SDPA_SCALE, SDPA_SINKS }; /* Attention */
enum { WRITE_TARGET, WRITE_ROWS, WRITE_IDS };                       /* SetRows */
enum { GATHER_DATA, GATHER_INDICES, GATHER_AXIS };
enum { TRANSPOSE_DATA, TRANSPOSE_ORDER };

/* A constant's bytes. Either they lie somewhere, or `make` derives them from a matrix when they are needed, some rows
 * at a time, so that converting never holds a model in memory. */
typedef struct Blob {
    size_t size;
    const void *bytes;
    Matrix source;
    void (*make)(const Kernels *kernels, const struct Blob *blob, size_t row, void *out);
    size_t row_count;        /* of the rows that `make` makes; 0 for one from each row of the source */
    size_t recipe;           /* for `make` */
    size_t interleaved_head; /* likewise: that of the source's node */
} Blob;

enum { MAX_BODY_INPUTS = 9 };

enum { SCAN_STATE_INPUT, SCAN_FIRST_OPERAND };
enum { SCAN_OUTPUT, SCAN_NEXT_STATE, SCAN_RESULT_COUNT };
enum { LOOP_STEP_INPUT, LOOP_CONDITION_INPUT, LOOP_FIRST_OPERAND };
enum { LOOP_CONDITION, LOOP_NEXT_STATE, LOOP_OUTPUTS, LOOP_RESULT_COUNT };
enum { SCANNED_OUTPUTS, SCANNED_STATE, SCANNED_PORT_COUNT }; /* the outputs of either kind of node */

/* One step of a scan or a loop, whose inputs are the node's own, in their order.
 *
 *            inputs                                                  results
 *   Scan     the state, operands                                     the step's output, the next state
 *   Loop     the step's number, none, operands, the state, outputs   whether to go on, the next state, the outputs */
typedef struct {
    Value inputs[MAX_BODY_INPUTS];
    Value results[LOOP_RESULT_COUNT];
    bool sliced[MAX_BODY_INPUTS]; /* along `axis`; or else the same in every step, or from the step before */
    int axis;
} Body;

typedef struct {
    const char *type, *opset; /* no opset for an op that a pass must lower */
} OpName;

typedef struct {
    IrOp op;
    Value *inputs;
    TensorType *outputs;
    uint32_t input_count, output_count;
    const char *attributes; /* as XML, and never text from outside */
    const char *origin;     /* the source node that it came from */
    const char *name;       /* of a Parameter, a Result, a variable or a copy. A node with a name is never shared */
    bool precise;           /* it stays f32 where OpenVINO computes in a narrower type */
    union {
        Blob blob;                 /* Const */
        Shape sizes;               /* Sizes */
        decant_input_params input; /* Parameter */
        const char *cache;         /* SetRows: the input whose memory it writes, if that is a cache */
        const Body *body;          /* a scan or a loop */
        const char *program;       /* a weight op */
        size_t number;             /* a task or a paged op, among those of the model */
        OpName foreign;
    };
} IrNode;

typedef VEC(uint32_t) NodeList;

/* A cache or a recurrent state that is an input and an output. These are part of the model's rt_info. */
typedef struct {
    const char *input, *output;
    decant_role role;
    bool kept; /* the caller wants it to stay so */
} Pair;

/* An entry of the model's rt_info. The key can stand in XML as it is. */
typedef struct {
    const char *key;
    Str value;
} Note;

/* An Operand and a Task whose sizes are still symbolic. */
typedef struct {
    const Type *type;  /* NULL for none */
    const char *input; /* the input in place that holds it; or NULL, and then the op's input `port` does */
    size_t port;
    Size shape[4], strides[4], offset, room; /* `room` is the bytes of all that memory */
} IrOperand;

typedef struct {
    TaskKind kind;
    TaskParams params;
    IrOperand operands[OPERANDS];
    Size rows[MOST_TASK_OUTPUTS];
    Value output; /* the first */
} IrTask;

#define TASK_TABLE_INPUT "decant.tasks" /* u8 [8] */

typedef struct decant_ir {
    Error *err;
    Arena arena;
    SizeTable sizes;
    VEC(IrNode) nodes;
    Map known;
    NodeList parameters;  /* in the model's order */
    NodeList roots;       /* Results, in the model's order, and Assigns */
    uint32_t main_result; /* the one of source_main_output, or 0 */
    VEC(Pair) pairs;
    VEC(const char *) attended; /* the names of the caches that attentions read: the keys and then the values of each */
    VEC(Note) notes;
    VEC(IrTask) tasks;
    VEC(const PagedOp *) paged_ops; /* by their numbers; they are the source graph's */
    const char *origin;             /* for new nodes */
    Value trimmed;  /* if GenAI drops rows of a value, so that its shape has symbols that no input has; or poison */
    Value measured; /* another value whose shape has such symbols, which follow from the inputs; or poison */

    /* An export names the place of each constant that lies in one of these files, and does not copy it. */
    const MappedFile *linked_files;
    size_t linked_file_count;

    /* What OpenVINO should assume unless its caller says otherwise. */
    const char *cache_precision;
    bool exact_products;   /* no int8 activations */
    int activations_scale; /* or 0 */

    bool keeps_unread_inputs; /* which are otherwise left out of the model */
    bool is_regrouped;        /* some weights have another layout, for the NPU */
    const char *not_pageable; /* why SDPAToPagedAttention could not keep the meaning, and so is made to refuse */
    bool has_paged_states;    /* once it is paged. GenAI's prefix caching corrupts those */
} Ir;

/* The IR starts from a copy of `sizes`, and borrows their names. */
Ir *ir_create(const SizeTable *sizes, Error *err);
void ir_destroy(Ir *g);

/* The pointer lasts until the next node is made. */
static inline const IrNode *ir_node(const Ir *g, Value v) { return &g->nodes.at[v.node]; }
static inline TensorType ir_type(const Ir *g, Value v) { return ir_node(g, v)->outputs[v.port]; }
static inline Element ir_element(const Ir *g, Value v) { return ir_node(g, v)->outputs[v.port].element; }
static inline Shape ir_shape(const Ir *g, Value v) { return ir_node(g, v)->outputs[v.port].shape; }
Size ir_dim(const Ir *g, Value v, int axis); /* a negative axis counts from the end */
Size ir_count(Ir *g, Shape shape);
bool same_shape(Shape a, Shape b);
SizeText ir_shape_text(const Ir *g, Shape shape);

OpName ir_op_name(const IrNode *node);

void ir_note(Ir *g, const char *key, Str value); /* borrows both */

/* Records an error, and returns poison. */
Value ir_fail(Ir *g, decant_status status, const char *format, ...) PRINTF_LIKE(3);

/* Adds a node, with copies of its arrays, and gives its first output. The builders in build.h work out its types. */
Value ir_add_node(Ir *g, IrNode node);

/* The same value from a new node with the same inputs, which no builder gives out again. */
Value ir_copy(Ir *g, Value x);

/* ---- For passes ---- */

/* The nodes that the roots reach, each after its inputs, with the parameters first. Free `.at`. */
NodeList ir_order(const Ir *g);

/* The same for the nodes that some values are computed from, with any parameters left where they are met. */
NodeList ir_sources(const Ir *g, size_t count, const Value *values);

/* The `order` that made a Transpose. */
static inline const int64_t *ir_transpose_order(const Ir *g, Value transpose) {
    const IrNode *node = ir_node(g, transpose);
    assert(node->op == IR_TRANSPOSE);
    return ir_node(g, node->inputs[TRANSPOSE_ORDER])->blob.bytes;
}

/* Makes all readers of `old` read `new`, which has its type and must not depend on it. */
void ir_replace(Ir *g, Value old, Value new);

/* Puts `size` in place of a symbol everywhere. */
void ir_substitute(Ir *g, Size symbol, Size size);

bool node_list_has(const NodeList *list, uint32_t node);
void node_list_remove(NodeList *list, uint32_t node);

/* The Parameter or the Result of that name in `list`, or poison. */
Value ir_find(const Ir *g, const NodeList *list, const char *name);

/* One line for each node, numbered as ir_order has them. */
void ir_dump(const Ir *g, Text *text);

#endif
