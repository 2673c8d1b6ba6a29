// This words a comparison. Both forms list only the entries that have changed or failed.
#pragma once

#include "core/build/comparison.hpp"

namespace toolkit {

std::string comparison_table(const Comparison& comparison);

/// Returns GitHub's Markdown. Its first line is a comment that marks it as Toolkit's.
std::string comparison_markdown(const Comparison& comparison);

}  // namespace toolkit
