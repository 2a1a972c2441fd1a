#include "kernels/types.h"

static const Type types[TYPE_LIMIT] = {
#define BLOCKS(type, weights, bytes) \
    .name = #type, .id = TYPE_##type, .block_weights = (weights), .block_bytes = (bytes)
#define FLOAT(type, number, bytes, stem) [number] = {BLOCKS(type, 1, bytes), .is_weight = true},
#define QUANT(type, number, weights, bytes, stem, code_bits, group_weights, offset) \
    [number] = {BLOCKS(type, weights, bytes),                                       \
                .is_weight = true,                                                  \
                .bits = (code_bits),                                                \
                .group = MIN(group_weights, RUN),                                   \
                .stored_group = (group_weights),                                    \
                .has_min = (offset) == WITH_MIN},
#define OTHER(type, number, weights, bytes) [number] = {BLOCKS(type, weights, bytes), .is_weight = false},
#include "kernels/types.def"
};

const Type *type_of(int64_t number) {
    if (number < 0 || number >= TYPE_LIMIT) return NULL;
    return types[number].name ? &types[number] : NULL;
}

const Type *weight_type_at(size_t index) {
    for (size_t i = 0; i < COUNT(types); i++) {
        if (!types[i].is_weight) continue;
        if (index == 0) return &types[i];
        index--;
    }
    return NULL;
}
