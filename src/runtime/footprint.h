/* Predicting the memory that a model takes on the CPU, with packed weights, beside its file and OpenVINO itself. */
#ifndef RUNTIME_FOOTPRINT_H
#define RUNTIME_FOOTPRINT_H

#include "base/error.h"
#include "decant_graph.h"

typedef struct {
    size_t bytes_per_token;  /* of the layers that keep every token */
    size_t state_bytes;      /* of one sequence's recurrent layers */
    size_t cache_bytes;      /* of one conversation that fills the context */
    size_t activation_bytes; /* in the longest step */
} Footprint;

/* It pages the graph. A decoder takes its tokens in chunks, and an embedder `capacity` at once. */
bool predict_footprint(decant_graph *graph, size_t capacity, const decant_options *options, Footprint *footprint,
                       Error *err);

#endif
