/* A ggml backend: it keeps the plans of the last few graphs, and counts where their nodes ran. */
#ifndef PLUGIN_BACKEND_H
#define PLUGIN_BACKEND_H

#include "host.h"

#define BACKEND_NAME "DECANT"

/* Cheap, as llama.cpp makes backends that never compute. Gives NULL after a line in the log. */
Backend *backend_create(Device *device, const char *params);

/* The host asks for these two by name. */
#define SET_THREADS "ggml_backend_set_n_threads"
#define SET_ABORT_CALLBACK "ggml_backend_set_abort_callback"
void backend_set_threads(Backend *backend, int threads);
void backend_set_abort_callback(Backend *backend, AbortCallback *callback, void *data);

bool fallback_is_on(void);
bool weights_are_packed(void);

#endif
