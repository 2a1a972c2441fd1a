/* Forking, rewinding and releasing the sequences of a cache. */
#include "cache/sequences.h"

/* ---- The cache ---- */

static size_t entries_within(size_t limit, const PoolLayout *pool) {
    if (!pool->entry_bytes) return 0;
    return MIN(limit / pool->entry_bytes, INT32_MAX / BLOCK_TOKENS);
}

/* Any pool may come to hold all of the limit. */
static bool reserve_pools(Cache *cache, Error *err) {
    const CacheLayout *layout = cache->layout;
    for (size_t i = 0; i < layout->group_count; i++) {
        const PoolLayout *group = &layout->groups[i];
        if (!pool_init(&cache->blocks[i], group, entries_within(cache->limit, group), err)) return false;
    }
    if (!pool_init(&cache->states, &layout->states, 1 + entries_within(cache->limit, &layout->states), err))
        return false;
    if (!pool_prepare(&cache->states, 1, err)) return false;
    pool_take(&cache->states); /* ZERO_SLOT */
    return true;
}

static bool add_first_sequence(Cache *cache, Error *err) {
    CachedSequence empty = {.exists = true, .slot = ZERO_SLOT};
    pool_retain(&cache->states, ZERO_SLOT);
    return vec_push(&cache->sequences, empty, err);
}

Cache *cache_create(const CacheLayout *layout, size_t limit, Error *err) {
    Cache *cache = heap_array(1, sizeof *cache, err);
    if (!cache) return NULL;
    cache->layout = layout;
    cache->limit = limit;
    if (reserve_pools(cache, err)) add_first_sequence(cache, err);
    if (!failed(err)) return cache;
    cache_destroy(cache);
    return NULL;
}

static void free_lists(CachedSequence *sequence) {
    for (size_t group = 0; group < MOST_GROUPS; group++)
        free(sequence->blocks[group].at);
    *sequence = (CachedSequence){0};
}

void cache_destroy(Cache *cache) {
    if (!cache) return;
    for (size_t i = 0; i < cache->sequences.count; i++)
        free_lists(&cache->sequences.at[i]);
    free(cache->sequences.at);
    for (size_t group = 0; group < MOST_GROUPS; group++) {
        pool_free(&cache->blocks[group]);
        free(cache->tables.blocks[group].at);
    }
    pool_free(&cache->states);
    free(cache->tables.past_lengths.at);
    free(cache->tables.token_begins.at);
    free(cache->tables.block_begins.at);
    free(cache->tables.slots.at);
    free(cache->tables.slot_begins.at);
    free(cache);
}

const CacheLayout *cache_layout(const Cache *cache) { return cache->layout; }
const Pool *cache_blocks(const Cache *cache, size_t group) { return &cache->blocks[group]; }
const Pool *cache_states(const Cache *cache) { return &cache->states; }
size_t cache_limit(const Cache *cache) { return cache->limit; }

/* Nothing is ever written to ZERO_SLOT, so it takes no memory. */
size_t cache_used_bytes(const Cache *cache) {
    size_t bytes = (pool_used_entries(&cache->states) - 1) * cache->layout->states.entry_bytes;
    for (size_t i = 0; i < cache->layout->group_count; i++)
        bytes += pool_used_entries(&cache->blocks[i]) * cache->layout->groups[i].entry_bytes;
    return bytes;
}

/* ---- Windows and checkpoints ---- */

typedef struct {
    size_t first, end;
} BlockRange;

/* The blocks that a sequence of that length needs to go on. */
static BlockRange blocks_needed(MaskRule rule, size_t length) {
    size_t first_cell = visible_cells(rule, length, length + 1).first;
    return (BlockRange){first_cell / BLOCK_TOKENS, divide_up(length, BLOCK_TOKENS)};
}

static bool a_checkpoint_needs(const CachedSequence *sequence, MaskRule rule, size_t block) {
    for (size_t i = 0; i < COUNT(sequence->checkpoints); i++) {
        if (!sequence->checkpoints[i].length) continue;
        BlockRange needed = blocks_needed(rule, sequence->checkpoints[i].length);
        if (block >= needed.first && block < needed.end) return true;
    }
    return false;
}

