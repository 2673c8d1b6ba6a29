#pragma once

#include "core/driver/request.hpp"

namespace toolkit {

struct PlannedFile {
  ModelFile model;
  Plan plan;
  std::string advice;  // If the plan does not fit, this names the flags that would help.
};

/// Plans the model. If it does not fit, the advice comes from planning again with other flags.
/// A heartbeat that has stopped the search gives a warning in the plan, and no advice.
PlannedFile plan_with_advice(ModelFile model, const Request& request);

inline PlannedFile plan_file(const std::string& path, const Request& request) {
  return plan_with_advice(read_model(path, ReadOptions::of(request.rules)), request);
}

}  // namespace toolkit
