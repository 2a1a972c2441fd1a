/* The inside of a runner. */
#ifndef OPENVINO_RUNNER_H
#define OPENVINO_RUNNER_H

#include "openvino/task_binder.h"

struct decant_runner {
    Compiled compiled;
    TaskBinder binder;
    bool is_bound;
};

/* For options that have been imported. */
decant_runner *runner_create(const decant_graph *graph, const decant_options *options, Error *err);

#endif
