#include "core/runtimes/record.hpp"

#include <nlohmann/json.hpp>

#include "core/base/error.hpp"
#include "core/base/limits.hpp"
#include "core/formats/amend_model.hpp"
#include "core/graph/fingerprint.hpp"
#include "core/program/recompute_limit.hpp"
#include "core/rewrite/state_access.hpp"
#include "core/runtimes/digests.hpp"
#include "core/runtimes/runtime.hpp"

namespace toolkit {
namespace {

constexpr int kFormat = 2;

constexpr std::pair<const char*, bool Rules::*> kSwitches[] = {
    {"overlap", &Rules::overlap},
    {"allow_unsupported", &Rules::allow_unsupported},
    {"keep_inputs", &Rules::keep_inputs},
    {"external_inputs", &Rules::external_inputs},
    {"stream_input", &Rules::stream_input},
    {"stream_output", &Rules::stream_output},
    {"constants_in_arena", &Rules::constants_in_arena},
    {"external_scratch", &Rules::external_scratch},
    {"split_arenas", &Rules::split_arenas},
    {"rewrite", &Rules::rewrite},
    {"channels_last_edges", &Rules::channels_last_edges},
    {"logits", &Rules::logits},
    {"int8_edges", &Rules::int8_edges},
    {"writes_tiles", &Rules::writes_tiles},
};

constexpr std::pair<const char*, std::vector<std::string> Rules::*> kCutNames[] = {
    {"from", &Rules::from},
    {"to", &Rules::to},
};

template <class... Parts>
StalePlan stale(const Parts&... parts) {
  return StalePlan(cat("it was made for ", parts...));
}

void check_same_graph(const PlanRecord& record, const std::string& recorded, const Graph& graph) {
  if (const std::string hash = fingerprint(graph); hash != recorded) {
    throw stale("the model with hash ", printable(recorded), ", and this one has ", hash);
  }
  if (!record.model_digest.empty() && model_digest(graph) != record.model_digest) {
    throw stale("a model with other options or names, or that reads and writes its variables in ",
                "another order");
  }
}

}  // namespace

nlohmann::ordered_json record_json(const Workload& workload, const Graph* model) {
  nlohmann::ordered_json json{{"format", kFormat},
                              {"model_hash", workload.fingerprint},
                              {"runtime", workload.runtime.name},
                              {"profile", profile_json(workload.profile)},
                              {"kernel_libraries", workload.kernel_libraries}};
  if (model != nullptr) json["model_digest"] = model_digest(*model);
  json["kernels_digest"] = kernels_digest(workload);
  if (!workload.changes.empty()) json["rewritten_hash"] = fingerprint(workload.graph);
  if (!workload.rules.signature.empty()) json["signature"] = workload.rules.signature;
  if (workload.rules.time_as_rows) json["time_as_rows"] = true;
  if (workload.rules.hop != 0) json["hop"] = workload.rules.hop;
  if (workload.rules.hop_axis) json["hop_axis"] = *workload.rules.hop_axis;
  if (!workload.rules.channel_splits.empty()) {
    json["channel_splits"] = workload.rules.channel_splits;
    json["channel_parts"] = workload.rules.channel_parts;
  }
  if (workload.rules.max_recompute != 1) json["max_recompute"] = workload.rules.max_recompute;
  if (!workload.rules.as_stored) json["input_shapes"] = workload.rules.input_shapes;
  for (const auto& [key, member] : kCutNames) {
    if (!(workload.rules.*member).empty()) json[key] = workload.rules.*member;
  }
  for (const auto& [key, member] : kSwitches) json[key] = workload.rules.*member;
  return json;
}

PlanRecord read_record(const JsonReader& json) {
  json.check_format(kFormat);
  json.at("profile").at("plugins");  // A recorded profile extends none that could give them.
  PlanRecord record{.fingerprint = json.at("model_hash").text(),
                    .runtime = *known_runtimes()[json.at("runtime").choice(runtime_names())],
                    .profile = read_profile(json.at("profile"))};
  if (const auto format = json.find("format")) {
    record.format = static_cast<int>(format->integer(1, kFormat));
  }
  if (const auto digest = json.find("model_digest")) record.model_digest = digest->text();
  if (const auto digest = json.find("kernels_digest")) record.kernels_digest = digest->text();
  record.profile.origin = "the plan's profile";
  const JsonReader libraries = json.at("kernel_libraries");
  for (const std::string& key : libraries.keys()) {
    record.kernel_libraries[key] = libraries.at(key).text();
  }
  if (const auto hash = json.find("rewritten_hash")) record.rewritten_fingerprint = hash->text();
  if (const auto parts = json.find("channel_parts"))
    record.rules.channel_parts = static_cast<std::int32_t>(parts->integer(2, limits::kOperators));
  if (const auto turned = json.find("time_as_rows")) record.rules.time_as_rows = turned->boolean();
  if (const auto frames = json.find("hop"))
    record.rules.hop = static_cast<std::int32_t>(frames->integer(1, INT32_MAX));
  if (const auto axis = json.find("hop_axis"))
    record.rules.hop_axis = static_cast<std::int32_t>(axis->integer(0, limits::kRank - 1));
  if (const auto splits = json.find("channel_splits")) {
    for (const JsonReader& op : splits->items()) {
      record.rules.channel_splits.push_back(
          static_cast<OperatorId>(op.integer(0, limits::kOperators)));
    }
  }
  if (const auto factor = json.find("max_recompute")) {
    record.rules.max_recompute = factor->number();
    if (!is_recompute_limit(record.rules.max_recompute))
      factor->fail(cat("expected a factor from 1 to ", kHighestRecompute));
  }
  if (const auto shapes = json.find("input_shapes")) {
    for (const JsonReader& shape : shapes->items())
      record.rules.input_shapes.push_back(shape.text());
  } else {
    record.rules.as_stored = true;
  }
  for (const auto& [key, member] : kCutNames) {
    const auto names = json.find(key);
    if (!names) continue;
    if (record.rules.as_stored) names->fail(R"(a cut needs "input_shapes" too)");
    for (const JsonReader& name : names->items()) (record.rules.*member).push_back(name.text());
  }
  if (const auto signature = json.find("signature")) record.rules.signature = signature->text();
  for (const auto& [key, member] : kSwitches) {
    if (const auto value = json.find(key)) record.rules.*member = value->boolean();
  }
  return record;
}

bool holds_rewritten_graph(const PlanRecord& record, const Graph& graph) {
  return runtime_of(record.runtime).file_format && !record.rewritten_fingerprint.empty() &&
         record.rewritten_fingerprint != record.fingerprint &&
         fingerprint(graph) == record.rewritten_fingerprint;
}

void check_same_model(const PlanRecord& record, const Graph& graph) {
  check_same_graph(record, record.fingerprint, graph);
}

void check_is_planned_file(const PlanRecord& record, const ModelFile& model) {
  check_same_graph(record, record.planned_fingerprint(), model.graph);
  if (!record.model_digest.empty()) return;
  const std::optional<OperatorRef> access = find_unforced_access(model.graph);
  if (!access || is_as_amended(model)) return;
  throw StalePlan(cat("another tool has rewritten the file, and a record of format 1 cannot show ",
                      "that ", describe(model.graph, *access),
                      " still uses its variable in the order that was planned"));
}

void check_same_plugins(const PlanRecord& record, const Profile& now) {
  if (plugin_names(record.profile) != plugin_names(now)) {
    throw stale(printable(record.profile.name), " (plugins ", plugin_names(record.profile),
                "), not for ", printable(now.name), " (plugins ", plugin_names(now), ")");
  }
  for (std::size_t i = 0; i < now.plugins.size(); ++i) {
    // An option that the plugin has gained since is not in the record, and changes nothing.
    for (const auto& [key, value] : record.profile.plugins[i].options) {
      const auto current = now.plugins[i].options.find(key);
      if (current != now.plugins[i].options.end() && current->second != value) {
        throw stale(printable(now.plugins[i].name), " with ", printable(key), " = ", to_text(value),
                    ", not ", to_text(current->second));
      }
    }
  }
}

void check_same_device(const PlanRecord& record, const Profile& profile) {
  const Profile& was = record.profile;
  const auto require = [&](bool same, const char* what) {
    if (!same) throw stale(printable(was.name), ", and ", printable(profile.name), " has ", what);
  };
  // Split mode adds memories of its own.
  require(record.rules.split_arenas || was.memories == profile.memories, "other memories");
  require(was.alignment == profile.alignment, "another alignment");
  const CopySettings& now = profile.copies;
  require(was.copies.storage.has_value() == now.storage.has_value(), "its weights elsewhere");
  require(
      was.copies.input_memory == now.input_memory && was.copies.output_memory == now.output_memory,
      "its inputs or outputs elsewhere");
  require(was.pointer_bits == profile.pointer_bits, "other pointers");
  require(was.custom_operators == profile.custom_operators, "other custom operators");
}

}  // namespace toolkit
