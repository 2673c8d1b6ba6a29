// These are the cores' timings, with memory that has no wait states. docs/reference/measuring.md
// gives the rules and their sources.
#pragma once

#include <vector>

#include "core/target/core_timing.hpp"
#include "core/timing/instruction.hpp"

namespace toolkit {

/// These instructions ran one after another. Where one does not lie behind the last, that jumped.
using Path = std::vector<const Instruction*>;

/// Returns the cycles that each instruction adds. The time of a jump is with its target.
std::vector<int> cycles_along(const Path& path, TimedCore core);

}  // namespace toolkit
