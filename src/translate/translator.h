/* What the translators share.
 *
 * Every source node becomes one value of rank 4, with its axes reversed. A translator gets its float inputs as f32,
 * unless its op only moves data, and may return any shape with the right elements in the right order. */
#ifndef TRANSLATE_TRANSLATOR_H
#define TRANSLATE_TRANSLATOR_H

#include "ir/build.h"
#include "source/operands.h"
#include "translate/translate.h"

typedef struct {
    const Source *source;
    const FusionPlan *plan;
    Value *values; /* for each source node so far */
    Aims aims;
    const SourceNode *head; /* the product that gives the logits, or NULL */
} Translation;

typedef Value Translator(Ir *g, const Translation *t, const SourceNode *n, const Value in[]);

#define OP(name, signature, rule, translator, params) Translator translate_##translator;
#include "source/ops.def"
Translator translate_paged;

/* The one place where ggml's order of axes turns into OpenVINO's. */
static inline int flipped(int axis) { return AXES - 1 - axis; }
static inline Shape shape_of(const SourceNode *n) { return SHAPE(n->shape[3], n->shape[2], n->shape[1], n->shape[0]); }

static inline Matrix matrix_of(const Translation *t, const SourceNode *weight) {
    const Size *shape = weight->shape;
    bool must_be_finite = weight->type->bits || (weight->type->is_weight && t->aims.is_from_file);
    return (Matrix){.type = weight->type,
                    .data = weight->data,
                    .width = (size_t)shape[0],
                    .height = (size_t)(shape[1] * shape[2] * shape[3]),
                    .name = must_be_finite ? weight->name : NULL};
}

/* Fails for a type that OpenVINO has no tensors of. */
Element element_of(Ir *g, const Type *type);

/* A weight in standard ops, as f32 or integers. It stays compressed in OpenVINO's CPU plugin. Of rank 2 it is one
 * matrix, and of rank 3 one for each expert. */
Value portable_weight(Ir *g, const Translation *t, const SourceNode *weight, int rank);

/* Products with one quantized matrix that do not go through its portable_weight. */
bool is_transposed_for_npu(const Translation *t, const SourceNode *weight);
Value product_without_mins(Ir *g, const Translation *t, const SourceNode *weight, Value x);
Value product_with_mins_apart(Ir *g, const Translation *t, const SourceNode *weight, Value x);

/* ggml's two ways to stretch an operand: any axis by tiling it, and the outer two so that neighbours share a matrix.
 * The first leaves axes of length 1 to OpenVINO's broadcasting. */
Value tiled_to(Ir *g, Value x, Shape shape);
Value shared_by(Ir *g, Value x, Value by);

/* A square of booleans, which compares each element's row with its column, or its column with its row. */
Value compare_places(Ir *g, IrOp comparison, Size side, bool row_first);

/* Translates `count` nodes, which are one group of the plan, and sets the values of those that escape it. */
void translate_group(Ir *g, const Translation *t, const uint32_t *nodes, size_t count);

/* Whether a node becomes a task op. Marks the nodes in place that some other op reads, and so must be loaded. */
bool is_task(const Translation *t, const SourceNode *n);
void mark_loads(const Translation *t, bool *loads);

Value translate_task(Ir *g, const Translation *t, const SourceNode *n);

/* A task loads a node that is in place, and also a view of a value that OpenVINO would be slow to cut out. */
bool is_cut_by_task(Ir *g, const Translation *t, const SourceNode *n);
Value load_view(Ir *g, const Translation *t, const SourceNode *n);

/* Gives the model a result that waits for every store. */
void await_stores(Ir *g);

/* A ROPE's cosines and sines, each as [tokens, 1, 1, pairs]. */
typedef struct {
    Value cos, sin;
} RopeTables;
RopeTables rope_tables(Ir *g, const decant_rope_params *rope, Value positions, Value factors);

/* What those come from: the angle of each pair at position 1, and the factor of both tables. */
Value rope_frequencies(Ir *g, const decant_rope_params *rope, Value factors);
float rope_magnitude(const decant_rope_params *rope);

/* Each takes its op's inputs with a head for each of the state's, and gives its result. */
Value delta_net_loop(Ir *g, Value q, Value k, Value v, Value gate, Value beta, Value state);
Value ssm_loop(Ir *g, Value x, Value dt, Value a, Value b, Value c, Value state);

/* A view's elements; and the position in its root's memory of the first of them, and of each. */
Value read_view(Ir *g, Value memory, const SourceNode *view);
Size view_start(Ir *g, const SourceNode *view);
Value view_indices(Ir *g, const SourceNode *view);

#endif
