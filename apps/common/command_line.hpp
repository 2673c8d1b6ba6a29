// Boost.Program_options turns the words of a command line into Arguments.
#pragma once

#include <string>
#include <vector>

#include "apps/flags/arguments.hpp"

namespace toolkit {

/// Throws a UsageError. Flags may not be abbreviated, so that new ones break no script.
Arguments parse_arguments(const std::vector<Flag>& flags, const std::vector<std::string>& words);

/// Lists them in their groups, each after an empty line and a heading.
std::string describe_flags(const std::vector<Flag>& flags);

}  // namespace toolkit
