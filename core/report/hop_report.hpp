// This words a plan for --hop.
#pragma once

#include <string>
#include <vector>

#include "core/plan/plan.hpp"

namespace toolkit {

/// Returns the summary's section, or "" for any other plan.
std::string hop_summary(const Plan& plan);

/// Returns the same as sentences.
std::vector<std::string> hop_sentences(const Plan& plan);

}  // namespace toolkit
