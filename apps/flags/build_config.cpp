#include "apps/flags/build_config.hpp"

#include <algorithm>
#include <map>

#include "core/base/error.hpp"
#include "core/base/json_reader.hpp"

namespace toolkit {
namespace {

namespace fs = std::filesystem;

constexpr int kConfigFormat = 1;
constexpr std::size_t kMostEntries = 10'000;
constexpr std::size_t kLongestName = 200;

struct Entry {
  BuildEntry built;
  Arguments arguments;
};

/// This is what the config, a target, a model or an entry sets. Later ones win, in that order.
struct Settings {
  std::map<std::string, std::vector<std::string>> flags;  // A switch without values is off.
  std::optional<std::set<OutputKind>> outputs;

  void apply_to(Entry& entry) const {
    for (const auto& [flag, values] : flags) {
      entry.arguments.flags[flag] = values;
      if (values.empty()) entry.arguments.flags.erase(flag);
    }
    if (outputs) entry.built.outputs = *outputs;
  }
};

/// This is a model or a target.
struct Axis {
  std::string name;
  std::string file;
  Settings settings;
};

std::string option_for(std::string flag) {
  std::ranges::replace(flag, '-', '_');
  return flag;
}

std::string path_text(const JsonReader& json) {
  std::string text = json.text();
  if (text.empty() || text.find('\0') != std::string::npos) json.fail("expected a path");
  return text;
}

class ConfigReader {
 public:
  ConfigReader(fs::path folder, const std::vector<Flag>& flags) : folder_(std::move(folder)) {
    for (const Flag& flag : flags) {
      if (flag.name == "target-profile" || flag.name == "no-rewrite") continue;
      flags_.emplace(option_for(flag.name), flag);
      option_names_.push_back(option_for(flag.name));
    }
  }

  std::string path_of(const JsonReader& json) const { return (folder_ / path_text(json)).string(); }

  /// `own_keys` are those that the object has besides the settings.
  Settings settings_of(const JsonReader& json, std::vector<std::string> own_keys) const {
    own_keys.insert(own_keys.end(),
                    {"options", "budget", "flash_budget", "latency_budget", "outputs"});
    json.allow_keys(own_keys);
    Settings settings;
    if (const auto options = json.find("options")) {
      if (const auto off = options->find("no_rewrite")) off->fail(R"(write "rewrite": false)");
      options->allow_keys(option_names_);
      for (const std::string& key : options->keys()) {
        settings.flags[flags_.at(key).name] = values_of(flags_.at(key), options->at(key));
      }
    }
    if (const auto rewrite = settings.flags.find("rewrite"); rewrite != settings.flags.end()) {
      settings.flags["no-rewrite"].resize(rewrite->second.empty() ? 1 : 0);
    }
    for (const char* key : {"budget", "flash_budget", "latency_budget"}) {
      const auto budget = json.find(key);
      if (!budget) continue;
      const Flag& flag = flags_.at(key);
      if (settings.flags.contains(flag.name)) budget->fail("it is given among the options too");
      settings.flags[flag.name] = values_of(flag, *budget);
    }
    if (const auto outputs = json.find("outputs")) {
      settings.outputs.emplace();
      for (const JsonReader& item : outputs->items()) {
        settings.outputs->insert(static_cast<OutputKind>(item.choice(output_kind_names())));
      }
    }
    return settings;
  }

  /// Each item is a file, or an object that has it under `file_key`.
  std::vector<Axis> axis_of(const JsonReader& list, const std::string& file_key) const {
    std::vector<Axis> axis;
    std::set<std::string> names;
    for (const JsonReader& item : list.items()) {
      Axis& next = axis.emplace_back();
      if (!item.is_text()) next.settings = settings_of(item, {"name", file_key});
      next.file = path_text(item.is_text() ? item : item.at(file_key));
      const fs::path file = next.file;
      const bool has_extension =
          file_key == "path" || lowercase(file.extension().string()) == ".json";
      next.name = (has_extension ? file.stem() : file.filename()).string();
      if (const auto name = item.is_text() ? std::nullopt : item.find("name"))
        next.name = name->text();
      if (next.name.empty() || next.name.starts_with('.') || next.name.size() > kLongestName ||
          next.name != printable(next.name) || next.name.find('/') != std::string::npos) {
        item.fail(cat(in_quotes(next.name), R"( cannot name a folder; give another "name")"));
      }
      if (!names.insert(lowercase(next.name)).second) {
        item.fail(cat(in_quotes(next.name), R"( is there twice; give one another "name")"));
      }
    }
    if (axis.empty()) list.fail("the list is empty");
    return axis;
  }

