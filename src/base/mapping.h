/* Memory from the operating system: a read-only file, or zeroes that cost nothing until they are written. */
#ifndef BASE_MAPPING_H
#define BASE_MAPPING_H

#include "base/error.h"

typedef struct {
    uint8_t *data; /* NULL when the size is 0 */
    size_t size;
} Mapping;

typedef struct {
    Mapping memory;
    const char *path; /* absolute; NULL for a file that has no name */
} MappedFile;

bool mapping_open(Mapping *mapping, const char *path, Error *err);
bool mapping_reserve(Mapping *mapping, size_t size, Error *err);
void mapping_close(Mapping *mapping);

/* Of reserved memory: the pages that lie wholly inside those bytes become zeroes that cost nothing again. */
void mapping_discard(Mapping *mapping, size_t start, size_t size);

/* Gives back every page that holds none of those bytes, which stay where they are. */
void mapping_narrow(Mapping *mapping, size_t start, size_t size);

#endif
