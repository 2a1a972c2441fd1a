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
} PlanContext;

typedef struct GraphPlan GraphPlan;

/* The family has learnt from the outline. Gives NULL after a line in the log. */
GraphPlan *plan_create(PlanContext *context, const Outline *outline, const Family *family);
void plan_destroy(GraphPlan *plan);
size_t plan_node_count(const GraphPlan *plan);

/* Binding makes a plan that fits an outline ready to run that graph, as often as it comes again with the same id. */
bool plan_fits(const GraphPlan *plan, const PlanContext *context, const Outline *outline);
void plan_bind(GraphPlan *plan, const Outline *outline, uint64_t id);
bool plan_is_bound_to(const GraphPlan *plan, const PlanContext *context, uint64_t id);

/* Each gives one of ggml's statuses. */
int32_t plan_run(GraphPlan *plan, PlanContext *context);
int32_t run_on_cpu(PlanContext *context, HostTensor *const *nodes, size_t count);

/* A plan that has run keeps the memory for its values: a few times the bytes of the largest, until it is released. */
size_t plan_largest_value(const GraphPlan *plan);
void plan_release_memory(GraphPlan *plan);

/* Says why nodes run on the CPU backend, once. False if there is none to fall back on. */
bool fall_back(PlanContext *context, const HostTensor *node, const char *why);

#endif
