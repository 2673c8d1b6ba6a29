// The programs and the library all plan through this, and so have the same defaults.
#pragma once

#include <functional>

#include "core/driver/installation.hpp"
#include "core/formats/reading/read_model.hpp"
#include "core/runtimes/runtime.hpp"
#include "core/search/options.hpp"

namespace toolkit {

/// It says what to plan for, and how.
struct Request {
  Profile profile;
  PluginCatalog plugins;
  Runtime runtime = kNative;
  Rules rules;
  PlanOptions options;
  std::optional<Goal> goal;     // It takes the place of the profile's.
  std::optional<bool> rewrite;  // Unless it is given, the runtime and the strategy decide.
};

struct PlannedFile {
  ModelFile model;
  Plan plan;
  std::string advice;  // If the plan does not fit, this names the flags that would help.
};

/// A command that goes on after a warning hands it to this at once.
using Warn = std::function<void(const std::vector<std::string>& warnings)>;

/// Fills in the plugins and the profile, which is a name or a path relative to `folder`.
Request with_target(Request request, const std::string& profile, PluginCatalog plugins,
                    const std::filesystem::path& folder = {});

/// Returns the program and the plugins that decide the request's result. Constants are folded on
/// the reference plugin, whatever the profile.
std::vector<std::string> programs_behind(const Request& request);

bool rewrites(const Request& request);

Plan plan_request(const ModelFile& model, const Request& request);

inline std::string file_name(const std::filesystem::path& path) { return path.filename().string(); }

}  // namespace toolkit
