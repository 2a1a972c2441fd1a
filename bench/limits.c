/* The machine's two limits, as JSON: how fast it reads memory, and how fast it multiplies int8.
 *
 *   limits THREADS */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_THREADS = 256, BYTES = 1 << 30, STREAMS = 4, AHEAD = 1024, TURNS = 1 << 25, TRIES = 7 };

typedef struct {
    const char *memory;
    size_t bytes;
    double work; /* done, in bytes or multiplications */
} ThreadShare;

/* One byte of each cache line, in a few streams. */
static void *read_memory(void *job) {
    ThreadShare *share = job;
    size_t length = share->bytes / STREAMS;
    for (size_t at = 0; at < length; at += 64) {
        for (const char *line = share->memory + at; line < share->memory + STREAMS * length; line += length) {
            __builtin_prefetch(line + AHEAD);
            (void)*(const volatile char *)line;
        }
    }
    share->work = (double)share->bytes;
    return NULL;
}

/* Twelve independent copies of some instructions, in which \r is a register's number. */
#define TWELVE_COPIES(instructions) \
    __asm__ volatile(".irp r,0,1,2,3,4,5,6,7,8,9,10,11\n" instructions "\n.endr" ::: CLOBBERED)

#ifdef __x86_64__
#include <cpuid.h>
#define CLOBBERED \
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12"

static bool has_avx_vnni(void) {
    unsigned eax, ebx, ecx, edx;
    if (!__get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx)) return false;
    return (eax >> 4) & 1;
}

/* Each gives the multiplications of one copy. */
static int multiply_registers(void) {
    if (__builtin_cpu_supports("avx512vnni")) {
        for (int turn = 0; turn < TURNS; turn++)
            TWELVE_COPIES("vpdpbusd %%zmm14, %%zmm15, %%zmm\\r");
        return 64;
    }
    if (has_avx_vnni()) {
        for (int turn = 0; turn < TURNS; turn++)
            TWELVE_COPIES("%{vex%} vpdpbusd %%ymm14, %%ymm15, %%ymm\\r");
        return 32;
    }
    if (!__builtin_cpu_supports("avx2")) return 0;
    for (int turn = 0; turn < TURNS; turn++)
        TWELVE_COPIES("vpmaddubsw %%ymm14, %%ymm15, %%ymm12; vpaddw %%ymm12, %%ymm\\r, %%ymm\\r");
    return 32;
}
#else
#define CLOBBERED "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11"

static int multiply_registers(void) {
    for (int turn = 0; turn < TURNS; turn++)
        TWELVE_COPIES(".arch armv8.2-a+dotprod\nsdot v\\r\\().4s, v14.16b, v15.16b");
    return 16;
}
#endif

static void *multiply(void *job) {
    ((ThreadShare *)job)->work = 12.0 * TURNS * multiply_registers();
    return NULL;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* The most work in a second, of several tries. */
static double best_rate(void *(*run)(void *share), const char *memory, size_t count) {
    double best = 0;
    for (int try = 0; try < TRIES; try++) {
        pthread_t threads[MOST_THREADS];
        ThreadShare shares[MOST_THREADS];
        double start = now();
        double work = 0;
        for (size_t i = 0; i < count; i++) {
            shares[i] = (ThreadShare){.memory = memory + BYTES / count * i, .bytes = BYTES / count};
            if (pthread_create(&threads[i], NULL, run, &shares[i])) exit(1);
        }
        for (size_t i = 0; i < count; i++) {
            pthread_join(threads[i], NULL);
            work += shares[i].work;
        }
        double rate = work / (now() - start);
        if (rate > best) best = rate;
    }
    return best;
}

int main(int argc, char **argv) {
    size_t threads = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    if (!threads || threads > MOST_THREADS) return 2;
    char *memory = malloc(BYTES);
    if (!memory) return 1;
    memset(memory, 1, BYTES);
    double bytes = best_rate(read_memory, memory, threads);
    double multiplications = best_rate(multiply, memory, threads);
    printf("{\"bytes_per_s\": %.4g, \"multiplications_per_s\": %.4g}\n", bytes, multiplications);
    free(memory);
    return 0;
}
