// The forms that compute new values without weights.
#include <algorithm>
#include <cmath>

#include "core/formats/onnx/quantised/encodings.hpp"
#include "core/formats/onnx/quantised/forms.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"

namespace toolkit::onnx::quantised {
namespace {

/// A result that is rounded twice is within one step of one that is rounded once, as long as its
/// first steps are less than twice as large. This leaves room for the kernels' own errors.
constexpr double kMostRefinement = 1.9;

bool is_lone_real(const Value& value) {
  return value.is_constant() && value.type == ElementType::float32 && value.elements() == 1;
}

/// One number needs no calibration: some scale has a step for it.
Value as_one_step(const Extents& shape, double real) {
  const auto scale = static_cast<float>(std::abs(real) / INT8_MAX);
  if (!std::isnormal(scale)) throw Refusal("its constant is ", real);
  Value value = integer_constant(ElementType::int8, shape, {real < 0 ? -INT8_MAX : INT8_MAX});
  value.quantization = {{scale}, {0}};
  return value;
}

/// Returns the first operand as int16, which is exact.
Value widened(IntegerLayer& layer) {
  const Value x = layer.int8_activation(0);
  return requantized(layer.builder(), x,
                     one_scale(ElementType::int16, scale_of(x.encoding()) / 128, 0));
}

bool may_refine(const Encoding& first, const Encoding& second) {
  return scale_of(first) < kMostRefinement * scale_of(second);
}

/// TFLite's kernels for functions that reach 1 have a fixed output, which ends a step below it.
bool serves_up_to_one(const Encoding& fixed, const Encoding& wanted) {
  const double lost = std::min(range_of(wanted).second, 1.0) - range_of(fixed).second;
  return may_refine(fixed, wanted) && lost < scale_of(wanted);
}

Values from_fixed_output(const IntegerLayer& layer, const Encoding& fixed) {
  // The 16-bit kernels are off by a few of their steps.
  if (fixed.type == ElementType::int16 && scale_of(layer.wanted()) < 4 * scale_of(fixed))
    throw Refusal("the scale of its result is too fine");
  return {requantized(layer.builder(), layer.convert(fixed), layer.wanted())};
}

Values squashing(IntegerLayer& layer, const Encoding& narrow) {
  layer.operand(0) = layer.int8_activation(0);
  if (serves_up_to_one(narrow, layer.wanted())) return from_fixed_output(layer, narrow);
  layer.operands[0] = widened(layer);
  return from_fixed_output(layer, one_scale(ElementType::int16, 0x1p-15F, 0));
}

Encoding probabilities() { return one_scale(ElementType::int8, 0x1p-8F, INT8_MIN); }

}  // namespace

Values unary(IntegerLayer& layer) {
  layer.operand(0) = layer.int8_activation(0);
  return {layer.convert(layer.wanted())};
}

Values binary(IntegerLayer& layer) {
  for (std::size_t i = 0; i < layer.operands.size(); ++i) {
    Value& operand = layer.operands[i];
    operand = is_lone_real(operand) ? as_one_step(operand.shape, reals_of(operand)[0])
                                    : layer.int8_activation(i);
  }
  return {layer.convert(layer.wanted())};
}

Values quotient(IntegerLayer& layer) {
  Value& divisor = layer.operand(1);
  if (divisor.is_constant() && divisor.is_quantized())
    divisor = dequantized(layer.builder(), divisor);
  if (!is_lone_real(divisor)) throw Refusal("its divisor is not one constant");
  divisor = as_one_step(divisor.shape, 1 / reals_of(divisor)[0]);
  layer.type = "Mul";
  return binary(layer);
}

Values hard_swish(IntegerLayer& layer) {
  // The kernel works in 128ths of the input's steps.
  if (scale_of(layer.activation(0).encoding()) > 16 * scale_of(layer.wanted()))
    throw Refusal("the scale of its result is too fine");
  return unary(layer);
}

Values hard_sigmoid(IntegerLayer& layer) {
  const float alpha = layer.node.real("alpha", 0.2F);
  const float beta = layer.node.real("beta", 0.5F);
  Value x = layer.int8_activation(0);
  // The same integers under another scale are the product.
  float& scale = x.quantization.scales[0];
  scale *= alpha;
  if (!std::isnormal(scale) || scale < 0) throw Refusal("its alpha is ", alpha);
  const Value sum =
      arithmetic(layer.builder(), OpCode::ADD, x, as_one_step({}, beta), layer.wanted());
  return {clamped(layer.builder(), sum, 0, 1)};
}

Values sigmoid(IntegerLayer& layer) { return squashing(layer, probabilities()); }

Values hyperbolic_tangent(IntegerLayer& layer) {
  return squashing(layer, one_scale(ElementType::int8, 0x1p-7F, 0));
}

Values softmax(IntegerLayer& layer) {
  layer.operand(0) = layer.int8_activation(0);
  return from_fixed_output(layer, serves_up_to_one(probabilities(), layer.wanted())
                                      ? probabilities()
                                      : one_scale(ElementType::int16, 0x1p-16F, INT16_MIN));
}

Values average_pool(IntegerLayer& layer) {
  try {
    return unary(layer);
  } catch (const Refusal&) {  // It cannot both rescale and leave the padding out.
    if (!may_refine(layer.activation(0).encoding(), layer.wanted()))
      layer.operands[0] = widened(layer);
    const Value means = layer.convert(layer.operands[0].encoding());
    return {requantized(layer.builder(), means, layer.wanted())};
  }
}

Values resize(IntegerLayer& layer) {
  if (only_picks(layer.node, 0)) return picking(layer);
  // Its kernel has weights of only 10 bits, so there is no room for finer steps.
  if (scale_of(layer.activation(0).encoding()) > scale_of(layer.wanted()))
    throw Refusal("its result has a finer scale than its input");
  layer.operands[0] = layer.int8_activation(0);
  return {layer.convert(layer.operands[0].encoding())};
}

}  // namespace toolkit::onnx::quantised
