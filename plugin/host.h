/* The ggml that loaded us, and what it can tell about a tensor. */
#ifndef PLUGIN_HOST_H
#define PLUGIN_HOST_H

#include "abi.h"

/* Each is ggml_<name>. */
#define HOST_FUNCTIONS(X)                                                           \
    X(const char *, version, (void))                                                \
    X(void, log_internal, (int32_t level, const char *format, ...))                 \
    X(const char *, op_desc, (const Tensor *))                                      \
    X(size_t, nbytes, (const Tensor *))                                             \
    X(size_t, type_size, (int32_t))                                                 \
    X(bool, is_quantized, (int32_t))                                                \
    X(bool, is_contiguous, (const Tensor *))                                        \
    X(bool, is_empty, (const Tensor *))                                             \
    X(HostContext *, init, (ContextParams))                                         \
    X(void, free, (HostContext *))                                                  \
    X(size_t, graph_overhead_custom, (size_t nodes, bool gradients))                \
    X(HostGraph *, new_graph_custom, (HostContext *, size_t nodes, bool gradients)) \
    X(void, graph_add_node, (HostGraph *, Tensor *))                                \
    X(int, graph_n_nodes, (HostGraph *))                                            \
    X(Tensor **, graph_nodes, (HostGraph *))                                        \
    X(int32_t, backend_buffer_get_usage, (HostBuffer *))                            \
    X(bool, backend_buft_is_host, (HostBufferType *))                               \
    X(HostBufferType *, backend_cpu_buffer_type, (void))                            \
    X(Device *, backend_dev_by_type, (int32_t))                                     \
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

bool is_op(const Tensor *tensor, const char *name);
bool is_view(const Tensor *tensor); /* it only looks at its source another way */

/* Whether the CPU backend would do any work for a node. */
bool does_work(const Tensor *node);

static inline const Tensor *root_of(const Tensor *tensor) { return tensor->owner ? tensor->owner : tensor; }

#endif
