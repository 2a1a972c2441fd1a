/* Finding the bridge. Converting needs no OpenVINO, so libdecant does not link it. */
#ifndef OPENVINO_LOADER_H
#define OPENVINO_LOADER_H

#include "base/error.h"
#include "bridge.h"

/* Loads libdecant_openvino.so from libdecant's own folder, and has it choose the bridge. Both stay loaded, as
 * OpenVINO's threads outlive its models. */
const Bridge *bridge_load(Error *err);

#endif
