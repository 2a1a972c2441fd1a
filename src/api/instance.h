/* A model that is ready to run: what a context and an embedder share. */
#ifndef API_INSTANCE_H
#define API_INSTANCE_H

#include "api/model.h"
#include "runtime/backend.h"

/* It starts out zeroed, must not move, and always needs freeing. */
typedef struct {
    const decant_model *model;
    ModelFacts facts;
    decant_graph *graph;
    Backend backend;
    Runtime runtime;
    AdapterScales adapter_scales; /* the options' own */
} Instance;

bool instance_init(Instance *instance, const decant_model *model, Purpose purpose, const decant_options *options,
                   Error *err);
void instance_free(Instance *instance);

#endif
