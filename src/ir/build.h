/* Builders of IR nodes. Each infers its node's type and shape, and makes nothing where the op would do nothing. */
#ifndef IR_BUILD_H
#define IR_BUILD_H

#include "ir/ir.h"

/* A node with one output. INPUTS gives its last two arguments. */
Value ir_emit(Ir *g, IrOp op, TensorType type, const char *attributes, uint32_t input_count, Value *inputs);
#define INPUTS(...) (uint32_t) COUNT(((Value[]){__VA_ARGS__})), ((Value[]){__VA_ARGS__})

/* ---- The model's edges (edges.c) ---- */

Value ir_parameter(Ir *g, const char *name, TensorType type, decant_input_params role);
Value ir_result(Ir *g, const char *name, Value x);
Value ir_read_value(Ir *g, const char *variable, Value initial, Shape shape);
void ir_assign(Ir *g, const char *variable, Value x);

Value ir_blob(Ir *g, TensorType type, Blob blob);            /* borrows, and works out the blob's size */
Value ir_constant(Ir *g, TensorType type, const void *data); /* copies */
Value ir_f32(Ir *g, float value);
Value ir_i64(Ir *g, int64_t value);
Value ir_i64s(Ir *g, int count, const int64_t *values);
Value ir_sizes(Ir *g, Shape sizes); /* their values at run time, as a vector */
Value ir_size(Ir *g, Size size);    /* as a scalar */

/* Room for so many 32-bit values, or NULL; and the constant of them once they are filled in. */
static inline void *ir_scratch(Ir *g, Size count) { return arena_array(&g->arena, (size_t)count, 4, g->err); }
static inline Value ir_table(Ir *g, Element element, Shape shape, const void *values) {
    return ir_blob(g, (TensorType){element, shape}, (Blob){.bytes = values});
}

/* ---- Arithmetic, with NumPy's broadcasting (math.c) ---- */

Value ir_convert(Ir *g, Value x, Element element);
Value ir_unary(Ir *g, IrOp op, Value x);
Value ir_binary(Ir *g, IrOp op, Value a, Value b);
Value ir_select(Ir *g, Value condition, Value a, Value b);
Value ir_scale(Ir *g, Value x, float factor);
Value ir_shift(Ir *g, Value x, float addend);
Value ir_reduce(Ir *g, IrOp op, Value x, int axis); /* the axis stays, and may count from the end */
Value ir_range(Ir *g, Size start, Size end);        /* i64 */

typedef enum { TRANSPOSE_NEITHER, TRANSPOSE_A, TRANSPOSE_B } Transposed;
Value ir_mat_mul(Ir *g, Value a, Value b, Transposed which);
Value ir_attention(Ir *g, Value q, Value k, Value v, Value mask, float scale, Value sinks); /* sinks or none */

/* One of the three convolutions, of [batch, channels, image]. The window's axes are in ggml's order. */
Value ir_convolve(Ir *g, IrOp op, Value x, Value kernels, const decant_window_params *window, Shape result);

/* The first k of the last axis. Equal values keep their order. */
typedef struct {
    Value values, indices;
} Sorted;
Sorted ir_sort(Ir *g, Value x, Size k, bool descending);

static inline Value ir_add(Ir *g, Value a, Value b) { return ir_binary(g, IR_ADD, a, b); }
static inline Value ir_sub(Ir *g, Value a, Value b) { return ir_binary(g, IR_SUBTRACT, a, b); }
static inline Value ir_mul(Ir *g, Value a, Value b) { return ir_binary(g, IR_MULTIPLY, a, b); }
static inline Value ir_div(Ir *g, Value a, Value b) { return ir_binary(g, IR_DIVIDE, a, b); }

/* Both shapes stretched to one, or an error. */
Shape ir_broadcast_shapes(Ir *g, Shape a, Shape b);

/* ---- Moving data (layout.c). Axes are not negative. ---- */

Value ir_reshape(Ir *g, Value x, Shape shape);
Value ir_flatten(Ir *g, Value x);
Value ir_squeeze(Ir *g, Value x, int axis);               /* these two are for patterns that want no Reshape */
Value ir_unsqueeze(Ir *g, Value x, int axis);             /* here the axis may count from the end */
Value ir_transpose(Ir *g, Value x, const int64_t *order); /* axis i comes from order[i] */
Value ir_broadcast(Ir *g, Value x, Shape shape);
Value ir_concat(Ir *g, int axis, uint32_t count, Value *parts); /* takes the empty ones out of `parts` */
Value ir_slice(Ir *g, Value x, int axis, Size start, Size length);
Value ir_pad(Ir *g, Value x, int axis, Size before, Size after, float value); /* a negative amount cuts */
void ir_halve(Ir *g, Value x, Value halves[2]); /* along the last axis, of constant length */
Value ir_gather(Ir *g, Value x, Value indices, int axis, int batch_axes);

/* Stretches an axis to a multiple of its length, as a a b b or as a b a b. Broadcasting needs neither for a 1. */
typedef enum { REPEAT_EACH, REPEAT_ALL } Repeat;
Value ir_repeat(Ir *g, Value x, int axis, Size length, Repeat how);

/* What `x` is a reshape of; or itself. */
Value ir_unreshaped(const Ir *g, Value x);

/* ---- Loops (scan.c) ---- */

/* Gives a step's result, and puts the next state in `state`. It may use no symbolic size, and no value from outside. */
typedef Value ScanStep(Ir *g, const void *context, const Value operands[], Value *state);

typedef struct {
    Value outputs, state;
} Scanned;

/* Steps along axis 0 of the first operand. The others are as long, or have length 1 there and serve every step. */
Scanned ir_scan(Ir *g, ScanStep *step, const void *context, Value state, uint32_t count, const Value *operands);

/* The same along any axis, with every operand sliced and each step's result scattered into `outputs`. This is slower,
 * unless OpenVINO knows the body and replaces the loop. The body may use sizes that are symbolic. */
Scanned ir_loop(Ir *g, ScanStep *step, int axis, Value state, Shape outputs, uint32_t count, const Value *operands);

#endif
