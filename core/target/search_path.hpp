// Finding plugins that may be broken, and the profiles that plugins ship.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/target/plugin_library.hpp"
#include "core/target/profile.hpp"

namespace toolkit {

using Folders = std::vector<std::filesystem::path>;

/// Each library in the first `tried` folders is loaded in a child process first, so that one which
/// crashes or hangs while it loads is merely broken.
PluginCatalog discover_plugins(const Folders& folders, std::size_t tried);

/// Where a library ships its profiles: acme.profiles/ beside acme.so.
inline std::filesystem::path profile_folder_of(std::filesystem::path library) {
  return library.replace_extension(".profiles");
}

/// `name` is a path, or else the name of a profile in the first of `folders` that has it.
Profile load_profile_among(const std::string& name, const Folders& folders,
                           const std::filesystem::path& relative_to = {});

/// Differs between profiles whose settings differ.
std::string profile_text(const Profile& profile);

}  // namespace toolkit
