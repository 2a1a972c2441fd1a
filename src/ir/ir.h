/* The IR: a graph of OpenVINO ops with symbolic shapes. Axes are in OpenVINO's order, outermost first.
 *
 * Like a source graph it latches its first error, and builders then return poison: node 0, a scalar whose every
 * dimension reads as 1. Equal nodes are made once. Nothing is ever deleted: what no result reaches is just not there.
 */
#ifndef IR_IR_H
#define IR_IR_H

#include "base/map.h"
#include "base/size.h"
#include "decant_graph.h"
#include "kernels/kernels.h"

typedef enum {
    IR_POISON,
#define IR_OP(id, ...) IR_##id,
#include "ir/ops.def"
} IrOp;

typedef enum { F32, F16, BF16, I64, I32, I8, U8, I4, U4, BOOLEAN } Element;

typedef struct {
    const char *name, *precision; /* OpenVINO's two spellings */
    size_t bits;
} ElementInfo;

const ElementInfo *element_info(Element element);
const char *ir_op_name(IrOp op);
const char *ir_op_opset(IrOp op);

enum { MAX_RANK = 5 };

typedef struct {
    int rank;
    Size dims[MAX_RANK];
} Shape;

#define SHAPE(...) ((Shape){(int)COUNT(((Size[]){__VA_ARGS__})), {__VA_ARGS__}})
#define SCALAR ((Shape){0})

typedef struct {
    Element element;
    Shape shape;
} TensorType;

typedef struct {
    uint32_t node, port;
} Value;

static inline bool same_value(Value a, Value b) { return a.node == b.node && a.port == b.port; }

/* A constant's bytes. Either they lie somewhere, or `make` derives them from a matrix when they are needed, some rows
 * at a time, so that converting never holds a model in memory. */
typedef struct Blob {
    size_t size;
    const void *bytes;
    Matrix source;
    void (*make)(const Kernels *kernels, const Matrix *source, size_t row, void *out); /* size / source.height bytes */
} Blob;

typedef struct {
    IrOp op;
    Value *inputs;
    TensorType *outputs;
    uint32_t input_count, output_count;
    const char *attributes; /* as XML, and never text from outside */
    const char *origin;     /* the source node that it came from */
    const char *name;       /* of a Parameter, a Result or a variable */
    union {
        Blob blob;                 /* Const */
        Shape sizes;               /* Sizes */
        decant_input_params input; /* Parameter */
        uint32_t cache;            /* Result: the Parameter whose next version it is, or 0 */
    };
} IrNode;

typedef VEC(uint32_t) NodeList;

typedef struct {
    Error *err;
    Arena arena;
    SizeTable sizes;
    VEC(IrNode) nodes;
    Map known;
    NodeList parameters; /* in the model's order */
    NodeList roots;      /* Results, in the model's order, and Assigns */
    const char *origin;  /* for new nodes */

    /* What OpenVINO should assume unless its caller says otherwise. */
    const char *cache_precision;
    bool exact;
} Ir;

/* The IR starts from a copy of `sizes`, and borrows their names. */
Ir *ir_create(const SizeTable *sizes, Error *err);
void ir_destroy(Ir *g);

/* The pointer lasts until the next node is made. */
static inline const IrNode *ir_node(const Ir *g, Value v) { return &g->nodes.at[v.node]; }
static inline Element ir_element(const Ir *g, Value v) { return ir_node(g, v)->outputs[v.port].element; }
static inline Shape ir_shape(const Ir *g, Value v) { return ir_node(g, v)->outputs[v.port].shape; }
Size ir_dim(const Ir *g, Value v, int axis); /* a negative axis counts from the end */
Size ir_count(Ir *g, Shape shape);
bool same_shape(Shape a, Shape b);
SizeText ir_shape_text(const Ir *g, Shape shape);

/* Records an error, and returns poison. */
Value ir_fail(Ir *g, decant_status status, const char *format, ...) PRINTF_LIKE(3);

/* Adds a node, with copies of its arrays, and gives its first output. The builders in build.h work out its types. */
Value ir_add_node(Ir *g, IrNode node);

/* ---- For passes ---- */

/* The nodes that the roots reach, each after its inputs, with the parameters first. Free `.at`. */
NodeList ir_order(const Ir *g);

/* Makes all readers of `old` read `new`, which has its type and must not depend on it. */
void ir_replace(Ir *g, Value old, Value new);

/* Puts `size` in place of a symbol everywhere. */
void ir_substitute(Ir *g, Size symbol, Size size);

void node_list_remove(NodeList *list, uint32_t node);

/* One line for each node, numbered as ir_order has them. */
void ir_dump(const Ir *g, Text *text);

#endif
