// This builds a plan's C for its core, and runs it on QEMU. docs/reference/measuring.md describes
// the result.
#pragma once

#include "core/driver/request.hpp"
#include "core/measure/counts.hpp"
#include "core/plan/functions.hpp"

namespace toolkit {

struct MeasureRequest {
  std::string model;
  std::vector<std::string> inputs;  // Without these files, the input is made up.
  std::optional<std::string> cmsis_nn;
  std::optional<std::string> kept_folder;
};

struct Measurement {
  TimedCore core = TimedCore::m4;
  std::string mismatch;     // It is empty if the outputs match the host's.
  std::size_t windows = 0;  // With --hop, the outputs of so many were compared.
  Image image;
  Counts counts;
  std::uint64_t stack_bytes = 0;
  std::optional<FunctionStop> stop;  // If there is one, all this is of the steps before it.
};

/// Throws if the profile's core is none that can be measured, or if a tool is missing.
void check_can_measure(const Profile& profile);

Measurement measure_plan(const MeasureRequest& wanted, const Request& request, const Plan& plan);

}  // namespace toolkit
