// These choose elements by their place or their size.
#include <algorithm>

#include "core/formats/onnx/movement/indices.hpp"
#include "core/formats/onnx/movement/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::movement {
namespace {

/// Returns the number of the diagonal on which each element of such a matrix lies.
Value diagonals_of(Builder& builder, std::int64_t rows, std::int64_t columns) {
  const Value across = counting(builder, ElementType::int64, {columns});
  return arithmetic(builder, OpCode::SUB, across, counting(builder, ElementType::int64, {rows, 1}));
}

/// Adds or folds a comparison of integers.
template <class Compare>
Value truths_of(Builder& builder, OpCode code, Compare compare, const Values& operands) {
  if (can_fold(operands))
    return fold(builder, operands, {.on_integers = compare}, ElementType::boolean);
  check_same_type(operands);
  return elementwise(builder, code, operands, {}, Encoding{ElementType::boolean});
}

/// Reverses the order of the numbers. Doing it twice gives them back.
Value upside_down(Builder& builder, const Value& x) {
  using enum ElementType;
  require_type(x, {float32, int8, uint8, int16, int32, int64});
  if (x.type == float32) return elementwise(builder, OpCode::NEG, {x});
  const Value wide = x.type == int64 ? x : cast(builder, x, int32);
  const Value top = scalar(wide.type, x.type == uint8 ? 255 : -1);
  return cast(builder, arithmetic(builder, OpCode::SUB, top, wide), x.type);
}

}  // namespace

Values triangle(Node& node) {
  const bool is_upper = node.flag("upper", true);
  Builder& builder = node.builder();
  const Value x = node.input(0);
  if (x.rank() < 2) throw InputError(type_and_shape(x), " holds no matrix");
  const Values operands{
      diagonals_of(builder, x.shape[x.rank() - 2], x.shape.back()),
      node.has_input(1) ? builder.reshape(node.input(1), {}) : scalar(ElementType::int64, 0)};
  if (x.elements() == 0) return {x};
  const Value mask = is_upper
                         ? truths_of(builder, OpCode::GREATER_EQUAL, std::greater_equal(), operands)
                         : truths_of(builder, OpCode::LESS_EQUAL, std::less_equal(), operands);
  return {select(builder, mask, x, zero_like(x))};
}

Values eye_like(Node& node) {
  const Value wanted = integer_constant(ElementType::int64, {}, {node.integer("k", 0)});
  const std::int64_t data_type = node.integer("dtype", 0);
  Builder& builder = node.builder();
  const Value x = node.input(0);
  if (x.rank() != 2) throw InputError(type_and_shape(x), " is no matrix");
  const Value mask = truths_of(builder, OpCode::EQUAL, std::equal_to(),
                               {diagonals_of(builder, x.shape[0], x.shape[1]), wanted});
  return {cast(builder, mask, data_type == 0 ? x.type : supported_type(data_type))};
}

Values one_hot(Node& node) {
  using enum ElementType;
  const std::int64_t asked = node.integer("axis", -1);
  Builder& builder = node.builder();
  Value indices = node.input(0);
  const std::int64_t depth = integers_of(builder.reshape(node.constant_input(1), {}))[0];
  const Value values = builder.reshape(node.input(2), {2});
  const std::size_t axis = axis_among(asked, indices.rank() + 1);
  if (depth < 1) throw InputError("its depth is ", depth);
  check_shape({depth});
  if (indices.type != int32) indices = cast(builder, indices, int64);
  if (node.opset() >= 11) indices = from_the_start(builder, indices, {depth});
  const Value off = taken_at(builder, values, 0, 0);
  const Value on = taken_at(builder, values, 0, 1);

  // TFLM has no ONE_HOT.
  Extents shape = indices.shape;
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
  Extents along(shape.size(), 1);
  along[axis] = depth;
  const Value mask =
      truths_of(builder, OpCode::EQUAL, std::equal_to(),
                {builder.reshape(indices, shape), counting(builder, indices.type, along)});
  return {select(builder, mask, on, off)};
}

Values top_k(Node& node) {
  const std::int64_t asked = node.integer("axis", -1);
  const bool wants_largest = node.flag("largest", true);
  node.ignore("sorted");  // The results always are.
  Builder& builder = node.builder();
  const Extents k = node.opset() < 10 ? Extents{node.integer("k")} : node.integer_input(1);
  const Value x = node.input(0);
  const std::size_t axis = axis_among(asked, x.rank());
  if (k.size() != 1 || k[0] < 0 || k[0] > x.shape[axis])
    throw InputError("its k does not suit axis ", axis, " of ", type_and_shape(x));
  require_reals(x, {ElementType::int8, ElementType::uint8, ElementType::int16, ElementType::int32,
                    ElementType::int64});
  const Value rows = as_rows(builder, wants_largest ? x : upside_down(builder, x), axis);
  const Values found =
      builder.add_with_results(OpCode::TOPK_V2, {rows, builder.reshape(int32_list(k), {})}, {},
                               {x.encoding(), {ElementType::int32}});
  Extents shape = x.shape;
  shape[axis] = k[0];
  return {
      from_rows(builder, wants_largest ? found[0] : upside_down(builder, found[0]), shape, axis),
      from_rows(builder, cast(builder, found[1], ElementType::int64), shape, axis)};
}

Values reverse_sequence(Node& node) {
  const std::int64_t batch_axis = node.integer("batch_axis", 1);
  const std::int64_t time_axis = node.integer("time_axis", 0);
  const Value x = node.input(0);
  const Value lengths = node.input(1);
  require_type(lengths, {ElementType::int64});
  if (x.rank() < 2 || (batch_axis != 0 && batch_axis != 1) || time_axis != 1 - batch_axis ||
      lengths.shape != Extents{x.shape[batch_axis]}) {
    throw InputError("its axes and lengths do not suit ", type_and_shape(x));
  }
  const std::int64_t steps = x.shape[time_axis];
  const auto is_whole = [&](std::int64_t length) { return length == steps; };
  if (lengths.is_constant() && std::ranges::all_of(node.integer_input(1), is_whole))
    return {slice(node.builder(), x, time_axis, {steps - 1, steps, -1})};
  return {node.builder().add(OpCode::REVERSE_SEQUENCE, {x, lengths},
                             {{{"seq_dim", time_axis}, {"batch_dim", batch_axis}}})};
}

}  // namespace toolkit::onnx::movement
