// No runtime of ours has bitwise kernels, so these are arithmetic.
#include "core/formats/onnx/math/reduce.hpp"
#include "core/formats/onnx/math/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"

namespace toolkit::onnx::math {
namespace {

Term integer_at(Node& node, std::size_t index) {
  Term x(node, index);
  if (x.is_real() || x.type() == ElementType::boolean) require_type(x.value(), {});
  return x;
}

int bits_in(ElementType type) { return 8 * static_cast<int>(element_bytes(type)); }

/// It spreads the bits along a new last axis, and adds up those that both have.
Term common_bits(const Term& a, const Term& b) {
  using enum ElementType;
  Builder& builder = a.builder();
  const Values operands{a.value(), b.value()};
  if (can_fold(operands)) return {builder, fold(builder, operands, {{}, std::bit_and()})};
  check_same_type(operands);
  require_type(a.value(), {int8, uint8, int16, int32});
  Extents places(std::min(bits_in(a.type()), 31));
  for (std::size_t i = 0; i < places.size(); ++i) places[i] = std::int64_t{1} << i;
  const Term weights(builder, int32_list(places));
  const auto bits_of = [&](const Term& x) {
    Extents shape = x.shape();
    shape.push_back(1);
    return operate(OpCode::FLOOR_MOD,
                   operate(OpCode::FLOOR_DIV, x.as(int32).reshaped(shape), weights), 2);
  };
  const Extents shape = broadcast_together(a.shape(), b.shape());
  const Term total =
      reduce(OpCode::SUM, bits_of(a) * bits_of(b) * weights, {shape.size()}).reshaped(shape);
  if (a.type() != int32) return total.as(a.type());
  return total + both(a < 0, b < 0).as(int32) * double{INT32_MIN};
}

}  // namespace

Values bitwise_not(Node& node) {
  const Term x = integer_at(node, 0);
  return {(-x - 1).value()};
}

Values bitwise_and(Node& node) {
  return {common_bits(integer_at(node, 0), integer_at(node, 1)).value()};
}

Values bitwise_or(Node& node) {
  const Term a = integer_at(node, 0);
  const Term b = integer_at(node, 1);
  return {(a + b - common_bits(a, b)).value()};
}

Values bitwise_xor(Node& node) {
  const Term a = integer_at(node, 0);
  const Term b = integer_at(node, 1);
  return {(a + b - 2 * common_bits(a, b)).value()};
}

Values shift_bits(Node& node) {
  const std::string_view direction = node.text("direction");
  if (direction != "LEFT" && direction != "RIGHT") node.refuse_attribute("direction");
  const Term x = integer_at(node, 0);
  const int bits = bits_in(x.type());
  const Term asked = integer_at(node, 1).as(ElementType::float32);
  const Term count = choose(asked < 0, asked.number(bits), at_most(asked, bits));
  // It takes two steps, since the type does not hold 2 to the power of its width.
  const Term half = operate(OpCode::FLOOR, count * 0.5);
  Term shifted = bits < 32 ? x.as(ElementType::int32) : x;
  for (const Term& step : {half, count - half}) {
    const Term factor = operate(OpCode::ROUND, operate(OpCode::POW, 2, step)).as(shifted.type());
    shifted = operate(direction == "LEFT" ? OpCode::MUL : OpCode::FLOOR_DIV, shifted, factor);
  }
  return {shifted.as(x.type()).value()};
}

}  // namespace toolkit::onnx::math
