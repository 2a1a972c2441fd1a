/* Choosing the bridge. OpenVINO's C++ interface changes with every release, so each has a bridge of its own, and a
 * bridge must not even be loaded into another. Each function gives the handle of a bridge, which stays loaded, or NULL.
 */
#ifndef BRIDGE_ENTRY_CHOOSE_H
#define BRIDGE_ENTRY_CHOOSE_H

#include "decant.h"

#ifdef __cplusplus
extern "C" {
#endif

/* For the OpenVINO that the code at this address is part of, or links. A process can hold more than one. */
void *bridge_for_caller(const void *address, decant_error *err);

/* For the first OpenVINO that the process has loaded, or else for one that is installed. */
void *bridge_for_process(decant_error *err);

#ifdef __cplusplus
}
#endif
#endif
