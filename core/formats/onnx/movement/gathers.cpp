// These pick elements by their indices.
#include <algorithm>

#include "core/formats/onnx/movement/indices.hpp"
#include "core/formats/onnx/movement/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::movement {
namespace {

/// `data` is [batches, indexed axes..., run] and `indices` [batches, count, indexed axes]. The
/// result has batches x count x run elements.
Value gather_in_batches(Builder& builder, const Value& data, const Value& indices) {
  const Extents extents(data.shape.begin() + 1, data.shape.end() - 1);
  const std::int64_t batches = indices.shape[0];
  const std::int64_t count = indices.shape[1];
  const Value tuples = from_the_start(builder, indices, extents);
  if (tuples.is_constant()) {
    const std::int64_t size = product_of(extents);
    Extents positions = flat_positions(builder, tuples, extents);
    for (std::int64_t i = 0; i < std::ssize(positions); ++i) positions[i] += i / count * size;
    return gather(builder, builder.reshape(data, {batches * size, data.shape.back()}), 0,
                  positions);
  }
  // The kernels check each part of an index, which they could not do for a flat position.
  if (extents.size() == 1) {
    return builder.add(OpCode::GATHER, {data, builder.reshape(tuples, {batches, count})},
                       {{{"axis", 1}, {"batch_dims", 1}}});
  }
  if (batches == 1) {
    const Value only = builder.reshape(data, {data.shape.begin() + 1, data.shape.end()});
    return builder.add(OpCode::GATHER_ND, {only, tuples});
  }
  const Value batch =
      expand(builder, counting(builder, tuples.type, {batches, 1, 1}), {batches, count, 1});
  return builder.add(OpCode::GATHER_ND, {data, concatenate(builder, {batch, tuples}, 2)});
}

/// Returns the places of the elements that are not zero.
Extents places_of_truths(Node& node, std::size_t input) {
  const Value condition = node.constant_input(input);
  node.builder().reserve(condition.shape, sizeof(double));
  const std::vector<double> numbers = reals_of(condition);
  Extents places;
  for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
    if (numbers[i] != 0) places.push_back(i);
  }
  return places;
}

}  // namespace

Values gather_along(Node& node) {
  const std::int64_t asked = node.integer("axis", 0);
  Builder& builder = node.builder();
  const Value x = node.input(0);
  const std::size_t axis = axis_among(asked, x.rank());
  const Value indices = from_the_start(builder, node.input(1), {x.shape[axis]});
  if (indices.is_computed()) {
    return {
        builder.add(OpCode::GATHER, {x, indices}, {{{"axis", static_cast<std::int64_t>(axis)}}})};
  }
  Extents shape = x.shape;
  shape.insert(shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis)),
               indices.shape.begin(), indices.shape.end());
  return {builder.reshape(gather(builder, x, axis, integers_of(indices)), shape)};
}

Values gather_elements(Node& node) {
  const std::int64_t asked = node.integer("axis", 0);
  Builder& builder = node.builder();
  const Value x = node.input(0);
  const Value indices = node.input(1);
  const std::size_t axis = axis_among(asked, x.rank());
  const auto in_rows = [&](const Value& value) {
    const Value rows = as_rows(builder, value, axis);
    return builder.reshape(rows, {rows.shape[0], rows.shape[1], 1});
  };
  const Value data = in_rows(part_covered(builder, x, indices, axis));
  const Value picked = gather_in_batches(builder, data, in_rows(indices));
  return {from_rows(builder, picked, indices.shape, axis)};
}

Values gather_tuples(Node& node) {
  const std::int64_t shared = node.integer("batch_dims", 0);
  Builder& builder = node.builder();
  const Value x = node.input(0);
  const Value indices = node.input(1);
  const std::int64_t depth = indices.shape.empty() ? 0 : indices.shape.back();
  if (shared < 0 || shared >= std::ssize(indices.shape) || depth < 1 ||
      shared + depth > std::ssize(x.shape) ||
      !std::equal(x.shape.begin(), x.shape.begin() + shared, indices.shape.begin())) {
    throw InputError("its indices ", type_and_shape(indices), " do not suit ", type_and_shape(x));
  }
  const std::span extents(x.shape);
  const std::span run = extents.subspan(shared + depth);
  const std::int64_t batches = product_of(extents.first(shared));
  Extents data_shape{batches};
  std::ranges::copy(extents.subspan(shared, depth), std::back_inserter(data_shape));
  data_shape.push_back(product_of(run));
  Extents shape(indices.shape.begin(), indices.shape.end() - 1);
  const std::int64_t count = product_of(std::span(shape).subspan(shared));
  shape.insert(shape.end(), run.begin(), run.end());
  const Value picked = gather_in_batches(builder, builder.reshape(x, data_shape),
                                         builder.reshape(indices, {batches, count, depth}));
  return {builder.reshape(picked, shape)};
}

Values compress(Node& node) {
  const bool is_flat = !node.has("axis");
  const std::int64_t asked = node.integer("axis", 0);
  Value x = node.input(0);
  if (is_flat) x = node.builder().reshape(x, {x.elements()});
  return {gather(node.builder(), x, axis_among(asked, x.rank()), places_of_truths(node, 1))};
}

Values non_zero(Node& node) {
  const Extents shape = node.input(0).shape;
  if (shape.empty()) throw Refusal("it is not supported for a scalar");
  const Extents places = places_of_truths(node, 0);
  const Extents result{std::ssize(shape), std::ssize(places)};
  node.builder().reserve(result, sizeof(std::int64_t));
  Extents coordinates;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t stride = product_of(std::span(shape).subspan(axis + 1));
    for (const std::int64_t place : places) coordinates.push_back(place / stride % shape[axis]);
  }
  return {integer_constant(ElementType::int64, result, coordinates)};
}

}  // namespace toolkit::onnx::movement
