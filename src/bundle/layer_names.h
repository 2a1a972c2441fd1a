/* Making a portable export ready for GenAI's own LoRA adapters.
 *
 * Those are in Hugging Face's layout. GenAI adds each to every MatMul whose name holds that of the adapted module, and
 * only warns of the others. So a product gets such a name only where it is known to be exactly that module. */
#ifndef BUNDLE_LAYER_NAMES_H
#define BUNDLE_LAYER_NAMES_H

#include "source/graph.h"

/* For a graph that arch_build made of such an architecture. It computes the same afterwards. */
bool name_layers_for_adapters(Source *source, const char *architecture, Error *err);

#endif
