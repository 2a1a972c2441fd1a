/* Whether the host's structures are laid out as abi.h says. */
#ifndef PLUGIN_PROBE_H
#define PLUGIN_PROBE_H

#include "host.h"

/* Names the first kind of structure that differs, such as "graphs"; or gives NULL. `library` is the host's handle.
 *
 * It calls only functions that ggml exports, and follows no pointer of the host's before it has checked it. */
const char *probe_layouts(void *library);

#endif
