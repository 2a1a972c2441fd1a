/* A source graph's way into OpenVINO, in memory. */
#ifndef OPENVINO_COMPILED_H
#define OPENVINO_COMPILED_H

#include "bridge.h"
#include "passes/pipeline.h"
#include "serialize/xml.h"

/* A converted graph, as the bridge reads it. It starts out zeroed, must not move, and always needs freeing. */
typedef struct {
    BridgeDocument bridged;
    Ir *ir; /* owns the small constants */
    Document document;
    Kernels kernels;
    int threads; /* that make the constants */
} SerializedModel;

bool serialized_model_make(SerializedModel *serialized, const decant_graph *graph, const Target *target, Error *err);
void serialized_model_free(SerializedModel *serialized);

/* The same rules hold for this. It borrows the graph. */
typedef struct {
    SerializedModel serialized;
    const Bridge *bridge;
    BridgeModel *model;
    bool paged;
} Compiled;

/* The options decide whether the weights are packed, whatever the target says; and in the genai form, whether the
 * attention is paged. */
bool compiled_make(Compiled *compiled, const decant_graph *graph, Target target, Error *err);
void compiled_free(Compiled *compiled);

/* The memory of an input, which must last until the input is bound again. */
typedef struct {
    const char *name;
    void *data;
    size_t rank, dims[4];
} Binding;

/* Skips the inputs that this model does not have. */
bool compiled_bind(const Compiled *compiled, const Binding *bindings, size_t count, Error *err);

/* Runs, and copies out an output of so many floats. */
bool compiled_run(const Compiled *compiled, const char *output, float *values, size_t count, Error *err);

/* Records "OpenVINO cannot <doing>", with the bridge's reason. */
bool fail_in_openvino(const Error *theirs, const char *doing, Error *err);

#endif
