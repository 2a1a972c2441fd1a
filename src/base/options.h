/* Structs from callers, who may have been compiled against an older or a newer header. */
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include "base/error.h"

typedef decant_options Options;

/* Copies a caller's struct over ours. Fields that theirs lacks become zero; a set field that ours lacks is refused. */
bool struct_import(void *ours, size_t our_size, const void *theirs, size_t their_size, Error *err);

/* The same, with NULL for all defaults, and with each field checked for range. */
bool options_import(Options *ours, const decant_options *theirs, Error *err);

size_t parallel_count(const Options *options); /* the option parallel, or its default */

bool runs_on_cpu(const Options *options);

/* Whether the device is "NPU", or one of several, such as "NPU.0". */
bool names_an_npu(const Options *options);

/* Gives a warning to the options' `notice`, if they have one. */
void notify(const Options *options, const char *format, ...) PRINTF_LIKE(2);

#endif
