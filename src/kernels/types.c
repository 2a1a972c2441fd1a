#include "kernels/types.h"

static const Type types[TYPE_LIMIT] = {
#define FLOAT(name, number, bytes, stem) [number] = {#name, TYPE_##name, 1, bytes, .is_weight = true},
#define QUANT(name, number, weights, bytes, stem, bits, group, offset) \
    [number] = {#name, TYPE_##name, weights, bytes, true, bits, MIN(group, RUN), group, offset},
#define OTHER(name, number, weights, bytes) [number] = {#name, TYPE_##name, weights, bytes, .is_weight = false},
#include "kernels/types.def"
};

const Type *type_of(int64_t number) {
    return number >= 0 && number < TYPE_LIMIT && types[number].name ? &types[number] : NULL;
}

const Type *weight_type_at(size_t index) {
    for (size_t i = 0; i < COUNT(types); i++)
        if (types[i].is_weight && index-- == 0) return &types[i];
    return NULL;
}
