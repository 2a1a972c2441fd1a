/* Builders of IR nodes. Each infers its node's type and shape, and makes nothing where the op would do nothing. */
#ifndef IR_BUILD_H
#define IR_BUILD_H

#include "ir/ir.h"

/* A node with one output. INPUTS gives its last two arguments. */
Value ir_emit(Ir *g, IrOp op, TensorType type, const char *attributes, uint32_t input_count, Value *inputs);
#define INPUTS(...) (uint32_t) COUNT(((Value[]){__VA_ARGS__})), ((Value[]){__VA_ARGS__})

/* ---- The model's edges (edges.c) ---- */

Value ir_parameter(Ir *g, const char *name, TensorType type, decant_input_params role);
void ir_result(Ir *g, const char *name, Value x, Value next_version_of); /* that Parameter, or none */
Value ir_read_value(Ir *g, const char *variable, Value initial, Shape shape);
void ir_assign(Ir *g, const char *variable, Value x);

Value ir_blob(Ir *g, TensorType type, Blob blob);            /* borrows, and works out the blob's size */
Value ir_constant(Ir *g, TensorType type, const void *data); /* copies */
Value ir_f32(Ir *g, float value);
Value ir_i64(Ir *g, int64_t value);
Value ir_i64s(Ir *g, int count, const int64_t *values);
Value ir_sizes(Ir *g, Shape sizes); /* their values at run time, as a vector */
Value ir_size(Ir *g, Size size);    /* as a scalar */

/* ---- Arithmetic, with NumPy's broadcasting (math.c) ---- */

Value ir_convert(Ir *g, Value x, Element element);
Value ir_unary(Ir *g, IrOp op, Value x);
Value ir_binary(Ir *g, IrOp op, Value a, Value b);
Value ir_select(Ir *g, Value condition, Value a, Value b);
Value ir_mean(Ir *g, Value x);             /* over the last axis, which stays */
Value ir_mat_mul(Ir *g, Value a, Value b); /* a times b transposed */
Value ir_attention(Ir *g, Value q, Value k, Value v, Value mask, float scale);
Value ir_range(Ir *g, Size start, Size end); /* i64 */

static inline Value ir_add(Ir *g, Value a, Value b) { return ir_binary(g, IR_ADD, a, b); }
static inline Value ir_sub(Ir *g, Value a, Value b) { return ir_binary(g, IR_SUBTRACT, a, b); }
static inline Value ir_mul(Ir *g, Value a, Value b) { return ir_binary(g, IR_MULTIPLY, a, b); }
static inline Value ir_div(Ir *g, Value a, Value b) { return ir_binary(g, IR_DIVIDE, a, b); }

/* Both shapes stretched to one, or an error. */
Shape ir_broadcast_shapes(Ir *g, Shape a, Shape b);

/* ---- Moving data (layout.c). Axes are not negative. ---- */

Value ir_reshape(Ir *g, Value x, Shape shape);
Value ir_transpose(Ir *g, Value x, const int64_t *order); /* axis i comes from order[i] */
Value ir_broadcast(Ir *g, Value x, Shape shape);
Value ir_concat(Ir *g, int axis, uint32_t count, Value *parts);
Value ir_slice(Ir *g, Value x, int axis, Size start, Size length);
void ir_halve(Ir *g, Value x, Value halves[2]); /* along the last axis, of constant length */
Value ir_gather(Ir *g, Value x, Value indices, int axis, int batch_axes);

/* Stretches an axis to a multiple of its length, as a a b b or as a b a b. Broadcasting needs neither for a 1. */
typedef enum { REPEAT_EACH, REPEAT_ALL } Repeat;
Value ir_repeat(Ir *g, Value x, int axis, Size length, Repeat how);

/* What `x` is a reshape of; or itself. */
Value ir_unreshaped(const Ir *g, Value x);

#endif
