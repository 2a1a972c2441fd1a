#include "host.h"

#include <dlfcn.h>
#include <string.h>

Host host;

/* The releases whose ops and layouts the tests have checked. */
#define OLD_VERSION "0.12.0"
#define NEW_VERSION "1.0.0"

static void find(void *library, const char *name, void *slot, const char **missing) {
    void *symbol = dlsym(library, name);
    memcpy(slot, &symbol, sizeof symbol);
    if (!symbol) *missing = name;
}

/* Under Python ggml is not in the global scope, so it is found from the library that called us. */
static const char *find_all(void *caller) {
    Dl_info info;
    void *library = dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    const char *missing = NULL;
#define X(result, name, arguments) find(library ? library : RTLD_DEFAULT, "ggml_" #name, &host.name, &missing);
    HOST_FUNCTIONS(X)
#undef X
    if (library) dlclose(library);
    return missing;
}

/* The CPU's device and backend must point back where ours would. */
static bool backends_match(void) {
    Backend *backend = host.cpu->create_backend(host.cpu, NULL);
    bool match =
        backend && backend->device == host.cpu && host.cpu->registry->device(host.cpu->registry, 0) == host.cpu;
    if (backend) backend->destroy(backend);
    return match;
}

static bool graphs_match(void) {
    HostContext *context = host.init((ContextParams){host.graph_overhead_custom(8, false) + 4096, NULL, true});
    HostGraph *graph = host.new_graph_custom(context, 8, false);
    Tensor *x = host.new_tensor_1d(context, 0, 3), *twice = host.add(context, x, x);
    host.build_forward_expand(graph, twice);
    bool match = twice->shape[0] == 3 && twice->sources[1] == x && graph->capacity == 8 && graph->node_count == 1 &&
                 graph->nodes[0] == twice && !graph->id && count_readers(graph, x) == 2 && !count_readers(graph, twice);
    host.free(context);
    return match;
}

bool host_attach(void *caller) {
    const char *missing = find_all(caller);
    if (!host.log_internal || !host.version) return false;
    host.has_flat_delta_states = !strcmp(host.version(), OLD_VERSION);
    if (strcmp(host.version(), OLD_VERSION) != 0 && strcmp(host.version(), NEW_VERSION) != 0)
        host_log(LOG_ERROR, "this is ggml %s, but the plug-in knows only " OLD_VERSION " and " NEW_VERSION,
                 host.version());
    else if (missing)
        host_log(LOG_ERROR, "this ggml lacks %s; the plug-in needs a build with shared libraries", missing);
    else if (!(host.cpu = host.backend_dev_by_type(DEVICE_CPU)))
        host_log(LOG_ERROR, "%s", "load ggml's CPU backend before the plug-in");
    else if (!backends_match() || !graphs_match())
        host_log(LOG_ERROR, "this build is not laid out as the ggml %s that the plug-in knows", host.version());
    else
        return true;
    return false;
}

bool out_of_memory(void) {
    host_log(LOG_ERROR, "%s", "out of memory");
    return false;
}

/* A tensor that was added to its graph by hand is in no table, and so has none. */
int32_t count_readers(const HostGraph *graph, const Tensor *tensor) {
    for (size_t tries = 0; tries < graph->slot_count; tries++) {
        size_t slot = ((uintptr_t)tensor / 16 + tries) % graph->slot_count;
        if (!(graph->taken[slot / 32] >> slot % 32 & 1)) break;
        if (graph->slots[slot] == tensor) return graph->readers[slot];
    }
    return 0;
}

bool is_weight(const Tensor *tensor) {
    return !tensor->op && !(tensor->flags & FLAG_INPUT) && tensor->buffer &&
           host.backend_buffer_get_usage(tensor->buffer) == USAGE_WEIGHTS;
}

bool is_op(const Tensor *tensor, const char *name) { return !strcmp(host.op_desc(tensor), name); }

bool is_view(const Tensor *tensor) {
    return tensor->owner && (is_op(tensor, "VIEW") || is_op(tensor, "RESHAPE") || is_op(tensor, "PERMUTE") ||
                             is_op(tensor, "TRANSPOSE"));
}

bool does_work(const Tensor *node) { return node->op && !is_view(node) && !host.is_empty(node); }
