// Only firmware has the user's own functions, so the host follows a plan no further than the first.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "core/plan/plan.hpp"

namespace toolkit {

struct FunctionStop {
  std::size_t step = 0;  // This step of the entry calls it, itself or in a subgraph.
  std::string function;
};

/// Returns nothing if the plan calls no function.
std::optional<FunctionStop> first_function(const Plan& plan);

/// Returns the plan without that step and the later ones. Each buffer and step keeps its place.
Plan up_to(const FunctionStop& stop, Plan plan);

/// Returns text such as "step 2, which calls your function my_fn".
std::string describe(const FunctionStop& stop);

}  // namespace toolkit
