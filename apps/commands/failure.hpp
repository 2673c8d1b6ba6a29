#pragma once

#include <string>

#include "core/base/exit_code.hpp"

namespace toolkit {

struct Failure {
  ExitCode code = kBadInput;
  std::string message;  // It has no control characters, but for the breaks between its lines.
};

/// Describes the std::exception that is being handled.
Failure current_failure();

}  // namespace toolkit
