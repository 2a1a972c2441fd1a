#include "base/map.h"

#include "base/memory.h"

/* Open addressing over a power of two, at most three quarters full. */
typedef struct MapSlot {
    Str key; /* no data: the slot is free */
    uint32_t hash;
    int32_t value;
} MapSlot;

static uint32_t hash_of(Str key) {
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (size_t i = 0; i < key.length; i++)
        hash = (hash ^ (uint8_t)key.data[i]) * 0x100000001b3;
    return (uint32_t)(hash ^ hash >> 32);
}

/* The key's slot, or else the free one that it would take. */
static MapSlot *find(const Map *map, Str key, uint32_t hash) {
    assert(map->count < map->capacity);
    for (size_t i = hash;; i++) {
        MapSlot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->key.data || (slot->hash == hash && str_equal(slot->key, key))) return slot;
    }
}

bool map_reserve(Map *map, size_t count, Error *err) {
    if (count <= map->capacity / 4 * 3) return true;
    Map larger = {.count = map->count, .capacity = 64};
    while (larger.capacity / 4 * 3 < count)
        larger.capacity *= 2;
    larger.slots = heap_array(larger.capacity, sizeof *larger.slots, err);
    if (!larger.slots) return false;
    /* A new page that is read before it is written faults twice. */
    memset(larger.slots, 0, larger.capacity * sizeof *larger.slots);
    for (size_t i = 0; i < map->capacity; i++) {
        const MapSlot *slot = &map->slots[i];
        if (slot->key.data) *find(&larger, slot->key, slot->hash) = *slot;
    }
    free(map->slots);
    *map = larger;
    return true;
}

bool map_put(Map *map, Str key, int32_t value, Error *err) {
    assert(value >= MAP_ABSENT);
    if (!map_reserve(map, map->count + 1, err)) return false;
    uint32_t hash = hash_of(key);
    MapSlot *slot = find(map, key, hash);
    if (!slot->key.data) map->count++;
    *slot = (MapSlot){.key = key, .hash = hash, .value = value};
    return true;
}

int32_t map_get(const Map *map, Str key) {
    if (!map->count) return MAP_ABSENT;
    const MapSlot *slot = find(map, key, hash_of(key));
    return slot->key.data ? slot->value : MAP_ABSENT;
}

void map_free(Map *map) {
    free(map->slots);
    *map = (Map){0};
}
