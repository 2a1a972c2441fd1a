/* Sharing a matmul among threads. */
#ifndef OPS_WEIGHT_PRODUCT_H
#define OPS_WEIGHT_PRODUCT_H

#include "ops/team.h"
#include "ops/weight/matmul.h"

void products_run(const Kernels *kernels, const Team *team, const Product *products, size_t count, Rows x,
                  size_t tokens, void *scratch);

#endif
