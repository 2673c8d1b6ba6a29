// This chooses among the variants of a kernel, and between the kernels of the two goals, so that a
// plan keeps within its budgets.
#pragma once

#include <functional>

#include "core/cost/kernel_cost.hpp"
#include "core/formats/model_file.hpp"
#include "core/plan/plan.hpp"
#include "core/search/options.hpp"

namespace toolkit {

/// Holds the plan to the budgets. Its footprint is added only if the flash has a limit.
Plan judged(Plan plan, const ModelFile& model, const Target& target, const Budgets& budgets);

/// Of two judged plans, the better streams more of the tensors that it should, since that is its
/// API. Next it misses its limits by less: RAM first, then flash, then time. If both fit, the goal
/// decides.
bool is_better(const Plan& plan, const Plan& than, Goal goal);

/// Gives each operator the last of its variants.
Workload with_leanest_kernels(Workload workload, const Target& device, CostBook& costs);

/// Returns the options for one of many plans that are made only to be compared.
PlanOptions for_trials(PlanOptions options);

/// make_plan, with a choice among the variants that plugins offer. Under the workload's goal, each
/// operator gets the earliest that does not raise the least RAM, or the earliest that fits.
Plan plan_with_best_kernels(Workload workload, const PlanOptions& options, const ModelFile& model,
                            const Target& device, CostBook& costs);

/// Plans the whole model with that target's kernels and that goal for the search, and judges it.
using ModelPlanner = std::function<Plan(const Target& target, Goal goal)>;

/// Returns the plan with the goal's own kernels, unless a limit presses and others do better.
Plan steer(const ModelFile& model, const Target& device, const PlanOptions& options,
           const ModelPlanner& plan_with);

}  // namespace toolkit
