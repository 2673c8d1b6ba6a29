// The integer forms of ONNX's float operators. QDQ patterns and the QLinear operators share them.
#pragma once

#include "core/formats/onnx/nodes/node.hpp"

namespace toolkit::onnx::quantised {

/// This asks for one of ONNX's own operators on integers, with the attributes of `node`.
struct IntegerLayer {
  Node& node;
  std::string_view type;
  /// Those that the model quantises have their scales.
  Values operands;
  /// It is int8, and absent if the model does not quantise the result.
  std::optional<Encoding> result;

  Builder& builder() const { return node.builder(); }

  /// Throws an InputError if there is none.
  Value& operand(std::size_t index);
  /// These throw a Refusal unless it has 8 bits and one scale.
  const Value& activation(std::size_t index);
  Value int8_activation(std::size_t index);
  const Encoding& wanted() const;

  /// Runs the operator's own converter, and throws a Refusal if that ignores the encoding.
  Value convert(const Encoding& encoding) const;
};

/// Gives results that are within one step of ONNX's once they have the steps of `layer.result`, or
/// throws a Refusal that says why the operator stays in float.
using IntegerForm = Values(IntegerLayer& layer);

/// Returns null for an operator that has none.
IntegerForm* form_of(std::string_view op_type);

/// Returns whether the node only picks among the elements of this input, or clamps them. It then
/// makes no difference whether they are quantised before it or after.
bool only_picks(Node& node, std::size_t input);

// These are in weighted.cpp.
IntegerForm convolution, transposed_convolution, general_product, product;

// These are in arithmetic.cpp.
IntegerForm unary, binary, quotient, hard_swish, hard_sigmoid, sigmoid, hyperbolic_tangent, softmax,
    average_pool, resize;

// These are in picking.cpp.
IntegerForm view, picking, joining, choice, padding, clamp;
Value clamped(Builder& builder, const Value& x, double low, double high);

}  // namespace toolkit::onnx::quantised
