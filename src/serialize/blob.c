/* Making a constant's bytes, on all threads. */
#include "ops/team.h"
#include "serialize/xml.h"

enum { GRAIN_WEIGHTS = 128 << 10 };

typedef struct {
    const Blob *blob;
    const Kernels *kernels;
    size_t first_row;
    char *out;
} BlobJob;

static void make_rows(const void *context, size_t begin, size_t end) {
    const BlobJob *job = context;
    for (size_t row = begin; row < end; row++)
        job->blob->make(job->kernels, job->blob, job->first_row + row, job->out + row * blob_row_bytes(job->blob));
}

void blob_make(const Blob *blob, const Kernels *kernels, int threads, size_t at, size_t size, void *out) {
    Team team = team_of_new_threads(threads);
    size_t row_bytes = blob_row_bytes(blob);
    assert(blob->make && at % row_bytes == 0 && size % row_bytes == 0);
    size_t row_weights = blob->source.width * blob->source.height / blob_rows(blob);
    BlobJob job = {.blob = blob, .kernels = kernels, .first_row = at / row_bytes, .out = out};
    parallel_for(&team, size / row_bytes, GRAIN_WEIGHTS / row_weights, make_rows, &job);
}
