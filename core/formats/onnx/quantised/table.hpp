// Operators that give integers scales. They leave the work to the other families' converters.
#pragma once

#include "core/formats/onnx/nodes/node.hpp"

namespace toolkit::onnx::quantised {

OperatorTable table();

// These are in linear.cpp.
Converter linear_conv;

}  // namespace toolkit::onnx::quantised
