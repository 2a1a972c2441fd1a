/* The one way to a file's bytes: a bounded cursor. Past the end it records an error, and from then on gives zeroes. */
#ifndef GGUF_READER_H
#define GGUF_READER_H

#include "base/limits.h"

typedef struct {
    const uint8_t *at, *end;
    Error *err;
} Reader;

/* Fails unless `count` items of `size` bytes can still follow. */
static inline bool read_has_room(Reader *r, uint64_t count, size_t size) {
    if (!failed(r->err) && count <= (size_t)(r->end - r->at) / size) return true;
    return fail(r->err, DECANT_BAD_INPUT,
                "the file ends inside its header, so it is cut off or damaged; download it again");
}

static inline Str read_bytes(Reader *r, uint64_t count, size_t size) {
    if (!read_has_room(r, count, size)) return str_of("");
    Str bytes = {(const char *)r->at, count * size};
    r->at += bytes.length;
    return bytes;
}

/* A little-endian number of up to eight bytes. */
static inline uint64_t read_unsigned(Reader *r, size_t size) {
    assert(size >= 1 && size <= sizeof(uint64_t));
    Str bytes = read_bytes(r, 1, size);
    uint64_t value = 0;
    memcpy(&value, bytes.data, bytes.length);
    return value;
}

static inline uint32_t read_u32(Reader *r) { return (uint32_t)read_unsigned(r, 4); }
static inline uint64_t read_u64(Reader *r) { return read_unsigned(r, 8); }

/* A count of `what`, which must be within a limit. */
static inline size_t read_count(Reader *r, int limit, const char *what) {
    uint64_t count = read_u64(r);
    if (!within_limit(count, limit, what, r->err)) return 0;
    return count;
}

static inline Str read_string(Reader *r) {
    size_t length = read_count(r, MAX_STRING_BYTES, "bytes in a string");
    return read_bytes(r, length, 1);
}

/* Of a key or a tensor. */
static inline Str read_name(Reader *r) {
    size_t length = read_count(r, MAX_NAME_BYTES, "bytes in a name");
    Str name = read_bytes(r, length, 1);
    if (memchr(name.data, 0, name.length))
        fail(r->err, DECANT_BAD_INPUT, "the name '%.*s' holds a NUL byte; the file is damaged", STR_ARGS(name));
    return name;
}

#endif
