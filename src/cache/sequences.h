/* The inside of a cache. */
#ifndef CACHE_SEQUENCES_H
#define CACHE_SEQUENCES_H

#include "cache/cache.h"

enum {
    NO_BLOCK = -1,
    FIRST_UNDO = CHECKPOINT_KINDS, /* among a sequence's checkpoints */
    ZERO_SLOT = 0 /* the state before any token. The cache holds it, so it is always shared and never written */
};

typedef struct {
    size_t length; /* 0 for none */
    Entry slot;
} Checkpoint;

typedef struct {
    bool exists;
    size_t length;
    EntryList blocks[MOST_GROUPS];
    Entry slot;
    Entry next_slot; /* between a reservation and its commit */

    /* One of each kind, and then one for each undoable token of the last step. */
    Checkpoint checkpoints[FIRST_UNDO + MOST_UNDOABLE];
} CachedSequence;

struct Cache {
    const CacheLayout *layout;
    size_t limit;
    Pool blocks[MOST_GROUPS], states;
    VEC(CachedSequence) sequences;
    BlockTables tables;
};

static inline CachedSequence *cached_sequence(const Cache *cache, SequenceId id) {
    assert(id >= 0 && (size_t)id < cache->sequences.count && cache->sequences.at[id].exists);
    return &cache->sequences.at[id];
}

/* Takes over a reference to the slot. */
void set_checkpoint(Cache *cache, Checkpoint *checkpoint, Checkpoint value);

/* Releases the blocks that lie behind the windows of the sequence's end and of all its checkpoints. */
void release_unseen_blocks(Cache *cache, CachedSequence *sequence);

#endif
