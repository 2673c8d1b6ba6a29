// This says whether a plan fits, and what it needs, in words for a newcomer.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/plan/plan.hpp"
#include "core/report/table.hpp"

namespace toolkit {

/// Returns the room in all the memories, or the budget if that is less. Without a limit it is
/// empty.
std::optional<std::uint64_t> ram_limit(const Plan& plan);

std::string verdict_line(const Plan& plan, const std::string& model_name);

/// The rows are for RAM, time and flash. Each has that word and a sentence.
std::vector<Row> need_rows(const Plan& plan);

/// Returns what a plan that does not fit is short of, and the operator and tensors at its peak.
std::string misfit_report(const Plan& plan, const std::string& model_name);

}  // namespace toolkit
