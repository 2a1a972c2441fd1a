#include "probe.h"

#include <dlfcn.h>
#include <stdalign.h>
#include <string.h>

/* ---- Tables of functions ---- */

/* A slot that we fill, and the function of ggml's that does little but call it. */
typedef struct {
    const char *wrapper;
    size_t offset;
} Slot;

static const Slot registry_slots[] = {
    {"ggml_backend_reg_name", offsetof(Registry, name)},
    {"ggml_backend_reg_dev_count", offsetof(Registry, device_count)},
    {"ggml_backend_reg_dev_get", offsetof(Registry, device)},
    {"ggml_backend_reg_get_proc_address", offsetof(Registry, function)},
    {0},
};

static const Slot device_slots[] = {
    {"ggml_backend_dev_name", offsetof(Device, name)},
    {"ggml_backend_dev_description", offsetof(Device, description)},
    {"ggml_backend_dev_memory", offsetof(Device, memory)},
    {"ggml_backend_dev_type", offsetof(Device, type)},
    {"ggml_backend_dev_get_props", offsetof(Device, properties)},
    {"ggml_backend_dev_init", offsetof(Device, create_backend)},
    {"ggml_backend_dev_buffer_type", offsetof(Device, buffer_type)},
    {"ggml_backend_dev_supports_op", offsetof(Device, supports_op)},
    {"ggml_backend_dev_supports_buft", offsetof(Device, supports_buffer_type)},
    {0},
};

/* `optimize` has no wrapper. It is the last slot, so the table's length vouches for it. */
static const Slot backend_slots[] = {
    {"ggml_backend_name", offsetof(Backend, name)},
    {"ggml_backend_free", offsetof(Backend, destroy)},
    {"ggml_backend_graph_compute", offsetof(Backend, compute)},
    {0},
};

/* Stands for a registry, a device or a backend. Every word is a function that is safe to call with any arguments, and
 * there are more of them than any table has. */
typedef struct {
    intptr_t (*words[64])(void *self);
    bool was_hit;
} Decoy;

static intptr_t miss(void *self) { return 0; }

static intptr_t hit(void *self) {
    ((Decoy *)self)->was_hit = true;
    return 0;
}

static bool wrapper_calls(void *library, const Slot *slot) {
    void (*wrapper)(Decoy *, void *, void *);
    void *symbol = dlsym(library, slot->wrapper);
    if (!symbol) return false;
    memcpy(&wrapper, &symbol, sizeof symbol);

    Decoy decoy = {0};
    size_t word_size = sizeof *decoy.words;
    for (size_t i = 0; i < sizeof decoy.words / word_size; i++) {
        decoy.words[i] = i == slot->offset / word_size ? hit : miss;
    }
    max_align_t scratch[32] = {0}; /* for what a wrapper reads or clears */
    wrapper(&decoy, scratch, scratch);
    return decoy.was_hit;
}

static bool slots_match(void *library, const Slot *slots) {
    for (const Slot *slot = slots; slot->wrapper; slot++) {
        if (!wrapper_calls(library, slot)) return false;
    }
    return true;
}

/* The pointer that follows a table tells its length. The search goes upward, so as not to read past a shorter one. */
static bool first_holds_at(const void *object, const void *pointer, size_t offset) {
    for (size_t at = 0; at <= offset; at += sizeof pointer) {
        if (!memcmp((const char *)object + at, &pointer, sizeof pointer)) return at == offset;
    }
    return false;
}

static bool properties_match(void) {
    union {
        DeviceProperties ours;
        max_align_t room[32];
    } given = {0};
    host.backend_dev_get_props(host.cpu, &given.ours);
    size_t free_bytes, total_bytes;
    host.backend_dev_memory(host.cpu, &free_bytes, &total_bytes);
    const DeviceProperties *cpu = &given.ours;
    return cpu->name == host.backend_dev_name(host.cpu) && cpu->total_memory == total_bytes &&
           cpu->type == DEVICE_CPU && !cpu->asynchronous && !cpu->host_buffers && cpu->buffers_from_pointers;
}

