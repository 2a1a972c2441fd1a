#include "backend.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plan.h"

enum { KEPT_PLANS = 4 };

typedef struct {
    Backend backend;
    Session session;
    Plan *plans[KEPT_PLANS]; /* the last one used first */
    char *stats_path, *dump_folder;
    bool has_computed;
} State;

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

bool fallback_is_on(void) { return !setting_is("DECANT_FALLBACK", "0"); }

static Plan *plan_for(State *state, Tensor *const *nodes, size_t count) {
    Plan **plans = state->plans;
    size_t i = 0;
    while (i < KEPT_PLANS && !(plans[i] && plan_fits(plans[i], &state->session, nodes, count))) i++;
    if (i == KEPT_PLANS) {
        plan_destroy(plans[--i]);
        plans[i] = plan_create(&state->session, nodes, count);
    }
    Plan *plan = plans[i];
    memmove(plans + 1, plans, i * sizeof *plans);
    return plans[0] = plan;
}

static int32_t compute(Backend *backend, HostGraph *graph) {
    State *state = backend->context;
    size_t total = (size_t)host.graph_n_nodes(graph), count = 0;
    Tensor **all = host.graph_nodes(graph), **nodes = calloc(total + 1, sizeof *nodes);
    if (!nodes) return STATUS_FAILED;
    for (size_t i = 0; i < total; i++)
        if (all[i]->flags & FLAG_COMPUTE && does_work(all[i])) nodes[count++] = all[i];
    state->has_computed = true;
    Plan *plan = count ? plan_for(state, nodes, count) : NULL;
    bool done = !count || (plan && plan_run(plan, &state->session, nodes));
    free(nodes);
    return done ? STATUS_SUCCESS : STATUS_FAILED;
}

static void write_stats(const Session *session, const char *path) {
    FILE *file = fopen(path, "w");
    if (file)
        fprintf(file, "{\"nodes_openvino\": %zu, \"nodes_fallback\": %zu, \"compilations\": %zu}\n",
                session->nodes_openvino, session->nodes_fallback, session->compilations);
    if (!file || fclose(file)) host_log(LOG_WARNING, "cannot write %s: %s", path, strerror(errno));
}

static void destroy(Backend *backend) {
    State *state = backend->context;
    if (state->stats_path && state->has_computed) write_stats(&state->session, state->stats_path);
    for (size_t i = 0; i < KEPT_PLANS; i++) plan_destroy(state->plans[i]);
    if (state->session.cpu) state->session.cpu->destroy(state->session.cpu);
    free(state->stats_path);
    free(state->dump_folder);
    free(state);
}

static const char *name(Backend *backend) { return BACKEND_NAME; }

Backend *backend_create(Device *device, const char *params) {
    static const uint8_t guid[16] = "Decant/OpenVINO.";
    bool portable = setting_is("DECANT_WEIGHTS", "portable");
    if (setting("DECANT_WEIGHTS") && !portable && !setting_is("DECANT_WEIGHTS", "packed")) {
        host_log(LOG_ERROR, "DECANT_WEIGHTS is '%s', but must be packed or portable", getenv("DECANT_WEIGHTS"));
        return NULL;
    }
    State *state = calloc(1, sizeof *state);
    if (!state) return NULL;
    state->backend = (Backend){
        .guid = &guid, .name = name, .destroy = destroy, .compute = compute, .device = device, .context = state};
    state->stats_path = copy_setting("DECANT_STATS");
    state->dump_folder = copy_setting("DECANT_DUMP");
    state->session = (Session){.options = DECANT_OPTIONS_INIT,
                               .cpu = fallback_is_on() ? host.cpu->create_backend(host.cpu, NULL) : NULL,
                               .dump_folder = state->dump_folder};
    state->session.options.weights = portable ? DECANT_WEIGHTS_PORTABLE : DECANT_WEIGHTS_PACKED;
    return &state->backend;
}

void backend_set_threads(Backend *backend, int threads) {
    Session *session = &((State *)backend->context)->session;
    session->options.threads = threads;
    Function set = host.cpu->registry->function(host.cpu->registry, "ggml_backend_set_n_threads");
    if (session->cpu && set) ((void (*)(Backend *, int))set)(session->cpu, threads);
}
