#include "plan.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    size_t first, end, workers; /* the last counts those of its nodes that do work */
    bool is_ours;
    Capture capture;
    decant_runner *runner; /* NULL if it has no effect */
} Stage;

struct Plan {
    uint64_t key, id;
    int32_t threads;
    bool reusable, has_run; /* the latter since it was bound */
    Formula *formulas;
    HostTensor **nodes;
    size_t number_count, node_count, stage_count;
    Stage *stages;
};

/* ---- Making a plan ---- */

/* Never over an earlier file, as several backends may share the folder. */
static void dump(const char *folder, const decant_graph *graph) {
    char *text = decant_graph_text(graph, NULL), path[PATH_MAX];
    FILE *file = NULL;
    mkdir(folder, 0777);
    for (unsigned number = 0; text && !file; number++) {
        snprintf(path, sizeof path, "%s/graph-%04u.txt", folder, number);
        if (!(file = fopen(path, "wx")) && errno != EEXIST) break;
    }
    bool written = file && fputs(text, file) >= 0;
    if ((file && fclose(file)) || !written)
        host_log(LOG_WARNING, "cannot write a graph into %s: %s", folder, strerror(errno));
    decant_free(text);
}

bool fall_back(Session *session, const HostTensor *node, const char *why) {
    if (!session->cpu)
        host_log(LOG_ERROR, "%s: %s; without DECANT_FALLBACK=0 the CPU backend takes over", node->name, why);
    else if (!session->has_warned)
        host_log(LOG_WARNING, "%s: %s; such nodes run on the CPU backend", node->name, why);
    session->has_warned = true;
    return session->cpu;
}

static bool is_packed(const Session *session) { return session->options.weights == DECANT_WEIGHTS_PACKED; }

/* Views and empty nodes go with the stage before them. */
static bool find_stages(Plan *plan, Session *session, const Outline *outline) {
    Stage *stage = NULL;
    for (size_t i = 0; i < outline->node_count; i++) {
        const HostTensor *node = outline->tensors[i];
        if (!takes_part(node, is_packed(session))) continue;
        decant_error error;
        bool is_ours = can_capture(node, is_packed(session), &error);
        if (!is_ours && !fall_back(session, node, error.message)) return false;
        if (!stage || stage->is_ours != is_ours) {
            Stage *stages = reallocarray(plan->stages, plan->stage_count + 1, sizeof *stages);
            if (!stages) return out_of_memory();
            if (plan->stage_count) stages[plan->stage_count - 1].end = i;
            plan->stages = stages;
            stage = &stages[plan->stage_count++];
            *stage = (Stage){i, outline->node_count, .is_ours = is_ours};
        }
        stage->workers++;
    }
    return true;
}

static void discard(Stage *stage) {
    decant_runner_destroy(stage->runner);
    capture_free(&stage->capture);
    *stage = (Stage){stage->first, stage->end, stage->workers, .is_ours = stage->is_ours};
}

static bool compile(Stage *stage, Session *session, const Outline *outline, const Formula *formulas,
                    decant_error *error) {
    if (!capture_nodes(&stage->capture, &(Excerpt){outline, formulas, stage->first, stage->end, is_packed(session)},
                       error))
        return false;
    if (!stage->capture.has_effect) return true;
    if (session->dump_folder) dump(session->dump_folder, stage->capture.graph);
    stats_add(session->stats, COMPILATIONS, 1);
    return (stage->runner = decant_runner_create(stage->capture.graph, &session->options, error));
}

/* With no family, every size is a constant. */
static bool set_formulas(Plan *plan, const Session *session, const Outline *outline, const Family *family) {
    for (size_t i = 0; i < plan->number_count; i++)
        plan->formulas[i] = family ? formula_specialized(family->formulas[i], outline->numbers)
                                   : formula_of_constant(outline->numbers[i]);
    return !is_packed(session) || loosen_formulas(plan->formulas, outline) || out_of_memory();
}

/* The guesses at formulas may not agree with each other, or a translator may need a plain number. The plan then serves
 * only these very sizes, at which the stages before are right too. */
static bool compile_stages(Plan *plan, Session *session, const Outline *outline, const Family *family) {
    if (!set_formulas(plan, session, outline, family)) return false;
    if (family->sample_count == 1 || !formulas_hold(plan->formulas, outline->numbers, plan->number_count))
        family = NULL;
    if (!family && !set_formulas(plan, session, outline, NULL)) return false;
    for (Stage *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++) {
        decant_error error;
        while (stage->is_ours && !compile(stage, session, outline, plan->formulas, &error)) {
            const HostTensor *node = outline->tensors[stage->first];
            discard(stage);
            if (family) host_log(LOG_INFO, "%s; compiling for these sizes alone", error.message);
            if (!(family ? set_formulas(plan, session, outline, NULL) : fall_back(session, node, error.message)))
                return false;
            stage->is_ours = family;
            family = NULL;
        }
        plan->reusable &= !stage->capture.may_go_stale;
    }
    return true;
}

