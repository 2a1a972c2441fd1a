// A chain of Decant's own ops, as OpenVINO sees it. All that it does is in src/ops.
#pragma once

#include <openvino/core/extension.hpp>

#include "bridge.h"

namespace decant {

ov::Extension::Ptr chain_op_extension(const BridgeDocument &document);

} // namespace decant
