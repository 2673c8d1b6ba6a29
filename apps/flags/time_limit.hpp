#pragma once

#include "apps/flags/arguments.hpp"

namespace toolkit {

Flag time_limit_flag();

/// Returns the seconds that --time-limit gives. Throws a UsageError for a wrong value.
std::optional<double> time_limit(const Arguments& arguments);

}  // namespace toolkit
