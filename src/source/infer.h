/* What each op accepts, and the type and shape that it gives. */
#ifndef SOURCE_INFER_H
#define SOURCE_INFER_H

#include "source/graph.h"

/* `node` arrives with its op, inputs and parameters, and with the type and shape of its first input. `in` has node 0
 * for a missing input. A view also sets `is_view` and its layout. Returns false after recording an error. */
typedef bool Infer(Source *source, SourceNode *node, const SourceNode *const in[]);

/* The declarations repeat where ops share a rule. */
#define OP(name, fewest, most, inference, ...) Infer infer_##inference;
#include "source/ops.def"

/* Each size is one of this graph's; and for a shape, rows are whole blocks. */
bool check_sizes(Source *source, const Size *sizes, size_t count);
bool check_shape(Source *source, const Type *type, const Size shape[AXES]);

#endif
