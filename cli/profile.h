/* Where the time of a benchmark's tests goes, by op. */
#ifndef CLI_PROFILE_H
#define CLI_PROFILE_H

#include "cli.h"
#include "measure.h"

typedef struct {
    char op[48];
    double seconds[TESTS];
} ProfileRow;

/* It starts out zeroed. */
typedef struct {
    ProfileRow rows[128];
    size_t count;
    double seconds[TESTS]; /* by the clock */
    double shared_seconds[TESTS];
    double parallel_seconds[TESTS];
    bool knows_threads;
    decant_error error;
} Profile;

/* Call it before a run with 0 seconds, and after it with the time it took. */
void profile_take(Profile *profile, decant_context *context, Test test, double seconds);

/* Returns the exit status. */
int profile_print(Profile *profile, const Workload *workload, FILE *to);

#endif
