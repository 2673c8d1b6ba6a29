// From a stored plan to a verified one. docs/reference/planning.md says when a plan is wrong or
// stale.
#pragma once

#include <optional>
#include <string_view>

#include "core/driver/pipeline.hpp"

namespace toolkit {

struct PlanContext {
  const PluginCatalog& plugins;
  const Target& reference;
  std::function<Profile(const std::string& name)> find_profile;
  /// Without one, the plan's record gives the profile, or else its runtime does.
  std::optional<Profile> profile;
  bool external_inputs = false;  // Another tool's plan leaves the inputs out of the arena.
  /// The host's kernels will run it, so what the runtime's usual profile lacks is of no concern.
  bool is_for_host = false;
};

/// These throw a StalePlan, or another InputError for a plan that is wrong. A profile must have the
/// recorded plugins and options, but may have other memories.
Plan verify_json_plan(const ModelFile& model, std::string_view json, const PlanContext& context);
Plan verify_model_plan(const ModelFile& model, const PlanContext& context);

struct UsedPlan {
  Plan plan;
  bool is_new = false;
};

/// Returns the plan as it is, verified. If a change to a pass or a kernel has made it stale, plans
/// again with its settings and in no more RAM, and warns of that. A profile must be the recorded
/// one.
UsedPlan use_json_plan(const ModelFile& model, std::string_view json, const PlanContext& context,
                       PlanOptions options = {});

}  // namespace toolkit
