// These add no operator.
#include <algorithm>

#include "core/formats/onnx/movement/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::movement {

Values identity(Node& node) { return {node.tensor_or_sequence(0)}; }

Values dropout(Node& node) {
  node.ignore("seed");
  node.ignore("ratio");
  node.ignore_input(1);
  Builder& builder = node.builder();
  const auto is_zero = [&](std::size_t input) {
    return node.has_input(input) &&
           reals_of(builder.reshape(node.constant_input(input), {}))[0] == 0;
  };
  const bool is_training =
      node.opset() < 7 ? !node.flag("is_test") : node.has_input(2) && !is_zero(2);
  if (is_training && !is_zero(1)) throw Refusal("training mode is not supported");
  const Value x = node.input(0);
  // Only opset 12 says what the mask is outside training.
  if (!node.needs_output(1) || node.opset() < 12) return {x};
  return {x, expand(builder, scalar(ElementType::boolean, 1), x.shape)};
}

Values reshape(Node& node) {
  const bool keeps_zeros = node.flag("allowzero");
  const Value x = node.input(0);
  Extents shape = node.integer_input(1);
  for (std::size_t axis = 0; axis < std::min(shape.size(), x.rank()); ++axis) {
    if (shape[axis] == 0 && !keeps_zeros) shape[axis] = x.shape[axis];
  }
  if (const auto rest = std::ranges::find(shape, -1); rest != shape.end()) {
    *rest = 1;
    *rest = divided(x.elements(), product_of(shape));
  }
  return {node.builder().reshape(x, shape)};
}

Values flatten(Node& node) {
  const std::int64_t asked = node.integer("axis", 1);
  const Value x = node.input(0);
  const std::size_t axis = asked == std::ssize(x.shape) ? x.rank() : axis_among(asked, x.rank());
  const std::span extents(x.shape);
  return {node.builder().reshape(
      x, {product_of(extents.first(axis)), product_of(extents.subspan(axis))})};
}

Values squeeze(Node& node) {
  constexpr std::int64_t kGone = -1;
  const Extents axes = node.integers_or_input("axes", 1, 13).value_or(Extents());
  const Value x = node.input(0);
  Extents shape = x.shape;
  for (const std::int64_t asked : axes) {
    const std::size_t axis = axis_among(asked, x.rank());
    if (x.shape[axis] != 1) throw InputError("it squeezes axis ", asked, " of ", type_and_shape(x));
    shape[axis] = kGone;
  }
  std::erase(shape, axes.empty() ? 1 : kGone);
  return {node.builder().reshape(x, shape)};
}

Values unsqueeze(Node& node) {
  const auto axes = node.integers_or_input("axes", 1, 13);
  if (!axes) throw InputError("it has no axes");
  const Value x = node.input(0);
  Extents shape(x.rank() + axes->size(), 0);
  for (const std::int64_t axis : *axes) {
    if (std::exchange(shape[axis_among(axis, shape.size())], 1) == 1)
      throw InputError("it lists axis ", axis, " twice");
  }
  auto next = x.shape.begin();
  for (std::int64_t& extent : shape) {
    if (extent == 0) extent = *next++;
  }
  return {node.builder().reshape(x, shape)};
}

Values transpose(Node& node) {
  const auto asked = node.integers("perm");
  const Value x = node.input(0);
  Permutation reversed = identity_permutation(x.rank());
  std::ranges::reverse(reversed);
  return {node.builder().transpose(x, asked.value_or(reversed))};
}

}  // namespace toolkit::onnx::movement
