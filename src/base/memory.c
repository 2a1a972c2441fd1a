#include "base/memory.h"

#include <stdalign.h>
#include <stdio.h>

static void *out_of_memory(size_t count, size_t size, Error *err) {
    fail(err, DECANT_NO_MEMORY, "out of memory: cannot allocate %.0f bytes", (double)count * (double)size);
    return NULL;
}

void *heap_array(size_t count, size_t size, Error *err) {
    void *memory = calloc(MAX(count, 1), MAX(size, 1));
    if (!memory) return out_of_memory(count, size, err);
    return memory;
}

bool vec_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size, Error *err) {
    if (needed <= *capacity) return true;
    size_t wanted = MAX(needed, *capacity * 2 + 16);
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    items = reallocarray(items, wanted, item_size);
    if (!items) {
        out_of_memory(wanted, item_size, err);
        return false;
    }
    memcpy(items_pointer, &items, sizeof items);
    *capacity = wanted;
    return true;
}

typedef struct ArenaChunk {
    struct ArenaChunk *older;
    size_t used, capacity;
    alignas(max_align_t) char bytes[];
} ArenaChunk;

enum { CHUNK_BYTES = 32 << 10 };

/* ASan sees a chunk as one allocation. So under it, items lie apart, and it is told which bytes belong to none. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { GAP_BYTES = 16 };
#else
enum { GAP_BYTES = 0 };
#define ASAN_POISON_MEMORY_REGION(start, size) (void)0
#endif

void *arena_array(Arena *arena, size_t count, size_t size, Error *err) {
    if (size && count > SIZE_MAX / 2 / size) return out_of_memory(count, size, err);
    size_t bytes = round_up(count * size + GAP_BYTES, alignof(max_align_t));
    ArenaChunk *chunk = arena->newest;
    if (!chunk || chunk->capacity - chunk->used < bytes) {
        size_t capacity = MAX(bytes, CHUNK_BYTES);
        chunk = heap_array(1, sizeof *chunk + capacity, err);
        if (!chunk) return NULL;
        chunk->older = arena->newest;
        chunk->capacity = capacity;
        arena->newest = chunk;
    }
    char *items = chunk->bytes + chunk->used;
    chunk->used += bytes;
    ASAN_POISON_MEMORY_REGION(items + count * size, bytes - count * size);
    return items;
}

void *arena_copy(Arena *arena, const void *bytes, size_t size, Error *err) {
    void *copy = arena_array(arena, 1, size, err);
    if (copy && size) memcpy(copy, bytes, size);
    return copy;
}

const char *arena_format(Arena *arena, Error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = arena_array(arena, 1, size, err);
    if (!text) return "";
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

void arena_free(Arena *arena) {
    while (arena->newest) {
        ArenaChunk *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
}
