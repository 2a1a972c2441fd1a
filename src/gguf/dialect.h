/* Ollama's converter has its own names for some architectures, keys and tensors. It leaves out keys whose values its
 * engine knew, and bundles the encoders of images and sound with the model. A dialect says how to read such a file as
 * the plain one that llama.cpp's converter would have written. */
#ifndef GGUF_DIALECT_H
#define GGUF_DIALECT_H

#include "gguf/file.h"

/* A rule's key follows the architecture's name, unless it starts with "tokenizer.". */
typedef enum {
    RULE_END,
    RULE_RENAME_KEY,    /* `from` becomes `name`, unless that exists */
    RULE_COPY_KEY,      /* `name` gets the value of `from` */
    RULE_REMOVE_KEY,    /* `name` goes */
    RULE_SET_KEY,       /* `name` gets `value` */
    RULE_FILL_KEY,      /* likewise, if it is absent, or a string that is empty or "default" */
    RULE_RENAME_TENSOR, /* in any layer `from` becomes `name`; ending in a dot, they stand for a weight and its bias */
    RULE_CALL
} RuleAction;

typedef struct {
    RuleAction action;
    const char *name, *from;
    MetaKind kind;
    struct {
        double number;
        const char *string;
    } value;
    void (*call)(ModelFile *file, const char *architecture, Error *err);
} DialectRule;

typedef struct {
    const char *architecture; /* as the file has it */
    const char *plain;        /* llama.cpp's name, where that differs */

    /* The marks, of which one is enough, and which no plain file has. */
    bool by_name;        /* only Ollama has an architecture of that name */
    const char *bundled; /* how the names of bundled tensors start, parted by spaces */
    const char *keys;    /* likewise parted */
    const char *tensor;  /* in any layer */
    bool (*is_marked)(const ModelFile *file);

    const DialectRule *rules; /* up to RULE_END */
} Dialect;

const Dialect *dialect_at(size_t index); /* NULL past the last; the first that fits a file counts */

/* A key of a rule in full. It lasts as long as the file. */
const char *dialect_key(ModelFile *file, const char *architecture, const char *key, Error *err);

/* Applies the file's dialect, if it has one. */
bool make_plain(ModelFile *file, Error *err);

#endif
