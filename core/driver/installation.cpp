#include "core/driver/installation.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "core/base/error.hpp"
#include "core/runtimes/runtime.hpp"
#include "core/target/plugin_library.hpp"
#include "core/target/profile.hpp"
#include "core/target/profile_files.hpp"

namespace toolkit {

namespace fs = std::filesystem;

fs::path installed_prefix() {
  return fs::canonical(installed_binary()).parent_path().parent_path();
}

fs::path shipped_profile_folder() { return installed_prefix() / TOOLKIT_DATA_SUBDIR / "profiles"; }

PluginCatalog find_plugins(const std::vector<std::string>& folders, LoadTrial trial,
                           const std::vector<std::string>& packages) {
  std::vector<fs::path> path;
  for (const std::string& folder : folders) {
    if (std::error_code absent; !fs::is_directory(folder, absent)) {
      throw InputError(printable(folder), ": --plugin-path needs a folder, and this is none");
    }
    path.emplace_back(folder);
  }
  const char* variable = std::getenv("TOOLKIT_PLUGIN_PATH");
  std::istringstream entries(variable != nullptr ? variable : "");
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (!entry.empty()) path.emplace_back(entry);  // Unlike in PATH, empty is not "here".
  }
  path.insert(path.end(), packages.begin(), packages.end());
  path.push_back(installed_prefix() / TOOLKIT_PLUGIN_SUBDIR);
  if (trial == LoadTrial::none) return discover_plugins(path);
  return discover_plugins(path, path.size() - (trial == LoadTrial::all ? 0 : 1));
}

Folders profile_folders(const PluginCatalog& plugins) {
  Folders folders{shipped_profile_folder()};
  for (const auto& plugin : plugins.plugins) folders.push_back(profile_folder_of(plugin.path));
  // Their users then learn what is wrong with the library, not that a profile is missing.
  for (const auto& library : plugins.broken) folders.push_back(profile_folder_of(library.path));
  return folders;
}

Profile find_profile(const std::string& name, const PluginCatalog& plugins) {
  return load_profile_among(name, profile_folders(plugins));
}

Target reference_target(const PluginCatalog& plugins) {
  return {load_profile((shipped_profile_folder() / "mcu.json").string(), shipped_profile_folder()),
          plugins, kNative};
}

std::vector<std::string> readable_profile_files(const std::string& name,
                                                const PluginCatalog& plugins) {
  try {
    return profile_files(name, profile_folders(plugins));
  } catch (const InputError&) {
    return {};
  }
}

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

}  // namespace toolkit
