// Operators of one operand that are no activations.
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

}  // namespace toolkit::onnx::math
