/* A ggml backend: it keeps the plans of the last few graphs, and counts where their nodes ran. */
#ifndef PLUGIN_BACKEND_H
#define PLUGIN_BACKEND_H

#include "host.h"

#define BACKEND_NAME "DECANT"

/* Cheap, as llama.cpp makes backends that never compute. Gives NULL after a line in the log. */
Backend *backend_create(Device *device, const char *params);
void backend_set_threads(Backend *backend, int threads);

bool fallback_is_on(void);

#endif
