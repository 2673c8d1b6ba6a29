#include "core/driver/channel_splits.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "core/channels/channel_split.hpp"
#include "core/graph/group.hpp"
#include "core/graph/rows.hpp"
#include "core/plan/occupancy.hpp"
#include "core/recompute/recomputed_plan.hpp"

namespace toolkit {
namespace {

constexpr std::int32_t kPartsWhenWhole = 8;

/// Returns for each tensor the live bytes of the step that writes it. In a loop, they are those of
/// its fullest step.
std::vector<std::uint64_t> live_when_written(const Plan& plan, std::size_t tensors, bool by_loop) {
  std::vector<std::uint64_t> live = live_bytes_by_step(plan);
  for (const StepRange& loop : plan.timeline.loops) {
    const std::span steps = std::span(live).subspan(loop.first, loop.end - loop.first);
    if (by_loop) std::ranges::fill(steps, std::ranges::max(steps));
  }
  std::vector<std::uint64_t> by_tensor(tensors);
  for (std::size_t step = 0; step < live.size(); ++step) {
    const OperatorRef op = plan.timeline.steps[step];
    if (op.subgraph != plan.workload.entry) continue;
    for (const Operator& member : members_or_self(plan.workload.graph[op])) {
      for (const TensorId output : member.outputs) by_tensor[output] = live[step];
    }
  }
  return by_tensor;
}

bool is_near_peak(std::uint64_t live, const Plan& plan) {
  return live >= plan.totals.arena_bytes - plan.totals.arena_bytes / 4;
}

/// Run whole, a split block needs its input and its depthwise's output, and little else.
std::vector<OperatorId> blocks_to_run_whole(const Subgraph& entry, const Plan& plan) {
  const std::vector<std::uint64_t> live = live_when_written(plan, entry.tensors.size(), false);
  std::vector<OperatorId> depthwises;
  for (const ExpandedBlock& block : find_expanded_blocks(entry, kPartsWhenWhole)) {
    const Operator& expand = entry.operators[block.expand];
    const TensorId result = entry.operators[block.depthwise].outputs[0];
    const std::uint64_t now = std::max(live[expand.outputs[0]], live[result]);
    const std::uint64_t split =
        entry.tensors[expand.inputs[0]].size() + entry.tensors[result].size();
    if (split < now - now / 8 && is_near_peak(now, plan)) depthwises.push_back(block.depthwise);
  }
  return depthwises;
}

/// In a loop, a split block keeps its carried rows, but has only a part of its new ones at a time.
std::vector<OperatorId> blocks_to_run_in_loops(const Subgraph& entry, const Plan& plan) {
  const std::vector<std::uint64_t> live = live_when_written(plan, entry.tensors.size(), true);
  std::vector<OperatorId> depthwises;
  for (const ExpandedBlock& block : find_expanded_blocks(entry, kPartsInLoop)) {
    const TensorId wide = entry.operators[block.depthwise].inputs[0];
    const bool is_at_peak = live[wide] >= plan.totals.arena_bytes - plan.totals.arena_bytes / 32;
    // A loop with higher bands than it needs has a cheaper way to shrink.
    const auto has_large_ring = [&](const Cascade& cascade) {
      const Ring* ring = cascade.ring_of(wide);
      return ring != nullptr &&
             (is_at_peak || cascade.ticks_per_turn == 1 || !cascade.ties.empty()) &&
             ring->rows * row_bytes(entry.tensors[wide]) >= plan.totals.arena_bytes / 8;
    };
    if (is_near_peak(live[wide], plan) &&
        std::ranges::any_of(plan.schedule.cascades, has_large_ring)) {
      depthwises.push_back(block.depthwise);
    }
  }
  return depthwises;
}

}  // namespace

std::vector<Rules> with_channel_splits(const Rules& rules, const Workload& unfused,
                                       const Plan& plan) {
  const Subgraph& entry = unfused.graph.subgraphs[unfused.entry];
  if (!is_as_rewritten(unfused)) return {};  // Splits name operators by their places.
  std::vector<Rules> variants;
  const auto add = [&](std::vector<OperatorId> blocks, std::int32_t parts) {
    if (blocks.empty()) return;
    variants.emplace_back(rules).channel_splits = std::move(blocks);
    variants.back().channel_parts = parts;
  };
  add(blocks_to_run_whole(entry, plan), kPartsWhenWhole);
  add(blocks_to_run_in_loops(entry, plan), kPartsInLoop);
  return variants;
}

}  // namespace toolkit
