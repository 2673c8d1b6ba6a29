// These give constants.
#include <algorithm>
#include <cmath>

#include "core/formats/onnx/movement/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::movement {

Values constant(Node& node) {
  using enum ElementType;
  for (const char* name : {"value", "sparse_value"}) {
    if (const auto tensor = node.tensor(name)) return {*tensor};
  }
  if (node.has("value_float")) return {scalar(float32, node.real("value_float"))};
  if (node.has("value_int")) return {integer_constant(int64, {}, {node.integer("value_int")})};
  if (const auto list = node.reals("value_floats"))
    return {real_constant(float32, {std::ssize(*list)}, {list->begin(), list->end()})};
  if (const auto list = node.integers("value_ints"))
    return {integer_constant(int64, {std::ssize(*list)}, *list)};
  if (node.has("value_string") || node.has("value_strings"))
    throw Refusal("the type string is not supported");
  throw InputError("it has no value");
}

Values constant_of_shape(Node& node) {
  const Value value = node.tensor("value").value_or(scalar(ElementType::float32, 0));
  return {expand(node.builder(), node.builder().reshape(value, {}), node.integer_input(0))};
}

Values range(Node& node) {
  node.ignore("stash_type");  // It matters only for 16-bit floats.
  const Values operands{node.constant_input(0), node.constant_input(1), node.constant_input(2)};
  check_same_type(operands);
  const ElementType type = operands[0].type;
  const auto list = [&](auto numbers_in) {
    const auto only = [&](std::size_t i) {
      return numbers_in(node.builder().reshape(operands[i], {}))[0];
    };
    const auto start = only(0);
    const auto delta = only(2);
    // ONNX Runtime counts in doubles, and a long double holds every int64.
    using Real = std::conditional_t<std::is_integral_v<decltype(start)>, long double, double>;
    const Real steps = std::ceil((Real(only(1)) - Real(start)) / Real(delta));
    if (delta == 0 || !(steps <= INT32_MAX)) throw InputError("no tensor holds its range");
    const auto count = static_cast<std::int64_t>(std::max<Real>(steps, 0));
    node.builder().reserve({count}, sizeof start);
    std::vector numbers(count, start);
    for (std::int64_t i = 1; i < count; ++i) numbers[i] = numbers[i - 1] + delta;
    return numbers;
  };
  if (is_real_type(type)) {
    const std::vector<double> numbers = list(reals_of);
    return {real_constant(type, {std::ssize(numbers)}, numbers)};
  }
  const Extents numbers = list(integers_of);
  return {integer_constant(type, {std::ssize(numbers)}, numbers)};
}

Values size_of(Node& node) {
  return {integer_constant(ElementType::int64, {}, {node.input(0).elements()})};
}

Values shape_of(Node& node) {
  const std::int64_t start = node.integer("start", 0);
  const std::int64_t end = node.integer("end", INT64_MAX);
  const Extents shape = node.input(0).shape;
  const auto place = [&, rank = std::ssize(shape)](std::int64_t axis) {
    return shape.begin() + std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const Extents part(place(start), std::max(place(start), place(end)));
  return {integer_constant(ElementType::int64, {std::ssize(part)}, part)};
}

}  // namespace toolkit::onnx::movement
