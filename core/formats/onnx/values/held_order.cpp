#include "core/formats/onnx/values/held_order.hpp"

#include <algorithm>

#include "core/base/error.hpp"

namespace toolkit::onnx {

HeldOrder::HeldOrder(Builder& builder, const Values& operands) : builder_(builder) {
  constexpr std::size_t kMostCandidates = 4;
  std::size_t rank = 0;
  for (const Value& operand : operands) rank = std::max(rank, operand.rank());
  Values computed;
  for (const Value& operand : operands) {
    if (operand.is_computed()) computed.push_back(with_rank(builder, operand, rank));
  }
  std::ranges::stable_sort(computed, std::greater(), &Value::elements);

  order_ = identity_permutation(rank);
  std::vector<Permutation> candidates;
  for (const Value& operand : computed) {
    const auto order = builder.order_of(operand);
    if (order && candidates.size() < kMostCandidates && std::ranges::count(candidates, *order) == 0)
      candidates.push_back(*order);
  }
  if (candidates.empty() && !computed.empty())
    order_ = nearest_order(computed[0].runs, computed[0].shape);
  std::int64_t least = INT64_MAX;
  for (const Permutation& candidate : candidates) {
    std::int64_t moved = 0;
    for (const Value& operand : computed) {
      if (!builder.is_in_order(builder.transpose(operand, candidate))) moved += operand.elements();
    }
    if (moved >= least) continue;
    least = moved;
    order_ = candidate;
  }
}

Value HeldOrder::enter(const Value& value) const {
  return builder_.transpose(with_rank(builder_, value, order_.size()), order_);
}

Value HeldOrder::leave(const Value& result) const {
  return builder_.transpose(result, inverse(order_));
}

void HeldOrder::put_last(std::size_t onnx_axis) {
  const auto last = static_cast<std::int64_t>(onnx_axis);
  std::erase(order_, last);
  order_.push_back(last);
}

Value with_rank(const Builder& builder, const Value& value, std::size_t rank) {
  if (value.rank() > rank)
    throw InputError(type_and_shape(value), " has more than ", rank, " axes");
  Extents shape = value.shape;
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return builder.reshape(value, std::move(shape));
}

}  // namespace toolkit::onnx
