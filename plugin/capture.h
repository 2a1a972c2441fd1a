/* From a run of live ggml nodes to a source graph, and the memory that its inputs and outputs are bound to. */
#ifndef PLUGIN_CAPTURE_H
#define PLUGIN_CAPTURE_H

#include "decant_graph.h"
#include "formulas.h"

/* What a binding stands for: a tensor of the outline, or one of its numbers. */
typedef struct {
    enum {
        PORT_TENSOR,
        PORT_FLAT,  /* all the memory of a tensor that is not contiguous */
        PORT_SCALE, /* parameter 0 of a node */
        PORT_SYMBOL
    } kind;
    size_t place;
    int64_t value; /* of a symbol */
} CapturePort;

typedef struct {
    decant_binding *at;
    CapturePort *ports;
    size_t count;
} Bindings;

typedef struct {
    decant_graph *graph;
    Bindings inputs, outputs;
    bool has_effect;   /* something is read afterwards, or written */
    bool may_go_stale; /* it takes memory for constant that the host has not marked as a weight */
} Capture;

typedef struct {
    const Outline *outline;
    const Formula *formulas; /* for each of its numbers, or NULL to take them as they are */
    size_t first, end;       /* of its nodes */
    bool packed;             /* so caches are used in place */
} Excerpt;

/* The capture starts out zeroed, and always needs freeing. */
bool capture_nodes(Capture *capture, const Excerpt *excerpt, decant_error *error);
void capture_free(Capture *capture);

/* Points the bindings at the tensors of another outline, which has the same key and fits the formulas. */
void capture_bind(Capture *capture, const Outline *outline);

/* Whether a node that does work can be captured. It needs no memory yet. */
bool can_capture(const HostTensor *node, bool packed, decant_error *error);

/* Whether a node is captured at all: it does work, or will in another graph that fits the same formulas. */
bool takes_part(const HostTensor *node, bool packed);

/* What only a task sees costs nothing as a symbol: where a view of a cache or a state lies, and how much is cleared. */
bool loosen_formulas(Formula *formulas, const Outline *outline);

#endif
