/* What the loops of dots.h share: going through the rows of a matrix. Include it after a vectors_*.h.
 *
 * One token takes the rows one by one, which memory serves best. Several take four at a time, so that each token's
 * activations are loaded once for the four. Neighbouring rows would then be read out of order, which costs a seventh of
 * the bandwidth. So the matrix is cut into four streams, and a group has one row from each. */
#ifndef KERNELS_DOT_ROWS_H
#define KERNELS_DOT_ROWS_H

#include "kernels/vectors.h"

enum {
    MOST_STREAMS = 4,
    BYTES_IN_FLIGHT = 6144 /* that all the streams together prefetch */
};

typedef struct {
    size_t count, tokens;
    const char *rows[MOST_STREAMS]; /* past the matrix's end, its last row stands in */
    Floats (*sums)[MOST_STREAMS];   /* of each token, still to be added across their lanes */
} RowGroup;

/* Goes with reading so many bytes of a row. The hardware's own prefetching stops at each page. */
INLINE void prefetch_ahead(const RowGroup *group, const char *from, size_t bytes) {
    UNROLLED
    for (size_t at = 0; at < bytes; at += 64) {
        __builtin_prefetch(from + BYTES_IN_FLIGHT / group->count + at);
    }
}

/* Adds the group's whole rows to its sums. */
typedef void GroupPass(const DotJob *job, const RowGroup *group);

/* Leaves the sums at zero. */
INLINE void store_results(const DotJob *job, const RowGroup *group, const size_t rows[MOST_STREAMS]) {
    for (size_t t = 0; t < group->tokens; t++) {
        Four results = sum_each(group->sums[t]);
        UNROLLED
        for (size_t r = 0; r < group->count; r++) {
            job->out[t * job->out_stride + rows[r]] = results[r];
            group->sums[t][r] = splat(0);
        }
    }
}

INLINE void run_streams(GroupPass *pass, const DotJob *job, RowGroup group) {
    size_t row_bytes = type_bytes(job->weights.type, job->weights.width);
    size_t stream_rows = divide_up(job->weights.height, group.count);
    for (size_t i = 0; i < stream_rows; i++) {
        size_t rows[MOST_STREAMS];
        UNROLLED
        for (size_t r = 0; r < group.count; r++) {
            rows[r] = MIN(r * stream_rows + i, job->weights.height - 1);
            group.rows[r] = (const char *)job->weights.data + rows[r] * row_bytes;
        }
        pass(job, &group);
        store_results(job, &group, rows);
    }
}

/* The copy of the job keeps the compiler from reading its fields again after each store. */
INLINE void for_each_group(GroupPass *pass, DotJob job) {
    assert(job.tokens <= FEW_TOKENS);
    if (job.tokens == 1) {
        Floats sums[1][MOST_STREAMS] = {0};
        run_streams(pass, &job, (RowGroup){.count = 1, .tokens = 1, .sums = sums});
    } else {
        Floats sums[FEW_TOKENS][MOST_STREAMS];
        memset(sums, 0, job.tokens * sizeof *sums);
        run_streams(pass, &job, (RowGroup){.count = MOST_STREAMS, .tokens = job.tokens, .sums = sums});
    }
}

#endif
