/* What a ggml backend must know of ggml's memory layouts. The plug-in uses none of ggml's headers or libraries, so that
 * one binary serves whichever llama.cpp loads it. probe.c checks that they hold before any is used. */
#ifndef PLUGIN_ABI_H
#define PLUGIN_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { AXES = 4, MAX_SOURCES = 10, PARAM_WORDS = 16 };
enum { FLAG_INPUT = 1, FLAG_OUTPUT = 2, FLAG_COMPUTE = 16 };
enum { STATUS_FAILED = -1, STATUS_SUCCESS = 0, STATUS_ABORTED = 1 };
enum { DEVICE_CPU = 0, DEVICE_GPU = 1 };
enum { USAGE_WEIGHTS = 1 };
enum { LOG_INFO = 2, LOG_WARNING = 3, LOG_ERROR = 4 };

typedef struct HostBuffer HostBuffer;
typedef struct HostBufferType HostBufferType;
typedef struct HostContext HostContext;

typedef struct HostTensor {
    int32_t type;
    HostBuffer *buffer;
    int64_t shape[AXES];
    size_t strides[AXES];
    int32_t op, params[PARAM_WORDS], flags;
    struct HostTensor *sources[MAX_SOURCES];
    struct HostTensor *owner; /* of the memory, if this is a view or works in place */
    size_t offset;            /* in that memory */
    void *data;
    char name[64];
} HostTensor;

/* A part of a graph shares the whole one's hash table. */
typedef struct {
    int capacity, node_count, leaf_count; /* a part has no capacity */
    HostTensor **nodes;
    void *unused[3];
    int32_t *readers; /* for each slot */
    size_t slot_count;
    uint32_t *taken; /* a bit for each slot */
    HostTensor **slots;
    int32_t order;
    uint64_t id; /* new whenever the scheduler lays a graph out; or 0 */
} HostGraph;

typedef struct {
    size_t bytes;
    void *memory;
    bool no_data;
} ContextParams;

typedef struct Registry Registry;
typedef struct Device Device;
typedef struct Backend Backend;
typedef void (*Function)(void);
typedef bool AbortCallback(void *data);

struct Registry {
    int api_version;
    const char *(*name)(Registry *);
    size_t (*device_count)(Registry *);
    Device *(*device)(Registry *, size_t index);
    Function (*function)(Registry *, const char *name);
    void *context;
};

typedef struct {
    const char *name, *description;
    size_t free_memory, total_memory;
    int32_t type;
    const char *id;
    bool asynchronous, host_buffers, buffers_from_pointers, events, mapping;
} DeviceProperties;

struct Device {
    const char *(*name)(Device *);
    const char *(*description)(Device *);
    void (*memory)(Device *, size_t *free_bytes, size_t *total_bytes);
    int32_t (*type)(Device *);
    void (*properties)(Device *, DeviceProperties *);
    Backend *(*create_backend)(Device *, const char *params);
    HostBufferType *(*buffer_type)(Device *);
    Function unused_7_8[2];
    bool (*supports_op)(Device *, const HostTensor *);
    bool (*supports_buffer_type)(Device *, HostBufferType *);
    Function unused_11_14[4];
    Registry *registry;
    void *context;
};

struct Backend {
    const uint8_t (*guid)[16];
    const char *(*name)(Backend *);
    void (*destroy)(Backend *);
    Function unused_2_11[10];
    int32_t (*compute)(Backend *, HostGraph *);
    Function unused_13_14[2];
    void (*optimize)(Backend *, HostGraph *);
    Device *device;
    void *context;
};

#endif
