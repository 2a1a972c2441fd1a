#include "openvino/loader.h"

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

const Bridge *bridge_load(Error *err) {
    char path[sizeof own_folder + sizeof library];
    snprintf(path, sizeof path, "%s%s%s", own_folder, *own_folder ? "/" : "", library);

    void *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    const Bridge *(*find_bridge)(Error *) = handle ? dlsym(handle, "decant_find_bridge") : NULL;
    if (!find_bridge)
        fail(err, DECANT_FAILED, "running a model needs %s and OpenVINO, which `make` provides: %s", library,
             dlerror());
    if (handle) dlclose(handle);
    if (!find_bridge) return NULL;

    const Bridge *bridge = find_bridge(err);
    if (!bridge) return NULL;
    if (!strcmp(bridge->decant_version, DECANT_VERSION)) return bridge;
    fail(err, DECANT_FAILED, "%s is not from Decant %s, as this library is; build or install both together", path,
         DECANT_VERSION);
    return NULL;
}
