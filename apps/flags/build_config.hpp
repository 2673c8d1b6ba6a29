// A build config's options are flags. docs/reference/building.md describes the file.
#pragma once

#include <string_view>

#include "apps/flags/arguments.hpp"
#include "core/build/config.hpp"

namespace toolkit {

struct ConfigFile {
  BuildConfig config;                // Its entries have only their names and outputs.
  std::vector<Arguments> arguments;  // They are each entry's, as `plan` and `emit` would get them.
};

/// An option is one of `flags`, with underscores for its hyphens. Reads no other file.
ConfigFile read_build_config(std::string_view text, const std::filesystem::path& folder,
                             const std::vector<Flag>& flags);

}  // namespace toolkit
