#include "backend.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "plan.h"

enum {
    FAMILIES = 32,
    MOST_PLANS = 256,
    PORTABLE_PLANS = 3,    /* each holds a copy of the weights */
    PACKED_PLANS = 12,     /* a server meets a dozen kinds of batch */
    KEPT_NODES = 16 << 10, /* more packed plans are kept while they have no more nodes, as a graph in many parts has */
    IDLE_VALUE_BYTES = 1 << 20 /* the most that the largest values of all plans but the running one may add up to */
};

typedef struct {
    Backend backend;
    PlanContext context;
    Family families[FAMILIES];        /* the last one used comes first */
    GraphPlan *plans[MOST_PLANS + 1]; /* likewise, up to a NULL */
    char *dump_folder;
    char *device;
    AbortCallback *should_abort;
    void *abort_data;
    int thread_limit; /* or 0 */
} BackendState;

/* ---- Settings ---- */

/* An empty variable counts as unset. */
static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool setting_is(const char *name, const char *wanted) {
    const char *value = setting(name);
    return value && !strcmp(value, wanted);
}

static char *copy_setting(const char *name) {
    const char *value = setting(name);
    return value ? strdup(value) : NULL;
}

/* As an absolute path, since the host may change its folder before we write there. */
static char *copy_path_setting(const char *name) {
    const char *value = setting(name);
    if (!value || *value == '/') return copy_setting(name);
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder)) return copy_setting(name);
    char *path;
    if (asprintf(&path, "%s/%s", folder, value) < 0) return NULL;
    return path;
}

bool fallback_is_on(void) { return !setting_is("DECANT_FALLBACK", "0"); }

static bool runs_on_cpu(void) { return !setting("DECANT_DEVICE") || setting_is("DECANT_DEVICE", "CPU"); }

bool weights_are_packed(void) {
    return setting("DECANT_WEIGHTS") ? setting_is("DECANT_WEIGHTS", "packed") : runs_on_cpu();
}

/* ---- Families ---- */

/* Gives the place of the outline's family. If it has none yet, the one that was used longest ago makes way. */
static size_t find_family(Family *families, const Outline *outline) {
    for (size_t i = 0; i < FAMILIES; i++)
        if (families[i].key == outline->key && families[i].count == outline->count * NUMBERS) return i;
    family_free(&families[FAMILIES - 1]);
    return FAMILIES - 1;
}

/* NULL after a line in the log. */
static const Family *learn(BackendState *state, const Outline *outline) {
    Family *families = state->families;
    size_t place = find_family(families, outline);
    Family family = families[place];
    memmove(families + 1, families, place * sizeof *families);
    families[0] = family;
    if (family_learn(&families[0], outline)) return &families[0];
    out_of_memory();
    return NULL;
}

/* llama.cpp shows each new graph here first, also those that it only measures. */
static void rehearse(Backend *backend, HostGraph *graph) {
    Outline outline;
    if (outline_graph(&outline, graph, false)) learn(backend->context, &outline);
    outline_free(&outline);
}

/* ---- Plans ---- */

static GraphPlan *move_to_front(GraphPlan **plans, size_t index) {
    GraphPlan *plan = plans[index];
    memmove(plans + 1, plans, index * sizeof *plans);
    plans[0] = plan;
    return plan;
}

/* Whether there may be so many plans, where all but the newest have so many nodes. */
static bool has_room_for(const BackendState *state, size_t plans, size_t nodes) {
    if (state->context.options.weights != DECANT_WEIGHTS_PACKED) return plans <= PORTABLE_PLANS;
    if (plans <= PACKED_PLANS) return true;
    return plans <= MOST_PLANS && nodes <= KEPT_NODES;
}

/* Destroys the plans that were used longest ago, until there is room for one more. Gives its place. */
static size_t make_room(BackendState *state) {
    size_t kept = 0;
    size_t nodes = 0;
    for (; state->plans[kept]; kept++) {
        nodes += plan_node_count(state->plans[kept]);
        if (!has_room_for(state, kept + 2, nodes)) break; /* with this one and the new one */
    }
    for (size_t i = kept; i < MOST_PLANS; i++) {
        plan_destroy(state->plans[i]);
        state->plans[i] = NULL;
    }
    return kept;
}

/* Only one plan runs at a time, and it is the first. Of the others, the small ones that were used last keep their
 * memory. The rest have so much to compute that taking it anew costs them little. */
static void release_idle_memory(BackendState *state) {
    size_t kept_bytes = 0;
    for (size_t i = 1; state->plans[i]; i++) {
        size_t bytes = plan_largest_value(state->plans[i]);
        if (kept_bytes + bytes <= IDLE_VALUE_BYTES)
            kept_bytes += bytes;
        else
            plan_release_memory(state->plans[i]);
    }
}

static GraphPlan *plan_for_outline(BackendState *state, const Outline *outline) {
    for (size_t i = 0; state->plans[i]; i++)
        if (plan_fits(state->plans[i], &state->context, outline)) return move_to_front(state->plans, i);
    const Family *family = learn(state, outline);
    if (!family) return NULL;
    size_t place = make_room(state);
    state->plans[place] = plan_create(&state->context, outline, family);
    if (!state->plans[place]) return NULL;
    return move_to_front(state->plans, place);
}

