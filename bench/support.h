/* What the benchmark's small programs share. */
#ifndef BENCH_SUPPORT_H
#define BENCH_SUPPORT_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { EMBEDDED_TOKEN_IDS = 10000 }; /* texts to embed are drawn from so many, which any vocabulary has */

static inline _Noreturn void exit_with(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static inline int32_t number(const char *text) { return (int32_t)strtol(text, NULL, 10); }

static inline double seconds_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

#endif
