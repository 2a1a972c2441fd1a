#include "serialize/finite_weights.h"

#include <stdatomic.h>

#include "kernels/finite.h"
#include "ops/team.h"
#include "ops/weight/matmul.h"

enum { GRAIN_WEIGHTS = 1 << 20 };

static bool floats_are_finite(const Kernels *kernels, const Matrix *matrix, size_t row) {
    bool is_bias = strstr(matrix->name, ".bias"); /* where minus infinity rules a token or an expert out */
    for (size_t at = 0; at < matrix->width; at += SPAN) {
        float values[SPAN];
        size_t length = MIN(matrix->width - at, SPAN);
        expand_weights(kernels, matrix->type, matrix_at(matrix, row, at), length, values);
        if (is_bias) {
            for (size_t i = 0; i < length; i++)
                if (values[i] == -INFINITY) values[i] = 0;
        }
        if (!all_finite(values, length)) return false;
    }
    return true;
}

/* Scales lie too far apart for the CPU to fetch them early by itself. */
static void prefetch_row(const Matrix *matrix, size_t row) {
    if (row >= matrix->height) return;
    size_t bytes = type_bytes(matrix->type, matrix->width);
    for (size_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch(matrix_at(matrix, row, 0) + at);
}

typedef struct {
    const Matrix *matrix;
    const Kernels *kernels;
    size_t first_row;
    atomic_bool *is_damaged;
} FiniteCheck;

static void check_rows(const void *context, size_t begin, size_t end) {
    const FiniteCheck *check = context;
    const Matrix *matrix = check->matrix;
    for (size_t row = check->first_row + begin; row < check->first_row + end; row++) {
        prefetch_row(matrix, row + 1);
        bool is_finite = matrix->type->bits ? scales_are_finite(matrix->type, matrix_at(matrix, row, 0), matrix->width)
                                            : floats_are_finite(check->kernels, matrix, row);
        if (!is_finite) atomic_store(check->is_damaged, true);
    }
}

bool check_finite(const Blob *blob, const Kernels *kernels, int threads, size_t at, size_t size, Error *err) {
    const Matrix *matrix = &blob->source;
    size_t row_bytes = blob->size / matrix->height;
    atomic_bool is_damaged = false;
    FiniteCheck check = {.matrix = matrix, .kernels = kernels, .first_row = at / row_bytes, .is_damaged = &is_damaged};
    Team team = team_of_new_threads(threads);
    parallel_for(&team, (at + size) / row_bytes - check.first_row, GRAIN_WEIGHTS / matrix->width, check_rows, &check);
    if (!is_damaged) return true;
    return fail(err, DECANT_BAD_INPUT,
                "tensor %s is damaged: it has a %s that is not finite (NaN or infinite); download or make the weights "
                "again",
                matrix->name, matrix->type->bits ? "scale" : "value");
}
