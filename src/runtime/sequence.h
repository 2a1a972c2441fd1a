/* One sequence of a decoder, under our own attention. Its caches are plain memory of ours, which the model works on in
 * place, and its masks are made here. */
#ifndef RUNTIME_SEQUENCE_H
#define RUNTIME_SEQUENCE_H

#include "base/mapping.h"
#include "base/memory.h"
#include "openvino/compiled.h"
#include "runtime/engine.h"

typedef struct Sequence Sequence;
typedef VEC(Mapping) Mappings;

/* Whether the options ask for our attention, or leave the choice open for a graph that OpenVINO cannot page. */
bool wants_packed_attention(const decant_graph *graph, const decant_options *options);

/* It borrows the graph. The memory that it reserves goes into `caches` and `states`, for the caller to close. */
Sequence *sequence_create(const decant_graph *graph, int32_t capacity, const decant_options *options, Mappings *caches,
                          Mappings *states, Error *err);
void sequence_destroy(Sequence *sequence);

const Compiled *sequence_compiled(const Sequence *sequence);
bool sequence_step(Sequence *sequence, const Chunk *chunk, Error *err);

#endif
