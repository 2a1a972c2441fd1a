/* What the fuzzers share. */
#ifndef FUZZ_SUPPORT_H
#define FUZZ_SUPPORT_H

#include "base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Opens `bytes` as a file, with `zeroes` more after them. */
decant_model *open_bytes(Str bytes, size_t zeroes, Error *err);

/* Converts up to the last byte, and keeps nothing. */
void convert_and_discard(const decant_model *model, decant_options options);

/* Each aborts on a finding. An input may be refused, but only as bad or unsupported, and in printable words. */
void insist(bool condition, const char *what);
void check_refusal(const Error *err);

#endif
