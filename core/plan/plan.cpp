#include "core/plan/plan.hpp"

#include <algorithm>

namespace toolkit {

Plan assemble_plan(Workload workload, Lowering lowering, Placement placement,
                   std::optional<std::uint64_t> budget) {
  Plan plan{std::move(lowering), std::move(workload), std::move(placement)};
  plan.totals = add_up(plan.workload, plan.program, plan.placement);
  plan.groups = find_groups(plan.workload, plan.timeline);
  plan.budget = budget;
  plan.shortfall_bytes = shortfall_of(plan.workload, plan.totals, budget);
  return plan;
}

std::size_t last_step_before_wait(const Plan& plan, std::size_t step) {
  const std::vector<OperatorRef>& steps = plan.timeline.steps;
  const auto later = plan.schedule.waits.find(steps[step]);
  if (later == plan.schedule.waits.end()) return step;
  const auto last = std::find(steps.begin() + static_cast<std::ptrdiff_t>(step), steps.end(),
                              OperatorRef{steps[step].subgraph, later->second});
  return last == steps.end() ? step : last - steps.begin();
}

std::uint64_t recomputed_macs(const Plan& plan) {
  std::uint64_t macs = 0;
  for (const Change& change : plan.workload.changes) macs += change.added_macs;
  return std::min(macs, plan.totals.macs);
}

std::uint64_t kernel_repeats(const Plan& plan) {
  std::uint64_t macs = 0;
  for (const OperatorRef step : plan.timeline.steps) {
    if (const auto& cost = plan.workload.kernel(step).cost) macs += cost->whole.repeated_macs;
  }
  return macs;
}

std::optional<double> share_of_core(const Plan& plan) {
  const std::optional<double> time = milliseconds_of(plan.totals.cost, plan.workload.profile);
  if (!plan.budgets.hop_rate || !plan.totals.is_timed || !time) return {};
  return *time / 1000 * *plan.budgets.hop_rate;
}

void hold_to(const Budgets& budgets, Plan& plan) {
  const Allowance allowed = allowance_of(budgets, plan.workload.profile);
  plan.budgets = budgets;
  plan.overruns = {excess(plan.footprint.flash_bytes(), allowed.flash_bytes),
                   excess(plan.totals.cost, allowed.cycles),
                   excess(plan.totals.longest_gap.cost, allowed.gap_cycles)};
}

}  // namespace toolkit
