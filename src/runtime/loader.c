#include "runtime/loader.h"

#include <ctype.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

static const char library[] = "libdecant_openvino.so";

static bool check_versions(const Bridge *bridge, const char *path, Error *err) {
    if (strcmp(bridge->decant_version, DECANT_VERSION) != 0)
        return fail(err, DECANT_FAILED, "%s is from Decant %s, but this is Decant %s; build or install both together",
                    path, bridge->decant_version, DECANT_VERSION);
    const char *running = bridge->running_version();
    size_t length = strlen(bridge->built_for);
    if (!strncmp(running, bridge->built_for, length) && !isdigit((unsigned char)running[length])) return true;
    return fail(err, DECANT_FAILED,
                "%s was built for OpenVINO %s, but this process has OpenVINO %s; use the same release for both", path,
                bridge->built_for, running);
}

const Bridge *bridge_load(Error *err) {
    Dl_info self;
    const char *own_path = dladdr(library, &self) ? self.dli_fname : "", *slash = strrchr(own_path, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - own_path) : 0, own_path, library);

    void *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    const Bridge *bridge = handle ? dlsym(handle, "decant_bridge") : NULL;
    if (!bridge)
        fail(err, DECANT_FAILED, "running a model needs %s and OpenVINO %s, which `make` provides: %s", library,
             DECANT_OPENVINO_VERSION, dlerror());
    if (handle) dlclose(handle);
    return bridge && check_versions(bridge, path, err) ? bridge : NULL;
}
