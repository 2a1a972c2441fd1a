/* The hidden states that a model keeps for its MTP layer.
 *
 * They are one more store of its cache, with a row for each token. So they follow a sequence through forks and rewinds,
 * whoever feeds it, and the MTP layer can catch up with them whenever a draft is wanted. */
#ifndef RUNTIME_HIDDEN_STATES_H
#define RUNTIME_HIDDEN_STATES_H

#include "cache/cache.h"
#include "openvino/compiled.h"

/* It starts out zeroed, and always needs freeing. */
typedef struct {
    size_t width; /* 0 if the model keeps none */
    const Type *type;
    size_t group, store;
    Table other_rows; /* of one step */
} HiddenStates;

/* If the graph was built FOR_HIDDEN_STATES, the layout gains their store. */
bool hidden_states_init(HiddenStates *states, const decant_graph *graph, bool is_exact, CacheLayout *layout,
                        Error *err);
void hidden_states_free(HiddenStates *states);

/* Before a step's run, and between that and its commit. Both do nothing for a model that keeps none. */
bool hidden_states_bind(HiddenStates *states, const Compiled *compiled, const Batch *batch, Error *err);
bool hidden_states_write(const HiddenStates *states, const Compiled *compiled, const Cache *cache, const Batch *batch,
                         Error *err);

/* The state after the token at that position, as `width` floats. */
void hidden_states_read(const HiddenStates *states, const Compiled *compiled, const Cache *cache, SequenceId id,
                        size_t position, float *out);

#endif
