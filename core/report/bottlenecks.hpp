// This finds the layers that bound a plan's RAM, time and flash.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/plan/plan.hpp"

namespace toolkit {

/// Converters put the whole chain of fused layers into a name; its end says the most.
std::string shortened(const std::string& name);

/// Where no C was counted, a step has the constant tensors that it is the first to read.
std::vector<StepFlash> flash_by_step(const Plan& plan);

/// These are sentences on the step that takes the most. Its name goes between the two parts.
struct Bottleneck {
  std::size_t step = 0;
  std::string before;
  std::string after;
};

// Each is empty if no step takes any, or if that is unknown.

std::optional<Bottleneck> ram_bottleneck(const Plan& plan);
std::optional<Bottleneck> time_bottleneck(const Plan& plan);
std::optional<Bottleneck> flash_bottleneck(const Plan& plan);

/// Returns a line that names the step by its operator, or "" for no bottleneck.
std::string bottleneck_line(const Plan& plan, const std::optional<Bottleneck>& bottleneck,
                            std::string_view indent = "");

}  // namespace toolkit
