/* Allocation that reports failure in an Error: single blocks, growing arrays and arenas. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stdlib.h>

#include "base/error.h"

/* Zeroed, and never NULL on success. Release it with free. */
void *heap_array(size_t count, size_t size, Error *err);

/* A growing array that starts out zeroed. Release it with free(vec.at). */
#define VEC(T)                  \
    struct {                    \
        T *at;                  \
        size_t count, capacity; \
    }

/* Just past the last item. An array that never grew is at NULL, to which C lets nothing be added, not even 0. */
#define vec_end(vec) ((vec)->count ? (vec)->at + (vec)->count : (vec)->at)

/* Each gives false, and changes nothing, when there is no memory. */
#define vec_reserve(vec, extra, err) \
    vec_grow(&(vec)->at, &(vec)->capacity, (vec)->count + (extra), sizeof *(vec)->at, err)
#define vec_push(vec, item, err) (vec_reserve(vec, 1, err) && ((vec)->at[(vec)->count] = (item), (vec)->count++, true))
bool vec_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size, Error *err);

/* Many small blocks that are freed together. Starts out zeroed. */
typedef struct {
    struct ArenaChunk *newest;
} Arena;

void *arena_array(Arena *arena, size_t count, size_t size, Error *err); /* zeroed */
void *arena_copy(Arena *arena, const void *bytes, size_t size, Error *err);
const char *arena_format(Arena *arena, Error *err, const char *format, ...) PRINTF_LIKE(3); /* "" on failure */
void arena_free(Arena *arena);

#endif
