#include "core/formats/onnx/math/reduce.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"
#include "core/formats/onnx/values/held_order.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::math {
namespace {

Extents kept_shape(Extents shape, const Axes& axes) {
  for (const std::size_t axis : axes) shape[axis] = 1;
  return shape;
}

/// Returns what reducing no elements gives.
Value result_of_none(OpCode code, ElementType type) {
  using enum ElementType;
  if (code == OpCode::MEAN) return scalar(type, is_real_type(type) ? std::nan("") : 0);
  if (code == OpCode::SUM || code == OpCode::REDUCE_PROD)
    return scalar(type, code == OpCode::SUM ? 0 : 1);
  const bool is_least = code == OpCode::REDUCE_MAX;
  if (is_real_type(type)) return scalar(type, is_least ? -HUGE_VAL : HUGE_VAL);
  if (type == boolean || type == uint8 || type == uint16 || type == uint32 || type == uint64)
    return integer_constant(type, {}, {is_least ? 0 : -1});
  const std::int64_t least = INT64_MIN >> (64 - 8 * element_bytes(type));
  return integer_constant(type, {}, {is_least ? least : ~least});
}

/// Combines the two halves of the axis until one element is left.
Term halved_to_one(OpCode pairwise, Term x, std::size_t axis) {
  Builder& builder = x.builder();
  while (x.shape()[axis] > 1) {
    const std::int64_t half = x.shape()[axis] / 2;
    const auto part = [&](std::int64_t first, std::int64_t count) {
      return slice(builder, x.value(), axis, {first, count});
    };
    const Term pairs =
        operate(pairwise, Term(builder, part(0, half)), Term(builder, part(half, half)));
    x = Term(builder,
             concatenate(builder, {pairs.value(), part(2 * half, x.shape()[axis] % 2)}, axis));
  }
  return x;
}

Term reduced_constant(OpCode code, Term x, const Axes& axes) {
  const Extents kept = kept_shape(x.shape(), axes);
  Builder& builder = x.builder();
  const std::int64_t elements = x.value().elements();
  if (elements == 0) return {builder, expand(builder, result_of_none(code, x.type()), kept)};
  OpCode pairwise = code == OpCode::REDUCE_PROD ? OpCode::MUL : OpCode::ADD;
  if (code == OpCode::REDUCE_MAX) pairwise = OpCode::MAXIMUM;
  if (code == OpCode::REDUCE_MIN) pairwise = OpCode::MINIMUM;
  for (const std::size_t axis : axes) x = halved_to_one(pairwise, x, axis);
  const std::int64_t count = elements / product_of(kept);
  return code == OpCode::MEAN ? x / static_cast<double>(count) : x;
}

Value position_in_constant(OpCode code, const Term& x, std::size_t axis, ElementType type) {
  const Term best =
      reduce(code == OpCode::ARG_MAX ? OpCode::REDUCE_MAX : OpCode::REDUCE_MIN, x, {axis});
  const Term positions = positions_along(x.builder(), type, x.shape(), axis);
  const Term last = positions.number(static_cast<double>(x.shape()[axis] - 1));
  const Term is_best = either(operate(OpCode::EQUAL, x, best), is_nan(x));
  return reduce(OpCode::REDUCE_MIN, choose(is_best, positions, last), {axis}).value();
}

}  // namespace

Axes axes_from(std::size_t first, std::size_t rank) {
  Axes axes(rank - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Value reduce(Builder& builder, OpCode code, const Value& x, const Axes& axes,
             const std::optional<Encoding>& result) {
  using enum ElementType;
  if (can_fold({x})) return reduced_constant(code, Term(builder, x), axes).value();
  if (!x.is_quantized() && kept_shape(x.shape, axes) == x.shape) return x;
  if (code == OpCode::REDUCE_MAX || code == OpCode::REDUCE_MIN) {
    require_reals(x, {int8, uint8, int16, int32, int64, boolean});
    if (result && result->quantization != x.quantization)
      throw Refusal("its operand and its result have different scales");
    if (x.type == boolean)
      code = code == OpCode::REDUCE_MAX ? OpCode::REDUCE_ANY : OpCode::REDUCE_ALL;
  } else if (code == OpCode::REDUCE_PROD || axes.empty()) {
    require_type(x, {float32, int32, int64});
  } else {
    require_reals(x, {int32, int64});
  }
  const HeldOrder order(builder, {x});
  Extents held;
  for (const std::size_t axis : axes) held.push_back(order.axis(axis));
  std::ranges::sort(held);
  return order.leave(
      builder.add(code, {order.enter(x), int32_list(held)}, {{{"keep_dims", 1}}}, result));
}

Term reduce(OpCode code, const Term& x, const Axes& axes) {
  return {x.builder(), reduce(x.builder(), code, x.value(), axes)};
}

Value position_of_extreme(Builder& builder, OpCode code, const Value& x, std::size_t axis,
                          ElementType type) {
  using enum ElementType;
  if (x.shape[axis] == 0) throw InputError("axis ", axis, " of ", type_and_shape(x), " is empty");
  if (can_fold({x})) return position_in_constant(code, Term(builder, x), axis, type);
  require_reals(x, {int8, uint8, int16, int32, int64});
  // These are the numbers of the types in TFLite's schema.
  const std::int64_t output_type = type == int32 ? 2 : 4;
  const HeldOrder order(builder, {x});
  const Value positions = builder.add(code, {order.enter(x), int32_list({order.axis(axis)})},
                                      {{{"output_type", output_type}}}, Encoding{type});
  return order.leave(builder.reshape(positions, order.each_axis(kept_shape(x.shape, {axis}))));
}

Value normalized(Builder& builder, OpCode code, const Value& x, std::size_t axis,
                 const std::optional<Encoding>& result) {
  if (can_fold({x})) {
    const Term scores(builder, x);
    const Term below = scores - reduce(OpCode::REDUCE_MAX, scores, {axis});
    const Term wide = below.as(ElementType::float64);
    const Term logs = wide - log(reduce(OpCode::SUM, exp(wide), {axis}));
    return (code == OpCode::SOFTMAX ? exp(logs) : logs).as(x.type).value();
  }
  require_reals(x);
  HeldOrder order(builder, {x});
  order.put_last(axis);
  const Options options = code == OpCode::SOFTMAX ? Options{{{"beta", 1.0}}} : Options{};
  return order.leave(builder.add(code, {order.enter(x)}, options, result));
}

}  // namespace toolkit::onnx::math
