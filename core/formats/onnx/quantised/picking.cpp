// The forms whose results are elements of their operands, or constants.
#include "core/formats/onnx/nodes/activation.hpp"
#include "core/formats/onnx/quantised/encodings.hpp"
#include "core/formats/onnx/quantised/forms.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"

namespace toolkit::onnx::quantised {
namespace {

bool is_real_constant(const Value& value) {
  return value.is_constant() && value.type == ElementType::float32;
}

/// Gives these operands one encoding: the one that they have, or else that of the result.
void share_encoding(IntegerLayer& layer, const Extents& indices) {
  Builder& builder = layer.builder();
  std::optional<Encoding> shared;
  bool suits_all = true;
  for (const std::int64_t i : indices) {
    if (is_real_constant(layer.operand(i))) continue;
    const Encoding own = layer.activation(i).encoding();
    if (!shared) shared = own;
    suits_all = suits_all && *shared == moved_to(shared->type, own);
  }
  for (const std::int64_t i : indices) {
    const Value& operand = layer.operands[i];
    if (is_real_constant(operand))
      suits_all = suits_all && shared && holds_exactly(builder, *shared, operand);
  }
  const Encoding encoding = suits_all && shared ? *shared : layer.wanted();
  for (const std::int64_t i : indices) {
    Value& operand = layer.operands[i];
    operand = operand.is_quantized() ? requantized(builder, operand, encoding)
                                     : quantized(builder, operand, encoding);
  }
}

}  // namespace

Values picking(IntegerLayer& layer) {
  layer.activation(0);
  return layer.node.convert_as(layer.type, layer.operands);
}

Values view(IntegerLayer& layer) {
  // It takes any scales, since weights may be transposed on the way to their layer.
  return layer.node.convert_as(layer.type, layer.operands);
}

Values joining(IntegerLayer& layer) {
  share_encoding(layer, identity_permutation(layer.operands.size()));
  return {layer.convert(layer.activation(0).encoding())};
}

Values choice(IntegerLayer& layer) {
  share_encoding(layer, {1, 2});
  return {layer.convert(layer.operands[1].encoding())};
}

Values padding(IntegerLayer& layer) {
  constexpr std::size_t kFill = 2;
  layer.activation(0);
  if (layer.node.real("value", 0) != 0) throw Refusal("before opset 11, it can only add zeros");
  if (layer.operands.size() > kFill && !layer.operands[kFill].is_absent()) {
    Value& fill = layer.operands[kFill];
    if (fill.is_constant() && fill.is_quantized()) fill = dequantized(layer.builder(), fill);
    // Only a PAD with no value is folded into a convolution.
    if (is_real_constant(fill) && reals_of(fill) == std::vector{0.0}) {
      fill = {};
    } else {
      share_encoding(layer, {0, kFill});
    }
  }
  return picking(layer);
}

Value clamped(Builder& builder, const Value& x, double low, double high) {
  const auto bound = [&](double real) {
    return quantized(builder, scalar(ElementType::float32, real), x.encoding());
  };
  const auto [least, most] = limits_of(x.type);
  const bool raises = reals_of(bound(low))[0] != least;
  const bool lowers = reals_of(bound(high))[0] != most;
  // A pass fuses these two into the layer before.
  if (low == 0 && (lowers ? high == 6 : raises))
    return elementwise(builder, lowers ? OpCode::RELU6 : OpCode::RELU, {x});
  const Value raised = raises ? arithmetic(builder, OpCode::MAXIMUM, x, bound(low)) : x;
  return lowers ? arithmetic(builder, OpCode::MINIMUM, raised, bound(high)) : raised;
}

Values clamp(IntegerLayer& layer) {
  Builder& builder = layer.builder();
  const auto range = clamp_range(layer.node);
  if (!range) throw Refusal("its bounds are computed");
  const Value& x = layer.activation(0);
  const auto [least, most] = range_of(x.encoding());
  const auto is_step = [&](double real) {
    return holds_exactly(builder, x.encoding(), scalar(ElementType::float32, real));
  };
  const bool is_exact =
      (range->low <= least || is_step(range->low)) && (range->high >= most || is_step(range->high));
  if (is_exact && !layer.result) return {clamped(builder, x, range->low, range->high)};
  const Encoding& wanted = layer.wanted();
  if (x.encoding() == moved_to(x.type, wanted))
    return {clamped(builder, x, range->low, range->high)};
  // RELU rescales as it goes.
  if (range->low == 0 && range->high >= range_of(wanted).second)
    return {elementwise(builder, OpCode::RELU, {layer.int8_activation(0)}, {}, wanted)};
  return {clamped(builder, requantized(builder, x, wanted), range->low, range->high)};
}

}  // namespace toolkit::onnx::quantised
