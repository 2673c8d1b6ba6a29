// This is how `toolkit run` and `toolkit emit` take a stored plan in place of a new one.
#pragma once

#include "core/driver/request.hpp"

namespace toolkit {

struct PlanSource {
  std::optional<std::string> json;     // It is a file, in place of the plan in the model.
  std::optional<std::string> profile;  // By default it is the one that the plan records.
  PluginCatalog plugins;
};

/// Reads a model as it was read for this JSON plan.
ModelFile read_model_of_plan(const std::string& path, const std::string& json);

/// Returns the JSON plan, which must be native. use_json_plan says what happens to a stale one.
Plan plan_to_emit(const ModelFile& model, const PlanSource& source);

/// Whether two plans have the same profile, and the same rules where a firmware has one for all.
bool suits_one_firmware(const Plan& a, const Plan& b);

struct PlanToRun {
  std::optional<Plan> plan;  // It is native. Without one, the model must be planned anew.
  std::string note;  // It says which plan runs, or why the model's cannot; or else it is empty.
};

/// Throws an InputError if the plan is wrong. A model's own plan is passed over if it is stale, or
/// if this machine's kernels cannot follow it.
PlanToRun plan_to_run(const ModelFile& model, const PlanSource& source);

/// Returns the request that executes or emits such a plan.
Request request_for(const Plan& plan, PluginCatalog plugins);

}  // namespace toolkit
