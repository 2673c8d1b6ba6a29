#pragma once

#include "core/driver/request.hpp"

namespace toolkit {

struct PlannedFile {
  ModelFile model;
  Plan plan;
  std::string advice;  // If the plan does not fit, this names the flags that would help.
};

}  // namespace toolkit