Plan *plan_create(Session *session, const Outline *outline, const Family *family) {
    Plan *plan = malloc(sizeof *plan);
    if (plan)
        *plan = (Plan){.key = outline->key,
                       .threads = session->options.threads,
                       .reusable = true,
                       .formulas = calloc(family->count + 1, sizeof(Formula)),
                       .nodes = calloc(outline->node_count + 1, sizeof(HostTensor *)),
                       .number_count = family->count,
                       .node_count = outline->node_count};
    if (!plan || !plan->formulas || !plan->nodes)
        out_of_memory();
    else if (find_stages(plan, session, outline) && compile_stages(plan, session, outline, family))
        return plan;
    plan_destroy(plan);
    return NULL;
}

void plan_destroy(Plan *plan) {
    if (!plan) return;
    for (size_t i = 0; i < plan->stage_count; i++)
        discard(&plan->stages[i]);
    free(plan->stages);
    free(plan->formulas);
    free(plan->nodes);
    free(plan);
}

size_t plan_node_count(const Plan *plan) { return plan->node_count; }

/* ---- Binding it ---- */

/* OpenVINO's count of threads is settled when it compiles. */
static bool can_serve(const Plan *plan, const Session *session) {
    return plan->reusable && plan->threads == session->options.threads;
}

bool plan_fits(const Plan *plan, const Session *session, const Outline *outline) {
    return can_serve(plan, session) && plan->key == outline->key && plan->number_count == outline->count * NUMBERS &&
           formulas_hold(plan->formulas, outline->numbers, plan->number_count);
}

void plan_bind(Plan *plan, const Outline *outline, uint64_t id) {
    plan->id = id;
    plan->has_run = false;
    memcpy(plan->nodes, outline->tensors, plan->node_count * sizeof *plan->nodes);
    for (size_t i = 0; i < plan->stage_count; i++)
        capture_bind(&plan->stages[i].capture, outline);
}

bool plan_is_bound_to(const Plan *plan, const Session *session, uint64_t id) {
    return id && plan->id == id && can_serve(plan, session);
}

/* ---- Running it ---- */

int32_t run_on_cpu(Session *session, HostTensor *const *nodes, size_t count) {
    HostContext *context = host.init((ContextParams){host.graph_overhead_custom(count, false), NULL, true});
    HostGraph *graph = host.new_graph_custom(context, count, false);
    for (size_t i = 0; i < count; i++)
        if (nodes[i]->flags & FLAG_COMPUTE && does_work(nodes[i])) host.graph_add_node(graph, nodes[i]);
    stats_add(session->stats, NODES_FALLBACK, (size_t)graph->node_count);
    int32_t status = host.backend_graph_compute(session->cpu, graph);
    host.free(context);
    return status;
}

/* Once for the process. It has a warning's level, since llama.cpp's programs hide the lower ones by default. */
static void announce(const Session *session) {
    static atomic_flag has_announced = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&has_announced)) return;
    const char *device = session->options.device ? session->options.device : "CPU";
    host_log(LOG_WARNING, "running on OpenVINO's %s with %s weights (Decant %s, ggml %s)", device,
             is_packed(session) ? "packed" : "portable", decant_version(), host.version());
}

static int32_t run_on_openvino(Session *session, const Stage *stage, bool is_bound) {
    const Bindings *in = &stage->capture.inputs, *out = &stage->capture.outputs;
    decant_error error = {0};
    if (!session->options.progress(session->options.user, 0, 1)) return STATUS_ABORTED;
    if (stage->runner)
        decant_runner_run(stage->runner, is_bound ? NULL : in->at, in->count, out->at, out->count, &error);
    if (error.status == DECANT_CANCELLED) return STATUS_ABORTED;
    if (error.status) host_log(LOG_ERROR, "%s", error.message);
    stats_add(session->stats, NODES_OPENVINO, stage->workers);
    if (error.status) return STATUS_FAILED;
    if (stage->runner) announce(session);
    return STATUS_SUCCESS;
}

int32_t plan_run(Plan *plan, Session *session) {
    for (const Stage *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++) {
        int32_t status = stage->is_ours ? run_on_openvino(session, stage, plan->has_run)
                                        : run_on_cpu(session, plan->nodes + stage->first, stage->end - stage->first);
        if (status != STATUS_SUCCESS) return status;
    }
    plan->has_run = true;
    return STATUS_SUCCESS;
}
