// This improves a finished plan by copies. docs/reference/copies.md says when.
#pragma once

#include <optional>

#include "core/plan/plan.hpp"
#include "core/search/options.hpp"

namespace toolkit {

/// Returns a verified plan that fits where `plan` does and takes no longer, or nothing if it finds
/// none. Its flash is not counted.
std::optional<Plan> plan_with_copies(const Plan& plan, const Target& target,
                                     const PlanOptions& options);

/// Returns the plan with all weights read in flash, held to its budgets again. It keeps its
/// footprint, which is then a bound. Weights in storage stay as they are.
Plan without_copies_from_flash(Plan plan);

}  // namespace toolkit
