#include "host.h"

#include <dlfcn.h>
#include <string.h>

#include "probe.h"

Host host;

/* ---- Attaching ---- */

/* The releases of ggml that `make test-hosts` runs in. They decide only whether there is a warning. */
static const char *const tested_versions[] = {"0.11.1", "0.12.0", "0.13.1", "0.20.0", "0.25.3", "1.0.0"};
#define TESTED_BUILDS "llama.cpp b9222 and llama-cpp-python 0.3.23, 0.3.24, 0.3.35, 0.3.36 and 0.3.38"
#define WAY_OUT "The plug-in needs ggml 0.10 or later as shared libraries, and works in " TESTED_BUILDS

static bool is_tested(const char *version) {
    for (size_t i = 0; i < sizeof tested_versions / sizeof *tested_versions; i++) {
        if (!strcmp(version, tested_versions[i])) return true;
    }
    return false;
}

static void find(void *library, const char *name, void *slot, const char **missing) {
    void *symbol = dlsym(library, name);
    memcpy(slot, &symbol, sizeof symbol);
    if (!symbol) *missing = name;
}

/* Gives the name of a function that the library lacks, or NULL. */
static const char *find_all(void *library, Host *found) {
    const char *missing = NULL;
#define X(result, name, arguments) find(library, "ggml_" #name, &found->name, &missing);
    HOST_FUNCTIONS(X)
#undef X
    return missing;
}

static bool check_host(void *library, const char *missing) {
    if (missing) {
        host_log(LOG_ERROR, "this ggml lacks %s. " WAY_OUT, missing);
        return false;
    }
    host.cpu = host.backend_dev_by_type(DEVICE_CPU);
    if (!host.cpu) {
        host_log(LOG_ERROR, "%s", "load ggml's CPU backend before the plug-in");
        return false;
    }
    const char *different = probe_layouts(library);
    if (different) {
        host_log(LOG_ERROR, "ggml %s lays out its %s in an unknown way. " WAY_OUT, host.version(), different);
        return false;
    }
    if (!is_tested(host.version())) {
        host_log(LOG_WARNING, "ggml %s is untested, but passes the probes. The plug-in was tested in " TESTED_BUILDS,
                 host.version());
    }
    return true;
}

/* A host may load the plug-in more than once. */
static bool attach(void *library) {
    static bool is_attached;
    Host found = {0};
    const char *missing = find_all(library, &found);
    if (!found.log_internal) return false;
    if (!is_attached) {
        host = found;
        is_attached = check_host(library, missing);
        return is_attached;
    }
    if (found.init == host.init) return true;
    found.log_internal(LOG_ERROR, "decant: the plug-in already serves another ggml; load a copy of its file\n");
    return false;
}

/* Under Python ggml is not in the global scope, so it is found from the library that called us. */
bool host_attach(void *caller) {
    Dl_info info;
    void *library = NULL;
    if (dladdr(caller, &info)) library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    bool is_served = attach(library ? library : RTLD_DEFAULT);
    if (library) dlclose(library);
    return is_served;
}

/* ---- Asking it ---- */

bool out_of_memory(void) {
    host_log(LOG_ERROR, "%s", "out of memory");
    return false;
}

/* A tensor that was added to its graph by hand is in no table, and so has none. */
int32_t count_readers(const HostGraph *graph, const HostTensor *tensor) {
    for (size_t tries = 0; tries < graph->slot_count; tries++) {
        size_t slot = ((uintptr_t)tensor / 16 + tries) % graph->slot_count;
        if (!(graph->taken[slot / 32] >> slot % 32 & 1)) break;
        if (graph->slots[slot] == tensor) return graph->readers[slot];
    }
    return 0;
}

/* llama.cpp does not mark an adapter's memory as weights. Its matrices of floats do well as inputs, but with portable
 * weights no input can be quantized. Only the name tells them from a cache. */
static bool is_quantized_adapter(const HostTensor *tensor) {
    const char *suffix = strrchr(tensor->name, '.');
    return host.is_quantized(tensor->type) && suffix && (!strcmp(suffix, ".lora_a") || !strcmp(suffix, ".lora_b"));
}

bool is_weight(const HostTensor *tensor) {
    if (tensor->op || tensor->flags & FLAG_INPUT || !tensor->buffer) return false;
    return host.backend_buffer_get_usage(tensor->buffer) == USAGE_WEIGHTS || is_quantized_adapter(tensor);
}

bool is_op(const HostTensor *tensor, const char *name) { return !strcmp(host.op_desc(tensor), name); }

bool is_view(const HostTensor *tensor) {
    return tensor->owner && (is_op(tensor, "VIEW") || is_op(tensor, "RESHAPE") || is_op(tensor, "PERMUTE") ||
                             is_op(tensor, "TRANSPOSE"));
}

float float_param(const HostTensor *node, size_t index) {
    float value;
    memcpy(&value, &node->params[index], sizeof value);
    return value;
}

static bool is_product(const HostTensor *node) { return is_op(node, "MUL_MAT") || is_op(node, "MUL_MAT_ID"); }

/* For the embeddings, Ax is a lookup. */
bool is_adapter_scale(const HostTensor *node) {
    if (node->owner || !is_op(node, "SCALE") || node->params[1]) return false;
    const HostTensor *up = node->sources[0];
    if (!is_product(up) || up->sources[0]->op) return false;
    const HostTensor *down = up->sources[1];
    return (is_product(down) || is_op(down, "GET_ROWS")) && !down->sources[0]->op;
}

bool does_work(const HostTensor *node) { return node->op && !is_view(node) && !host.is_empty(node); }
