// This is what a command line may change in a config.
#pragma once

#include "core/build/config.hpp"

namespace toolkit {

/// Keeps the entries that any of the names means: a model, a target, or TARGET/MODEL. Throws a
/// UsageError for a name that means none.
BuildConfig only_entries(const BuildConfig& config, const std::vector<std::string>& names);

/// Every entry must then meet the budgets for RAM, flash and latency of `limits`, and still its
/// own.
void tighten_budgets(const PlanOptions& limits, BuildConfig& config);

}  // namespace toolkit
