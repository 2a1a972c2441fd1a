// Reading a model that libdecant wrote to memory.
#pragma once

#include <openvino/runtime/core.hpp>

#include "bridge.h"

namespace decant {

// Each borrowed constant keeps `owner` alive.
std::shared_ptr<ov::Model> read_document(ov::Core &core, const BridgeDocument &document,
                                         const std::shared_ptr<void> &owner = nullptr);

} // namespace decant
