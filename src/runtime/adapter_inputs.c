#include "runtime/adapter_inputs.h"

void adapter_inputs_init(AdapterInputs *adapters, const Compiled *compiled, const Runtime *runtime, size_t count) {
    assert(count <= MOST_ADAPTERS);
    adapters->runtime = runtime;
    adapters->count = count;
    for (size_t i = 0; i < count; i++)
        adapters->inputs[i] = compiled_input(compiled, adapter_scales_input(i).text);
}

void adapter_inputs_free(AdapterInputs *adapters) { free(adapters->values.at); }

static void write_scales(const Runtime *runtime, const Batch *batch, size_t adapter, float *out) {
    for (const Segment *segment = batch->segments; segment < batch->segments + batch->count; segment++) {
        float scale = runtime_sequence(runtime, segment->sequence)->adapter_scales.of[adapter];
        for (size_t i = 0; i < segment->count; i++)
            *out++ = scale;
    }
}

bool adapter_inputs_bind(AdapterInputs *adapters, const Compiled *compiled, const Batch *batch, Error *err) {
    size_t tokens = 0;
    for (size_t i = 0; i < batch->count; i++)
        tokens += batch->segments[i].count;
    if (!vec_reserve(&adapters->values, adapters->count * tokens, err)) return false;
    for (size_t i = 0; i < adapters->count; i++) {
        float *values = adapters->values.at + i * tokens;
        write_scales(adapters->runtime, batch, i, values);
        if (!compiled_bind_list(compiled, adapters->inputs[i], values, tokens, err)) return false;
    }
    return true;
}
