// A build is a list of entries. docs/reference/building.md describes the file that it comes from.
#pragma once

#include <filesystem>
#include <set>

#include "core/build/output_kind.hpp"
#include "core/driver/firmware_request.hpp"

namespace toolkit {

/// It is one model for one target.
struct BuildEntry {
  std::string model;  // This and the target name the entry's folder.
  std::string target;
  std::set<OutputKind> outputs;
  std::string profile;
  std::vector<std::string> plugin_folders;
  Request request;           // Its profile and plugins are found when the entry is built.
  FirmwareRequest firmware;  // It names the one model's file, whatever the outputs are.
  /// This text differs whenever the two requests do, but holds none of their paths.
  std::string settings;
};

inline std::string label_of(const BuildEntry& entry) {
  return entry.model + " for " + entry.target;
}

struct BuildConfig {
  std::filesystem::path folder;  // The config lies here, and a profile's path is relative to it.
  std::filesystem::path output_folder;
  std::vector<BuildEntry> entries;
};

}  // namespace toolkit
