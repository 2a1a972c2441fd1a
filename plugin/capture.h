/* From a run of live ggml nodes to a source graph, and the memory that its inputs and outputs are bound to. */
#ifndef PLUGIN_CAPTURE_H
#define PLUGIN_CAPTURE_H

#include "decant_graph.h"
#include "host.h"

typedef struct {
    decant_binding *at;
    size_t count;
} Bindings;

typedef struct {
    decant_graph *graph;
    Bindings inputs, outputs;
    bool may_go_stale; /* it takes memory for constant that the host has not marked as a weight */
} Capture;

/* Every node does work. The capture starts out zeroed, and always needs freeing. */
bool capture_nodes(Capture *capture, Tensor *const *nodes, size_t count, decant_error *error);
void capture_free(Capture *capture);

/* Whether a node can be captured. It needs no memory yet. */
bool can_capture(const Tensor *node, decant_error *error);

bool is_weight(const Tensor *tensor);

#endif
