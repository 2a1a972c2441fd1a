#include "plan.h"

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Neighbouring nodes that run in the same place. */
typedef struct {
    size_t first, end;
    size_t working_nodes; /* those of them that are neither views nor empty */
    bool is_on_openvino;
    Capture capture;
    decant_runner *runner; /* NULL if it has no effect */
} PlanStage;

struct GraphPlan {
    uint64_t key;      /* of its outlines */
    uint64_t graph_id; /* of the graph that it is bound to */
    int32_t threads;
    bool is_reusable;
    bool has_run; /* since it was bound */
    Formula *formulas;
    size_t number_count;
    HostTensor **nodes;
    size_t node_count;
    PlanStage *stages;
    size_t stage_count;
    size_t largest_bound; /* the bytes of the largest value in that graph */
    size_t largest_held;  /* and in any that has run since its memory was released */
};

/* ---- Making a plan ---- */

/* Never over an earlier file, as several backends may share the folder. */
static FILE *create_dump_file(const char *folder) {
    mkdir(folder, 0777);
    for (unsigned number = 0;; number++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/graph-%04u.txt", folder, number);
        FILE *file = fopen(path, "wx");
        if (file || errno != EEXIST) return file;
    }
}

static bool write_dump(const char *folder, const char *text) {
    FILE *file = create_dump_file(folder);
    if (!file) return false;
    bool is_written = fputs(text, file) >= 0;
    bool is_closed = fclose(file) == 0;
    return is_written && is_closed;
}

static void dump(const char *folder, const decant_graph *graph) {
    char *text = decant_graph_text(graph, NULL);
    bool is_written = false;
    if (text) is_written = write_dump(folder, text);
    if (!is_written) host_log(LOG_WARNING, "cannot write a graph into %s: %s", folder, strerror(errno));
    decant_free(text);
}

bool fall_back(PlanContext *context, const HostTensor *node, const char *why) {
    if (!context->cpu)
        host_log(LOG_ERROR, "%s: %s; without DECANT_FALLBACK=0 the CPU backend takes over", node->name, why);
    else if (!context->has_warned)
        host_log(LOG_WARNING, "%s: %s; such nodes run on the CPU backend", node->name, why);
    context->has_warned = true;
    return context->cpu != NULL;
}

static bool is_packed(const PlanContext *context) { return context->options.weights == DECANT_WEIGHTS_PACKED; }

/* It ends the stage before it, and reaches to the plan's end. */
static bool start_stage(GraphPlan *plan, size_t first, bool is_on_openvino) {
    PlanStage *stages = reallocarray(plan->stages, plan->stage_count + 1, sizeof *stages);
    if (!stages) return out_of_memory();
    plan->stages = stages;
    if (plan->stage_count) stages[plan->stage_count - 1].end = first;
    stages[plan->stage_count] = (PlanStage){.first = first, .end = plan->node_count, .is_on_openvino = is_on_openvino};
    plan->stage_count++;
    return true;
}

/* Views and empty nodes go with the stage before them. */
static bool find_stages(GraphPlan *plan, PlanContext *context, const Outline *outline) {
    for (size_t i = 0; i < outline->node_count; i++) {
        const HostTensor *node = outline->tensors[i];
        if (!takes_part(node, is_packed(context))) continue;
        decant_error error;
        bool is_on_openvino = can_capture(node, is_packed(context), &error);
        if (!is_on_openvino) {
            if (!fall_back(context, node, error.message)) return false;
        }
        if (!plan->stage_count || plan->stages[plan->stage_count - 1].is_on_openvino != is_on_openvino) {
            if (!start_stage(plan, i, is_on_openvino)) return false;
        }
        plan->stages[plan->stage_count - 1].working_nodes++;
    }
    return true;
}

static void discard_compiled(PlanStage *stage) {
    decant_runner_destroy(stage->runner);
    stage->runner = NULL;
    capture_free(&stage->capture);
    stage->capture = (Capture){0};
}

/* A plan in the making. */
typedef struct {
    GraphPlan *plan;
    PlanContext *context;
    const Outline *outline;
    bool is_symbolic; /* its formulas are its family's, and not just this outline's numbers */
} Planner;

