/* Executors: what gives a compiled model a batch's inputs, and runs it. */
#ifndef RUNTIME_EXECUTOR_H
#define RUNTIME_EXECUTOR_H

#include "cache/cache.h"
#include "openvino/compiled.h"

typedef struct Executor Executor;

typedef struct {
    /* The model's main output then has a row for each of rows_computed(). */
    bool (*run)(Executor *executor, const Batch *batch, const BlockTables *tables, Error *err);
    void (*destroy)(Executor *executor);
} ExecutorClass;

/* The start of each kind's own struct. */
struct Executor {
    const ExecutorClass *class;
    const Compiled *compiled;
};

/* For any number of sequences in our cache, under our paged ops or OpenVINO's. It borrows all three. */
Executor *paged_executor_create(const Compiled *compiled, const decant_graph *graph, const Cache *cache, Error *err);

/* The stores of a model that OpenVINO has paged. Its tables serve all layers, so no window releases a block. */
bool read_openvino_layout(const Compiled *compiled, CacheLayout *layout, Error *err);

/* For one sequence under SDPA, whose cache is OpenVINO's own. */
Executor *stateful_executor_create(const Compiled *compiled, const decant_graph *graph, Error *err);

#endif
