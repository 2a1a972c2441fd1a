/* What the unit tests share. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* the library has a function of that name */

#include "base/text.h"

/* Passes if the error has this status, and its message holds `part`. */
#define assert_error(err, status, part) check_error(err, status, part, __FILE__, __LINE__)
void check_error(const Error *err, decant_status status, const char *part, const char *file, int line);

/* Makes the nth allocation from now fail; 0 for none. */
void fail_allocation(long nth);
bool allocation_failed(void);
void *malloc_or_fail(size_t size); /* for a library whose allocations should count too */

/* A Scratch that gives just so many bytes, so that ASan sees an op that takes more. */
void *exact_scratch(size_t bytes);

/* A group's set-up and tear-down: the tests run inside a fresh folder. */
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);

void write_file(const char *path, Str bytes);
size_t count_entries(const char *folder);

/* A whole llama model of one layer, with a tokenizer. The caller frees `.at`. */
Text tiny_model(size_t *header_bytes);

#endif
