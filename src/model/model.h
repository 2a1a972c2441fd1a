/* The inside of a decant_model. */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include "gguf/file.h"

struct decant_model {
    ModelFile file;
    char path[]; /* as the caller gave it, for messages */
};

/* Puts the model's path before any error that is about the model, and returns the status. */
decant_status model_blame(const decant_model *model, Error *err);

#endif
