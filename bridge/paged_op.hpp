// The paged ops, as OpenVINO sees them. All that they do is in src/ops/paged.
#pragma once

#include <openvino/core/extension.hpp>

#include "bridge.h"

namespace decant {

// A layer has only a number, which finds its op in the document.
ov::Extension::Ptr attention_op_extension(const BridgeDocument &document);
ov::Extension::Ptr recurrence_op_extension(const BridgeDocument &document);

} // namespace decant
