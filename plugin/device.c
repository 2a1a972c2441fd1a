/* The plug-in's entry point, its registry and its one device.
 *
 * The device calls itself a GPU, but its buffers are ggml's own CPU buffers. llama.cpp then hands over whole graphs,
 * leaves the weights mapped and unrepacked, and keeps its cache in plain memory. */
#include <string.h>

#include "backend.h"
#include "capture.h"

static const char *device_name(Device *device) { return BACKEND_NAME; }
static const char *description(Device *device) { return "OpenVINO, through Decant"; }
static int32_t type(Device *device) { return DEVICE_GPU; }
static HostBufferType *buffer_type(Device *device) { return host.backend_cpu_buffer_type(); }
static bool supports_buffer_type(Device *device, HostBufferType *other) { return host.backend_buft_is_host(other); }

static void memory(Device *device, size_t *free_bytes, size_t *total_bytes) {
    host.cpu->memory(host.cpu, free_bytes, total_bytes);
}

static void properties(Device *device, DeviceProperties *out) {
    *out = (DeviceProperties){
        .name = device_name(device), .description = description(device), .type = type(device), .mapping = true};
    memory(device, &out->free_memory, &out->total_memory);
}

static bool supports_op(Device *device, const HostTensor *node) {
    if (fallback_is_on()) return host.cpu->supports_op(host.cpu, node);
    if (!does_work(node)) return true;
    decant_error ignored;
    return can_capture(node, weights_are_packed(), &ignored);
}

static Registry registry;
static Device only_device = {.name = device_name,
                             .description = description,
                             .memory = memory,
                             .type = type,
                             .properties = properties,
                             .create_backend = backend_create,
                             .buffer_type = buffer_type,
                             .supports_op = supports_op,
                             .supports_buffer_type = supports_buffer_type,
                             .registry = &registry};

static const char *registry_name(Registry *self) { return BACKEND_NAME; }
static size_t device_count(Registry *self) { return 1; }
static Device *device_at(Registry *self, size_t index) { return &only_device; }

static Function function(Registry *self, const char *name) {
    if (!strcmp(name, SET_THREADS)) return (Function)backend_set_threads;
    if (!strcmp(name, SET_ABORT_CALLBACK)) return (Function)backend_set_abort_callback;
    return NULL;
}

DECANT_API Registry *ggml_backend_init(void);

Registry *ggml_backend_init(void) {
    if (!host_attach(__builtin_return_address(0))) return NULL;
    registry = (Registry){.api_version = host.cpu->registry->api_version,
                          .name = registry_name,
                          .device_count = device_count,
                          .device = device_at,
                          .function = function};
    return &registry;
}
