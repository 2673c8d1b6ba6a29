// This describes the copies of a plan.
#pragma once

#include <string>
#include <vector>

#include "core/plan/plan.hpp"
#include "core/report/table.hpp"

namespace toolkit {

/// Returns the figures of storage and of copies, where the plan has any.
std::vector<Row> copy_rows(const Plan& plan);

/// Returns the summary's section on the steps that copy or split, or "" if there are none.
std::string copying_steps(const Plan& plan);

}  // namespace toolkit
