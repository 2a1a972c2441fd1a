/* What a reranker uses of an embedder. */
#ifndef API_EMBEDDER_H
#define API_EMBEDDER_H

#include "api/model.h"

/* The options have been imported, and may have the pooling "rank". */
decant_embedder *embedder_create(const decant_model *model, const decant_options *options, Error *err);

const ModelFacts *embedder_facts(const decant_embedder *embedder);

#endif
