/* The text files of an exported folder. Each function appends one file, or nothing if the model has no use for it. */
#ifndef BUNDLE_SETTINGS_H
#define BUNDLE_SETTINGS_H

#include "arch/arch.h"
#include "bundle/chat_template.h"
#include "tokenizer/pairs.h"
#include "vlm/vlm.h"

/* What the files are written from. */
typedef struct {
    const Metadata *meta;
    const ModelFacts *facts;
    const Tokenizer *tokenizer; /* NULL if the file has no vocabulary */
    const ChatTemplate *chat;
    const PairFormat *pairs; /* a reranker's; else zeroed */
    const Vlm *vlm;          /* NULL unless the folder is for VLMPipeline */
    bool is_pageable;        /* GenAI can run it with paged attention */
    bool exact;
    bool has_paged_states;
    const char *device; /* NULL for the CPU */
} BundleInfo;

void write_config(const BundleInfo *info, Text *out);
void write_generation_config(const BundleInfo *info, Text *out);
void write_preprocessor_config(const BundleInfo *info, Text *out);
void write_tokenizer_config(const BundleInfo *info, Text *out);
void write_template(const BundleInfo *info, Text *out);
void write_tool_template(const BundleInfo *info, Text *out);
void write_server_graph(const BundleInfo *info, Text *out);

/* Whether the model makes text and has no token that ends it. The last token then stands in. */
bool lacks_an_end(const BundleInfo *info);

/* A JSON object of the keys that start with "tokenizer.", if there are tokens. `pretokenizer` may be NULL. */
void write_tokenizer_keys(const Metadata *meta, const char *pretokenizer, Text *out);

#endif
