// This lays emitted C out as an ecosystem wants it. docs/reference/packages.md describes the
// folders.
#pragma once

#include <filesystem>

#include "core/firmware/firmware.hpp"

namespace toolkit {

enum class Package { cmake, arduino, esp_idf, zephyr };

/// The command line spells them so, in that order.
std::vector<std::string> package_names();

/// Throws a UsageError if a package of that kind cannot have the name.
void check_package_name(Package package, const std::string& name);

/// Does what emit_firmware does, but the files' names may have folders. Throws a TargetError for
/// what the ecosystem cannot build.
Firmware emit_package(Package package, const std::vector<FirmwareModel>& models,
                      const Target& target, FirmwareOptions options);

/// Returns a warning if the ecosystem would not take a folder of that name.
std::vector<std::string> folder_warnings(Package package, const std::filesystem::path& folder);

}  // namespace toolkit
