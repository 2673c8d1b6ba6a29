#include <cfloat>

#include "core/formats/onnx/math/table.hpp"
#include "core/formats/onnx/nodes/activation.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"

namespace toolkit::onnx::math {
namespace {

/// The bounds may be absent. Where they cross, the upper one wins.
Value between(Builder& builder, Value x, const Value& low, const Value& high) {
  if (!low.is_absent()) x = arithmetic(builder, OpCode::MAXIMUM, x, builder.reshape(low, {}));
  if (!high.is_absent()) x = arithmetic(builder, OpCode::MINIMUM, x, builder.reshape(high, {}));
  return x;
}

Value clamped(Node& node, const Value& x, ClampRange range) {
  const std::int64_t activation = range.activation();
  // TFLM has no operator of its own for the clamp to [-1, 1].
  if ((activation == kFusedRelu || activation == kFusedRelu6) && !can_fold({x}) &&
      (x.type == ElementType::float32 || x.is_quantized())) {
    return elementwise(node.builder(), activation == kFusedRelu ? OpCode::RELU : OpCode::RELU6, {x},
                       {}, node.result());
  }
  if (x.is_quantized()) throw Refusal("a quantised clamp must be to [0, 6] or from 0");
  return between(node.builder(), x, range.low <= -FLT_MAX ? Value() : scalar(x.type, range.low),
                 range.high >= FLT_MAX ? Value() : scalar(x.type, range.high));
}

}  // namespace

Values relu(Node& node) { return {clamped(node, node.input(0), {0, FLT_MAX})}; }

Values clip(Node& node) {
  const auto range = clamp_range(node);
  const Value x = node.input(0);
  // A double does not hold every int64.
  if (range && (x.type != ElementType::int64 || node.opset() < 11))
    return {clamped(node, x, *range)};
  return {between(node.builder(), x, node.optional_input(1), node.optional_input(2))};
}

Values cast_to(Node& node) {
  // These matter only for 8-bit floats.
  node.ignore("saturate");
  node.ignore("round_mode");
  const ElementType type = supported_type(node.integer("to"));
  return {cast(node.builder(), node.input(0), type)};
}

}  // namespace toolkit::onnx::math
