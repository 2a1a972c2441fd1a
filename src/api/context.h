/* The inside of a decant_context. */
#ifndef API_CONTEXT_H
#define API_CONTEXT_H

#include "api/drafting.h"

struct decant_context {
    Instance instance;
    Drafting drafting;
    Scheduler scheduler;
    bool is_profiled;
};

/* Fails in a callback of this context's. */
bool context_check_idle(const decant_context *context, Error *err);

#endif
