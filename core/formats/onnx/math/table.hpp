// Operators that compute element by element, or along axes.
#pragma once

#include "core/formats/onnx/nodes/node.hpp"

namespace toolkit::onnx::math {

OperatorTable table();

// These are in binary.cpp.
Converter add, subtract, multiply, divide, equal, where;

// These are in unary.cpp.
Converter cast_to, clip, relu;

// These are in along_axis.cpp.
Converter softmax;

}  // namespace toolkit::onnx::math