 private:
  std::vector<std::string> values_of(const Flag& flag, const JsonReader& json) const {
    if (flag.value.empty()) return std::vector<std::string>(json.boolean() ? 1 : 0);
    if (flag.value == "SIZE") return {std::to_string(json.size())};
    if (flag.value == "SECONDS" || flag.value == "FACTOR" || flag.value == "RATE")
      return {std::to_string(json.number())};
    if (flag.value == "FRAMES" || flag.value == "AXIS")
      return {std::to_string(json.integer(0, INT32_MAX))};
    if (!flag.repeatable) return {json.text()};
    const bool takes_paths = flag.value.starts_with("FILE") || flag.value.starts_with("DIR");
    std::vector<std::string> values;
    for (const JsonReader& item : json.is_text() ? std::vector{json} : json.items()) {
      values.push_back(takes_paths ? path_of(item) : item.text());
    }
    return values;
  }

  fs::path folder_;
  std::map<std::string, Flag> flags_;  // They are keyed by option.
  std::vector<std::string> option_names_;
};

std::vector<std::string> names_on(const std::vector<Axis>& axis) {
  std::vector<std::string> names(axis.size());
  std::ranges::transform(axis, names.begin(), &Axis::name);
  return names;
}

}  // namespace

ConfigFile read_build_config(std::string_view text, const fs::path& folder,
                             const std::vector<Flag>& flags) {
  const JsonReader json = JsonReader::parse(text);
  json.check_format(kConfigFormat);
  const ConfigReader reader(folder, flags);
  const Settings common = reader.settings_of(
      json, {"$schema", "format", "output_folder", "models", "targets", "entries"});
  const std::vector<Axis> models = reader.axis_of(json.at("models"), "path");
  const std::vector<Axis> targets = reader.axis_of(json.at("targets"), "profile");
  if (models.size() * targets.size() > kMostEntries) {
    throw InputError(grouped(models.size()), " models for ", grouped(targets.size()),
                     " targets are more than the limit of ", grouped(kMostEntries), " entries");
  }

  std::vector<Entry> entries;
  for (const Axis& model : models) {
    for (const Axis& target : targets) {
      Entry& entry = entries.emplace_back(BuildEntry{model.name, target.name});
      entry.arguments = {{(folder / model.file).string()}, {{"target-profile", {target.file}}}};
      entry.built.outputs = {OutputKind::json};
      for (const Settings* settings : {&common, &target.settings, &model.settings})
        settings->apply_to(entry);
    }
  }

  std::map<std::size_t, bool> skipped;  // It is keyed by entry.
  const std::vector<std::string> model_names = names_on(models);
  const std::vector<std::string> target_names = names_on(targets);
  const auto listed = json.find("entries");
  for (const JsonReader& item : listed ? listed->items() : std::vector<JsonReader>{}) {
    const Settings settings = reader.settings_of(item, {"model", "target", "skip"});
    const std::size_t index = item.at("model").choice(model_names) * targets.size() +
                              item.at("target").choice(target_names);
    const auto skip = item.find("skip");
    if (!skipped.emplace(index, skip && skip->boolean()).second)
      item.fail("this model and target have an earlier entry");
    settings.apply_to(entries[index]);
  }

  const auto output = json.find("output_folder");
  ConfigFile file{{folder, output ? fs::path(reader.path_of(*output)) : folder / "out"}};
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (skipped[i]) continue;
    file.config.entries.push_back(std::move(entries[i].built));
    file.arguments.push_back(std::move(entries[i].arguments));
  }
  return file;
}

}  // namespace toolkit
