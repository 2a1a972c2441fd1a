#include "profile.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Profile *profile;
    Test test;
    double sign; /* the context gives totals, so those before a run are subtracted from those after it */
} ProfileSample;

/* An op that finds no room counts as time between nodes. */
static void add_node(void *user, const char *op, double seconds) {
    const ProfileSample *sample = user;
    Profile *profile = sample->profile;
    size_t i = 0;
    while (i < profile->count && strcmp(profile->rows[i].op, op) != 0)
        i++;
    if (i == COUNT(profile->rows)) return;
    ProfileRow *row = &profile->rows[i];
    if (i == profile->count) {
        snprintf(row->op, sizeof row->op, "%s", op);
        profile->count++;
    }
    row->seconds[sample->test] += sample->sign * seconds;
}

void profile_take(Profile *profile, decant_context *context, Test test, double seconds) {
    profile->seconds[test] += seconds;
    if (profile->error.status) return;
    ProfileSample sample = {.profile = profile, .test = test, .sign = seconds > 0 ? 1 : -1};
    decant_context_profile(context, add_node, &sample, &profile->error);
    double shared = 0;
    double parallel = 0;
    profile->knows_threads = decant_context_thread_seconds(context, &shared, &parallel);
    profile->shared_seconds[test] += sample.sign * shared;
    profile->parallel_seconds[test] += sample.sign * parallel;
}

static int slowest_first(const void *left, const void *right) {
    const ProfileRow *a = left, *b = right;
    double gap = b->seconds[PREFILL] + b->seconds[DECODE] - a->seconds[PREFILL] - a->seconds[DECODE];
    if (gap > 0) return 1;
    return gap < 0 ? -1 : 0;
}

static void print_row(const Profile *profile, const Workload *workload, const ProfileRow *row, FILE *to) {
    fprintf(to, "%-28s", row->op);
    for (Test test = 0; test < TESTS; test++) {
        double tokens = (double)workload->repetitions * (test == PREFILL ? workload->prompt : workload->generate);
        double seconds = row->seconds[test] > 0 ? row->seconds[test] : 0; /* OpenVINO rounds to microseconds */
        if (tokens > 0)
            fprintf(to, "%12.1f %5.1f%%", 1e6 * seconds / tokens, 100 * seconds / profile->seconds[test]);
        else
            fprintf(to, "%19s", "");
    }
    fputc('\n', to);
}

int profile_print(Profile *profile, const Workload *workload, FILE *to) {
    if (profile->error.status) return report(&profile->error);
    qsort(profile->rows, profile->count, sizeof *profile->rows, slowest_first);
    fprintf(to, "\n%-28s%19s%19s\n", "microseconds a token", "prefill", "decode");
    ProfileRow rest = {.op = "between nodes", .seconds = {profile->seconds[PREFILL], profile->seconds[DECODE]}};
    for (const ProfileRow *row = profile->rows; row < profile->rows + profile->count; row++) {
        print_row(profile, workload, row, to);
        for (Test test = 0; test < TESTS; test++)
            rest.seconds[test] -= row->seconds[test];
    }
    print_row(profile, workload, &rest, to);
    if (!profile->knows_threads) return EXIT_DONE;

    ProfileRow serial = {.op = "serial"};
    ProfileRow alone = {.op = "serial or waiting"};
    for (Test test = 0; test < TESTS; test++) {
        serial.seconds[test] = profile->seconds[test] - profile->shared_seconds[test];
        alone.seconds[test] = profile->seconds[test] - profile->parallel_seconds[test];
    }
    fputc('\n', to);
    print_row(profile, workload, &serial, to);
    print_row(profile, workload, &alone, to);
    return EXIT_DONE;
}
