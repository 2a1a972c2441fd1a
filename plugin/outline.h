/* A live graph, parted into what stays the same from call to call and the numbers that may not. */
#ifndef PLUGIN_OUTLINE_H
#define PLUGIN_OUTLINE_H

#include "host.h"

/* Each tensor has so many numbers, in this order. Strides and the offset count elements, or blocks of them. */
enum { AT_SHAPE = 0, AT_STRIDES = AXES, AT_OFFSET = 2 * AXES, NUMBERS };

static inline bool is_length(size_t number) { return number % NUMBERS < AT_STRIDES; }

typedef struct {
    HostTensor **tensors; /* the nodes in their order, and then what they read from elsewhere */
    size_t count, node_count;
    int32_t *readers; /* of each node, in all of the graph that this one is a part of */
    int64_t *numbers;
    uint64_t key; /* of all else: ops, types, edges, parameters and weights, but no other address */

    uint32_t *slots; /* a hash table of places in `tensors`, from 1 */
    size_t capacity;
} Outline;

/* Each gives false if there is no memory. An outline always needs freeing. A callback that watches the last node of
 * a graph is one more reader of that node's sources. */
bool outline_graph(Outline *outline, const HostGraph *graph, bool is_watched);
bool outline_node(Outline *outline, const HostTensor *node);
void outline_free(Outline *outline);

size_t place_of(const Outline *outline, const HostTensor *tensor);

#endif
