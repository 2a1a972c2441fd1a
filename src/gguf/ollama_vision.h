/* The vision encoder inside one of Ollama's files, as the projector that llama.cpp's converter would have written. */
#ifndef GGUF_OLLAMA_VISION_H
#define GGUF_OLLAMA_VISION_H

#include "gguf/file.h"

bool has_bundled_encoder(const ModelFile *blob);
bool has_known_encoder(const ModelFile *blob); /* one that the next function does not refuse by its architecture */

/* `projector` starts out zeroed, borrows from `blob`, and needs closing even after a failure. It keeps `is_ollamas`,
 * for the one difference that remains: Pixtral's Q and K have their rows in Transformers' order. */
bool unbundle_encoder(ModelFile *projector, const ModelFile *blob, Error *err);

#endif
