// This finds what is installed beside the running program.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/target/target.hpp"

namespace toolkit {

/// Returns the running program or library, in bin/ or lib/. Each of the two defines this for
/// itself.
std::filesystem::path installed_binary();

/// Returns the folder that holds bin/, lib/ and share/.
std::filesystem::path installed_prefix();

std::filesystem::path shipped_profile_folder();

/// This says which libraries are first loaded in a child process, in case they crash. That needs a
/// program with one thread.
enum class LoadTrial { none, outside_installation, all };

/// Searches `folders`, then TOOLKIT_PLUGIN_PATH, then `packages`, then the installation.
PluginCatalog find_plugins(const std::vector<std::string>& folders,
                           LoadTrial trial = LoadTrial::outside_installation,
                           const std::vector<std::string>& packages = {});

/// Returns the installation's folder, then those of the plugins.
std::vector<std::filesystem::path> profile_folders(const PluginCatalog& plugins);

/// `name` is a path, or else the name of a profile in profile_folders().
Profile find_profile(const std::string& name, const PluginCatalog& plugins);

/// Returns the kernels that define the right results.
Target reference_target(const PluginCatalog& plugins);

/// Returns the profile's file and those that it extends. It returns none if they cannot be read,
/// which is for whoever loads the profile to say.
std::vector<std::string> readable_profile_files(const std::string& name,
                                                const PluginCatalog& plugins);

/// Returns each profile under the name that finds it, and a warning for each that cannot be used.
std::vector<Profile> named_profiles(const PluginCatalog& catalog,
                                    std::vector<std::string>& warnings);

}  // namespace toolkit
