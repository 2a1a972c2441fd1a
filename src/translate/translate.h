/* From a source graph to a stateless IR. */
#ifndef TRANSLATE_TRANSLATE_H
#define TRANSLATE_TRANSLATE_H

#include "ir/ir.h"
#include "source/fuse.h"

/* Fills an empty IR. The plan's groups become weight ops, and all other nodes standard ones.
 * `makes_masks` promises that adapt-to-genai follows. */
bool translate(Ir *g, const Source *source, const Plan *plan, bool exact, bool makes_masks);

#endif
