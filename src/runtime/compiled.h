/* A source graph's way into OpenVINO, in memory. */
#ifndef RUNTIME_COMPILED_H
#define RUNTIME_COMPILED_H

#include "bridge.h"
#include "passes/pipeline.h"
#include "serialize/xml.h"

/* A converted graph, as the bridge reads it. It starts out zeroed, must not move, and always needs freeing. */
typedef struct {
    BridgeDocument bridged;
    Ir *ir; /* owns the small constants */
    Document document;
    Kernels kernels;
} Draft;

bool draft_make(Draft *draft, const decant_graph *graph, const Target *target, Error *err);
void draft_free(Draft *draft);

/* The same rules hold for this. It borrows the graph. */
typedef struct {
    Draft draft;
    const Bridge *bridge;
    BridgeModel *model;
} Compiled;

bool runs_on_cpu(const decant_options *options);

/* The options decide whether the weights are packed, whatever the target says. */
bool compiled_make(Compiled *compiled, const decant_graph *graph, Target target, bool paged, Error *err);
void compiled_free(Compiled *compiled);

/* Records "OpenVINO cannot <doing>", with the bridge's reason. */
bool fail_in_openvino(const Error *theirs, const char *doing, Error *err);

#endif
