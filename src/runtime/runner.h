/* The inside of a runner. */
#ifndef RUNTIME_RUNNER_H
#define RUNTIME_RUNNER_H

#include "runtime/schedule.h"

struct decant_runner {
    Compiled compiled;
    Schedule schedule;
    bool is_bound;
};

/* For options that have been imported. */
decant_runner *runner_create(const decant_graph *graph, const decant_options *options, Error *err);

#endif
