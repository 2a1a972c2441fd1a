/* The two ways through a matmul: dots for few tokens, and tiles for many. */
#ifndef OPS_WEIGHT_MATMUL_PATHS_H
#define OPS_WEIGHT_MATMUL_PATHS_H

#include "ops/weight/matmul.h"

static inline bool uses_int8(const Product *product) { return product->weights.type->bits && !product->exact; }
static inline size_t padded_for_tiles(size_t tokens) { return round_up(tokens, TILE_TOKENS); }

/* Each puts one token's row into the scratch memory, as [piece of the row][token]. */
void prepare_for_dots(const Matmul *job, size_t token, size_t begin, size_t end); /* only those columns */
void prepare_for_tiles(const Matmul *job, size_t token);

/* Each computes rows `begin` to `end` - 1 of a product, for every token. */
void multiply_by_dots(const Matmul *job, const Product *product, size_t begin, size_t end);
void multiply_by_tiles(const Matmul *job, const Product *product, size_t begin, size_t end);

#endif
