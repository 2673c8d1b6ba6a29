#include "core/build/result.hpp"

#include <nlohmann/json.hpp>

#include "core/base/text.hpp"
#include "core/report/estimates.hpp"

template <class Number>
struct nlohmann::adl_serializer<std::optional<Number>> {
  static void to_json(nlohmann::json& json, const std::optional<Number>& number) {
    json = number ? nlohmann::json(*number) : nlohmann::json();
  }
  static void from_json(const nlohmann::json& json, std::optional<Number>& number) {
    number = json.is_null() ? std::nullopt : std::optional(json.get<Number>());
  }
};

namespace toolkit {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuildFigures, runtime, arena_bytes, ram_bytes, flash_bytes,
                                   fallbacks, shortfall_bytes, fits, cycles, milliseconds,
                                   stack_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuildResult, exit_code, error, warnings, inputs_digest, files,
                                   reused)

namespace {

std::string known(std::optional<std::uint64_t> figure) { return figure ? grouped(*figure) : "-"; }

bool is_misfit(const BuildResult& result) { return result.figures && !result.figures->fits; }

}  // namespace

nlohmann::json figures_json(const BuildFigures& figures) { return figures; }

std::string build_json_text(const nlohmann::json& json) {
  return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

std::string write_result(const BuildResult& result) {
  nlohmann::json json = result;
  if (result.figures) json["figures"] = *result.figures;
  return build_json_text(json);
}

std::optional<BuildResult> read_result(std::string_view text) {
  try {
    const auto json = nlohmann::json::parse(text);
    auto result = json.get<BuildResult>();
    if (json.contains("figures")) result.figures = json["figures"].get<BuildFigures>();
    return result;
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

std::filesystem::path folder_of(const BuildEntry& entry) {
  return std::filesystem::path(entry.target) / entry.model;
}

const char* status_of(const BuildResult& result) {
  if (result.exit_code != 0) return is_misfit(result) ? "does not fit" : "failed";
  return result.reused ? "unchanged" : "built";
}

std::string build_summary_table(const BuildConfig& config,
                                const std::vector<BuildResult>& results) {
  std::vector<Row> rows{{"model", "target", "arena", "RAM", "flash", "stack", "cycles", "ms",
                         "fallbacks", "fits", ""}};
  for (std::size_t i = 0; i < results.size(); ++i) {
    Row& row = rows.emplace_back(Row{config.entries[i].model, config.entries[i].target});
    if (const auto& figures = results[i].figures) {
      row.insert(
          row.end(),
          {grouped(figures->arena_bytes), grouped(figures->ram_bytes),
           grouped(figures->flash_bytes), known(figures->stack_bytes), known(figures->cycles),
           figures->milliseconds ? milliseconds_text(*figures->milliseconds) : "-",
           grouped(figures->fallbacks), is_misfit(results[i]) ? "no" : "yes"});
    }
    row.resize(rows.front().size() - 1, "-");
    const std::uint64_t over = results[i].figures ? results[i].figures->shortfall_bytes : 0;
    row.push_back(over != 0 ? grouped(over) + " over" : status_of(results[i]));
  }
  return format_table("llrrrrrrrll", rows);
}

}  // namespace toolkit
