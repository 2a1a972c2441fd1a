#include "backend.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "plan.h"

/* A plan with portable weights holds a copy of them. Others are small, and a server meets a dozen kinds of batch. */
enum { FAMILIES = 32, MOST_PLANS = 256, PORTABLE_PLANS = 3, PACKED_PLANS = 12, KEPT_NODES = 16 << 10 };

typedef struct {
    Backend backend;
    Session session;
    Family families[FAMILIES]; /* in both, the last one used comes first */
    Plan *plans[MOST_PLANS + 1];
    char *dump_folder, *device;
    AbortCallback *should_abort;
    void *abort_data;
} State;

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
    char folder[PATH_MAX], *path;
    if (!value || *value == '/' || !getcwd(folder, sizeof folder)) return copy_setting(name);
    return asprintf(&path, "%s/%s", folder, value) < 0 ? NULL : path;
}

bool fallback_is_on(void) { return !setting_is("DECANT_FALLBACK", "0"); }

static bool runs_on_cpu(void) { return !setting("DECANT_DEVICE") || setting_is("DECANT_DEVICE", "CPU"); }

bool weights_are_packed(void) {
    return setting("DECANT_WEIGHTS") ? setting_is("DECANT_WEIGHTS", "packed") : runs_on_cpu();
}

/* ---- Computing ---- */

/* NULL after a line in the log. */
static const Family *learn(State *state, const Outline *outline) {
    Family *families = state->families;
    size_t i = 0;
    while (i < FAMILIES && !(families[i].key == outline->key && families[i].count == outline->count * NUMBERS))
        i++;
    if (i == FAMILIES) family_free(&families[--i]);
    Family family = families[i];
    memmove(families + 1, families, i * sizeof *families);
    families[0] = family;
    return family_learn(families, outline) || out_of_memory() ? families : NULL;
}

/* llama.cpp shows each new graph here first, also those that it only measures. */
static void rehearse(Backend *backend, HostGraph *graph) {
    Outline outline;
    if (outline_graph(&outline, graph, false)) learn(backend->context, &outline);
    outline_free(&outline);
}

static Plan *move_to_front(Plan **plans, size_t index) {
    Plan *plan = plans[index];
    memmove(plans + 1, plans, index * sizeof *plans);
    return plans[0] = plan;
}

/* Gives the first free place. Small plans, as of a graph in many parts, are kept beyond the usual count. */
static size_t make_room(State *state) {
    bool packed = state->session.options.weights == DECANT_WEIGHTS_PACKED;
    size_t kept = 0, nodes = 0;
    for (; kept + 1 < MOST_PLANS && state->plans[kept]; kept++) {
        nodes += plan_node_count(state->plans[kept]);
        if (packed ? kept + 1 >= PACKED_PLANS && nodes > KEPT_NODES : kept + 1 >= PORTABLE_PLANS) break;
    }
    for (size_t i = kept; i < MOST_PLANS; i++) {
        plan_destroy(state->plans[i]);
        state->plans[i] = NULL;
    }
    return kept;
}

static Plan *plan_for_outline(State *state, const Outline *outline) {
    for (size_t i = 0; state->plans[i]; i++)
        if (plan_fits(state->plans[i], &state->session, outline)) return move_to_front(state->plans, i);
    const Family *family = learn(state, outline);
    size_t place = make_room(state);
    state->plans[place] = family ? plan_create(&state->session, outline, family) : NULL;
    return state->plans[place] ? move_to_front(state->plans, place) : NULL;
}

static Plan *plan_for(State *state, const HostGraph *graph) {
    for (size_t i = 0; state->plans[i]; i++)
        if (plan_is_bound_to(state->plans[i], &state->session, graph->id)) return move_to_front(state->plans, i);
    Outline outline;
    bool is_outlined = outline_graph(&outline, graph, is_piece(graph)) || out_of_memory();
    Plan *plan = is_outlined ? plan_for_outline(state, &outline) : NULL;
    if (plan) plan_bind(plan, &outline, graph->id);
    outline_free(&outline);
    return plan;
}

static int32_t compute(Backend *backend, HostGraph *graph) {
    State *state = backend->context;
    Session *session = &state->session;
    if (!graph->node_count) return STATUS_SUCCESS;
    if (is_piece(graph) && session->cpu && fall_back(session, graph->nodes[0], "a callback cuts the graph into pieces"))
        return run_on_cpu(session, graph->nodes, (size_t)graph->node_count);
    Plan *plan = plan_for(state, graph);
    return plan ? plan_run(plan, session) : STATUS_FAILED;
}

/* ---- Making and freeing ---- */

static Stats *stats_from_setting(void) {
    char *path = copy_path_setting("DECANT_STATS");
    Stats *stats = path ? stats_for(path) : NULL;
    free(path);
    return stats;
}

static void destroy(Backend *backend) {
    State *state = backend->context;
    stats_flush(state->session.stats);
    for (size_t i = 0; state->plans[i]; i++)
        plan_destroy(state->plans[i]);
    for (size_t i = 0; i < FAMILIES; i++)
        family_free(&state->families[i]);
    if (state->session.cpu) state->session.cpu->destroy(state->session.cpu);
    free(state->dump_folder);
    free(state->device);
    free(state);
}

static const char *backend_name(Backend *backend) { return BACKEND_NAME; }

static bool may_go_on(void *user, uint64_t done, uint64_t total) {
    const State *state = user;
    return !state->should_abort || !state->should_abort(state->abort_data);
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
    if (setting("DECANT_WEIGHTS") && !weights_are_packed() && !setting_is("DECANT_WEIGHTS", "portable"))
        host_log(LOG_ERROR, "DECANT_WEIGHTS is '%s', but must be packed or portable", setting("DECANT_WEIGHTS"));
    else if (weights_are_packed() && !runs_on_cpu())
        host_log(LOG_ERROR, "packed weights run only on the CPU; unset DECANT_WEIGHTS for %s",
                 setting("DECANT_DEVICE"));
    else
        return true;
    return false;
}

Backend *backend_create(Device *device, const char *params) {
    static const uint8_t guid[16] = "Decant/OpenVINO.";
    State *state = check_weights() ? calloc(1, sizeof *state) : NULL;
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
    state->session = (Session){.options = options,
                               .cpu = fallback_is_on() ? host.cpu->create_backend(host.cpu, NULL) : NULL,
                               .dump_folder = state->dump_folder,
                               .stats = stats_from_setting()};
    if (runs_on_cpu() || check_device(&options)) return &state->backend;
    destroy(&state->backend);
    return NULL;
}

static Function function_of_cpu(const State *state, const char *name) {
    return state->session.cpu ? host.cpu->registry->function(host.cpu->registry, name) : NULL;
}

void backend_set_threads(Backend *backend, int threads) {
    State *state = backend->context;
    state->session.options.threads = threads;
    Function set = function_of_cpu(state, SET_THREADS);
    if (set) ((void (*)(Backend *, int))set)(state->session.cpu, threads);
}

void backend_set_abort_callback(Backend *backend, AbortCallback *callback, void *data) {
    State *state = backend->context;
    state->should_abort = callback;
    state->abort_data = data;
    Function set = function_of_cpu(state, SET_ABORT_CALLBACK);
    if (set) ((void (*)(Backend *, AbortCallback *, void *))set)(state->session.cpu, callback, data);
}