/* With no family, every size is a constant. */
static bool set_formulas(Planner *planner, const Family *family) {
    GraphPlan *plan = planner->plan;
    const int64_t *numbers = planner->outline->numbers;
    planner->is_symbolic = family != NULL;
    for (size_t i = 0; i < plan->number_count; i++)
        plan->formulas[i] =
            family ? formula_specialized(family->formulas[i], numbers) : formula_of_constant(numbers[i]);
    if (is_packed(planner->context)) {
        if (!loosen_formulas(plan->formulas, planner->outline)) return out_of_memory();
    }
    formulas_pin(plan->formulas, numbers, plan->number_count);
    assert(formulas_hold(plan->formulas, numbers, plan->number_count));
    return true;
}

static bool capture_and_compile(const Planner *planner, PlanStage *stage, decant_error *error) {
    PlanContext *context = planner->context;
    Excerpt excerpt = {.outline = planner->outline,
                       .formulas = planner->plan->formulas,
                       .first = stage->first,
                       .end = stage->end,
                       .packed = is_packed(context)};
    if (!capture_nodes(&stage->capture, &excerpt, error)) return false;
    if (!stage->capture.has_effect) return true;
    if (context->dump_folder) dump(context->dump_folder, stage->capture.graph);
    stats_add(context->stats, COMPILATIONS, 1);
    stage->runner = decant_runner_create(stage->capture.graph, &context->options, error);
    return stage->runner != NULL;
}

/* The guesses at formulas may not agree with each other, or a translator may need a plain number. The plan then serves
 * only these very sizes, at which the stages before are right too. If that fails as well, the CPU backend takes over.
 * False only if the plan cannot run at all. */
static bool compile_stage(Planner *planner, PlanStage *stage) {
    decant_error error;
    if (capture_and_compile(planner, stage, &error)) return true;
    discard_compiled(stage);

    if (planner->is_symbolic) {
        host_log(LOG_INFO, "%s; compiling for these sizes alone", error.message);
        if (!set_formulas(planner, NULL)) return false;
        if (capture_and_compile(planner, stage, &error)) return true;
        discard_compiled(stage);
    }

    stage->is_on_openvino = false;
    return fall_back(planner->context, planner->outline->tensors[stage->first], error.message);
}

static bool fill_plan(GraphPlan *plan, PlanContext *context, const Outline *outline, const Family *family) {
    *plan = (GraphPlan){.key = outline->key,
                        .threads = context->options.threads,
                        .is_reusable = true,
                        .formulas = calloc(family->count + 1, sizeof(Formula)),
                        .number_count = family->count,
                        .nodes = calloc(outline->node_count + 1, sizeof(HostTensor *)),
                        .node_count = outline->node_count};
    if (!plan->formulas || !plan->nodes) return out_of_memory();
    if (!find_stages(plan, context, outline)) return false;

    Planner planner = {.plan = plan, .context = context, .outline = outline};
    if (!set_formulas(&planner, family->sample_count > 1 ? family : NULL)) return false;
    for (size_t i = 0; i < plan->stage_count; i++) {
        PlanStage *stage = &plan->stages[i];
        if (!stage->is_on_openvino) continue;
        if (!compile_stage(&planner, stage)) return false;
        if (stage->capture.may_go_stale) plan->is_reusable = false;
    }
    return true;
}

GraphPlan *plan_create(PlanContext *context, const Outline *outline, const Family *family) {
    assert(family->key == outline->key && family->count == outline->count * NUMBERS);
    GraphPlan *plan = malloc(sizeof *plan);
    if (!plan) {
        out_of_memory();
        return NULL;
    }
    if (fill_plan(plan, context, outline, family)) return plan;
    plan_destroy(plan);
    return NULL;
}

void plan_destroy(GraphPlan *plan) {
    if (!plan) return;
    for (size_t i = 0; i < plan->stage_count; i++)
        discard_compiled(&plan->stages[i]);
    free(plan->stages);
    free(plan->formulas);
    free(plan->nodes);
    free(plan);
}

size_t plan_node_count(const GraphPlan *plan) { return plan->node_count; }

/* ---- Binding it ---- */

/* OpenVINO's count of threads is settled when it compiles. */
static bool can_serve(const GraphPlan *plan, const PlanContext *context) {
    return plan->is_reusable && plan->threads == context->options.threads;
}

bool plan_fits(const GraphPlan *plan, const PlanContext *context, const Outline *outline) {
    return can_serve(plan, context) && plan->key == outline->key && plan->number_count == outline->count * NUMBERS &&
           formulas_hold(plan->formulas, outline->numbers, plan->number_count);
}

