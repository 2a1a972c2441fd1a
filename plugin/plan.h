/* How the graphs that fit some formulas run: in stages, each on OpenVINO or, for nodes that we cannot translate, on
 * ggml's CPU backend. */
#ifndef PLUGIN_PLAN_H
#define PLUGIN_PLAN_H

#include "capture.h"
#include "stats.h"

/* What the plans of one backend share. */
typedef struct {
    decant_options options;
    Backend *cpu;            /* NULL with fallback off */
    const char *dump_folder; /* or NULL */
    Stats *stats;            /* or NULL */
    bool has_warned;
} Session;

typedef struct Plan Plan;

/* The family has learnt from the outline. Gives NULL after a line in the log. */
Plan *plan_create(Session *session, const Outline *outline, const Family *family);
void plan_destroy(Plan *plan);
size_t plan_node_count(const Plan *plan);

/* Binding makes a plan that fits an outline ready to run that graph, as often as it comes again with the same id. */
bool plan_fits(const Plan *plan, const Session *session, const Outline *outline);
void plan_bind(Plan *plan, const Outline *outline, uint64_t id);
bool plan_is_bound_to(const Plan *plan, const Session *session, uint64_t id);

/* Each gives one of ggml's statuses. */
int32_t plan_run(Plan *plan, Session *session);
int32_t run_on_cpu(Session *session, HostTensor *const *nodes, size_t count);

/* Says why nodes run on the CPU backend, once. False if there is none to fall back on. */
bool fall_back(Session *session, const HostTensor *node, const char *why);

#endif
