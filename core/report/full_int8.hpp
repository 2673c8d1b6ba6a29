#pragma once

#include <string>
#include <vector>

#include "core/plan/plan.hpp"

namespace toolkit {

/// Returns sentences on what a model with hybrid layers would save as full int8, or none.
std::vector<std::string> full_int8_notes(const Plan& plan);

}  // namespace toolkit
