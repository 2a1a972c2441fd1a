/* From a GGUF file to a source graph. The builder is a caller of decant_graph.h like any other. */
#ifndef ARCH_ARCH_H
#define ARCH_ARCH_H

#include "decant_graph.h"
#include "gguf/file.h"

typedef struct {
    int32_t vocabulary_size, context_length;
    int64_t cache_bytes_per_token;
} ModelFacts;

const char *arch_name(size_t index); /* NULL past the last */

/* The graph borrows the file's weights. Of the options, `context_length` and `exact` count. With a `sink`, building
 * goes on past a bad tensor, and the sink hears of every problem; `err` gets the first either way. */
decant_graph *arch_build(const ModelFile *file, const decant_options *options, ModelFacts *facts,
                         const ProblemSink *sink, Error *err);

#endif
