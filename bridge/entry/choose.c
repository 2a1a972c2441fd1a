#include "choose.h"

#include <dirent.h>
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

#define OPENVINO_FILE "libopenvino.so"

typedef struct {
    char number[16]; /* as "2026.4.1", or empty */
} Release;

/* OpenVINO's get_openvino_version, which is the same in every release. Its address tells one copy from another. */
typedef struct {
    const char *build;
    const char *description;
} OpenVinoVersion;
typedef OpenVinoVersion GetVersion(void);

static const Release built_for[] = {DECANT_BRIDGE_RELEASES};

static char own_path[PATH_MAX]; /* or empty, if it cannot be found */

/* This library may have been loaded by a relative path, which is right only until the process changes its folder. */
__attribute__((constructor)) static void find_own_path(void) {
    Dl_info self;
    if (!dladdr(built_for, &self)) return;
    if (!realpath(self.dli_fname, own_path)) *own_path = '\0';
}

static bool has_bridge(Release release) {
    for (size_t i = 0; i < COUNT(built_for); i++)
        if (!strcmp(built_for[i].number, release.number)) return true;
    return false;
}

/* ---- What the process has ---- */

static GetVersion *openvino_in(void *library) { return (GetVersion *)dlsym(library, "get_openvino_version"); }

/* The OpenVINO that a loaded file is or links, or NULL. */
static GetVersion *openvino_of(const char *file) {
    void *library = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) return NULL;
    GetVersion *openvino = openvino_in(library);
    dlclose(library);
    return openvino;
}

static Release release_of(GetVersion *openvino) {
    Release release = {0};
    sscanf(openvino().build, "%15[0-9.]", release.number);
    return release;
}

static int copy_path_of_openvino(struct dl_phdr_info *loaded, size_t size, void *path) {
    if (!strstr(loaded->dlpi_name, "/" OPENVINO_FILE)) return 0;
    snprintf(path, PATH_MAX, "%s", loaded->dlpi_name);
    return 1;
}

static GetVersion *first_loaded_openvino(void) {
    char path[PATH_MAX];
    if (!dl_iterate_phdr(copy_path_of_openvino, path)) return NULL;
    return openvino_of(path);
}

/* ---- What is installed ---- */

/* libopenvino.so.2641 is 2026.4.1. */
static Release release_named(const char *file) {
    Release release = {0};
    char digits[6];
    int end = 0;
    if (sscanf(file, OPENVINO_FILE ".%5[0-9]%n", digits, &end) != 1) return release;
    if (file[end] || strlen(digits) < 4) return release;
    int minor_length = (int)strlen(digits) - 3;
    snprintf(release.number, sizeof release.number, "20%.2s.%.*s.%c", digits, minor_length, digits + 2, file[end - 1]);
    return release;
}

/* The first release with a bridge is the best, and then the first of any kind. */
static void look_in_folder(const char *path, Release *best) {
    DIR *folder = opendir(path);
    if (!folder) return;
    for (const struct dirent *file = readdir(folder); file; file = readdir(folder)) {
        Release release = release_named(file->d_name);
        if (!*best->number || (has_bridge(release) && !has_bridge(*best))) *best = release;
    }
    closedir(folder);
}

/* The folders in which the dynamic linker would look for a dependency of this library, in its order, or NULL. */
static Dl_serinfo *search_path(void) {
    void *self = dlopen(own_path, RTLD_LAZY | RTLD_NOLOAD);
    if (!self) return NULL;
    Dl_serinfo sizes;
    dlinfo(self, RTLD_DI_SERINFOSIZE, &sizes);
    Dl_serinfo *folders = malloc(MAX(sizes.dls_size, sizeof sizes));
    if (folders) {
        *folders = sizes;
        dlinfo(self, RTLD_DI_SERINFO, folders);
    }
    dlclose(self);
    return folders;
}

static Release installed_release(void) {
    Release best = {0};
    Dl_serinfo *folders = search_path();
    if (folders) {
        const Dl_serpath *paths = folders->dls_serpath;
        for (unsigned i = 0; i < folders->dls_cnt; i++) {
            look_in_folder(paths[i].dls_name, &best);
            if (has_bridge(best)) break;
        }
    }
    free(folders);
    return *best.number ? best : built_for[0]; /* which the dynamic linker may yet find through its cache */
}

/* ---- Loading ---- */

static void *refuse(const char *finding, Release release, Error *err) {
    fail(err, DECANT_FAILED,
         "this build of Decant runs on OpenVINO " DECANT_BRIDGE_WORDS ", but %s OpenVINO %s; use OpenVINO %s, or "
         "a build of Decant for %s",
         finding, release.number, built_for[COUNT(built_for) - 1].number, release.number);
    return NULL;
}

static void *load_bridge(Release release, Error *err) {
    char folder[PATH_MAX];
    memcpy(folder, own_path, sizeof folder);
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/libdecant_bridge_%s.so", *folder ? dirname(folder) : "", release.number);
    void *bridge = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!bridge) fail(err, DECANT_FAILED, "cannot load the bridge to OpenVINO %s: %s", release.number, dlerror());
    return bridge;
}

static void *bridge_for(GetVersion *openvino, Error *err) {
    Release release = release_of(openvino);
    if (!has_bridge(release)) return refuse("this process has", release, err);

    /* The bridge's calls would go to an OpenVINO among the global symbols, whichever one it links. */
    GetVersion *global = openvino_in(RTLD_DEFAULT);
    if (global && global != openvino) {
        fail(err, DECANT_FAILED,
             "this process has OpenVINO %s, whose symbols hide those of its OpenVINO %s; use only one",
             release_of(global).number, release.number);
        return NULL;
    }

    void *bridge = load_bridge(release, err);
    if (!bridge) return NULL;
    if (openvino_in(bridge) == openvino) return bridge;
    fail(err, DECANT_FAILED, "this process has a private copy of OpenVINO %s; Decant needs the shared " OPENVINO_FILE,
         release.number);
    return NULL;
}

void *bridge_for_caller(const void *address, Error *err) {
    Dl_info symbol;
    struct link_map *caller = NULL;
    GetVersion *openvino = NULL;
    if (dladdr1(address, &symbol, (void **)&caller, RTLD_DL_LINKMAP)) openvino = openvino_of(caller->l_name);
    if (openvino) return bridge_for(openvino, err);
    fail(err, DECANT_FAILED,
         "this build of Decant runs on the shared libraries of OpenVINO " DECANT_BRIDGE_WORDS
         ", but the program that loads it links none");
    return NULL;
}

void *bridge_for_process(Error *err) {
    GetVersion *openvino = first_loaded_openvino();
    if (openvino) return bridge_for(openvino, err);
    Release release = installed_release();
    if (!has_bridge(release)) return refuse("finds only", release, err);
    return load_bridge(release, err);
}
