/* Computes symbolic sizes from the shapes of the inputs. Every value here is an i64 vector of one element. */
#include "passes/passes.h"

static Value number(Ir *g, int64_t value) { return ir_i64s(g, 1, &value); }

/* The length of the axis of `x` that is that symbol; or poison. */
static Value length_in(Ir *g, Value x, Size symbol) {
    Shape shape = ir_shape(g, x);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] != symbol) continue;
        Value dims = ir_emit(g, IR_SHAPE_OF, (TensorType){I64, SHAPE(shape.rank)}, NULL, INPUTS(x));
        return ir_gather(g, dims, number(g, axis), 0, 0);
    }
    return (Value){0};
}

/* From the first input that has the symbol as an axis, from a value that has it, or else from an input of its own. */
static Value symbol_value(Ir *g, Size symbol) {
    const char *name = size_name(&g->sizes, symbol);
    if (!name) return (Value){0};
    for (size_t i = 0; i < g->parameters.count; i++) {
        Value input = {g->parameters.at[i], 0};
        if (ir_node(g, input)->name == name) return input;
        Value length = length_in(g, input, symbol);
        if (length.node) return length;
    }
    Value length = length_in(g, g->trimmed, symbol);
    if (!length.node) length = length_in(g, g->measured, symbol);
    if (length.node) return length;
    return ir_parameter(g, name, (TensorType){I64, SHAPE(1)}, (decant_input_params){0});
}

static Value term_value(Ir *g, const Term *term) {
    if (!term->symbols[0]) return number(g, term->coefficient);
    Value product = symbol_value(g, size_of_symbol(&g->sizes, term->symbols[0]));
    for (int i = 1; i < MAX_DEGREE && term->symbols[i]; i++)
        product = ir_mul(g, product, symbol_value(g, size_of_symbol(&g->sizes, term->symbols[i])));
    if (term->coefficient == 1) return product;
    return ir_mul(g, product, number(g, term->coefficient));
}

static Value size_value(Ir *g, Size size) {
    Polynomial p = size_polynomial(&g->sizes, size);
    Value sum = term_value(g, &p.terms[0]);
    for (int i = 1; i < MAX_TERMS && p.terms[i].coefficient; i++)
        sum = ir_add(g, sum, term_value(g, &p.terms[i]));
    return sum;
}

void pass_lower_sizes(Ir *g, const Target *target) {
    NodeList order = ir_order(g);
    for (size_t i = 0; i < order.count; i++) {
        if (g->nodes.at[order.at[i]].op != IR_SIZES) continue;
        Shape sizes = g->nodes.at[order.at[i]].sizes;
        Value parts[MAX_RANK] = {{0}};
        for (int j = 0; j < sizes.rank; j++)
            parts[j] = size_value(g, sizes.dims[j]);
        ir_replace(g, (Value){order.at[i], 0}, ir_concat(g, 0, (uint32_t)sizes.rank, parts));
    }
    free(order.at);
}
