// This finds the layers that bound a plan's RAM, time and flash.
#pragma once

#include <string>
#include <vector>

#include "core/plan/plan.hpp"

namespace toolkit {

/// Converters put the whole chain of fused layers into a name; its end says the most.
std::string shortened(const std::string& name);

/// Where no C was counted, a step has the constant tensors that it is the first to read.
std::vector<StepFlash> flash_by_step(const Plan& plan);

// Each returns sentences on the layer that takes the most, or nothing if there is none.

std::string ram_bound(const Plan& plan);
std::string time_bound(const Plan& plan);
std::string flash_bound(const Plan& plan);

}  // namespace toolkit
