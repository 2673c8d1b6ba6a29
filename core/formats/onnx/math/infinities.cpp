// Tests for infinity. Where TFLite's arithmetic and reductions should give one, they give the
// largest finite number, so in a node's result that counts as infinite too.
#include <cfloat>
#include <cmath>

#include "core/formats/onnx/math/table.hpp"

namespace toolkit::onnx::math {
namespace {

Term is_infinite_towards(Node& node, std::size_t input, double sign) {
  const Term x(node, input);
  const bool may_be_clamped = x.value().is_computed() && node.producer(input);
  const double size = may_be_clamped ? FLT_MAX : HUGE_VAL;
  return sign > 0 ? operate(OpCode::GREATER_EQUAL, x, size) : operate(OpCode::LESS_EQUAL, x, -size);
}

}  // namespace

Values is_infinite(Node& node) {
  const bool positive = node.flag("detect_positive", true);
  const bool negative = node.flag("detect_negative", true);
  const Term x(node, 0);
  if (!x.is_real()) require_type(x.value(), {});
  if (!positive && !negative) return {(x > HUGE_VAL).value()};
  const Term found = is_infinite_towards(node, 0, positive ? 1 : -1);
  return {(positive && negative ? either(found, is_infinite_towards(node, 0, -1)) : found).value()};
}

Values equal(Node& node) {
  const Term a(node, 0);
  const Term b(node, 1);
  check_same_type({a.value(), b.value()});
  for (std::size_t i = 0; i < 2; ++i) {
    const double number = only_number(node.input(i)).value_or(0);
    if (!std::isinf(number)) continue;
    return {is_infinite_towards(node, 1 - i, number)
                .reshaped(broadcast_together(a.shape(), b.shape()))
                .value()};
  }
  return {operate(OpCode::EQUAL, a, b).value()};
}

}  // namespace toolkit::onnx::math
