// Operators that compute element by element, or along axes.
#pragma once

#include "core/formats/onnx/math/functions.hpp"

namespace toolkit::onnx::math {

OperatorTable table();

// These are in unary.cpp.
Converter cast_to, cast_like, logical_not;
/// Applies one of TFLite's unary operators. The operand may have scales.
Value one_operator(Node& node, OpCode code, const Value& x);

// These are in activations.cpp.
Converter relu, clip, leaky_relu, parametric_relu, thresholded_relu, shrink, elu, selu, celu;
Converter hard_sigmoid, gelu, gated_gelu, swish, gated_swish;

// These are in binary.cpp.
Converter add, subtract, multiply, divide, maximum, minimum, sum, mean, modulo, power, where;

// These are in infinities.cpp.
Converter is_infinite, equal;

// These are in bits.cpp.
Converter bitwise_not, bitwise_and, bitwise_or, bitwise_xor, shift_bits;

// These are in along_axes.cpp.
Converter reduce_l1, reduce_l2, reduce_sum_square, reduce_log_sum, reduce_log_sum_exp, hardmax;
/// If this Sub is x - Log(ReduceSum(Exp(x))) along one axis, returns that as one operator.
std::optional<Value> spelled_log_softmax(Node& node);
Values convert_reduction(Node& node, OpCode code);
Values convert_position(Node& node, OpCode code);
Values convert_softmax(Node& node, OpCode code);

// These are in scans.cpp.
Converter cumulative_sum, cumulative_product, cumulative_log_sum_exp;

// These are in losses.cpp.
Converter negative_log_likelihood, softmax_cross_entropy;

}  // namespace toolkit::onnx::math