static bool devices_match(void *library) {
    if (!first_holds_at(host.cpu, host.backend_dev_backend_reg(host.cpu), offsetof(Device, registry))) return false;
    if (!slots_match(library, device_slots)) return false;
    return properties_match();
}

static bool backends_match(void *library) {
    Backend *backend = host.backend_dev_init(host.cpu, NULL);
    if (!backend) return false;
    bool has_our_length = first_holds_at(backend, host.cpu, offsetof(Backend, device));
    host.backend_free(backend);
    if (!has_our_length) return false;
    return slots_match(library, backend_slots);
}

/* ---- Tensors and graphs ---- */

enum { F32 = 0, CAPACITY = 8 };

/* A small graph that the host builds in memory of ours, so that even a wrong layout is safe to read. */
typedef struct {
    alignas(64) char memory[16 << 10];
    HostTensor *leaf, *view, *scaled, *sum;
    HostGraph *graph;
} Specimen;

static void build(Specimen *s, HostContext *context) {
    s->graph = host.new_graph_custom(context, CAPACITY, false);
    s->leaf = host.new_tensor_1d(context, F32, 5);
    s->view = host.view_1d(context, s->leaf, 3, 2 * sizeof(float));
    s->scaled = host.scale(context, s->view, 2);
    s->sum = host.add(context, s->scaled, s->scaled);
    host.set_input(s->leaf);
    host.set_output(s->sum);
    host.build_forward_expand(s->graph, s->sum);
}

static bool tensors_match(const Specimen *s) {
    const HostTensor *leaf = s->leaf;
    const HostTensor *view = s->view;
    const HostTensor *scaled = s->scaled;
    const HostTensor *sum = s->sum;
    bool shapes = leaf->type == F32 && leaf->shape[0] == 5 && leaf->shape[AXES - 1] == 1 &&
                  leaf->strides[0] == sizeof(float) && leaf->strides[AXES - 1] == 5 * sizeof(float);
    bool ops = !leaf->op && sum->op && float_param(scaled, 0) == 2;
    bool sources = sum->sources[0] == scaled && sum->sources[1] == scaled && !sum->sources[2];
    bool flags = leaf->flags == FLAG_INPUT && sum->flags == (FLAG_OUTPUT | FLAG_COMPUTE);
    bool memory = view->owner == leaf && view->offset == 2 * sizeof(float) && view->data == host.get_data(view);
    return shapes && ops && sources && flags && memory && view->name == host.get_name(view);
}

static bool lies_in(const Specimen *s, const void *array, size_t bytes) {
    return bytes <= sizeof s->memory && (uintptr_t)array - (uintptr_t)s->memory <= sizeof s->memory - bytes;
}

/* The list of nodes comes right after the graph. That tells its size, and so that `id` is where we look for it. */
static bool graphs_match(const Specimen *s) {
    const HostGraph *graph = s->graph;
    if (graph->capacity != CAPACITY || graph->node_count != 3 || graph->id) return false;
    if ((const void *)graph->nodes != graph + 1 || graph->nodes[2] != s->sum) return false;
    size_t slots = graph->slot_count;
    if (slots > sizeof s->memory || !lies_in(s, graph->slots, slots * sizeof *graph->slots)) return false;
    if (!lies_in(s, graph->readers, slots * sizeof *graph->readers)) return false;
    if (!lies_in(s, graph->taken, (slots + 31) / 32 * sizeof *graph->taken)) return false;
    return count_readers(graph, s->scaled) == 2 && count_readers(graph, s->view) == 1 && !count_readers(graph, s->sum);
}

const char *probe_layouts(void *library) {
    if (!slots_match(library, registry_slots)) return "registries";
    if (!devices_match(library)) return "devices";
    if (!backends_match(library)) return "backends";

    Specimen specimen = {0};
    HostContext *context = host.init((ContextParams){.bytes = sizeof specimen.memory, .memory = specimen.memory});
    build(&specimen, context);
    host.free(context); /* which leaves our memory as it is */
    if (!tensors_match(&specimen)) return "tensors";
    if (!graphs_match(&specimen)) return "graphs";
    return NULL;
}
