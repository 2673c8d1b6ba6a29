// Operators that give integers scales. They leave the work to the other families' converters.
#pragma once

#include "core/formats/onnx/nodes/node.hpp"

namespace toolkit::onnx::quantised {

OperatorTable table();

// These are in conversions.cpp.
Converter quantize_linear, dequantize_linear, dynamic_quantize_linear;

// These are in linear.cpp.
Converter linear_conv, linear_mat_mul, linear_gemm, linear_unary, linear_pool, linear_softmax,
    linear_binary, linear_concat, linear_where;

// These are in integer_sums.cpp.
Converter conv_integer, mat_mul_integer;

}  // namespace toolkit::onnx::quantised
