/* Finding a batch's tokens their places in the cache. All that can fail comes first, and then nothing else can. */
#include "cache/sequences.h"

static bool has_states(const Cache *cache) { return cache->layout->states.stores.count > 0; }

/* The tokens that get a checkpoint before them. */
static size_t undoable_tokens(const Cache *cache, const Segment *segment) {
    assert(segment->undoable <= MIN(segment->count, MOST_UNDOABLE));
    assert(!segment->undoable || cache_layout_can_undo(cache->layout));
    return cache_layout_forgets(cache->layout) ? segment->undoable : 0;
}

/* The state before the first token is there already. */
static size_t snapshot_count(const Cache *cache, const Segment *segment) {
    return MIN(undoable_tokens(cache, segment), segment->count - 1);
}

static bool must_keep_slot(const Cache *cache, const CachedSequence *sequence, const Segment *segment) {
    return pool_is_shared(&cache->states, sequence->slot) || undoable_tokens(cache, segment) == segment->count;
}

static bool must_copy_tail(const Cache *cache, const CachedSequence *sequence, size_t group) {
    const EntryList *blocks = &sequence->blocks[group];
    return sequence->length % BLOCK_TOKENS && pool_is_shared(&cache->blocks[group], blocks->at[blocks->count - 1]);
}

static size_t blocks_after(const CachedSequence *sequence, const Segment *segment) {
    return divide_up(sequence->length + segment->count, BLOCK_TOKENS);
}

/* ---- Counting ---- */

/* The most entries that a batch takes from each pool, and the length of its tables of blocks. */
typedef struct {
    size_t blocks[MOST_GROUPS], slots;
    size_t freed_slots; /* of the last step's undoable tokens, which go first */
    size_t table_length;
} Demand;

static size_t own_undo_slots(const Cache *cache, const CachedSequence *sequence) {
    size_t count = 0;
    for (size_t i = FIRST_UNDO; i < COUNT(sequence->checkpoints); i++) {
        const Checkpoint *undo = &sequence->checkpoints[i];
        if (undo->length && !pool_is_shared(&cache->states, undo->slot)) count++;
    }
    return count;
}

static Demand demand_of(const Cache *cache, const Batch *batch) {
    Demand demand = {0};
    for (const Segment *segment = batch->segments; segment < batch->segments + batch->count; segment++) {
        const CachedSequence *sequence = cached_sequence(cache, segment->sequence);
        demand.table_length += blocks_after(sequence, segment);
        for (size_t group = 0; group < cache->layout->group_count; group++) {
            demand.blocks[group] += blocks_after(sequence, segment) - sequence->blocks[group].count;
            if (must_copy_tail(cache, sequence, group)) demand.blocks[group]++;
        }
        if (!has_states(cache)) continue;
        demand.freed_slots += own_undo_slots(cache, sequence);
        demand.slots += snapshot_count(cache, segment);
        if (must_keep_slot(cache, sequence, segment)) demand.slots++;
    }
    return demand;
}

static bool fits(const Cache *cache, const Demand *demand) {
    size_t slot_bytes = cache->layout->states.entry_bytes;
    size_t bytes = demand->slots * slot_bytes;
    for (size_t group = 0; group < cache->layout->group_count; group++) {
        const Pool *pool = &cache->blocks[group];
        if (pool_used_entries(pool) + demand->blocks[group] > pool->capacity) return false;
        bytes += demand->blocks[group] * pool->layout->entry_bytes;
    }
    if (pool_used_entries(&cache->states) - demand->freed_slots + demand->slots > cache->states.capacity) return false;
    return bytes <= cache->limit - cache_used_bytes(cache) + demand->freed_slots * slot_bytes;
}

bool fail_at_limit(const Cache *cache, Error *err) {
    return fail(
        err, DECANT_NO_MEMORY,
        "the cache is at its limit of %zu bytes; give fewer tokens, release or reset the sequences that hold it, or "
        "raise the option cache_limit",
        cache->limit);
}

bool cache_has_room(const Cache *cache, const Batch *batch) {
    Demand demand = demand_of(cache, batch);
    return fits(cache, &demand);
}

static void empty_with_room(Table *table, size_t room, Error *err) {
    table->count = 0;
    (void)vec_reserve(table, room, err);
}

static bool make_lists_long_enough(Cache *cache, const Batch *batch, const Demand *demand, Error *err) {
    BlockTables *tables = &cache->tables;
    empty_with_room(&tables->past_lengths, batch->count, err);
    empty_with_room(&tables->token_begins, batch->count + 1, err);
    empty_with_room(&tables->block_begins, batch->count + 1, err);
    empty_with_room(&tables->slot_begins, batch->count + 1, err);
    empty_with_room(&tables->slots, 2 * batch->count + demand->slots, err);
    pool_prepare(&cache->states, demand->slots, err);
    for (size_t group = 0; group < cache->layout->group_count; group++) {
        empty_with_room(&tables->blocks[group], demand->table_length, err);
        pool_prepare(&cache->blocks[group], demand->blocks[group], err);
        for (const Segment *segment = batch->segments; segment < batch->segments + batch->count; segment++) {
            CachedSequence *sequence = cached_sequence(cache, segment->sequence);
            EntryList *blocks = &sequence->blocks[group];
            (void)vec_reserve(blocks, blocks_after(sequence, segment) - blocks->count, err);
        }
    }
    return !failed(err);
}

