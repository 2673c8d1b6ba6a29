// This finds the flags that make a plan fit, by planning again with them.
#pragma once

#include "core/driver/request.hpp"

namespace toolkit {

/// Plans the model, and adds advice only if it does not fit. A heartbeat that has stopped the
/// search gives a warning in the plan, and no advice.
PlannedFile plan_with_advice(ModelFile model, const Request& request);

inline PlannedFile plan_file(const std::string& path, const Request& request) {
  return plan_with_advice(read_model(path, ReadOptions::of(request.rules)), request);
}

}  // namespace toolkit
