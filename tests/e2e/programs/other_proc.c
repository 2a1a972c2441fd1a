/* For LD_PRELOAD: a stream of the process's cgroups or mounts reads the file of that name in the folder OTHER_PROC. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The C library's header has other names for the parameters. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) FILE *fopen(const char *path, const char *mode) {
    FILE *(*real_fopen)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    if (strcmp(path, "/proc/self/cgroup") != 0 && strcmp(path, "/proc/self/mountinfo") != 0)
        return real_fopen(path, mode);
    char other[4096];
    snprintf(other, sizeof other, "%s%s", getenv("OTHER_PROC"), strrchr(path, '/'));
    return real_fopen(other, mode);
}
