/* How strongly each of a model's LoRA adapters acts. All tokens of a sequence have the same scales. */
#ifndef RUNTIME_ADAPTER_SCALES_H
#define RUNTIME_ADAPTER_SCALES_H

#include "arch/arch.h"

/* Zero past the last adapter. */
typedef struct {
    float of[MOST_ADAPTERS];
} AdapterScales;

static inline bool same_adapter_scales(const AdapterScales *a, const AdapterScales *b) {
    for (size_t i = 0; i < MOST_ADAPTERS; i++) {
        if (a->of[i] != b->of[i]) return false;
    }
    return true;
}

#endif
