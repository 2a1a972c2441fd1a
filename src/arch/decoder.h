/* The one builder of decoder-only transformers. */
#ifndef ARCH_DECODER_H
#define ARCH_DECODER_H

#include "arch/loader.h"

void build_decoder(Loader *loader, const decant_options *options, ModelFacts *facts);

#endif
