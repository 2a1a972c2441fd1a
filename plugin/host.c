#include "host.h"

#include <dlfcn.h>
#include <string.h>

Host host;

/* The releases whose ops and layouts the tests have checked. */
static const char known_version[] = "1.0.0";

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
static bool layouts_match(void) {
    Backend *backend = host.cpu->create_backend(host.cpu, NULL);
    bool match =
        backend && backend->device == host.cpu && host.cpu->registry->device(host.cpu->registry, 0) == host.cpu;
    if (backend) backend->destroy(backend);
    return match;
}

bool host_attach(void *caller) {
    const char *missing = find_all(caller);
    if (!host.log_internal || !host.version) return false;
    if (strcmp(host.version(), known_version) != 0)
        host_log(LOG_ERROR, "this is ggml %s, but the plug-in knows only ggml %s", host.version(), known_version);
    else if (missing)
        host_log(LOG_ERROR, "this ggml lacks %s; the plug-in needs a build with shared libraries", missing);
    else if (!(host.cpu = host.backend_dev_by_type(DEVICE_CPU)))
        host_log(LOG_ERROR, "%s", "load ggml's CPU backend before the plug-in");
    else if (!layouts_match())
        host_log(LOG_ERROR, "the backends of this ggml are not laid out as in ggml %s", known_version);
    else
        return true;
    return false;
}

bool is_op(const Tensor *tensor, const char *name) { return !strcmp(host.op_desc(tensor), name); }

bool is_view(const Tensor *tensor) {
    return tensor->owner && (is_op(tensor, "VIEW") || is_op(tensor, "RESHAPE") || is_op(tensor, "PERMUTE") ||
                             is_op(tensor, "TRANSPOSE"));
}

bool does_work(const Tensor *node) { return node->op && !is_view(node) && !host.is_empty(node); }
