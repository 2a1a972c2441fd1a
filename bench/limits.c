/* The machine's two limits, as JSON: how fast it reads memory, and how fast it multiplies int8. Each is the best of
 * all tries. The median of the best way to read is there too, as a shared host seldom gives its best.
 *
 *   limits THREADS */
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "support.h"

enum { MOST_THREADS = 256, BYTES = 1 << 30, HUGE_PAGE = 1 << 21, PAGE = 4096, LINE = 64, TURNS = 1 << 25, TRIES = 7 };

/* A way for a thread to read. Processors differ in which is the fastest, so all are tried. */
typedef struct {
    size_t streams;
    size_t ahead; /* in bytes, of the prefetch */
} Pattern;

static const Pattern PATTERNS[] = {
    {.streams = 1, .ahead = 1024}, {.streams = 1, .ahead = 4096}, {.streams = 2, .ahead = 2048},
    {.streams = 4, .ahead = 1024}, {.streams = 8, .ahead = 1024}, {.streams = 16, .ahead = 512},
};
enum { PATTERN_COUNT = sizeof PATTERNS / sizeof *PATTERNS };

typedef struct {
    const char *memory;
    size_t bytes;
    Pattern pattern;
    double work; /* done, in bytes or multiplications */
} ThreadShare;

/* One byte of each cache line, which brings in the whole line. Streams start in different sets of the cache. */
static void *read_memory(void *job) {
    ThreadShare *share = job;
    Pattern pattern = share->pattern;
    size_t length = (share->bytes / pattern.streams / PAGE - 1) * PAGE + (size_t)5 * LINE;
    const char *end = share->memory + pattern.streams * length;
    for (size_t at = 0; at < length; at += LINE) {
        for (const char *line = share->memory + at; line < end; line += length) {
            __builtin_prefetch(line + pattern.ahead);
            (void)*(const volatile char *)line;
        }
    }
    share->work = (double)(pattern.streams * length);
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

/* The work of all threads in a second. */
static double rate(void *(*run)(void *share), const char *memory, Pattern pattern, size_t count) {
    pthread_t threads[MOST_THREADS];
    ThreadShare shares[MOST_THREADS];
    for (size_t i = 0; i < count; i++)
        shares[i] = (ThreadShare){.memory = memory + BYTES / count * i, .bytes = BYTES / count, .pattern = pattern};
    double start = seconds_now();
    for (size_t i = 1; i < count; i++) {
        if (pthread_create(&threads[i], NULL, run, &shares[i])) exit_with("cannot start a thread");
    }
    run(&shares[0]);
    double work = shares[0].work;
    for (size_t i = 1; i < count; i++) {
        pthread_join(threads[i], NULL);
        work += shares[i].work;
    }
    return work / (seconds_now() - start);
}

static int fastest_first(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a < b) - (a > b);
}

static double larger(double a, double b) { return a > b ? a : b; }

int main(int argc, char **argv) {
    size_t threads = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    if (!threads || threads > MOST_THREADS) return 2;
    char *memory = aligned_alloc(HUGE_PAGE, BYTES);
    if (!memory) exit_with("out of memory");
    madvise(memory, BYTES, MADV_HUGEPAGE); /* small pages will do where there are no others */
    memset(memory, 1, BYTES);

    double reads[PATTERN_COUNT][TRIES];
    double multiplications = 0;
    for (size_t try = 0; try < TRIES; try++) {
        for (size_t i = 0; i < PATTERN_COUNT; i++)
            reads[i][try] = rate(read_memory, memory, PATTERNS[i], threads);
        multiplications = larger(multiplications, rate(multiply, memory, (Pattern){0}, threads));
    }
    double best = 0;
    double best_median = 0;
    for (size_t i = 0; i < PATTERN_COUNT; i++) {
        qsort(reads[i], TRIES, sizeof reads[i][0], fastest_first);
        best = larger(best, reads[i][0]);
        best_median = larger(best_median, reads[i][TRIES / 2]);
    }
    printf("{\"bytes_per_s\": %.4g, \"median_bytes_per_s\": %.4g, \"multiplications_per_s\": %.4g}\n", best,
           best_median, multiplications);
    free(memory);
    return 0;
}