void release_unseen_blocks(Cache *cache, CachedSequence *sequence) {
    for (size_t group = 0; group < cache->layout->group_count; group++) {
        MaskRule rule = cache->layout->groups[group].rule;
        Entry *blocks = sequence->blocks[group].at;
        for (size_t i = blocks_needed(rule, sequence->length).first; i--;) {
            if (blocks[i] == NO_BLOCK || a_checkpoint_needs(sequence, rule, i)) continue;
            pool_release(&cache->blocks[group], blocks[i]);
            blocks[i] = NO_BLOCK;
        }
    }
}

static bool has_blocks_for(const Cache *cache, const CachedSequence *sequence, size_t length) {
    for (size_t group = 0; group < cache->layout->group_count; group++) {
        BlockRange needed = blocks_needed(cache->layout->groups[group].rule, length);
        for (size_t i = needed.first; i < needed.end; i++) {
            if (sequence->blocks[group].at[i] == NO_BLOCK) return false;
        }
    }
    return true;
}

void set_checkpoint(Cache *cache, Checkpoint *checkpoint, Checkpoint value) {
    if (checkpoint->length) pool_release(&cache->states, checkpoint->slot);
    *checkpoint = value;
}

static void drop_checkpoints_after(Cache *cache, CachedSequence *sequence, size_t length) {
    for (size_t i = 0; i < COUNT(sequence->checkpoints); i++) {
        if (sequence->checkpoints[i].length > length) set_checkpoint(cache, &sequence->checkpoints[i], (Checkpoint){0});
    }
}

void cache_checkpoint(Cache *cache, SequenceId id, CheckpointKind kind) {
    CachedSequence *sequence = cached_sequence(cache, id);
    if (!sequence->length) return;
    pool_retain(&cache->states, sequence->slot);
    set_checkpoint(cache, &sequence->checkpoints[kind], (Checkpoint){sequence->length, sequence->slot});
    release_unseen_blocks(cache, sequence);
}

void cache_drop_checkpoints(Cache *cache, SequenceId id) {
    CachedSequence *sequence = cached_sequence(cache, id);
    drop_checkpoints_after(cache, sequence, 0);
    release_unseen_blocks(cache, sequence);
}

/* ---- Going back ---- */

size_t cache_length(const Cache *cache, SequenceId id) { return cached_sequence(cache, id)->length; }

Entry cache_block_at(const Cache *cache, SequenceId id, size_t group, size_t position) {
    const EntryList *blocks = &cached_sequence(cache, id)->blocks[group];
    assert(position / BLOCK_TOKENS < blocks->count);
    return blocks->at[position / BLOCK_TOKENS];
}

static Checkpoint nearest_point(const Cache *cache, const CachedSequence *sequence, size_t length) {
    Checkpoint nearest = {.length = 0, .slot = ZERO_SLOT};
    if (length >= sequence->length) return (Checkpoint){sequence->length, sequence->slot};
    if (cache->layout->is_opaque) return nearest;
    if (!cache->layout->states.stores.count && has_blocks_for(cache, sequence, length))
        return (Checkpoint){length, ZERO_SLOT};
    for (size_t i = 0; i < COUNT(sequence->checkpoints); i++) {
        Checkpoint checkpoint = sequence->checkpoints[i];
        if (checkpoint.length > nearest.length && checkpoint.length <= length) nearest = checkpoint;
    }
    return nearest;
}

size_t cache_reachable(const Cache *cache, SequenceId id, size_t length) {
    return nearest_point(cache, cached_sequence(cache, id), length).length;
}

/* The last block goes first, so that the pool hands them out again in their order. */
static void truncate_blocks(Pool *pool, EntryList *blocks, size_t count) {
    while (blocks->count > count) {
        Entry block = blocks->at[--blocks->count];
        if (block != NO_BLOCK) pool_release(pool, block);
    }
}

