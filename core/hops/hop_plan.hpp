// Plans one hop of a window that slides, and chooses which rows it keeps.
#pragma once

#include <functional>

#include "core/plan/plan.hpp"
#include "core/rewrite/rewrite.hpp"
#include "core/search/options.hpp"

namespace toolkit::hops {

/// The driver lends these.
struct HopPlanner {
  /// Plans the graph of one hop, and holds it to the budgets.
  std::function<Plan(const Rewritten& form, const Hop& hop)> plan;
};

Plan plan_hop(const Rewritten& whole, SubgraphId entry, const Rules& rules,
              const HopPlanner& planner);

}  // namespace toolkit::hops
