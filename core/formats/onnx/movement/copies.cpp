#include <algorithm>

#include "core/formats/onnx/movement/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::movement {
namespace {

Stretch stretch_of(std::int64_t start, std::int64_t end, std::int64_t step, std::int64_t extent) {
  if (step == 0) throw InputError("a step is 0");
  if (extent == 0) return {};
  const auto place = [&](std::int64_t index, std::int64_t lowest) {
    return std::clamp(index < 0 ? index + extent : index, lowest, step > 0 ? extent : extent - 1);
  };
  start = place(start, 0);
  end = place(end, step > 0 ? 0 : -1);
  step = std::clamp(step, -extent, extent);
  const std::int64_t distance = std::max<std::int64_t>(step > 0 ? end - start : start - end, 0);
  return {start, (distance + std::abs(step) - 1) / std::abs(step), step};
}

/// ONNX counts a negative index from the end, and TFLite takes none.
Value from_the_start(Builder& builder, const Value& indices, std::int64_t extent) {
  const Value is_negative = elementwise(builder, OpCode::LESS, {indices, scalar(indices.type, 0)},
                                        {}, Encoding{ElementType::boolean});
  const Value shift = arithmetic(builder, OpCode::MUL, cast(builder, is_negative, indices.type),
                                 integer_constant(indices.type, {}, {extent}));
  return arithmetic(builder, OpCode::ADD, indices, shift);
}

}  // namespace

Values concat(Node& node) {
  const std::int64_t asked = node.integer("axis");
  const std::size_t axis = axis_among(asked, node.input(0).rank());
  return {concatenate(node.builder(), node.inputs(), axis, node.result())};
}

Values expand_to(Node& node) {
  const Value x = node.input(0);
  return {expand(node.builder(), x, node.integer_input(1))};
}

Values gather_along(Node& node) {
  const std::int64_t asked = node.integer("axis", 0);
  Builder& builder = node.builder();
  const Value x = node.input(0);
  const Value indices = node.input(1);
  require_type(indices, {ElementType::int32, ElementType::int64});
  const std::size_t axis = axis_among(asked, x.rank());
  if (indices.is_computed()) {
    return {builder.add(OpCode::GATHER, {x, from_the_start(builder, indices, x.shape[axis])},
                        {{{"axis", static_cast<std::int64_t>(axis)}}})};
  }
  Extents positions = node.integer_input(1);
  for (std::int64_t& position : positions) position += position < 0 ? x.shape[axis] : 0;
  Extents shape = x.shape;
  shape.insert(shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis)),
               indices.shape.begin(), indices.shape.end());
  return {builder.reshape(gather(builder, x, axis, positions), shape)};
}

Values slice_of(Node& node) {
  const auto starts = node.integers_or_input("starts", 1, 10);
  const auto ends = node.integers_or_input("ends", 2, 10);
  if (!starts || !ends) throw InputError("it needs starts and ends");
  const std::size_t count = starts->size();
  const Extents axes = node.integers_or_input("axes", 3, 10).value_or(identity_permutation(count));
  const Extents steps = node.has_input(4) ? node.integer_input(4) : Extents(count, 1);
  if (ends->size() != count || axes.size() != count || steps.size() != count)
    throw InputError("its starts, ends, axes and steps differ in number");
  const Value x = node.input(0);
  std::vector<Stretch> stretches;
  for (const std::int64_t extent : x.shape) stretches.push_back({.count = extent});
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t axis = axis_among(axes[i], x.rank());
    stretches[axis] = stretch_of((*starts)[i], (*ends)[i], steps[i], x.shape[axis]);
  }
  return {slice(node.builder(), x, stretches)};
}

}  // namespace toolkit::onnx::movement
