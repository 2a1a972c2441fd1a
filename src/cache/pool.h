/* Entries of equal size, each with a count of references. All of their memory is reserved at the start, and costs
 * nothing until it is written. */
#ifndef CACHE_POOL_H
#define CACHE_POOL_H

#include "base/mapping.h"
#include "cache/layout.h"

typedef int32_t Entry;
typedef VEC(Entry) EntryList;

/* It starts out zeroed, and always needs freeing. */
typedef struct {
    const PoolLayout *layout;
    Mapping *stores;
    size_t capacity;
    VEC(uint32_t) references; /* for each entry that was ever taken */
    EntryList warm, cold;     /* free entries: with their pages, and without */
} Pool;

bool pool_init(Pool *pool, const PoolLayout *layout, size_t capacity, Error *err);
void pool_free(Pool *pool);

/* After this, so many entries can be taken, and any released, without a failure. */
bool pool_prepare(Pool *pool, size_t count, Error *err);

Entry pool_take(Pool *pool); /* with one reference, and anything in it */
void pool_retain(Pool *pool, Entry entry);
void pool_release(Pool *pool, Entry entry);
bool pool_is_shared(const Pool *pool, Entry entry);
void pool_copy(Pool *pool, Entry from, Entry to);

size_t pool_used_entries(const Pool *pool);

/* Gives the pages of one warm entry back to the system. */
void pool_cool(Pool *pool);

#endif
