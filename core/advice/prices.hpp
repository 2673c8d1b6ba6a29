// This sets a plan beside the one that missed its limits.
#pragma once

#include <string>

#include "core/plan/plan.hpp"

namespace toolkit {

/// Gives the figures that `missed` is too high in, as `plan` has them.
std::string figures_like(const Plan& plan, const Plan& missed);

/// Returns sentences with those figures, and with what the plan takes more of than `missed`.
std::string gain_and_price(const Plan& plan, const Plan& missed);

}  // namespace toolkit
