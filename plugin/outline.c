#include "outline.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static uint32_t *slot_of(const Outline *outline, const HostTensor *tensor) {
    size_t i = (uintptr_t)tensor / 16 % outline->capacity;
    while (outline->slots[i] && outline->tensors[outline->slots[i] - 1] != tensor)
        i = (i + 1) % outline->capacity;
    return &outline->slots[i];
}

size_t place_of(const Outline *outline, const HostTensor *tensor) {
    uint32_t entry = *slot_of(outline, tensor);
    assert(entry != 0);
    return entry - 1;
}

/* Gives its place from 1, or 0 for none. */
static uint32_t enter(Outline *outline, const HostTensor *tensor) {
    if (!tensor) return 0;
    uint32_t *slot = slot_of(outline, tensor);
    if (*slot) return *slot;
    outline->tensors[outline->count] = (HostTensor *)tensor;
    outline->count++;
    *slot = (uint32_t)outline->count;
    return *slot;
}

static void mix(uint64_t *hash, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += sizeof *hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < sizeof word ? size - at : sizeof word);
        *hash = (*hash ^ word) * 0x9e3779b97f4a7c15;
        *hash ^= *hash >> 29;
    }
}

/* A view's parameters only repeat its offset, and an adapter's scale is bound at each call. */
static size_t first_fixed_param(const HostTensor *node) {
    if (node->owner && is_op(node, "VIEW")) return PARAM_WORDS;
    return is_adapter_scale(node) ? 1 : 0;
}

static void describe_node(Outline *outline, size_t place) {
    const HostTensor *node = outline->tensors[place];
    uint32_t edges[MAX_SOURCES];
    for (size_t i = 0; i < MAX_SOURCES; i++)
        edges[i] = enter(outline, node->sources[i]);
    mix(&outline->key, edges, sizeof edges);
    mix(&outline->key, (int32_t[]){node->op, outline->readers[place]}, 2 * sizeof(int32_t));
    size_t first = first_fixed_param(node);
    mix(&outline->key, node->params + first, (PARAM_WORDS - first) * sizeof *node->params);
}

/* Another model may come to lie at the same address, so a weight also counts by its first bytes. */
static void describe_tensor(Outline *outline, size_t place) {
    const HostTensor *tensor = outline->tensors[place];
    uint32_t owner = enter(outline, tensor->owner);
    bool has_own_gaps = !tensor->owner && !host.is_contiguous(tensor) && !host.is_empty(tensor);
    uint32_t facts[] = {(uint32_t)tensor->type, (uint32_t)tensor->flags, owner, has_own_gaps};
    mix(&outline->key, facts, sizeof facts);
    if (!is_weight(tensor) || !tensor->data) return;
    mix(&outline->key, &tensor->data, sizeof tensor->data);
    mix(&outline->key, tensor->shape, sizeof tensor->shape);
    mix(&outline->key, tensor->data, host.nbytes(tensor) < 64 ? host.nbytes(tensor) : 64);
}

static void measure(Outline *outline, size_t place) {
    const HostTensor *tensor = outline->tensors[place];
    int64_t *numbers = outline->numbers + place * NUMBERS;
    size_t unit = host.type_size(tensor->type);
    memcpy(numbers + AT_SHAPE, tensor->shape, sizeof tensor->shape);
    for (size_t i = AT_STRIDES; i < NUMBERS; i++) {
        size_t bytes = i == AT_OFFSET ? tensor->offset : tensor->strides[i - AT_STRIDES];
        numbers[i] = (int64_t)(bytes / unit);
        mix(&outline->key, &(size_t){bytes % unit}, sizeof(size_t));
    }
}

static bool start_outline(Outline *outline, size_t nodes) {
    size_t most = 1 + nodes * (MAX_SOURCES + 1) * 2; /* each may have an owner */
    *outline = (Outline){.tensors = calloc(most, sizeof(HostTensor *)),
                         .readers = calloc(nodes + 1, sizeof(int32_t)),
                         .slots = calloc(most + 1, sizeof(uint32_t)),
                         .capacity = most + 1};
    return outline->tensors && outline->readers && outline->slots;
}

/* The nodes have been entered. Describing them enters all that they read. */
static bool finish_outline(Outline *outline) {
    outline->node_count = outline->count;
    for (size_t i = 0; i < outline->node_count; i++)
        describe_node(outline, i);
    for (size_t i = 0; i < outline->count; i++)
        describe_tensor(outline, i);
    outline->numbers = calloc(outline->count * NUMBERS + 1, sizeof *outline->numbers);
    if (!outline->numbers) return false;
    for (size_t i = 0; i < outline->count; i++)
        measure(outline, i);
    return true;
}

static void add_reader_of_sources(Outline *outline, const HostTensor *node) {
    for (size_t i = 0; i < MAX_SOURCES; i++) {
        uint32_t entry = *slot_of(outline, node->sources[i]);
        if (entry) outline->readers[entry - 1]++;
    }
}

bool outline_graph(Outline *outline, const HostGraph *graph, bool is_watched) {
    if (!start_outline(outline, (size_t)graph->node_count)) return false;
    for (int i = 0; i < graph->node_count; i++) {
        const HostTensor *node = graph->nodes[i];
        if (!(node->flags & FLAG_COMPUTE)) continue;
        size_t place = enter(outline, node) - 1;
        outline->readers[place] = count_readers(graph, node);
    }
    if (is_watched && outline->count) add_reader_of_sources(outline, outline->tensors[outline->count - 1]);
    return finish_outline(outline);
}

bool outline_node(Outline *outline, const HostTensor *node) {
    if (!start_outline(outline, 1)) return false;
    enter(outline, node);
    return finish_outline(outline);
}

void outline_free(Outline *outline) {
    free(outline->tensors);
    free(outline->readers);
    free(outline->numbers);
    free(outline->slots);
}
