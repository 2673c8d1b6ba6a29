#pragma once

#include "core/formats/onnx/values/builder.hpp"

namespace toolkit::onnx {

/// Lets an operator that works in any order of axes take its operands as they lie in memory:
///
///     const HeldOrder order(builder, {x});
///     const Value y = builder.add(code, {order.enter(x), int32_list({order.axis(axis)})});
///     return order.leave(y);
class HeldOrder {
 public:
  /// Chooses the order that leaves the fewest elements to transpose. It has as many axes as the
  /// operand with the most.
  HeldOrder(Builder& builder, const Values& operands);

  /// A value of a lower rank first gains leading axes, as in broadcasting.
  Value enter(const Value& value) const;
  /// The result must have kept every axis: reduce with keep_dims, and reshape afterwards.
  Value leave(const Value& result) const;

  /// Returns where one of ONNX's axes is in an entered value.
  std::int64_t axis(std::size_t onnx_axis) const { return inverse(order_)[onnx_axis]; }
  /// Reorders a list that has an item for each of ONNX's axes.
  template <class Item>
  std::vector<Item> each_axis(const std::vector<Item>& items) const {
    return permuted(items, order_);
  }

  /// For an operator that works along the last axis: makes that this one.
  void put_last(std::size_t onnx_axis);

 private:
  Builder& builder_;
  Permutation order_;
};

/// Returns the value with leading axes of extent 1, so that it has this rank.
Value with_rank(const Builder& builder, const Value& value, std::size_t rank);

}  // namespace toolkit::onnx
