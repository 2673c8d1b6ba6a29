// Flags and file names choose the runtime here. No other code outside core/runtimes asks which
// runtime it is.
#pragma once

#include <set>

#include "apps/flags/arguments.hpp"
#include "core/build/output_kind.hpp"
#include "core/runtimes/runtime.hpp"

namespace toolkit {

Flag runtime_flag();

/// These take --runtime, or else what the outputs imply. They throw a UsageError if the two differ.
Runtime runtime_for_plan(const Arguments& arguments);
Runtime runtime_for_build(const Arguments& arguments, const std::set<OutputKind>& outputs);

/// circle_execution_plan takes only ONE's runtimes.
Runtime runtime_for_circle(const Arguments& arguments);

}  // namespace toolkit
