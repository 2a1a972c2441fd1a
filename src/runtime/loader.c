#include "runtime/loader.h"

#include <ctype.h>
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static const char library[] = "libdecant_openvino.so";

static char own_folder[PATH_MAX]; /* or empty, if it cannot be found */

/* This library may have been loaded by a relative path, which is right only until the process changes its folder. */
__attribute__((constructor)) static void find_own_folder(void) {
    Dl_info self;
    if (!dladdr(library, &self)) return;
    char own_path[PATH_MAX];
    snprintf(own_path, sizeof own_path, "%s", self.dli_fname);
    if (!realpath(dirname(own_path), own_folder)) *own_folder = '\0';
}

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
    char path[sizeof own_folder + sizeof library];
    snprintf(path, sizeof path, "%s%s%s", own_folder, *own_folder ? "/" : "", library);

    void *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    const Bridge *bridge = handle ? dlsym(handle, "decant_bridge") : NULL;
    if (!bridge)
        fail(err, DECANT_FAILED, "running a model needs %s and OpenVINO %s, which `make` provides: %s", library,
             DECANT_OPENVINO_VERSION, dlerror());
    if (handle) dlclose(handle);
    return bridge && check_versions(bridge, path, err) ? bridge : NULL;
}
