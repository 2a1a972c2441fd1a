#include "plan.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    size_t first, count;
    Capture capture;
    decant_runner *runner; /* NULL for the CPU backend */
} Stage;

struct Plan {
    uint64_t fingerprint;
    bool reusable;
    size_t stage_count;
    Stage stages[];
};

/* ---- Telling graphs apart ---- */

static uint64_t mix(uint64_t hash, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < sizeof word ? size - at : sizeof word);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 29;
    }
    return hash;
}

/* Another model may come to lie at the same address, so a weight also counts by its first bytes. */
static uint64_t mix_tensor(uint64_t hash, const Tensor *tensor) {
    hash = mix(mix(hash, &tensor->type, sizeof tensor->type), tensor->shape,
               offsetof(Tensor, name) - offsetof(Tensor, shape));
    return is_weight(tensor) ? mix(hash, tensor->data, host.nbytes(tensor) < 64 ? host.nbytes(tensor) : 64) : hash;
}

static uint64_t fingerprint(const Session *session, Tensor *const *nodes, size_t count) {
    uint64_t hash = mix((uint64_t)session->options.threads, nodes, count * sizeof *nodes);
    for (size_t i = 0; i < count; i++) {
        hash = mix_tensor(hash, nodes[i]);
        for (size_t j = 0; j < MAX_SOURCES; j++) {
            const Tensor *source = nodes[i]->sources[j];
            if (source) hash = mix_tensor(source->owner ? mix_tensor(hash, source->owner) : hash, source);
        }
    }
    return hash;
}

bool plan_fits(const Plan *plan, const Session *session, Tensor *const *nodes, size_t count) {
    return plan->reusable && plan->fingerprint == fingerprint(session, nodes, count);
}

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

/* False if there is nothing to fall back on. */
static bool fall_back(Session *session, const Tensor *node, const decant_error *why) {
    if (!session->cpu)
        host_log(LOG_ERROR, "%s: %s; without DECANT_FALLBACK=0 the CPU backend takes over", node->name, why->message);
    else if (!session->has_warned)
        host_log(LOG_WARNING, "%s: %s; such nodes run on the CPU backend", node->name, why->message);
    session->has_warned = true;
    return session->cpu;
}

static bool compile(Stage *stage, Session *session, Tensor *const *nodes, decant_error *error) {
    if (!capture_nodes(&stage->capture, nodes + stage->first, stage->count, error)) return false;
    if (session->dump_folder) dump(session->dump_folder, stage->capture.graph);
    session->compilations++;
    return (stage->runner = decant_runner_create(stage->capture.graph, &session->options, error));
}

static bool add_stages(Plan *plan, Session *session, Tensor *const *nodes, size_t count) {
    decant_error error, other;
    for (size_t first = 0, end; first < count; first = end) {
        bool ours = can_capture(nodes[first], &error);
        for (end = first + 1; end < count && can_capture(nodes[end], &other) == ours;) end++;
        Stage *stage = &plan->stages[plan->stage_count++];
        *stage = (Stage){.first = first, .count = end - first};
        if (!(ours && compile(stage, session, nodes, &error)) && !fall_back(session, nodes[first], &error))
            return false;
        plan->reusable &= !stage->capture.may_go_stale;
    }
    return true;
}

Plan *plan_create(Session *session, Tensor *const *nodes, size_t count) {
    Plan *plan = calloc(1, sizeof *plan + count * sizeof *plan->stages);
    if (!plan) {
        host_log(LOG_ERROR, "%s", "out of memory");
        return NULL;
    }
    plan->fingerprint = fingerprint(session, nodes, count);
    plan->reusable = true;
    if (add_stages(plan, session, nodes, count)) return plan;
    plan_destroy(plan);
    return NULL;
}

void plan_destroy(Plan *plan) {
    for (size_t i = 0; plan && i < plan->stage_count; i++) {
        decant_runner_destroy(plan->stages[i].runner);
        capture_free(&plan->stages[i].capture);
    }
    free(plan);
}

/* ---- Running it ---- */

static bool run_on_cpu(Backend *cpu, Tensor *const *nodes, size_t count) {
    HostContext *context = host.init((ContextParams){host.graph_overhead_custom(count, false), NULL, true});
    HostGraph *graph = host.new_graph_custom(context, count, false);
    for (size_t i = 0; i < count; i++) host.graph_add_node(graph, nodes[i]);
    int32_t status = host.backend_graph_compute(cpu, graph);
    host.free(context);
    return status == STATUS_SUCCESS;
}

static bool run_on_openvino(const Stage *stage) {
    const Bindings *in = &stage->capture.inputs, *out = &stage->capture.outputs;
    decant_error error;
    if (decant_runner_run(stage->runner, in->at, in->count, out->at, out->count, &error))
        host_log(LOG_ERROR, "%s", error.message);
    return !error.status;
}

bool plan_run(Plan *plan, Session *session, Tensor *const *nodes) {
    for (const Stage *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++) {
        if (!(stage->runner ? run_on_openvino(stage) : run_on_cpu(session->cpu, nodes + stage->first, stage->count)))
            return false;
        *(stage->runner ? &session->nodes_openvino : &session->nodes_fallback) += stage->count;
    }
    return true;
}
