// Constants that stay in a GGUF file, for the folders that decant_model_link writes.
#pragma once

#include <openvino/core/extension.hpp>

namespace decant {

// Reads each such layer as a plain Constant on a mapping of the file.
ov::Extension::Ptr linked_constant_extension();

} // namespace decant
