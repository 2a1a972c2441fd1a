/* The ggml that loaded us, and what it can tell about a tensor. */
#ifndef PLUGIN_HOST_H
#define PLUGIN_HOST_H

#include "abi.h"

/* Each is ggml_<name>. */
#define HOST_FUNCTIONS(X)                                                                  \
    X(const char *, version, (void))                                                       \
    X(void, log_internal, (int32_t level, const char *format, ...))                        \
    X(const char *, op_desc, (const HostTensor *))                                         \
    X(size_t, nbytes, (const HostTensor *))                                                \
    X(int64_t, nelements, (const HostTensor *))                                            \
    X(size_t, type_size, (int32_t))                                                        \
    X(bool, is_quantized, (int32_t))                                                       \
    X(bool, is_contiguous, (const HostTensor *))                                           \
    X(bool, is_empty, (const HostTensor *))                                                \
    X(HostContext *, init, (ContextParams))                                                \
    X(void, free, (HostContext *))                                                         \
    X(size_t, graph_overhead_custom, (size_t nodes, bool gradients))                       \
    X(HostGraph *, new_graph_custom, (HostContext *, size_t nodes, bool gradients))        \
    X(void, graph_add_node, (HostGraph *, HostTensor *))                                   \
    X(HostTensor *, new_tensor_1d, (HostContext *, int32_t type, int64_t length))          \
    X(HostTensor *, view_1d, (HostContext *, HostTensor *, int64_t length, size_t offset)) \
    X(HostTensor *, scale, (HostContext *, HostTensor *, float))                           \
    X(HostTensor *, add, (HostContext *, HostTensor *, HostTensor *))                      \
    X(void, set_input, (HostTensor *))                                                     \
    X(void, set_output, (HostTensor *))                                                    \
    X(void *, get_data, (const HostTensor *))                                              \
    X(const char *, get_name, (const HostTensor *))                                        \
    X(void, build_forward_expand, (HostGraph *, HostTensor *))                             \
    X(int32_t, backend_buffer_get_usage, (HostBuffer *))                                   \
    X(bool, backend_buft_is_host, (HostBufferType *))                                      \
    X(HostBufferType *, backend_cpu_buffer_type, (void))                                   \
    X(Device *, backend_dev_by_type, (int32_t))                                            \
    X(const char *, backend_dev_name, (Device *))                                          \
    X(void, backend_dev_memory, (Device *, size_t * free_bytes, size_t * total_bytes))     \
    X(void, backend_dev_get_props, (Device *, DeviceProperties *))                         \
    X(Registry *, backend_dev_backend_reg, (Device *))                                     \
    X(Backend *, backend_dev_init, (Device *, const char *params))                         \
    X(void, backend_free, (Backend *))                                                     \
    X(int32_t, backend_graph_compute, (Backend *, HostGraph *))

typedef struct {
#define X(result, name, arguments) result(*name) arguments; /* NOLINT(bugprone-macro-parentheses) */
    HOST_FUNCTIONS(X)
#undef X
    Device *cpu;
} Host;

/* Set once, when the plug-in is loaded. */
extern Host host;

/* `caller` is any address in ggml's registry library. False, after a line in the log, if we cannot serve this ggml. */
bool host_attach(void *caller);

#define host_log(level, format, ...) host.log_internal(level, "decant: " format "\n", __VA_ARGS__)

bool out_of_memory(void); /* says so, and gives false */

bool is_weight(const HostTensor *tensor);
bool is_op(const HostTensor *tensor, const char *name);
bool is_view(const HostTensor *tensor); /* it only looks at its source another way */

float float_param(const HostTensor *node, size_t index);

/* Whether a node is the last of a LoRA adapter's scale * B(Ax). Its parameter 0 may change with each request. */
bool is_adapter_scale(const HostTensor *node);

/* Whether the CPU backend would do any work for a node. */
bool does_work(const HostTensor *node);

static inline const HostTensor *root_of(const HostTensor *tensor) { return tensor->owner ? tensor->owner : tensor; }

/* How often a tensor is a source, in all of the graph that this one may be a part of. */
int32_t count_readers(const HostGraph *graph, const HostTensor *tensor);

/* An evaluation callback makes the scheduler send a few nodes at a time. */
static inline bool is_piece(const HostGraph *graph) { return !graph->capacity && !graph->id; }

#endif