static size_t largest_value_bytes(const Outline *outline) {
    size_t largest = 0;
    for (size_t i = 0; i < outline->node_count; i++) {
        const HostTensor *node = outline->tensors[i];
        size_t bytes = node->owner ? 0 : host.nbytes(node);
        if (bytes > largest) largest = bytes;
    }
    return largest;
}

void plan_bind(GraphPlan *plan, const Outline *outline, uint64_t id) {
    assert(outline->key == plan->key && outline->node_count == plan->node_count);
    plan->graph_id = id;
    plan->largest_bound = largest_value_bytes(outline);
    plan->has_run = false;
    memcpy(plan->nodes, outline->tensors, plan->node_count * sizeof *plan->nodes);
    for (size_t i = 0; i < plan->stage_count; i++)
        capture_bind(&plan->stages[i].capture, outline);
}

bool plan_is_bound_to(const GraphPlan *plan, const PlanContext *context, uint64_t id) {
    return id && plan->graph_id == id && can_serve(plan, context);
}

/* ---- Running it ---- */

int32_t run_on_cpu(PlanContext *context, HostTensor *const *nodes, size_t count) {
    HostContext *arena = host.init((ContextParams){.bytes = host.graph_overhead_custom(count, false), .no_data = true});
    HostGraph *graph = host.new_graph_custom(arena, count, false);
    for (size_t i = 0; i < count; i++)
        if (nodes[i]->flags & FLAG_COMPUTE && does_work(nodes[i])) host.graph_add_node(graph, nodes[i]);
    stats_add(context->stats, NODES_FALLBACK, (size_t)graph->node_count);
    int32_t status = host.backend_graph_compute(context->cpu, graph);
    host.free(arena);
    return status;
}

/* Once for the process. It has a warning's level, since llama.cpp's programs hide the lower ones by default. */
static void announce(const PlanContext *context) {
    static atomic_flag has_announced = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&has_announced)) return;
    const char *device = context->options.device ? context->options.device : "CPU";
    host_log(LOG_WARNING, "running on OpenVINO's %s with %s weights (Decant %s, ggml %s)", device,
             is_packed(context) ? "packed" : "portable", decant_version(), host.version());
}

/* `is_bound` says that the runner has had these inputs before. */
static int32_t run_on_openvino(PlanContext *context, const PlanStage *stage, bool is_bound) {
    const Bindings *in = &stage->capture.inputs;
    const Bindings *out = &stage->capture.outputs;
    if (!context->options.progress(context->options.user, 0, 1)) return STATUS_ABORTED;
    decant_error error = {0};
    if (stage->runner)
        decant_runner_run(stage->runner, is_bound ? NULL : in->at, in->count, out->at, out->count, &error);
    if (error.status == DECANT_CANCELLED) return STATUS_ABORTED;
    stats_add(context->stats, NODES_OPENVINO, stage->working_nodes);
    if (error.status) {
        host_log(LOG_ERROR, "%s", error.message);
        return STATUS_FAILED;
    }
    if (stage->runner) announce(context);
    return STATUS_SUCCESS;
}

static int32_t run_stage(const GraphPlan *plan, PlanContext *context, const PlanStage *stage) {
    if (stage->is_on_openvino) return run_on_openvino(context, stage, plan->has_run);
    return run_on_cpu(context, plan->nodes + stage->first, stage->end - stage->first);
}

int32_t plan_run(GraphPlan *plan, PlanContext *context) {
    if (plan->largest_bound > plan->largest_held) plan->largest_held = plan->largest_bound;
    for (size_t i = 0; i < plan->stage_count; i++) {
        int32_t status = run_stage(plan, context, &plan->stages[i]);
        if (status != STATUS_SUCCESS) return status;
    }
    plan->has_run = true;
    return STATUS_SUCCESS;
}

/* ---- Its memory ---- */

size_t plan_largest_value(const GraphPlan *plan) { return plan->largest_held; }

/* After a failure the memory just stays. */
void plan_release_memory(GraphPlan *plan) {
    for (size_t i = 0; i < plan->stage_count; i++)
        if (plan->stages[i].runner) decant_runner_release_memory(plan->stages[i].runner, NULL);
    plan->largest_held = 0;
}
