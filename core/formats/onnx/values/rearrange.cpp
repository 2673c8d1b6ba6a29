#include "core/formats/onnx/values/rearrange.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/held_order.hpp"
#include "core/formats/onnx/values/refusal.hpp"

namespace toolkit::onnx {
namespace {

Extents strides_of(const Extents& shape) {
  Extents strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

/// Returns a constant of this shape and the encoding of `like`, whose bytes `write` appends.
template <class Write>
Value filled(const Builder& builder, const Value& like, const Extents& shape, Write write) {
  if (like.quantization.scales.size() > 1)
    throw Refusal("it rearranges a constant that has a scale for each channel");
  builder.reserve(shape, element_bytes(like.type));
  std::vector<std::uint8_t> bytes;
  bytes.reserve(product_of(shape) * element_bytes(like.type));
  const auto copy = [&](const Value& source, std::int64_t first, std::int64_t count) {
    const std::size_t width = element_bytes(source.type);
    const auto part = source.data->span().subspan(first * width, count * width);
    bytes.insert(bytes.end(), part.begin(), part.end());
  };
  if (product_of(shape) != 0) write(copy);
  return {like.type, shape, like.quantization, Bytes(std::move(bytes))};
}

Value strided_copy(const Builder& builder, const Value& constant, const Extents& shape,
                   std::int64_t first, const Extents& strides) {
  return filled(builder, constant, shape, [&](auto copy) {
    Extents index(shape.size());
    for (std::int64_t left = product_of(shape); left > 0; --left) {
      copy(constant, first, 1);
      for (std::size_t axis = shape.size(); axis-- > 0;) {
        first += strides[axis];
        if (++index[axis] < shape[axis]) break;
        first -= strides[axis] * std::exchange(index[axis], 0);
      }
    }
  });
}

Value add_slice(Builder& builder, const Value& value, const std::vector<Stretch>& stretches) {
  Extents firsts;
  Extents counts;
  Extents ends;
  Extents steps;
  for (const auto& [first, count, step] : stretches) {
    const std::int64_t end = first + (count - 1) * step + (step > 0 ? 1 : -1);
    // An end of -1 would count from the back.
    ends.push_back(end < 0 ? -value.shape[ends.size()] - 1 : end);
    firsts.push_back(first);
    counts.push_back(count);
    steps.push_back(step);
  }
  if (std::ranges::count(steps, 1) == std::ssize(steps))
    return builder.add(OpCode::SLICE, {value, int32_list(firsts), int32_list(counts)});
  return builder.add(OpCode::STRIDED_SLICE,
                     {value, int32_list(firsts), int32_list(ends), int32_list(steps)},
                     {{{"begin_mask", 0}}});
}

/// TFLM joins at most 10 inputs, so more are joined in groups first.
Value add_concatenation(Builder& builder, Values parts, std::int64_t axis, const Encoding& result) {
  constexpr std::ptrdiff_t kMostParts = 10;
  const auto join_all = [&](const Values& group) {
    return builder.add(OpCode::CONCATENATION, group, {{{"axis", axis}}}, result);
  };
  while (std::ssize(parts) > kMostParts) {
    Values groups;
    for (auto first = parts.begin(); first != parts.end();) {
      const auto last = first + std::min(kMostParts, parts.end() - first);
      groups.push_back(last - first == 1 ? *first : join_all({first, last}));
      first = last;
    }
    parts = std::move(groups);
  }
  return join_all(parts);
}

std::int64_t elements_before(const Extents& shape, std::size_t axis) {
  return product_of(std::span(shape).first(axis));
}

/// Keras and PyTorch spell a nearest upsampling as a broadcast along new axes that follow the rows
/// or the columns. As a resize of the image that holds the value, it can run in tiles.
std::optional<Value> upsampled(Builder& builder, const Value& value, const Extents& shape) {
  // Up to this size, float32 puts the centre of each new pixel inside the right old one.
  constexpr std::int64_t kLongestSide = 1 << 20;
  const Value image = builder.as_held(value);
  const bool has_kernel = value.type == ElementType::float32 || value.is_quantized();
  if (!has_kernel || value.rank() <= 4 || image.rank() != 4 || !value.runs.empty()) return {};
  Extents sides{image.shape[1], image.shape[2]};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == value.shape[axis]) continue;
    const std::int64_t before = elements_before(value.shape, axis);
    const bool follows_columns = before == elements_before(image.shape, 3);
    if (!follows_columns && before != elements_before(image.shape, 2)) return {};
    sides[follows_columns ? 1 : 0] *= shape[axis];
  }
  if (std::ranges::max(sides) > kLongestSide) return {};
  return builder.reshape(builder.add(OpCode::RESIZE_NEAREST_NEIGHBOR, {image, int32_list(sides)},
                                     {{{"align_corners", 0}, {"half_pixel_centers", 1}}}),
                         shape);
}

}  // namespace

std::vector<Stretch> whole_of(const Extents& shape) {
  std::vector<Stretch> stretches;
  stretches.reserve(shape.size());
  for (const std::int64_t extent : shape) stretches.push_back({.count = extent});
  return stretches;
}

Value counting(const Builder& builder, ElementType type, const Extents& shape) {
  builder.reserve(shape, sizeof(std::int64_t));
  return integer_constant(type, shape, identity_permutation(product_of(shape)));
}

Value margin_table(const Margins& margins) {
  Extents list;
  for (const auto& sides : margins) list.insert(list.end(), sides.begin(), sides.end());
  Value table = int32_list(list);
  table.shape = {std::ssize(margins), 2};
  return table;
}

