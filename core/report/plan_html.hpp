#pragma once

#include <string>

#include "core/plan/plan.hpp"

namespace toolkit {

/// The report: one page that needs no other file. docs/report.md describes it.
std::string plan_html(const Plan& plan, const std::string& model_name);

}  // namespace toolkit
