#include <algorithm>
#include <iostream>

#include "api/installation.hpp"
#include "apps/toolkit/command.hpp"
#include "apps/toolkit/planning_flags.hpp"
#include "core/base/error.hpp"
#include "core/report/target_list.hpp"

namespace toolkit {
namespace {

/// Each under the name that finds it.
std::vector<Profile> named_profiles(const PluginCatalog& catalog,
                                    std::vector<std::string>& warnings) {
  std::vector<Profile> profiles;
  for (const std::filesystem::path& folder : profile_folders(catalog)) {
    for (const std::string& name : shipped_profiles(folder)) {
      const std::string path = (folder / (name + ".json")).string();
      try {
        const auto earlier = std::ranges::find(profiles, name, &Profile::name);
        if (earlier != profiles.end()) {
          throw InputError(printable(path), ": its name is taken by ", printable(earlier->origin));
        }
        profiles.push_back(find_profile(path, catalog));
        profiles.back().name = name;
      } catch (const InputError& error) {
        warnings.emplace_back(error.what());
      }
    }
  }
  return profiles;
}

ExitCode run_targets(const Arguments& arguments) {
  if (!arguments.operands.empty()) {
    throw UsageError("unexpected argument ", in_quotes(arguments.operands.front()));
  }
  const PluginCatalog catalog = find_plugins(arguments.all("plugin-path"), LoadTrial::all);
  std::vector<std::string> warnings;
  std::cout << list_targets(named_profiles(catalog, warnings), catalog);
  for (const BrokenLibrary& library : catalog.broken) warnings.push_back(library.problem);
  print_warnings(warnings);
  return kDone;
}

}  // namespace

Command targets_command() {
  return {"targets",
          "List the shipped profiles, and the plugins with their options",
          "[--plugin-path DIR]",
          {"targets", "targets --plugin-path vendor/plugins"},
          {plugin_path_flag()},
          run_targets};
}

}  // namespace toolkit
