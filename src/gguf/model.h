/* The inside of a decant_model. */
#ifndef GGUF_MODEL_H
#define GGUF_MODEL_H

#include "gguf/file.h"

struct decant_model {
    ModelFile file;
    char path[]; /* as the caller gave it, for messages */
};

#endif
