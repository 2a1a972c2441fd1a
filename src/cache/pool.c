#include "cache/pool.h"

bool pool_init(Pool *pool, const PoolLayout *layout, size_t capacity, Error *err) {
    pool->layout = layout;
    pool->capacity = capacity;
    pool->stores = heap_array(layout->stores.count, sizeof *pool->stores, err);
    if (!pool->stores) return false;
    for (size_t i = 0; i < layout->stores.count; i++) {
        if (!mapping_reserve(&pool->stores[i], capacity * layout->stores.at[i].entry_bytes, err)) return false;
    }
    return true;
}

void pool_free(Pool *pool) {
    size_t store_count = pool->stores ? pool->layout->stores.count : 0;
    for (size_t i = 0; i < store_count; i++)
        mapping_close(&pool->stores[i]);
    free(pool->stores);
    free(pool->references.at);
    free(pool->warm.at);
    free(pool->cold.at);
}

bool pool_prepare(Pool *pool, size_t count, Error *err) {
    size_t all = pool->references.count + count;
    if (!vec_reserve(&pool->references, count, err)) return false;
    if (!vec_reserve(&pool->warm, all - pool->warm.count, err)) return false;
    return vec_reserve(&pool->cold, all - pool->cold.count, err);
}

static Entry free_entry(Pool *pool) {
    if (pool->warm.count) return pool->warm.at[--pool->warm.count];
    if (pool->cold.count) return pool->cold.at[--pool->cold.count];
    assert(pool->references.count < MIN(pool->capacity, pool->references.capacity));
    return (Entry)pool->references.count++;
}

Entry pool_take(Pool *pool) {
    Entry entry = free_entry(pool);
    pool->references.at[entry] = 1;
    return entry;
}

void pool_retain(Pool *pool, Entry entry) {
    assert(pool->references.at[entry] > 0);
    pool->references.at[entry]++;
}

void pool_release(Pool *pool, Entry entry) {
    assert(pool->references.at[entry] > 0);
    pool->references.at[entry]--;
    if (!pool->references.at[entry]) pool->warm.at[pool->warm.count++] = entry;
}

bool pool_is_shared(const Pool *pool, Entry entry) { return pool->references.at[entry] > 1; }

void pool_copy(Pool *pool, Entry from, Entry to) {
    for (size_t i = 0; i < pool->layout->stores.count; i++) {
        size_t bytes = pool->layout->stores.at[i].entry_bytes;
        uint8_t *store = pool->stores[i].data;
        memcpy(store + (size_t)to * bytes, store + (size_t)from * bytes, bytes);
    }
}

size_t pool_used_entries(const Pool *pool) { return pool->references.count - pool->warm.count - pool->cold.count; }

void pool_cool(Pool *pool) {
    assert(pool->warm.count > 0);
    Entry entry = pool->warm.at[--pool->warm.count];
    for (size_t i = 0; i < pool->layout->stores.count; i++) {
        size_t bytes = pool->layout->stores.at[i].entry_bytes;
        mapping_discard(&pool->stores[i], (size_t)entry * bytes, bytes);
    }
    pool->cold.at[pool->cold.count++] = entry;
}
