#ifndef API_WARNINGS_H
#define API_WARNINGS_H

#include "arch/arch.h"
#include "base/options.h"

/* Tells the options' `notice` of a context past the trained length, and of settings that change nothing. */
void warn_of_options(const ModelFacts *facts, const Options *options);

#endif