Value slice(Builder& builder, const Value& value, const std::vector<Stretch>& stretches) {
  std::vector<Stretch> plain = stretches;
  Extents shape;
  Extents strides = strides_of(value.shape);
  std::int64_t offset = 0;
  bool is_whole = true;
  for (std::size_t axis = 0; axis < value.rank(); ++axis) {
    auto& [first, count, step] = plain.at(axis);
    if (count <= 1) step = 1;
    const std::int64_t extent = value.shape[axis];
    const auto is_inside = [&](std::int64_t index) { return index >= 0 && index < extent; };
    if (count != 0 && (!is_inside(first) || !is_inside(count - 1) || step < -extent ||
                       step > extent || !is_inside(first + (count - 1) * step))) {
      throw InputError("a slice leaves axis ", axis, " of ", type_and_shape(value));
    }
    is_whole = is_whole && count == extent && step == 1;
    shape.push_back(count);
    if (count != 0) offset += first * strides[axis];
    strides[axis] *= step;
  }
  if (is_whole) return value;
  if (value.is_constant() || product_of(shape) == 0)
    return strided_copy(builder, value, shape, offset, strides);
  const HeldOrder order(builder, {value});
  return order.leave(add_slice(builder, order.enter(value), order.each_axis(plain)));
}

Value slice(Builder& builder, const Value& value, std::size_t axis, Stretch stretch) {
  std::vector<Stretch> stretches = whole_of(value.shape);
  stretches.at(axis) = stretch;
  return slice(builder, value, stretches);
}

Value expand(Builder& builder, const Value& value, const Extents& shape) {
  const Extents both = broadcast_together(value.shape, shape);
  check_shape(both);
  Value source = with_rank(builder, value, both.size());
  if (source.shape == both) return source;
  if (source.is_constant() || product_of(both) == 0) {
    Extents strides = strides_of(source.shape);
    for (std::size_t axis = 0; axis < both.size(); ++axis) {
      if (source.shape[axis] == 1) strides[axis] = 0;
    }
    return strided_copy(builder, source, both, 0, strides);
  }
  const HeldOrder order(builder, {source});
  const Value held = order.enter(source);
  const Extents held_shape = order.each_axis(both);
  if (const auto image = upsampled(builder, held, held_shape)) return order.leave(*image);
  return order.leave(builder.add(OpCode::BROADCAST_TO, {held, int32_list(held_shape)}));
}

Value concatenate(Builder& builder, Values parts, std::size_t axis,
                  const std::optional<Encoding>& result) {
  check_same_type(parts);
  const Value first = parts.at(0);
  Extents shape = first.shape;
  std::int64_t length = 0;
  for (const Value& part : parts) {
    if (part.rank() == shape.size()) length += shape.at(axis) = part.shape[axis];
    if (part.shape == shape) continue;
    throw InputError(type_and_shape(first), " and ", type_and_shape(part),
                     " cannot be joined along axis ", axis);
  }
  shape[axis] = length;
  std::erase_if(parts, [](const Value& part) { return part.elements() == 0; });

  const Encoding wanted = result.value_or(first.encoding());
  const bool rescales = std::ranges::any_of(
      parts, [&](const Value& part) { return part.quantization != wanted.quantization; });
  if (!rescales && parts.size() == 1) return parts[0];
  if (parts.empty() || (!rescales && std::ranges::all_of(parts, &Value::is_constant))) {
    return filled(builder, first, shape, [&](auto copy) {
      const std::int64_t rows = elements_before(shape, axis);
      for (std::int64_t row = 0; row < rows; ++row) {
        for (const Value& part : parts)
          copy(part, row * (part.elements() / rows), part.elements() / rows);
      }
    });
  }
  const HeldOrder order(builder, parts);
  for (Value& part : parts) part = order.enter(part);
  return order.leave(add_concatenation(builder, std::move(parts), order.axis(axis), wanted));
}

Value pad(Builder& builder, const Value& value, const Margins& margins, const Value& fill) {
  if (margins.size() != value.rank())
    throw InputError("the pads do not suit ", type_and_shape(value));
  if (margins == Margins(margins.size())) return value;
  const HeldOrder order(builder, {value});
  Values inputs{order.enter(value), margin_table(order.each_axis(margins))};
  if (!fill.is_absent()) inputs.push_back(fill);
  return order.leave(builder.add(fill.is_absent() ? OpCode::PAD : OpCode::PADV2, inputs));
}

Value gather(Builder& builder, const Value& value, std::size_t axis, const Extents& positions) {
  const std::int64_t extent = value.shape.at(axis);
  for (const std::int64_t position : positions) {
    if (position >= 0 && position < extent) continue;
    throw InputError("an index is outside axis ", axis, " of ", type_and_shape(value));
  }
  if (positions.size() <= 1)
    return slice(builder, value, axis,
                 {positions.empty() ? 0 : positions[0], std::ssize(positions)});
  if (value.is_computed()) {
    const HeldOrder order(builder, {value});
    return order.leave(builder.add(OpCode::GATHER, {order.enter(value), int32_list(positions)},
                                   {{{"axis", order.axis(axis)}}}));
  }
  Extents shape = value.shape;
  shape[axis] = std::ssize(positions);
  return filled(builder, value, shape, [&](auto copy) {
    const std::int64_t inner = strides_of(value.shape)[axis];
    for (std::int64_t row = 0; row < elements_before(shape, axis); ++row) {
      for (const std::int64_t position : positions)
        copy(value, (row * extent + position) * inner, inner);
    }
  });
}

}  // namespace toolkit::onnx
