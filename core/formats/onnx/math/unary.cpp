// Operators of one operand that are no activations.
#include <cfloat>

#include "core/formats/onnx/math/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"

namespace toolkit::onnx::math {
namespace {

Values cast_as(Node& node, ElementType type) { return {cast(node.builder(), node.input(0), type)}; }

/// These matter only for 8-bit floats.
void ignore_rounding(Node& node) {
  node.ignore("saturate");
  node.ignore("round_mode");
}

}  // namespace

Value one_operator(Node& node, OpCode code, const Value& x) {
  if (x.is_quantized()) return elementwise(node.builder(), code, {x}, {}, node.result());
  const Term term(node.builder(), x);
  if (code == OpCode::ABS) return abs(term).value();
  return (code == OpCode::NEG ? -term : operate(code, term)).value();
}

Values cast_to(Node& node) {
  ignore_rounding(node);
  return cast_as(node, supported_type(node.integer("to")));
}

Values cast_like(Node& node) {
  ignore_rounding(node);
  return cast_as(node, node.input(1).type);
}

Values logical_not(Node& node) {
  const Term x(node, 0);
  require_type(x.value(), {ElementType::boolean});
  if (x.value().is_constant()) return {operate(OpCode::EQUAL, x, 0).value()};
  return {elementwise(node.builder(), OpCode::LOGICAL_NOT, {x.value()})};
}

Values is_infinite(Node& node) {
  const bool positive = node.flag("detect_positive", true);
  const bool negative = node.flag("detect_negative", true);
  const Term x(node, 0);
  if (!x.is_real()) require_type(x.value(), {});
  if (!positive && !negative) return {(x < x).value()};
  const Term size = positive && negative ? abs(x) : (positive ? x : -x);
  // Where TFLite's arithmetic overflows, it gives the largest finite number.
  const bool may_be_clamped = x.value().is_computed() && node.producer(0);
  return {operate(OpCode::GREATER_EQUAL, size, may_be_clamped ? FLT_MAX : INFINITY).value()};
}

}  // namespace toolkit::onnx::math
