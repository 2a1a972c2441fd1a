/* How one live graph runs: in stages, each on OpenVINO or, for nodes that we cannot translate, on ggml's CPU backend.
 */
#ifndef PLUGIN_PLAN_H
#define PLUGIN_PLAN_H

#include "capture.h"

/* What the plans of one backend share. */
typedef struct {
    decant_options options;
    Backend *cpu;            /* NULL with fallback off */
    const char *dump_folder; /* or NULL */
    size_t nodes_openvino, nodes_fallback, compilations;
    bool has_warned;
} Session;

typedef struct Plan Plan;

/* Every node does work. Gives NULL after a line in the log. */
Plan *plan_create(Session *session, Tensor *const *nodes, size_t count);
void plan_destroy(Plan *plan);

/* Whether the plan can run these nodes: all that it was made from is the same, addresses included. */
bool plan_fits(const Plan *plan, const Session *session, Tensor *const *nodes, size_t count);

bool plan_run(Plan *plan, Session *session, Tensor *const *nodes);

#endif
