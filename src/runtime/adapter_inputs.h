/* The inputs that give each token of a step the adapter scales of its sequence. */
#ifndef RUNTIME_ADAPTER_INPUTS_H
#define RUNTIME_ADAPTER_INPUTS_H

#include "openvino/compiled.h"
#include "runtime/runtime.h"

/* It starts out zeroed, and always needs freeing. */
typedef struct {
    const Runtime *runtime;
    size_t count;
    const BridgeInput *inputs[MOST_ADAPTERS]; /* NULL for one that the model does not read */
    VEC(float) values;                        /* of one step: [adapter][token] */
} AdapterInputs;

/* It borrows the runtime whose steps the model runs. */
void adapter_inputs_init(AdapterInputs *adapters, const Compiled *compiled, const Runtime *runtime, size_t count);
void adapter_inputs_free(AdapterInputs *adapters);

bool adapter_inputs_bind(AdapterInputs *adapters, const Compiled *compiled, const Batch *batch, Error *err);

#endif
