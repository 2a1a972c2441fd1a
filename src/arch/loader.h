/* What a builder asks of the file: an architecture's keys, and tensors of a given shape. */
#ifndef ARCH_LOADER_H
#define ARCH_LOADER_H

#include "arch/arch.h"

/* An architecture holds only what its files cannot tell us. Zero is the common case. */
typedef struct {
    const char *name;
    int32_t rope_mode;
} Arch;

typedef struct {
    const Arch *arch;
    const ModelFile *file;
    const Metadata *meta;
    decant_graph *graph;
    Error err;          /* a fault that ends the building */
    Error first_tensor; /* the first bad tensor, which does not */
    const ProblemSink *sink;
    bool *used;                    /* for each tensor */
    bool type_refused[TYPE_LIMIT]; /* so that a type is reported once */
    char key[128];
} Loader;

/* "<architecture>.<suffix>", valid until the next call. */
const char *arch_key(Loader *loader, const char *suffix);
const char *required_key(Loader *loader, const char *suffix);

/* A tensor's name, in a buffer of its own. */
typedef struct {
    char text[96];
} Name;
Name name_of(const char *format, ...) PRINTF_LIKE(1);

/* A [width, height] weight. If it is missing or wrong, that is reported, and a stand-in of the right shape returned. */
decant_value load_tensor(Loader *loader, Name name, int64_t width, int64_t height);

/* The same, but a missing tensor gives no value. */
decant_value load_optional(Loader *loader, Name name, int64_t width, int64_t height);

/* Reports the tensors that nothing asked for: ignoring one could change the answers. */
void refuse_unused_tensors(Loader *loader);

#endif
