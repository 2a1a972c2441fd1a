/* Finds what a mistyped word may have meant. */
#include <string.h>
#include <sys/param.h>

#include "cli.h"

/* The fewest insertions, deletions, replacements and swaps of neighbours that turn one into the other. */
static size_t edit_distance(const char *a, const char *b) {
    size_t rows = strnlen(a, MAX_NAME), columns = strnlen(b, MAX_NAME);
    size_t cost[MAX_NAME + 1][MAX_NAME + 1];
    for (size_t i = 0; i <= rows; i++)
        cost[i][0] = i;
    for (size_t j = 0; j <= columns; j++)
        cost[0][j] = j;
    for (size_t i = 1; i <= rows; i++) {
        for (size_t j = 1; j <= columns; j++) {
            size_t best = cost[i - 1][j - 1];
            if (a[i - 1] != b[j - 1]) best++;
            best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            bool is_swap = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            if (is_swap) best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

void nearest_consider(Nearest *nearest, const char *candidate) {
    const char *typed = nearest->typed + strspn(nearest->typed, "-/");
    const char *name = candidate + strspn(candidate, "-/");
    size_t length = strlen(typed);
    size_t distance = edit_distance(typed, name);
    bool is_abbreviation = length >= 3 && !strncmp(typed, name, length);
    if (distance > length / 3 && !is_abbreviation) return;
    if (nearest->name[0] && distance >= nearest->distance) return;
    nearest->distance = distance;
    snprintf(nearest->name, sizeof nearest->name, "%s", candidate);
}
