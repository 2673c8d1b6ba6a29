// A program as text. docs/reference/programs.md describes the form.
#pragma once

#include <string>

#include "core/program/placement.hpp"

namespace toolkit {

std::string program_text(const Workload& workload, const Program& program,
                         const Placement& placement);

/// The statements alone.
std::string block_text(const Workload& workload, const Program& program, const Block& block);

}  // namespace toolkit
