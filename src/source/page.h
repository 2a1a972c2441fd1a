/* Paging: turning a model's graph into one that takes ragged batches, and keeps its sequences in a cache of blocks. */
#ifndef SOURCE_PAGE_H
#define SOURCE_PAGE_H

#include "cache/batch.h"
#include "ops/paged/op.h"
#include "source/graph.h"

/* What a node of the op PAGED has in place of parameters. Its inputs are the op's operands. */
typedef struct PagedNode {
    PagedOp op;
    const char *store, *value_store; /* the names of those inputs, or NULL */
    const char *segments;            /* that of its own table of segments, or NULL */
    size_t group;                    /* of an attention's stores */
} PagedNode;

typedef struct {
    const Type *keys, *values; /* NULL for the type that the graph gives its cache */
    bool exact;                /* attention computes in f32 even on quantized rows */
} CacheTypes;

/* Puts a paged op in place of each attention and each recurrent layer, and adds their stores to an empty layout, which
 * borrows their names. The graph's masks, caches and states are then unread. It goes by roles and by the forms that
 * llama.cpp gives those layers, and refuses any other. */
bool source_page(Source *source, CacheTypes types, CacheLayout *layout, Error *err);

/* The same for an encoder of images, which keeps nothing. A token sees its whole segment. Where an attention has a
 * mask, that mask's blocks are its segments, and their table is an input with this after the mask's name. */
#define SEGMENTS_SUFFIX ".begins"
bool source_page_encoder(Source *source, bool exact, Error *err);

#endif
