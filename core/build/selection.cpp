#include "core/build/selection.hpp"

#include "core/base/error.hpp"

namespace toolkit {
namespace {

template <class Number>
void tighten(const char* name, std::optional<Number> limit, std::optional<Number>& budget,
             std::string& settings) {
  if (!limit || (budget && *budget <= *limit)) return;
  budget = limit;
  settings += cat(name, "<=", std::hexfloat, *limit, "\n");
}

}  // namespace

BuildConfig only_entries(const BuildConfig& config, const std::vector<std::string>& names) {
  std::map<std::string, bool> is_used;  // It is keyed by the name in lower case.
  for (const std::string& name : names) is_used[lowercase(name)] = false;
  BuildConfig chosen{config.folder, config.output_folder};
  std::set<std::string> known;
  for (const BuildEntry& entry : config.entries) {
    bool is_named = false;
    for (const std::string& name : {entry.model, entry.target, entry.target + "/" + entry.model}) {
      known.insert(name);
      if (const auto given = is_used.find(lowercase(name)); given != is_used.end())
        is_named = given->second = true;
    }
    if (is_named) chosen.entries.push_back(entry);
  }
  for (const std::string& name : names) {
    if (is_used[lowercase(name)]) continue;
    const bool is_pair = name.find('/') != std::string::npos;
    std::erase_if(known, [&](const std::string& other) {
      return (other.find('/') != std::string::npos) != is_pair;
    });
    throw UsageError("--only: ", in_quotes(name), " is no model, target or TARGET/MODEL that the ",
                     "config builds", suggestion(name, {known.begin(), known.end()}));
  }
  return chosen;
}

void tighten_budgets(const PlanOptions& limits, BuildConfig& config) {
  for (BuildEntry& entry : config.entries) {
    PlanOptions& options = entry.request.options;
    tighten("ram", limits.budget, options.budget, entry.settings);
    tighten("flash", limits.budgets.flash_bytes, options.budgets.flash_bytes, entry.settings);
    tighten("latency", limits.budgets.latency, options.budgets.latency, entry.settings);
  }
}

}  // namespace toolkit
