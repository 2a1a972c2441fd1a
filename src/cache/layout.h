/* What a model keeps for its sequences, and how much memory that takes. */
#ifndef CACHE_LAYOUT_H
#define CACHE_LAYOUT_H

#include "base/memory.h"
#include "ops/attention/mask_rule.h"

enum {
    MOST_GROUPS = 4,
    CHUNK_TOKENS = 512, /* the most that a decoder takes in one step, which bounds the memory of activations */
    MOST_UNDOABLE = 32  /* tokens of one segment */
};

/* A sequence keeps one checkpoint of each kind. */
typedef enum {
    CHECKPOINT_BRANCH, /* where its prompt parts from another's */
    CHECKPOINT_TURN,   /* near the end of its prompt */
    CHECKPOINT_KINDS
} CheckpointKind;

/* One input of the compiled model: a layer's keys, its values, or its state. */
typedef struct {
    const char *name; /* borrowed */
    size_t entry_bytes;
} Store;

/* Stores whose entries are taken and released together. An entry is a block of BLOCK_TOKENS cells, or a state's slot.
 */
typedef struct {
    VEC(Store) stores;
    size_t entry_bytes; /* in all of them */
    MaskRule rule;      /* of the layers that read those blocks */
} PoolLayout;

/* It starts out zeroed, and always needs freeing. */
typedef struct {
    PoolLayout groups[MOST_GROUPS];
    size_t group_count;
    PoolLayout states;
    bool has_snapshots; /* the recurrent ops can give the state after each undoable token */
    bool is_opaque;     /* OpenVINO holds it all: one sequence, which can only start anew */
} CacheLayout;

void cache_layout_free(CacheLayout *layout);

/* The number of the group for that rule, which is added if there is none. */
size_t cache_layout_group(CacheLayout *layout, MaskRule rule, Error *err);
bool pool_layout_add(PoolLayout *pool, Store store, Error *err);

/* Whether a sequence forgets what it would need to go back, so that checkpoints are of use. */
bool cache_layout_forgets(const CacheLayout *layout);

/* Whether a sequence can go back over undoable tokens. */
bool cache_layout_can_undo(const CacheLayout *layout);

/* The most that so many sequences take for so many tokens in all, with checkpoints but no undoable tokens. It also
 * bounds what they take more when they grow by those tokens. */
size_t cache_bytes_for(const CacheLayout *layout, size_t tokens, size_t sequences);

/* What one sequence takes with just the checkpoint of its turn. */
size_t cache_bytes_of_chat(const CacheLayout *layout, size_t tokens);

#endif
