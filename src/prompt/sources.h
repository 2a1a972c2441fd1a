/* Where a chat template's Jinja comes from: a file's keys, or the name of one that is built in. */
#ifndef PROMPT_SOURCES_H
#define PROMPT_SOURCES_H

#include "gguf/metadata.h"

/* Either may be empty. Few models have the second. */
typedef struct {
    Str plain, with_tools;
} TemplateSources;

/* A file that has none gets ChatML if its vocabulary has the markers. A name is left for template_resolve. */
TemplateSources template_sources(const Metadata *meta, Error *err);

/* `source` itself if it is Jinja, or else the template that it names. */
Str template_resolve(Str source, Error *err);

#endif
