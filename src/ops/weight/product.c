#include "ops/weight/product.h"

enum { GRAIN_WORK = 32 << 10 }; /* multiplications that are worth handing to another thread */

void products_run(const Kernels *kernels, const Team *team, const Product *products, size_t count, Rows x,
                  size_t tokens, void *scratch) {
    Matmul job = matmul_plan(kernels, products, count, x, tokens, scratch);
    if (job.rows_to_prepare) parallel_for(team, job.rows_to_prepare, GRAIN_WORK / job.width, matmul_prepare, &job);
    parallel_for(team, job.panels, GRAIN_WORK / (PANEL_ROWS * job.width * tokens), matmul_multiply, &job);
}
