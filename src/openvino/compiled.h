/* A source graph's way into OpenVINO, in memory. */
#ifndef OPENVINO_COMPILED_H
#define OPENVINO_COMPILED_H

#include "bridge.h"
#include "ops/links.h"
#include "passes/pipeline.h"
#include "serialize/xml.h"

/* A converted graph, as the bridge reads it. It starts out zeroed, must not move, and always needs freeing. */
typedef struct {
    BridgeDocument bridged;
    Ir *ir; /* owns the small constants */
    Document document;
    Kernels kernels;
    Chains *chains;
    int threads; /* that make the constants */
} SerializedModel;

bool serialized_model_make(SerializedModel *serialized, const decant_graph *graph, const Target *target, Error *err);
void serialized_model_free(SerializedModel *serialized);

/* The same rules hold for this. It borrows the graph. */
typedef struct {
    SerializedModel serialized;
    const Bridge *bridge;
    BridgeModel *model;
    BridgeInput *inputs;         /* those that OpenVINO has, and then those that only chains read */
    ChainParameter **parameters; /* for each input; NULL if no chain takes it by address */
    size_t input_count, bridged_input_count;
} Compiled;

/* The two steps of making one. The options decide whether the weights are packed, whatever the target says. With
 * `openvino_pages`, a model of the genai form goes through OpenVINO's paging pass. */
bool compiled_convert(Compiled *compiled, const decant_graph *graph, Target target, Error *err);
bool compiled_compile(Compiled *compiled, const decant_options *options, bool openvino_pages, Error *err);
void compiled_free(Compiled *compiled);

/* ---- Inputs. The memory of one must last until it is bound again. ---- */

/* NULL for one that the model does not have, as when nothing reads it. Binding NULL does nothing. */
const BridgeInput *compiled_input(const Compiled *compiled, const char *name);

bool compiled_bind_input(const Compiled *compiled, const BridgeInput *input, size_t rank, const size_t *dims,
                         void *data, Error *err);

/* For an input whose axes before the last are all 1. */
bool compiled_bind_list(const Compiled *compiled, const BridgeInput *input, void *data, size_t count, Error *err);

/* ---- Running ---- */

bool compiled_run(const Compiled *compiled, Error *err);
bool compiled_reset_state(const Compiled *compiled, Error *err);

/* An output of the last run, which must have so many floats. It lasts until the next run, and is NULL if empty. */
const float *compiled_output(const Compiled *compiled, const char *name, size_t count, Error *err);
const float *compiled_main_output(const Compiled *compiled, size_t count, Error *err);

/* Reports each node's time. The model must have been compiled with the option profile. */
bool compiled_profile(const Compiled *compiled, BridgeReport *report, void *user, Error *err);

/* What the meter of such a model's chains shows so far; false if it has none. */
bool compiled_thread_seconds(const Compiled *compiled, double *shared, double *parallel);

/* Records "OpenVINO cannot <doing>", with the bridge's reason. */
bool fail_in_openvino(const Error *theirs, const char *doing, Error *err);

#endif