/* Cells past the end are simply written again. */
size_t cache_rewind(Cache *cache, SequenceId id, size_t length) {
    CachedSequence *sequence = cached_sequence(cache, id);
    Checkpoint point = nearest_point(cache, sequence, length);
    pool_retain(&cache->states, point.slot);
    pool_release(&cache->states, sequence->slot);
    sequence->slot = point.slot;
    sequence->length = point.length;
    for (size_t group = 0; group < cache->layout->group_count; group++)
        truncate_blocks(&cache->blocks[group], &sequence->blocks[group], divide_up(point.length, BLOCK_TOKENS));
    drop_checkpoints_after(cache, sequence, point.length);
    release_unseen_blocks(cache, sequence);
    return point.length;
}

/* ---- Forking ---- */

static SequenceId unused_id(Cache *cache, Error *err) {
    for (size_t id = 0; id < cache->sequences.count; id++) {
        if (!cache->sequences.at[id].exists) return (SequenceId)id;
    }
    if (!vec_push(&cache->sequences, (CachedSequence){0}, err)) return NO_SEQUENCE;
    return (SequenceId)cache->sequences.count - 1;
}

static void share_blocks(Pool *pool, const EntryList *from, EntryList *to) {
    for (size_t i = 0; i < from->count; i++) {
        if (from->at[i] != NO_BLOCK) pool_retain(pool, from->at[i]);
        to->at[i] = from->at[i];
    }
    to->count = from->count;
}

static void share_states(Cache *cache, const CachedSequence *from, CachedSequence *to) {
    to->slot = from->slot;
    pool_retain(&cache->states, to->slot);
    for (size_t i = 0; i < COUNT(to->checkpoints); i++) {
        to->checkpoints[i] = from->checkpoints[i];
        if (to->checkpoints[i].length) pool_retain(&cache->states, to->checkpoints[i].slot);
    }
}

SequenceId cache_fork(Cache *cache, SequenceId id, size_t length, Error *err) {
    assert(!cache->layout->is_opaque);
    SequenceId fork_id = unused_id(cache, err);
    if (fork_id == NO_SEQUENCE) return NO_SEQUENCE;
    const CachedSequence *parent = cached_sequence(cache, id);
    CachedSequence *fork = &cache->sequences.at[fork_id];
    for (size_t group = 0; group < cache->layout->group_count; group++) {
        if (vec_reserve(&fork->blocks[group], parent->blocks[group].count, err)) continue;
        free_lists(fork);
        return NO_SEQUENCE;
    }

    fork->exists = true;
    fork->length = parent->length;
    for (size_t group = 0; group < cache->layout->group_count; group++)
        share_blocks(&cache->blocks[group], &parent->blocks[group], &fork->blocks[group]);
    share_states(cache, parent, fork);
    cache_rewind(cache, fork_id, length);
    return fork_id;
}

void cache_release(Cache *cache, SequenceId id) {
    cache_rewind(cache, id, 0);
    CachedSequence *sequence = cached_sequence(cache, id);
    pool_release(&cache->states, sequence->slot);
    free_lists(sequence);
}

/* ---- What a release would free ---- */

/* Gives the entry's bytes if that leaves it with no reference. The pool does not learn of it. */
static size_t count_reference(Pool *pool, Entry entry, int change) {
    pool->references.at[entry] += (uint32_t)change;
    return pool->references.at[entry] ? 0 : pool->layout->entry_bytes;
}

static size_t count_references(Cache *cache, const CachedSequence *sequence, int change) {
    size_t bytes = count_reference(&cache->states, sequence->slot, change);
    for (size_t i = 0; i < COUNT(sequence->checkpoints); i++) {
        const Checkpoint *checkpoint = &sequence->checkpoints[i];
        if (checkpoint->length) bytes += count_reference(&cache->states, checkpoint->slot, change);
    }
    for (size_t group = 0; group < cache->layout->group_count; group++) {
        const EntryList *blocks = &sequence->blocks[group];
        for (size_t i = 0; i < blocks->count; i++) {
            if (blocks->at[i] != NO_BLOCK) bytes += count_reference(&cache->blocks[group], blocks->at[i], change);
        }
    }
    return bytes;
}

size_t cache_bytes_only_in(Cache *cache, const SequenceId *ids, size_t count) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += count_references(cache, cached_sequence(cache, ids[i]), -1);
    for (size_t i = 0; i < count; i++)
        count_references(cache, cached_sequence(cache, ids[i]), +1);
    return bytes;
}
