// This describes a plan for the terminal.
#pragma once

#include <string>
#include <vector>

#include "core/plan/plan.hpp"
#include "core/report/table.hpp"
#include "core/report/verdict.hpp"

namespace toolkit {

/// Returns the verdict, the figures, the peak and the fallbacks. It ends in the model's notes.
std::string plan_summary(const Plan& plan, const std::string& model_name,
                         const std::vector<std::string>& model_notes = {});

/// Lists every step and every buffer.
std::string plan_listing(const Plan& plan);

/// Returns what rewriting changed, and the bytes that each change saved or added. It may be empty.
std::string rewrite_summary(const Workload& workload);

// These are the parts of the summary that the HTML report shows too.

/// Each row has a part of the plan, its bytes, and perhaps a remark.
std::vector<Row> figure_rows(const Plan& plan);
/// Each row has a count, an operator, where it runs, and why.
std::vector<Row> fallback_rows(const Plan& plan);
/// Returns sentences on what the plan assumes or leaves out, and advice from its figures.
std::vector<std::string> plan_notes(const Plan& plan, const std::vector<std::string>& model_notes);
/// Returns a tensor's type and shape, and a ring's rows; "" for other buffers.
std::string shape_of(const Workload& workload, const Buffer& buffer);

}  // namespace toolkit
