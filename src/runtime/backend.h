/* A model's graph, compiled, with its cache and the executor that suits both. */
#ifndef RUNTIME_BACKEND_H
#define RUNTIME_BACKEND_H

#include "runtime/adapter_inputs.h"
#include "runtime/executor.h"
#include "runtime/hidden_states.h"
#include "runtime/image_inputs.h"
#include "runtime/runtime.h"

/* It starts out zeroed, must not move, and always needs freeing. */
typedef struct {
    Compiled compiled;
    CacheLayout layout;
    Cache *cache;
    Executor *executor;
    HiddenStates hidden;
    ImageInputs images;
    AdapterInputs adapters;
} Backend;

/* It borrows the graph, and may page it. By default the cache has room for `capacity` tokens. */
bool backend_init(Backend *backend, decant_graph *graph, size_t capacity, const decant_options *options, Error *err);
void backend_free(Backend *backend);

ModelStep backend_step; /* whose model is a Backend */

bool takes_our_attention(const decant_options *options);

/* Of a graph that was built FOR_HIDDEN_STATES: the state after the token at that position. */
void backend_read_hidden(const Backend *backend, SequenceId id, size_t position, float *out);

/* Pages a graph as a backend with our attention would, with no need of OpenVINO. */
bool page_for_options(decant_graph *graph, const decant_options *options, CacheLayout *layout, Error *err);

#endif
