// This is summary.json, which has a row for each entry.
#pragma once

#include "core/build/result.hpp"

namespace toolkit {

struct SummaryRow {
  std::string model;
  std::string target;
  std::optional<BuildFigures> figures;
  int exit_code = 0;
  std::string error;
  std::vector<std::string> warnings;
  std::vector<std::string> files;  // They are relative to the output folder.
  /// A summary from before the estimates lacks their keys, and its flash counted other things.
  bool has_estimates = true;
};

/// There is a result for each entry. A row is the same whether work was done or reused.
std::vector<SummaryRow> summary_rows(const BuildConfig& config,
                                     const std::vector<BuildResult>& results);

/// Finds rows by the names of their model and target. The rows must outlive it.
class SummaryIndex {
 public:
  explicit SummaryIndex(const std::vector<SummaryRow>& rows);
  /// Returns null if there is none.
  const SummaryRow* find(const std::string& model, const std::string& target) const;

 private:
  std::map<std::pair<std::string, std::string>, const SummaryRow*> rows_;
};

/// Returns a row for each of the config's entries: its new one, or else any that it had.
std::vector<SummaryRow> merge_rows(const BuildConfig& config, const std::vector<SummaryRow>& built,
                                   const std::vector<SummaryRow>& earlier);

std::string summary_json(const std::vector<SummaryRow>& rows);

/// These read the summary of this or any earlier release, and throw an InputError.
std::vector<SummaryRow> parse_summary(std::string_view text);
std::vector<SummaryRow> read_summary(const std::filesystem::path& path);

}  // namespace toolkit
