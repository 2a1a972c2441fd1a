#include "stats.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"

enum { PAUSE_MICROSECONDS = 100 * 1000 };

struct Stats {
    Stats *next;
    atomic_size_t counts[COUNTERS];
    atomic_bool is_ahead; /* of its file */
    bool is_replaceable;  /* or else the file is written in place, and only by stats_flush */
    char path[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of the list and the files */
static Stats *all;
static sem_t changes;
static bool has_writer;

/* ---- Writing a file ---- */

static bool print(const Stats *stats, const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file) return false;
    int length = fprintf(file, "{\"nodes_openvino\": %zu, \"nodes_fallback\": %zu, \"compilations\": %zu}\n",
                         stats->counts[NODES_OPENVINO], stats->counts[NODES_FALLBACK], stats->counts[COMPILATIONS]);
    bool is_closed = fclose(file) == 0;
    return is_closed && length > 0;
}

/* A reader sees the old file or the new one, whole. */
static bool replace(const Stats *stats) {
    char partial[PATH_MAX];
    int length = snprintf(partial, sizeof partial, "%s.%d.partial", stats->path, getpid());
    if (length >= PATH_MAX) return false;
    unlink(partial); /* of a process that had our number and was killed */
    if (print(stats, partial, "wxe")) {
        if (rename(partial, stats->path) == 0) return true;
    }
    unlink(partial);
    return false;
}

/* Renaming would put a plain file in place of a link, a pipe or a device, such as /dev/stderr. */
static bool is_plain_or_absent(const char *path) {
    struct stat status;
    return lstat(path, &status) != 0 || S_ISREG(status.st_mode);
}

/* ---- Keeping them all current ---- */

/* A failure is left for stats_flush to report, as the host's log may not be ready for this thread. */
static void replace_outdated(void) {
    pthread_mutex_lock(&lock);
    for (Stats *stats = all; stats; stats = stats->next) {
        if (!stats->is_replaceable || !stats->is_ahead) continue;
        stats->is_ahead = false;
        if (replace(stats)) continue;
        stats->is_ahead = true;
        stats->is_replaceable = false;
    }
    pthread_mutex_unlock(&lock);
}

static void *write_forever(void *unused) {
    for (;;) {
        sem_wait(&changes);
        replace_outdated();
        usleep(PAUSE_MICROSECONDS);
    }
    return NULL;
}

/* The child of a fork has no writer, and must not put its copy of the counts over its parent's. */
static void forget_parent(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    all = NULL;
    has_writer = false;
}

/* The plug-in is linked so that it is never unloaded under this thread. A host may exit without freeing its backends.
 */
static void start_writer(void) {
    pthread_t thread;
    sem_init(&changes, 0, 0);
    int failure = pthread_create(&thread, NULL, write_forever, NULL);
    if (failure) {
        host_log(LOG_WARNING, "DECANT_STATS is written only when a backend is freed: %s", strerror(failure));
        return;
    }
    pthread_detach(thread);
    pthread_atfork(NULL, NULL, forget_parent);
    atexit(replace_outdated);
    has_writer = true;
}

/* ---- For backends ---- */

static Stats *find(const char *path) {
    for (Stats *stats = all; stats; stats = stats->next) {
        if (!strcmp(stats->path, path)) return stats;
    }
    return NULL;
}

/* It starts with zeroes, so that the counts of an earlier run are not taken for ours. */
static Stats *create(const char *path) {
    size_t size = strlen(path) + 1;
    Stats *stats = calloc(1, sizeof *stats + size);
    if (!stats) return NULL;
    memcpy(stats->path, path, size);
    if (is_plain_or_absent(path)) stats->is_replaceable = replace(stats);
    stats->next = all;
    all = stats;
    return stats;
}

Stats *stats_for(const char *path) {
    pthread_mutex_lock(&lock);
    if (!has_writer) start_writer();
    Stats *stats = find(path);
    if (!stats) stats = create(path);
    pthread_mutex_unlock(&lock);
    if (!stats) out_of_memory();
    return stats;
}

void stats_add(Stats *stats, Counter counter, size_t count) {
    if (!stats) return;
    stats->counts[counter] += count;
    bool was_ahead = atomic_exchange(&stats->is_ahead, true);
    if (!was_ahead) sem_post(&changes);
}

/* Gives the error's number, or 0. */
static int write_if_outdated(Stats *stats) {
    bool was_ahead = atomic_exchange(&stats->is_ahead, false);
    if (!was_ahead) return 0;
    if (stats->is_replaceable) stats->is_replaceable = replace(stats);
    if (stats->is_replaceable) return 0;
    if (print(stats, stats->path, "we")) return 0;
    return errno;
}

void stats_flush(Stats *stats) {
    if (!stats) return;
    pthread_mutex_lock(&lock);
    int failure = write_if_outdated(stats);
    pthread_mutex_unlock(&lock);
    if (failure) host_log(LOG_WARNING, "cannot write %s: %s", stats->path, strerror(failure));
}
