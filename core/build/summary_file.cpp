#include "core/build/summary_file.hpp"

#include <nlohmann/json.hpp>

#include "core/base/error.hpp"
#include "core/base/exit_code.hpp"
#include "core/base/files.hpp"
#include "core/base/json_reader.hpp"
#include "core/base/limits.hpp"

namespace toolkit {
namespace {

constexpr int kSummaryFormat = 1;

std::optional<JsonReader> known_value(const JsonReader& row, const std::string& key) {
  const std::optional<JsonReader> value = row.find(key);
  return value && !value->is_null() ? value : std::nullopt;
}

std::vector<std::string> texts_at(const JsonReader& row, const std::string& key) {
  std::vector<std::string> texts;
  if (const auto list = known_value(row, key)) {
    for (const JsonReader& item : list->items()) texts.push_back(item.text());
  }
  return texts;
}

BuildFigures figures_in(const JsonReader& row) {
  BuildFigures figures{.runtime = row.at("runtime").text(),
                       .arena_bytes = row.at("arena_bytes").size(),
                       .ram_bytes = row.at("ram_bytes").size(),
                       .flash_bytes = row.at("flash_bytes").size(),
                       .fallbacks = row.at("fallbacks").size(),
                       .shortfall_bytes = row.at("shortfall_bytes").size(),
                       .fits = row.at("fits").boolean()};
  if (const auto cycles = known_value(row, "cycles")) figures.cycles = cycles->size();
  if (const auto time = known_value(row, "milliseconds")) figures.milliseconds = time->number();
  if (const auto stack = known_value(row, "stack_bytes")) figures.stack_bytes = stack->size();
  return figures;
}

SummaryRow row_in(const JsonReader& json) {
  SummaryRow row;
  row.model = json.at("model").text();
  row.target = json.at("target").text();
  row.exit_code = static_cast<int>(json.at("exit_code").integer(kDone, kTargetTooSmall));
  if (row.exit_code == kDone || json.find("ram_bytes")) row.figures = figures_in(json);
  if (const auto error = known_value(json, "error")) row.error = error->text();
  row.warnings = texts_at(json, "warnings");
  row.files = texts_at(json, "files");
  row.has_estimates = !row.figures || json.find("stack_bytes").has_value();
  return row;
}

}  // namespace

std::vector<SummaryRow> summary_rows(const BuildConfig& config,
                                     const std::vector<BuildResult>& results) {
  std::vector<SummaryRow> rows;
  for (const BuildResult& result : results) {
    const BuildEntry& entry = config.entries[rows.size()];
    SummaryRow& row =
        rows.emplace_back(SummaryRow{entry.model, entry.target, result.figures, result.exit_code,
                                     result.error, result.warnings});
    for (const auto& file : result.files)
      row.files.push_back((folder_of(entry) / file.first).string());
  }
  return rows;
}

SummaryIndex::SummaryIndex(const std::vector<SummaryRow>& rows) {
  for (const SummaryRow& row : rows) rows_.emplace(std::pair(row.model, row.target), &row);
}

const SummaryRow* SummaryIndex::find(const std::string& model, const std::string& target) const {
  const auto found = rows_.find({model, target});
  return found == rows_.end() ? nullptr : found->second;
}

std::vector<SummaryRow> merge_rows(const BuildConfig& config, const std::vector<SummaryRow>& built,
                                   const std::vector<SummaryRow>& earlier) {
  const SummaryIndex new_rows(built);
  const SummaryIndex old_rows(earlier);
  std::vector<SummaryRow> rows;
  for (const BuildEntry& entry : config.entries) {
    const SummaryRow* row = new_rows.find(entry.model, entry.target);
    if (row == nullptr) row = old_rows.find(entry.model, entry.target);
    if (row != nullptr) rows.push_back(*row);
  }
  return rows;
}

std::string summary_json(const std::vector<SummaryRow>& rows) {
  nlohmann::json entries = nlohmann::json::array();
  for (const SummaryRow& row : rows) {
    nlohmann::json& json = entries.emplace_back();
    if (row.figures) json = figures_json(*row.figures);
    for (const char* key : {"cycles", "milliseconds", "stack_bytes"}) {
      if (!row.has_estimates) json.erase(key);
    }
    json["model"] = row.model;
    json["target"] = row.target;
    json["exit_code"] = row.exit_code;
    json["warnings"] = row.warnings;
    if (row.exit_code != kDone) json["error"] = row.error;
    json["files"] = row.files;
  }
  return build_json_text({{"format", kSummaryFormat}, {"entries", entries}});
}

std::vector<SummaryRow> parse_summary(std::string_view text) {
  const JsonReader json = JsonReader::parse(text);
  json.check_format(kSummaryFormat);
  std::vector<SummaryRow> rows;
  std::set<std::pair<std::string, std::string>> seen;
  for (const JsonReader& item : json.at("entries").items()) {
    const SummaryRow& row = rows.emplace_back(row_in(item));
    if (!seen.emplace(row.model, row.target).second)
      item.fail("this model and target have an earlier entry");
  }
  return rows;
}

std::vector<SummaryRow> read_summary(const std::filesystem::path& path) {
  const Bytes text = read_file(path, limits::kPlanBytes);
  return with_context(cat(printable(path.string()), ", as a summary of toolkit build"),
                      [&] { return parse_summary(text.text()); });
}

}  // namespace toolkit
