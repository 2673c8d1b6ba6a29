// The operators that take a scale and a zero point after each operand.
#include <algorithm>

#include "core/formats/onnx/quantised/table.hpp"
#include "core/formats/onnx/values/constants.hpp"

namespace toolkit::onnx::quantised {
namespace {

/// Reads the scales at input `first`, and the zero points after them, which have the type.
Encoding encoding_at(Node& node, std::size_t first) {
  const Value scale = node.constant_input(first);
  const Value zero = node.constant_input(first + 1);
  require_type(scale, {ElementType::float32});
  require_type(zero, {ElementType::int8, ElementType::uint8});
  if (scale.elements() == 0 || (zero.elements() != 1 && zero.elements() != scale.elements()))
    throw InputError("it has ", type_and_shape(zero), " for the scales ", type_and_shape(scale));
  node.builder().reserve(scale.shape, sizeof(double));
  Quantization quantization{.zero_points = integers_of(zero)};
  for (const double number : reals_of(scale))
    quantization.scales.push_back(static_cast<float>(number));
  quantization.zero_points.resize(quantization.scales.size(),
                                  Extents::value_type(quantization.zero_points[0]));
  return {zero.type, std::move(quantization)};
}

/// Returns an input with the scales that follow it. Several run along its first axis.
Value scaled_input(Node& node, std::size_t index) {
  Value value = node.input(index);
  Encoding encoding = encoding_at(node, index + 1);
  const std::int64_t count = std::ssize(encoding.quantization.scales);
  if (value.type != encoding.type || (count != 1 && (value.rank() == 0 || count != value.shape[0])))
    throw InputError("its scales and zero points do not suit ", type_and_shape(value));
  value.quantization = std::move(encoding.quantization);
  return value;
}

}  // namespace

Values linear_conv(Node& node) {
  const Value image = scaled_input(node, 0);
  const Value weights = scaled_input(node, 3);
  const Encoding result = encoding_at(node, 6);
  if (image.quantization.scales.size() != 1 || result.quantization.scales.size() != 1)
    throw InputError("only its weights may have several scales");
  if (weights.type != image.type || result.type != image.type)
    throw Refusal("a mix of int8 and uint8 is not supported");
  // TFLite's int8 weights are symmetric, and its uint8 weights have one scale.
  const Extents& zeros = weights.quantization.zero_points;
  if (weights.type == ElementType::int8 ? std::ranges::count(zeros, 0) != std::ssize(zeros)
                                        : zeros.size() != 1) {
    throw Refusal("its weights must be int8 without a zero point, or uint8 with one scale");
  }
  return node.convert_as("Conv", {image, weights, node.optional_input(8)}, result);
}

}  // namespace toolkit::onnx::quantised
