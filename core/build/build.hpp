// This is what `toolkit build` does.
#pragma once

#include <functional>

#include "core/base/exit_code.hpp"
#include "core/build/result.hpp"

namespace toolkit {

/// The summary has this name in the output folder.
inline constexpr const char* kSummaryName = "summary.json";

/// These are the files of a build that are no entry's.
struct SummaryPaths {
  std::vector<std::string> json;
  std::optional<std::string> markdown;
};

/// Throws if one of them would replace a file of the user's, such as the config.
void check_summary_paths(const SummaryPaths& paths, const BuildConfig& config,
                         const std::string& config_path, const PluginCatalog& plugins);

/// Each entry has a process of its own, so a plugin that crashes takes only that entry with it.
/// `finished` hears of the entries as they end.
std::vector<BuildResult> build_all(
    const BuildConfig& config, std::size_t jobs, bool force,
    const std::function<void(const BuildEntry&, const BuildResult&)>& finished);

/// Bad input in any entry outweighs entries that do not fit.
ExitCode exit_code_of(const std::vector<BuildResult>& results);

}  // namespace toolkit
