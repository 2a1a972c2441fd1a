/* What each op accepts, and the type and shape that it gives. */
#ifndef SOURCE_INFER_H
#define SOURCE_INFER_H

#include "source/graph.h"

/* `node` arrives with its op, inputs and parameters, and with the type and shape from its signature. `in` has node 0
 * for a missing input. A view also sets `is_view` and its layout. Returns false after recording an error. */
typedef bool Infer(Source *source, SourceNode *node, const SourceNode *const in[]);

/* The declarations repeat where ops share a rule. */
#define OP(name, signature, rule, ...) Infer infer_##rule;
#include "source/ops.def"

typedef struct {
    const char *name, *signature;
    Infer *infer;
    const struct Field *fields;
} OpInfo;

const OpInfo *op_info(SourceOp op);
SourceOp op_named(const char *name); /* or OP_NONE */

bool params_import(Source *source, SourceNode *node, const void *params, size_t size);
void params_dump(const Source *source, const SourceNode *node, Text *text); /* those that are not zero */

/* ---- For rules ---- */

/* Each size is one of this graph's; and for a shape, none is below zero and rows are whole blocks. */
bool check_sizes(Source *source, const Size *sizes, size_t count);
bool check_shape(Source *source, const Type *type, const Size shape[AXES]);

/* Each records that the inputs are bad, and gives false. */
bool misfit(Source *source, const SourceNode *a, const SourceNode *b);
bool require(Source *source, bool condition, const char *what); /* "it needs <what>", unless it holds */

/* Sets the result's shape and checks it. */
bool gives(Source *source, SourceNode *node, Size n0, Size n1, Size n2, Size n3);
bool gives_type(Source *source, SourceNode *node, decant_type type);

static inline Size count_of(Source *source, const SourceNode *node) {
    return size_product(&source->sizes, node->shape, AXES);
}

#endif
