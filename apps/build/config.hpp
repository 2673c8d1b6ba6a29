// A build config, as a list of entries. docs/building.md describes the file.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "apps/common/command_line.hpp"

namespace toolkit {

enum class OutputKind { json, report, c, tflite, header, circle };

/// As the config spells them, in that order.
const std::vector<std::string>& output_kind_names();

/// One model for one target.
struct BuildEntry {
  std::string model;
  std::string target;
  Arguments arguments;  // as `plan` and `emit` would get them
  std::set<OutputKind> outputs;
};

inline std::string label_of(const BuildEntry& entry) {
  return entry.model + " for " + entry.target;
}

struct BuildConfig {
  std::filesystem::path folder;  // of the config; a profile's path is relative to it
  std::filesystem::path output_folder;
  std::vector<BuildEntry> entries;
};

/// An option is one of `flags`, with underscores for its hyphens. Reads no other file.
BuildConfig read_build_config(std::string_view text, const std::filesystem::path& folder,
                              const std::vector<Flag>& flags);

}  // namespace toolkit