/* It is bound to the graph, and comes first. NULL after a line in the log. */
static GraphPlan *plan_for(BackendState *state, const HostGraph *graph) {
    for (size_t i = 0; state->plans[i]; i++)
        if (plan_is_bound_to(state->plans[i], &state->context, graph->id)) return move_to_front(state->plans, i);
    Outline outline;
    GraphPlan *plan = NULL;
    if (outline_graph(&outline, graph, is_piece(graph)))
        plan = plan_for_outline(state, &outline);
    else
        out_of_memory();
    if (plan) plan_bind(plan, &outline, graph->id);
    outline_free(&outline);
    return plan;
}

static int32_t compute(Backend *backend, HostGraph *graph) {
    BackendState *state = backend->context;
    PlanContext *context = &state->context;
    if (!graph->node_count) return STATUS_SUCCESS;
    if (is_piece(graph) && context->cpu) {
        fall_back(context, graph->nodes[0], "a callback cuts the graph into pieces");
        return run_on_cpu(context, graph->nodes, (size_t)graph->node_count);
    }
    GraphPlan *plan = plan_for(state, graph);
    if (!plan) return STATUS_FAILED;
    release_idle_memory(state);
    return plan_run(plan, context);
}

/* ---- Making and freeing ---- */

static Stats *stats_from_setting(void) {
    char *path = copy_path_setting("DECANT_STATS");
    Stats *stats = path ? stats_for(path) : NULL;
    free(path);
    return stats;
}

static void destroy(Backend *backend) {
    BackendState *state = backend->context;
    stats_flush(state->context.stats);
    for (size_t i = 0; state->plans[i]; i++)
        plan_destroy(state->plans[i]);
    for (size_t i = 0; i < FAMILIES; i++)
        family_free(&state->families[i]);
    if (state->context.cpu) state->context.cpu->destroy(state->context.cpu);
    free(state->dump_folder);
    free(state->device);
    free(state);
}

static const char *backend_name(Backend *backend) { return BACKEND_NAME; }

static bool may_go_on(void *user, uint64_t done, uint64_t total) {
    const BackendState *state = user;
    if (!state->should_abort) return true;
    return !state->should_abort(state->abort_data);
}

/* Or else the fallback would quietly run everything on the CPU backend. */
static bool check_device(const decant_options *options) {
    decant_error error;
    decant_graph *g = decant_graph_create(&error);
    if (g) {
        decant_value x = decant_graph_input(g, "x", DECANT_TYPE_F32, (decant_size[]){1, 1, 1, 1}, NULL, 0);
        decant_graph_output(g, "y", decant_graph_op(g, "NEG", &x, 1, NULL, 0));
        decant_runner_destroy(decant_runner_create(g, options, &error));
    }
    decant_graph_destroy(g);
    if (error.status) host_log(LOG_ERROR, "DECANT_DEVICE is '%s': %s", options->device, error.message);
    return !error.status;
}

static bool check_weights(void) {
    if (setting("DECANT_WEIGHTS") && !weights_are_packed() && !setting_is("DECANT_WEIGHTS", "portable")) {
        host_log(LOG_ERROR, "DECANT_WEIGHTS is '%s', but must be packed or portable", setting("DECANT_WEIGHTS"));
        return false;
    }
    if (weights_are_packed() && !runs_on_cpu()) {
        host_log(LOG_ERROR, "packed weights run only on the CPU; unset DECANT_WEIGHTS for %s",
                 setting("DECANT_DEVICE"));
        return false;
    }
    return true;
}

Backend *backend_create(Device *device, const char *params) {
    static const uint8_t guid[16] = "Decant/OpenVINO.";
    if (!check_weights()) return NULL;
    BackendState *state = calloc(1, sizeof *state);
    if (!state) return NULL;
    state->backend = (Backend){.guid = &guid,
                               .name = backend_name,
                               .destroy = destroy,
                               .compute = compute,
                               .optimize = rehearse,
                               .device = device,
                               .context = state};
    state->dump_folder = copy_path_setting("DECANT_DUMP");
    state->device = copy_setting("DECANT_DEVICE");
    decant_options options = {.size = sizeof options,
                              .weights = weights_are_packed() ? DECANT_WEIGHTS_PACKED : DECANT_WEIGHTS_PORTABLE,
                              .device = state->device,
                              .user = state,
                              .progress = may_go_on};
    state->context = (PlanContext){.options = options, .dump_folder = state->dump_folder};
    if (fallback_is_on()) state->context.cpu = host.cpu->create_backend(host.cpu, NULL);
    state->thread_limit = decant_thread_limit();
    state->context.stats = stats_from_setting();
    if (runs_on_cpu()) return &state->backend;
    if (check_device(&options)) return &state->backend;
    destroy(&state->backend);
    return NULL;
}

static Function function_of_cpu(const BackendState *state, const char *name) {
    return state->context.cpu ? host.cpu->registry->function(host.cpu->registry, name) : NULL;
}

/* llama.cpp's default takes no notice of a cgroup's quota, and we cannot tell it from a count that was chosen. */
void backend_set_threads(Backend *backend, int threads) {
    BackendState *state = backend->context;
    if (state->thread_limit && threads > state->thread_limit) threads = state->thread_limit;
    state->context.options.threads = threads;
    Function set = function_of_cpu(state, SET_THREADS);
    if (set) ((void (*)(Backend *, int))set)(state->context.cpu, threads);
}

void backend_set_abort_callback(Backend *backend, AbortCallback *callback, void *data) {
    BackendState *state = backend->context;
    state->should_abort = callback;
    state->abort_data = data;
    Function set = function_of_cpu(state, SET_ABORT_CALLBACK);
    if (set) ((void (*)(Backend *, AbortCallback *, void *))set)(state->context.cpu, callback, data);
}
