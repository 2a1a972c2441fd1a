/* The memory of all sequences of a context. It runs nothing.
 *
 * A sequence is a list of blocks in each group, and a slot with its recurrent states. Sequences share both by counts of
 * references, and whoever writes to a shared one gets another. Windows and states forget the past, so a sequence also
 * has checkpoints: lengths whose blocks and slot it holds on to. */
#ifndef CACHE_CACHE_H
#define CACHE_CACHE_H

#include "cache/batch.h"
#include "cache/pool.h"

typedef struct Cache Cache;

/* It borrows the layout, never holds more than `limit` bytes, and starts with the empty sequence 0. */
Cache *cache_create(const CacheLayout *layout, size_t limit, Error *err);
void cache_destroy(Cache *cache);

const CacheLayout *cache_layout(const Cache *cache);
const Pool *cache_blocks(const Cache *cache, size_t group);
const Pool *cache_states(const Cache *cache);

size_t cache_limit(const Cache *cache);
size_t cache_used_bytes(const Cache *cache);

/* ---- Sequences ---- */

size_t cache_length(const Cache *cache, SequenceId id);

/* The block that holds a token of the sequence, or that is reserved for one. */
Entry cache_block_at(const Cache *cache, SequenceId id, size_t group, size_t position);

/* The greatest length up to `length` that the sequence can go back to. */
size_t cache_reachable(const Cache *cache, SequenceId id, size_t length);

/* Goes back that far, and gives the length reached. */
size_t cache_rewind(Cache *cache, SequenceId id, size_t length);

/* A new sequence, as that one would be after rewinding; or NO_SEQUENCE. It copies nothing. Ids are used again. */
SequenceId cache_fork(Cache *cache, SequenceId id, size_t length, Error *err);
void cache_release(Cache *cache, SequenceId id);

/* What releasing all those sequences would free. It leaves the cache as it was. */
size_t cache_bytes_only_in(Cache *cache, const SequenceId *ids, size_t count);

/* Keeps the present length reachable, in place of the last checkpoint of that kind. */
void cache_checkpoint(Cache *cache, SequenceId id, CheckpointKind kind);
void cache_drop_checkpoints(Cache *cache, SequenceId id);

/* Releases what was kept for the undoable tokens of its last step, as its next one would. */
void cache_drop_undo(Cache *cache, SequenceId id);

/* ---- Steps ---- */

bool cache_has_room(const Cache *cache, const Batch *batch);
bool fail_at_limit(const Cache *cache, Error *err); /* records that it has none */

/* Finds the batch's tokens their places, or fails and changes nothing. The tables last until the next call. */
const BlockTables *cache_reserve(Cache *cache, const Batch *batch, Error *err);

/* Must follow each reservation, whatever became of the step. The sequences grow, and release what they no longer need.
 */
void cache_commit(Cache *cache, const Batch *batch);

#endif
