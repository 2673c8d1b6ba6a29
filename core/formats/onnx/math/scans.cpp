// Running sums and products along an axis.
#include "core/formats/onnx/math/table.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/held_order.hpp"
#include "core/formats/onnx/values/rearrange.hpp"

namespace toolkit::onnx::math {
namespace {

using Combination = Term(const Term&, const Term&);

/// Each step combines an element with one that is twice as far back as in the step before.
Value scanned(Builder& builder, Value x, std::size_t axis, Combination* combine) {
  const std::int64_t extent = x.shape[axis];
  for (std::int64_t distance = 1; distance < extent; distance *= 2) {
    const Term earlier(builder, slice(builder, x, axis, {0, extent - distance}));
    const Term later(builder, slice(builder, x, axis, {distance, extent - distance}));
    x = concatenate(
        builder, {slice(builder, x, axis, {0, distance}), combine(earlier, later).value()}, axis);
  }
  return x;
}

Values cumulative(Node& node, OpCode code) {
  const bool is_exclusive = node.flag("exclusive");
  const bool is_reversed = node.flag("reverse");
  const Extents asked = node.integer_input(1);
  if (asked.size() != 1) throw InputError("it must have one axis");
  Builder& builder = node.builder();
  Value x = Term(node, 0).value();
  const std::size_t axis = axis_among(asked[0], x.rank());
  if (x.elements() == 0) return {x};
  const bool is_sum = code == OpCode::ADD;
  if (is_sum && x.is_computed() &&
      (x.type == ElementType::float32 || x.type == ElementType::int32)) {
    const HeldOrder order(builder, {x});
    const Value held_axis = integer_constant(ElementType::int32, {}, {order.axis(axis)});
    return {order.leave(builder.add(
        OpCode::CUMSUM, {order.enter(x), held_axis},
        {{{"exclusive", std::int64_t{is_exclusive}}, {"reverse", std::int64_t{is_reversed}}}}))};
  }

  const std::int64_t extent = x.shape[axis];
  const auto directed = [&](const Value& value) {
    return is_reversed ? slice(builder, value, axis, {extent - 1, extent, -1}) : value;
  };
  x = directed(x);
  if (is_exclusive) {
    Extents shape = x.shape;
    shape[axis] = 1;
    const Value first = expand(builder, scalar(x.type, is_sum ? 0 : 1), shape);
    x = concatenate(builder, {first, slice(builder, x, axis, {0, extent - 1})}, axis);
  }
  return {directed(
      scanned(builder, x, axis, is_sum ? operator+ <Term, Term> : operator* <Term, Term>))};
}

}  // namespace

Values cumulative_sum(Node& node) { return cumulative(node, OpCode::ADD); }

Values cumulative_product(Node& node) { return cumulative(node, OpCode::MUL); }

Values cumulative_log_sum_exp(Node& node) {
  const std::int64_t axis = node.integer("axis", 0);
  const Value x = Term(node, 0).value();
  return {scanned(node.builder(), x, axis_among(axis, x.rank()), log_add_exp)};
}

}  // namespace toolkit::onnx::math
