/* The folder that OpenVINO GenAI and Model Server read: a model in the genai form, and all that goes with it. */
#ifndef BUNDLE_BUNDLE_H
#define BUNDLE_BUNDLE_H

#include "arch/arch.h"
#include "ir/ir.h"
#include "vlm/vlm.h"

/* Errors go to the IR's. Whatever the folder lacks, or cannot do as llama.cpp does, the options' `notice` hears of.
 * `vlm` is NULL, or has the other parts that go with a decoder for VLMPipeline. */
bool bundle_export(Ir *model, const Metadata *meta, const ModelFacts *facts, const Vlm *vlm, const char *folder,
                   const decant_options *options);

#endif
