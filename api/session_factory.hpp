// This header is not installed.
#pragma once

#include "core/driver/request.hpp"
#include "toolkit/session.hpp"

namespace toolkit {

struct SessionFactory {
  /// Throws a TargetError if the plan does not fit.
  static Session of_plan(PlannedFile planned, const Request& request);
};

}  // namespace toolkit
