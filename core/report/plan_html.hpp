#pragma once

#include <string>

#include "core/plan/plan.hpp"

namespace toolkit {

/// This is the report: one page that needs no other file. docs/reference/report.md describes it.
/// `advice` has lines on what would make the plan fit.
std::string plan_html(const Plan& plan, const std::string& model_name,
                      const std::string& advice = "",
                      const std::vector<std::string>& model_notes = {});

}  // namespace toolkit
