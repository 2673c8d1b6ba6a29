#include "core/search/cascade_costs.hpp"

#include <algorithm>
#include <utility>

#include "core/graph/rows.hpp"
#include "core/plan/budgets.hpp"

namespace toolkit {
namespace {

bool is_restored_in_place(const Cascade& cascade, TensorRef ring) {
  return std::ranges::any_of(cascade.ties, [&](const CascadeTie& tie) {
    return tie.buffer == BufferId::of_saved_rows(ring) && tie.base == BufferId::of(ring) &&
           tie.distance == 0;
  });
}

Pace with_height(Pace pace, std::int32_t height) {
  pace.height = height;
  return pace;
}

}  // namespace

bool CascadeCosts::is_too_long(OperatorId op) const {
  return longest_call_ != UINT64_MAX && costs_.whole({workload_.entry, op}) > longest_call_;
}

CascadePrice CascadeCosts::of(const Cascade& cascade) const {
  const Subgraph& subgraph = workload_.graph.subgraphs[workload_.entry];
  std::uint64_t constants = 0;
  for (const Stage& stage : cascade.stages)
    constants += costs_.constant_bytes({workload_.entry, stage.op});
  CascadePrice price;
  std::uint64_t longest_moves = 0;  // The saves and restores of the rings so far take so long.
  const auto band = [&](std::optional<OperatorRef> op, TensorId output, const Pace& pace) {
    const Ring* ring = cascade.ring_of(output);
    std::uint64_t slid_bytes =
        ring != nullptr && ring->slides ? ring->kept_rows * row_bytes(subgraph.tensors[output]) : 0;
    if (ring != nullptr && ring->is_saved()) {
      const BandCost move = costs_.moves(with_height(pace, ring->saved_until), cascade.turns,
                                         cascade.ticks_per_turn, std::exchange(slid_bytes, 0));
      const std::uint64_t moves = is_restored_in_place(cascade, {workload_.entry, output}) ? 1 : 2;
      price.added_cost += moves * move.total;
      longest_moves += moves * move.longest_call;
    }
    return costs_.band(op, pace, cascade.turns, cascade.ticks_per_turn, slid_bytes, constants);
  };
  for (const Stream& stream : cascade.streams) {
    const BandCost cost = band({}, stream.tensor, stream.pace);
    price.added_cost += cost.total;
  }
  for (const Stage& stage : cascade.stages) {
    const OperatorRef op{workload_.entry, stage.op};
    const TensorId output = subgraph.operators[stage.op].outputs[0];
    const bool is_view =
        workload_.has_costs && workload_.kernel(op).inputs[0].allows(TK_SHARE_VIEW);
    if (is_view && cascade.ring_of(output) == nullptr) continue;  // It stays on its input.
    const BandCost cost = band(op, output, stage.pace);
    price.added_cost += is_view ? cost.total : excess(cost.total, costs_.whole(op));
    if (cost.longest_call + longest_moves <= longest_call_) continue;
    const Pace single_rows{.height = stage.pace.height};
    const std::uint64_t shortest = costs_.band(op, single_rows, 1, 1, 0).longest_call;
    price.has_long_call = price.has_long_call || cost.longest_call + longest_moves > shortest;
  }
  return price;
}

}  // namespace toolkit
