#include "core/fusion/fused_plan.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/error.hpp"
#include "core/graph/rows.hpp"
#include "core/plan/occupancy.hpp"

namespace toolkit {
namespace {

using enum Fusion::Reason;
using Taken = std::set<const Fusion*>;

std::uint64_t bytes_in_ram(const Subgraph& subgraph, const std::vector<TensorId>& ids) {
  std::uint64_t bytes = 0;
  for (const TensorId id : ids) {
    if (id != kNoTensor && !subgraph.tensors[id].is_constant())
      bytes += subgraph.tensors[id].size();
  }
  return bytes;
}

/// Such a group can stand wherever its first member could, so no plan is smaller without it.
bool needs_no_more_ram(const Workload& workload, const Fusion& fusion) {
  const Subgraph& subgraph = workload.graph.subgraphs[fusion.subgraph];
  const Operator& first = fusion.group.members.front();
  const KernelChoice& apart = workload.kernel({fusion.subgraph, fusion.members.front()});
  const KernelChoice& fused = fusion.kernel;
  return bytes_in_ram(subgraph, fusion.group.inputs) == bytes_in_ram(subgraph, first.inputs) &&
         bytes_in_ram(subgraph, fusion.group.outputs) <= bytes_in_ram(subgraph, first.outputs) &&
         fused.rows == apart.rows && fused.accumulator_size <= apart.accumulator_size &&
         fused.scratch_bytes() <= apart.scratch_bytes() && fused.persistent.empty() &&
         std::ranges::all_of(apart.inputs, [](const auto& needs) { return needs.sharing == 0; }) &&
         !has_rows(subgraph.tensors[first.outputs[0]]);
}

/// Returns a lower bound of what is alive while the group runs, on its leanest kernel.
std::uint64_t least_live_bytes(const Workload& workload, const Target& target,
                               const Fusion& fusion) {
  KernelChoice kernel = fusion.kernel;
  while (kernel.has_next) {
    kernel =
        target.choose_for_group(workload.graph, fusion.subgraph, fusion.group, kernel.variant + 1);
  }
  const Subgraph& subgraph = workload.graph.subgraphs[fusion.subgraph];
  const std::uint64_t inputs = bytes_in_ram(subgraph, fusion.group.inputs);
  const std::uint64_t outputs = bytes_in_ram(subgraph, fusion.group.outputs);
  const bool shares = std::ranges::any_of(
      kernel.inputs, [](const OperandNeeds& needs) { return needs.allows(TK_SHARE_IN_PLACE); });
  return kernel.scratch_bytes() + (shares ? std::max(inputs, outputs) : inputs + outputs);
}

Workload fused(Workload workload, const Fusions& fusions, const Taken& taken) {
  fuse(workload, fusions, [&](const Fusion& fusion) { return taken.contains(&fusion); });
  return workload;
}

std::optional<Plan> try_plan(const WorkloadPlanner& plan, Workload workload) {
  try {
    return plan(std::move(workload));
  } catch (const TargetError&) {  // No memory may suit two of these kernels.
    return {};
  }
}

/// Returns the groups that save RAM, have a member near the plan's peak, and may need less.
Taken at_peak(const Plan& plan, const Fusions& fusions, const Workload& unfused,
              const Target& target) {
  std::map<TensorRef, const Fusion*> writers;
  for (const Fusion& fusion : fusions.all) {
    if (fusion.reason != saves_ram) continue;
    for (const Operator& member : fusion.group.members)
      writers[{fusion.subgraph, member.outputs[0]}] = &fusion;
  }
  if (writers.empty()) return {};
  const std::vector<std::uint64_t> live = live_bytes_by_step(plan);
  const std::uint64_t peak = std::ranges::max(live);
  Taken found;
  for (std::size_t step = 0; step < live.size(); ++step) {
    const OperatorRef ref = plan.timeline.steps[step];
    const Operator& op = plan.workload.graph[ref];
    if (live[step] < peak - peak / 32 || op.outputs.empty() || op.is_group()) continue;
    if (const auto writer = writers.find({ref.subgraph, op.outputs[0]}); writer != writers.end())
      found.insert(writer->second);
  }
  std::erase_if(found, [&](const Fusion* fusion) {
    return least_live_bytes(unfused, target, *fusion) >= peak;
  });
  return found;
}

}  // namespace

Plan plan_with_faster_groups(const Workload& workload, const Target& target,
                             const WorkloadPlanner& plan, const PlanComparison& is_better) {
  const Fusions fusions = find_fusions(workload, target);
  Taken faster;
  Taken harmless;
  for (const Fusion& fusion : fusions.all) {
    if (fusion.reason == saves_ram) continue;
    faster.insert(&fusion);
    if (needs_no_more_ram(workload, fusion)) harmless.insert(&fusion);
  }
  std::optional<Plan> best;
  if (faster != harmless) best = try_plan(plan, fused(workload, fusions, faster));
  if (!best) return plan(fused(workload, fusions, harmless));
  best->bound.scope += kWithTheseGroups;
  if (workload.profile.goal == Goal::size || !best->fits() || best->trades_time_for_ram() ||
      workload.rules.streams()) {
    std::optional<Plan> apart = try_plan(plan, fused(workload, fusions, harmless));
    if (apart && is_better(*apart, *best)) return *std::move(apart);
  }
  return *std::move(best);
}

std::optional<Workload> fuse_at_peak(const Plan& start, const Target& target, Offer offer,
                                     std::uint64_t ram_to_beat, const WorkloadPlanner& plan) {
  constexpr int kMostRounds = 6;
  const Workload& unfused = start.workload;
  const Fusions fusions = find_fusions(unfused, target, offer);
  std::optional<Workload> best;
  Taken taken;
  Taken more = at_peak(start, fusions, unfused, target);
  // Several blocks may reach the peak, so a round that gains nothing is not the end.
  for (int round = 0; round < kMostRounds && !more.empty(); ++round) {
    taken.merge(more);
    const std::optional<Plan> trial = try_plan(plan, fused(unfused, fusions, taken));
    if (!trial) break;
    if (trial->totals.ram_bytes < ram_to_beat) {
      ram_to_beat = trial->totals.ram_bytes;
      best = trial->workload;
    }
    if (unfused.profile.goal == Goal::speed && trial->shortfall_bytes == 0) break;
    more = at_peak(*trial, fusions, unfused, target);
  }
  return best;
}

}  // namespace toolkit
