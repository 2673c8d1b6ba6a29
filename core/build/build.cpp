#include "core/build/build.hpp"

#include "core/base/child_process.hpp"
#include "core/base/files.hpp"
#include "core/base/output_guard.hpp"
#include "core/build/entry.hpp"

namespace toolkit {

void check_summary_paths(const SummaryPaths& paths, const BuildConfig& config,
                         const std::string& config_path, const PluginCatalog& plugins) {
  std::set<std::string> models;
  std::set<std::string> profiles;
  for (const BuildEntry& entry : config.entries) {
    models.insert(entry.firmware.models.front());
    profiles.insert((config.folder / entry.profile).string());
  }
  std::vector<std::string> inputs{models.begin(), models.end()};
  inputs.push_back(config_path);
  for (const std::string& profile : profiles) {
    inputs.push_back(profile);
    std::ranges::move(readable_profile_files(profile, plugins), std::back_inserter(inputs));
  }
  for (const std::string& path : paths.json) {
    check_not_among(path, inputs);
    check_may_replace(path, OutputFormat::build_summary);
  }
  if (!paths.markdown) return;
  inputs.insert(inputs.end(), paths.json.begin(), paths.json.end());
  check_not_among(*paths.markdown, inputs);
  check_may_replace(*paths.markdown, OutputFormat::comparison);
}

std::vector<BuildResult> build_all(
    const BuildConfig& config, std::size_t jobs, bool force,
    const std::function<void(const BuildEntry&, const BuildResult&)>& finished) {
  std::vector<BuildResult> results(config.entries.size());
  run_in_children(
      results.size(), jobs,
      [&](std::size_t i) { return write_result(build_entry(config, config.entries[i], force)); },
      [&](std::size_t i, const ChildOutcome& outcome) {
        results[i] = outcome.accident.empty()
                         ? read_result(outcome.messages.at(0)).value()
                         : BuildResult{.exit_code = kBadInput, .error = "it " + outcome.accident};
        finished(config.entries[i], results[i]);
      });
  return results;
}

ExitCode exit_code_of(const std::vector<BuildResult>& results) {
  ExitCode code = kDone;
  for (const BuildResult& result : results) {
    if (result.exit_code == kBadInput) return kBadInput;
    if (result.exit_code != kDone) code = kTargetTooSmall;
  }
  return code;
}

}  // namespace toolkit
