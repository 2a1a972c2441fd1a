#include "base/options.h"

bool struct_import(void *ours, size_t our_size, const void *theirs, size_t their_size, Error *err) {
    memset(ours, 0, our_size);
    if (!theirs) return true;
    memcpy(ours, theirs, MIN(our_size, their_size));
    for (size_t i = our_size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return fail(err, DECANT_UNSUPPORTED, "the setting at byte %zu is unknown to this release of Decant", i);
    return true;
}

bool options_import(Options *ours, const decant_options *theirs, Error *err) {
    if (theirs && theirs->size < sizeof theirs->size)
        return fail(err, DECANT_BAD_ARGUMENT, "the options have no size; start from DECANT_OPTIONS_INIT");
    if (!struct_import(ours, sizeof *ours, theirs, theirs ? theirs->size : 0, err)) return false;
    const char *wrong = (unsigned)ours->weights > DECANT_WEIGHTS_PORTABLE        ? "weights"
                        : (unsigned)ours->attention > DECANT_ATTENTION_PACKED    ? "attention"
                        : (unsigned)ours->form > DECANT_FORM_GENAI               ? "form"
                        : (unsigned)ours->pooling > DECANT_POOLING_LAST          ? "pooling"
                        : (unsigned)ours->zero_point > DECANT_ZERO_POINT_INTEGER ? "zero_point"
                        : ours->context_length < 0                               ? "context_length"
                        : ours->threads < 0                                      ? "threads"
                                                                                 : NULL;
    return !wrong || fail(err, DECANT_BAD_ARGUMENT, "the option %s is out of range", wrong);
}