/* ---- Taking ---- */

/* Free entries keep their pages, since fresh ones cost page faults, until those would take the cache past its limit. */
static void cool_free_entries(Cache *cache) {
    Pool *pools[MOST_GROUPS + 1] = {&cache->states};
    size_t count = 1 + cache->layout->group_count;
    for (size_t i = 1; i < count; i++)
        pools[i] = &cache->blocks[i - 1];

    size_t resident = cache_used_bytes(cache);
    for (size_t i = 0; i < count; i++)
        resident += pools[i]->warm.count * pools[i]->layout->entry_bytes;
    for (size_t i = 0; i < count; i++) {
        while (resident > cache->limit && pools[i]->warm.count) {
            pool_cool(pools[i]);
            resident -= pools[i]->layout->entry_bytes;
        }
    }
}

static void append(Table *table, size_t value) {
    assert(table->count < table->capacity);
    table->at[table->count++] = (int32_t)value;
}

static void append_after_last(Table *begins, size_t length) {
    append(begins, (size_t)begins->at[begins->count - 1] + length);
}

static void take_blocks(Cache *cache, CachedSequence *sequence, const Segment *segment, size_t group) {
    Pool *pool = &cache->blocks[group];
    EntryList *blocks = &sequence->blocks[group];
    if (must_copy_tail(cache, sequence, group)) {
        Entry shared = blocks->at[blocks->count - 1];
        Entry own = pool_take(pool);
        pool_copy(pool, shared, own);
        pool_release(pool, shared);
        blocks->at[blocks->count - 1] = own;
    }
    while (blocks->count < blocks_after(sequence, segment))
        blocks->at[blocks->count++] = pool_take(pool);

    Table *table = &cache->tables.blocks[group];
    memcpy(table->at + table->count, blocks->at, blocks->count * sizeof *blocks->at);
    table->count += blocks->count;
}

/* The slot that is read stays the sequence's until the commit, or another segment could take it and write to it. */
static void take_slots(Cache *cache, CachedSequence *sequence, const Segment *segment) {
    Table *slots = &cache->tables.slots;
    if (has_states(cache) && must_keep_slot(cache, sequence, segment)) {
        sequence->next_slot = pool_take(&cache->states);
    } else {
        sequence->next_slot = sequence->slot;
        pool_retain(&cache->states, sequence->slot);
    }
    append(slots, (size_t)sequence->slot);
    append(slots, (size_t)sequence->next_slot);

    Checkpoint *undo = sequence->checkpoints + FIRST_UNDO;
    size_t end = sequence->length + segment->count;
    for (size_t back = 1; back <= MIN(undoable_tokens(cache, segment), end - 1); back++) {
        Entry slot = sequence->slot;
        if (has_states(cache) && back < segment->count) {
            slot = pool_take(&cache->states);
            append(slots, (size_t)slot);
        } else {
            pool_retain(&cache->states, slot);
        }
        undo[back - 1] = (Checkpoint){end - back, slot};
    }
}

static void drop_undo(Cache *cache, CachedSequence *sequence) {
    for (size_t i = FIRST_UNDO; i < COUNT(sequence->checkpoints); i++)
        set_checkpoint(cache, &sequence->checkpoints[i], (Checkpoint){0});
}

void cache_drop_undo(Cache *cache, SequenceId id) {
    CachedSequence *sequence = cached_sequence(cache, id);
    drop_undo(cache, sequence);
    release_unseen_blocks(cache, sequence);
}

static void place_segment(Cache *cache, const Segment *segment) {
    CachedSequence *sequence = cached_sequence(cache, segment->sequence);
    BlockTables *tables = &cache->tables;
    for (size_t group = 0; group < cache->layout->group_count; group++)
        take_blocks(cache, sequence, segment, group);
    take_slots(cache, sequence, segment);
    append(&tables->past_lengths, sequence->length);
    append_after_last(&tables->token_begins, segment->count);
    append_after_last(&tables->block_begins, blocks_after(sequence, segment));
    append(&tables->slot_begins, tables->slots.count);
}

const BlockTables *cache_reserve(Cache *cache, const Batch *batch, Error *err) {
    Demand demand = demand_of(cache, batch);
    if (!fits(cache, &demand)) {
        fail_at_limit(cache, err);
        return NULL;
    }
    if (!make_lists_long_enough(cache, batch, &demand, err)) return NULL;

    for (size_t i = 0; i < batch->count; i++)
        drop_undo(cache, cached_sequence(cache, batch->segments[i].sequence));
    append(&cache->tables.token_begins, 0);
    append(&cache->tables.block_begins, 0);
    append(&cache->tables.slot_begins, 0);
    for (size_t i = 0; i < batch->count; i++)
        place_segment(cache, &batch->segments[i]);
    cool_free_entries(cache);
    return &cache->tables;
}

void cache_commit(Cache *cache, const Batch *batch) {
    for (const Segment *segment = batch->segments; segment < batch->segments + batch->count; segment++) {
        CachedSequence *sequence = cached_sequence(cache, segment->sequence);
        pool_release(&cache->states, sequence->slot);
        sequence->slot = sequence->next_slot;
        sequence->length += segment->count;
        release_unseen_blocks(cache, sequence);
    }
}
