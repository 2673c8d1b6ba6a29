// Plans one hop of a window that slides, and chooses how much it keeps.
#pragma once

#include <functional>

#include "core/plan/plan.hpp"
#include "core/rewrite/rewrite.hpp"

namespace toolkit::hops {

/// The driver lends these.
struct HopPlanner {
  RewriteSettings settings;
  /// Returns whether the operator's kernel gives the reference's results to the bit.
  std::function<bool(const Subgraph& subgraph, const Operator& op)> is_exact;
  /// Plans the graph of one hop, and holds it to the budgets.
  std::function<Plan(const Rewritten& form, const Hop& hop)> plan;
  /// It puts the limits first, and then time.
  std::function<bool(const Plan& plan, const Plan& than)> is_better;
};

/// Returns the plan with the least work that has room. Under the goal of size it keeps phases only
/// to be in time. Each graph that it plans is verified against `whole`.
Plan plan_hop(const Rewritten& whole, const Rules& rules, Goal goal, const HopPlanner& planner);

}  // namespace toolkit::hops
