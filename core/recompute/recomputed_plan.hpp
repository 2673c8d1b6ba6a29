// Spends multiply-accumulates, within Rules::max_recompute, where that saves RAM.
#pragma once

#include <functional>

#include "core/plan/plan.hpp"
#include "core/rewrite/rewrite.hpp"
#include "core/search/options.hpp"

namespace toolkit {

/// Tells whether the operators have the places that rewriting gave them. Padding, layouts and
/// groups move them.
bool is_as_rewritten(const Workload& workload);

/// The driver lends these.
struct FormPlanner {
  /// Returns the workload with the kernels that need the least RAM. It may throw a TargetError.
  std::function<Workload(const Graph& form)> leanest;
  /// Plans the form in its stored order, and holds it to the budgets.
  std::function<Plan(const Rewritten& form)> plan;
  std::function<bool(const Plan& plan, const Plan& than)> is_better;
};

/// Returns a plan that computes something twice, if that is better than `best`: smaller under the
/// goal of size, and otherwise nearer to a limit on RAM that `best` misses. `start` is a plan of
/// `unfused`, whose order the forms follow.
Plan with_recomputation(Plan best, const Workload& unfused, const Plan& start,
                        const PlanOptions& options, const FormPlanner& planner);

}  // namespace toolkit
