/* For LD_PRELOAD: the call number FAULT_AT of those that change files goes wrong. With FAULT=kill the process dies
 * there. Otherwise the disk is full: for that call, and for each later one that needs room. */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fails(bool needs_room) {
    static long calls;
    long at = strtol(getenv("FAULT_AT"), NULL, 10);
    if (++calls < at || (calls > at && !needs_room)) return false;
    if (!strcmp(getenv("FAULT"), "kill")) raise(SIGKILL);
    errno = ENOSPC;
    return true;
}

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

ssize_t write(int fd, const void *bytes, size_t size) { return fails(true) ? -1 : REAL(write)(fd, bytes, size); }
int fsync(int fd) { return fails(true) ? -1 : 0; } /* only a power cut would show the difference */
int mkdir(const char *path, mode_t mode) { return fails(true) ? -1 : REAL(mkdir)(path, mode); }
int rename(const char *from, const char *to) { return fails(false) ? -1 : REAL(rename)(from, to); }

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    return fails(true) ? -1 : REAL(linkat)(from_folder, from, to_folder, to, flags);
}
