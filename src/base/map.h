/* A hash map from borrowed strings to numbers. Starts out zeroed. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/error.h"

typedef struct {
    struct MapSlot *slots;
    size_t count, capacity;
} Map;

enum { MAP_ABSENT = -1 };

/* Sets or replaces. The key's bytes must outlive the map, and the value must not be negative. MAP_ABSENT
 * takes the key away again. */
bool map_put(Map *map, Str key, int32_t value, Error *err);
int32_t map_get(const Map *map, Str key);

/* Makes room for that many keys in all, which spares a large map from growing step by step. */
bool map_reserve(Map *map, size_t count, Error *err);
void map_free(Map *map);

#endif
