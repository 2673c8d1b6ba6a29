#include "core/formats/onnx/movement/indices.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"
#include "core/formats/onnx/values/rearrange.hpp"
#include "core/formats/onnx/values/refusal.hpp"

namespace toolkit::onnx::movement {

Value from_the_start(Builder& builder, const Value& indices, const Extents& extents) {
  require_type(indices, {ElementType::int32, ElementType::int64});
  const Value sizes = integer_constant(
      indices.type, extents.size() == 1 ? Extents() : Extents{std::ssize(extents)}, extents);
  if (indices.is_constant()) {
    const auto counted_up = [](std::int64_t index, std::int64_t size) {
      return index < 0 ? index + size : index;
    };
    return fold(builder, {indices, sizes}, {.on_integers = counted_up});
  }
  const Value is_negative = elementwise(builder, OpCode::LESS, {indices, scalar(indices.type, 0)},
                                        {}, Encoding{ElementType::boolean});
  const Value shift =
      arithmetic(builder, OpCode::MUL, cast(builder, is_negative, indices.type), sizes);
  return arithmetic(builder, OpCode::ADD, indices, shift);
}

Extents flat_positions(const Builder& builder, const Value& tuples, const Extents& extents) {
  builder.reserve(tuples.shape, sizeof(std::int64_t));
  const Extents numbers = integers_of(tuples);
  Extents positions(numbers.size() / extents.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::int64_t extent = extents[i % extents.size()];
    if (numbers[i] < 0 || numbers[i] >= extent)
      throw InputError("an index is outside an axis of ", counted(extent, "element"));
    std::int64_t& position = positions[i / extents.size()];
    position = position * extent + numbers[i];
  }
  return positions;
}

Permutation moving_axis(std::size_t rank, std::size_t from, std::size_t to) {
  Permutation order = identity_permutation(rank);
  std::erase(order, static_cast<std::int64_t>(from));
  order.insert(order.begin() + static_cast<std::ptrdiff_t>(to), static_cast<std::int64_t>(from));
  return order;
}

Value as_rows(Builder& builder, const Value& value, std::size_t axis) {
  const std::size_t last = value.rank() - 1;
  const Value moved = builder.transpose(value, moving_axis(value.rank(), axis, last));
  return builder.reshape(moved,
                         {product_of(std::span(moved.shape).first(last)), moved.shape[last]});
}

Value from_rows(Builder& builder, const Value& rows, const Extents& shape, std::size_t axis) {
  const Permutation order = moving_axis(shape.size(), axis, shape.size() - 1);
  return builder.transpose(builder.reshape(rows, permuted(shape, order)), inverse(order));
}

Value part_covered(Builder& builder, const Value& data, const Value& indices, std::size_t axis) {
  if (indices.rank() != data.rank()) {
    throw InputError("its indices ", type_and_shape(indices), " and its data ",
                     type_and_shape(data), " must have one rank");
  }
  std::vector<Stretch> stretches = whole_of(indices.shape);
  stretches[axis].count = data.shape[axis];
  return slice(builder, data, stretches);
}

Value taken_at(Builder& builder, const Value& value, std::size_t axis, std::int64_t place) {
  Extents shape = value.shape;
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
  return builder.reshape(slice(builder, value, axis, {place, 1}), shape);
}

Value stacked(Builder& builder, Values parts, std::int64_t new_axis) {
  const std::size_t axis = axis_among(new_axis, parts.at(0).rank() + 1);
  for (Value& part : parts) {
    Extents shape = part.shape;
    if (shape.size() < axis) throw InputError("it joins tensors of different ranks");
    shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
    part = builder.reshape(part, shape);
  }
  return concatenate(builder, std::move(parts), axis);
}

Value zero_like(const Value& value) {
  if (!value.is_quantized())
    return {.type = value.type,
            .data = Bytes(std::vector<std::uint8_t>(element_bytes(value.type)))};
  if (value.quantization.scales.size() > 1)
    throw Refusal("it is not supported for a tensor that has a scale for each channel");
  Value zero = integer_constant(value.type, {}, {value.quantization.zero_points.at(0)});
  zero.quantization = value.quantization;
  return zero;
}

}  // namespace toolkit::onnx::movement
