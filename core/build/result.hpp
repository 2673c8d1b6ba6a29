// This says what became of an entry, and writes the file that remembers it.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "core/build/config.hpp"

namespace toolkit {

struct BuildFigures {
  std::string runtime;
  std::uint64_t arena_bytes = 0;
  std::uint64_t ram_bytes = 0;
  std::uint64_t flash_bytes = 0;
  std::uint64_t fallbacks = 0;  // The profile's first plugin passed on so many steps.
  std::uint64_t shortfall_bytes = 0;
  bool fits = false;
  std::optional<std::uint64_t> cycles;
  std::optional<double> milliseconds;
  std::optional<std::uint64_t> stack_bytes;  // Without it, `flash_bytes` leaves out the code.
};

struct BuildResult {
  std::optional<BuildFigures> figures;  // Without them there is no plan.
  int exit_code = 0;
  std::string error;
  std::vector<std::string> warnings;
  std::string inputs_digest;
  std::map<std::string, std::string> files;  // It has each file's digest, by name.
  bool reused = false;
};

nlohmann::json figures_json(const BuildFigures& figures);
std::string build_json_text(const nlohmann::json& json);

std::string write_result(const BuildResult& result);
/// Returns nothing if the text is not from write_result.
std::optional<BuildResult> read_result(std::string_view text);

/// Returns where an entry's files go, relative to the output folder.
std::filesystem::path folder_of(const BuildEntry& entry);

/// There is a result for each entry.
std::string build_summary_table(const BuildConfig& config, const std::vector<BuildResult>& results);

/// Returns "built", "unchanged", "does not fit" or "failed".
const char* status_of(const BuildResult& result);

}  // namespace toolkit
