/* The most that Decant takes of anything that a file can claim. docs/limits.md states these.
 * They bound the time and memory that a damaged file can cost. */
#ifndef BASE_LIMITS_H
#define BASE_LIMITS_H

#include "base/error.h"

enum {
    MAX_SHARDS = 1024,
    MAX_TENSORS = 1 << 16, /* in all shards */
    MAX_KEYS = 1 << 14,
    MAX_NAME_BYTES = 1 << 10, /* of a key or a tensor */
    MAX_STRING_BYTES = 1 << 26,
    MAX_ARRAY_ITEMS = 1 << 22,
    MAX_METADATA_BYTES = 1 << 27,
    MAX_LAYERS = 512, /* as in llama.cpp */
    MAX_SOURCE_NODES = 1 << 18,
    MAX_IR_NODES = 1 << 20,
    MAX_JSON_BYTES = 1 << 27, /* of one document of an export */
    MAX_MERGE_BYTES = 1 << 28 /* of all the ways to cut SentencePiece's tokens in two */
};

/* `what` is a plural, such as "tensors". */
static inline bool within_limit(uint64_t count, int limit, const char *what, Error *err) {
    if (count <= (uint64_t)limit) return true;
    return fail(err, DECANT_BAD_INPUT,
                "%llu %s are past the limit of %d, which no published model nears; the input is likely damaged",
                (unsigned long long)count, what, limit);
}

#endif
