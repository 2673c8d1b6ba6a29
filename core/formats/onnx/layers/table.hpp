// Operators with windows, weights or state.
#pragma once

#include "core/formats/onnx/nodes/node.hpp"

namespace toolkit::onnx::layers {

OperatorTable table();

// These are in convolution.cpp.
Converter conv;

// These are in products.cpp.
Converter gemm, mat_mul;

}  // namespace toolkit::onnx::layers
