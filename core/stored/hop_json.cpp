#include "core/stored/hop_json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/digest.hpp"
#include "core/base/text.hpp"
#include "core/graph/fingerprint.hpp"

namespace toolkit {
namespace {

using Json = nlohmann::ordered_json;

/// Planning has shown that this graph slides over these windows. The graph does not show when its
/// window is full, so the verifier cannot check that again.
std::string digest_of_windows(const Hop& hop, const Graph& graph) {
  Digest digest;
  digest.add_all(fingerprint(graph));
  digest.add(hop.frames);
  digest.add(hop.window_frames);
  for (const Hop::Window& window : hop.windows) {
    digest.add_all(window.shape);
    digest.add(window.axis);
  }
  return digest.text();
}

std::int32_t read_at_least(const JsonReader& json, std::int32_t least) {
  return static_cast<std::int32_t>(json.integer(least, INT32_MAX));
}

Hop::Window read_window(const JsonReader& json, const Hop& hop, const Tensor& input) {
  Hop::Window window;
  for (const JsonReader& size : json.at("shape").items())
    window.shape.push_back(read_at_least(size, 1));
  window.axis = static_cast<std::int32_t>(json.at("axis").integer(0, std::ssize(window.shape) - 1));
  Shape frames = window.shape;
  const std::int32_t positions = frames[window.axis];
  const std::int64_t new_positions = std::int64_t{positions / hop.window_frames} * hop.frames;
  frames[window.axis] = static_cast<std::int32_t>(std::min<std::int64_t>(new_positions, INT32_MAX));
  if (positions % hop.window_frames != 0 || frames != input.shape)
    json.fail(cat("it does not slide by the plan's input, which is ", type_and_shape(input)));
  return window;
}

}  // namespace

nlohmann::ordered_json hop_json(const Plan& plan) {
  const Profile& profile = plan.workload.profile;
  const Hop& hop = plan.workload.hop.value();
  Json json{{"frames", hop.frames},
            {"window_frames", hop.window_frames},
            {"hops_to_fill", hop.hops_to_fill()},
            {"windows", Json::array()},
            {"digest", digest_of_windows(hop, plan.workload.graph)},
            {"kept_layers", hop.kept_layers},
            {"layers", hop.layers},
            {"whole_macs", hop.whole_macs},
            {"whole_cycles", hop.whole_cycles ? Json(*hop.whole_cycles) : Json()}};
  for (const Hop::Window& window : hop.windows)
    json["windows"].push_back({{"shape", window.shape}, {"axis", window.axis}});
  if (profile.clock) {
    json["whole_milliseconds"] =
        hop.whole_cycles ? Json(milliseconds_of(*hop.whole_cycles, profile).value_or(0)) : Json();
  }
  if (plan.budgets.hop_rate) {
    const std::optional<double> share = share_of_core(plan);
    json["rate"] = *plan.budgets.hop_rate;
    json["core_share"] = share ? Json(*share) : Json();
  }
  json["cheaper_hops"] = hop.cheaper_hops;
  json["notes"] = hop.notes;
  return json;
}

bool is_graph_of_hop(const Workload& workload) {
  // An operator of a model file has no such option, whatever its name.
  return std::ranges::any_of(
      workload.graph.subgraphs[workload.entry].operators, [](const Operator& op) {
        return op.custom_name == "KEEP_ROWS" && op.options.integer("shift") != 0;
      });
}

Hop read_hop(const JsonReader& json, const Workload& workload) {
  Hop hop;
  hop.frames = read_at_least(json.at("frames"), 1);
  if (hop.frames != workload.rules.hop)
    json.at("frames").fail(cat("the plan was made for ", workload.rules.hop));
  hop.window_frames = read_at_least(json.at("window_frames"), 1);
  const Subgraph& entry = workload.graph.subgraphs[workload.entry];
  const std::vector<JsonReader> windows = json.at("windows").items();
  if (windows.size() != entry.inputs.size())
    json.at("windows").fail("the plan has " + counted(entry.inputs.size(), "input"));
  for (std::size_t i = 0; i < windows.size(); ++i)
    hop.windows.push_back(read_window(windows[i], hop, entry.tensors[entry.inputs[i]]));
  if (json.at("digest").text() != digest_of_windows(hop, workload.graph))
    json.fail("its windows have been edited, or are another plan's; plan the model again");

  hop.kept_layers = read_at_least(json.at("kept_layers"), 0);
  hop.layers = read_at_least(json.at("layers"), 0);
  hop.whole_macs = json.at("whole_macs").size();
  if (const JsonReader cycles = json.at("whole_cycles"); !cycles.is_null())
    hop.whole_cycles = cycles.size();
  for (const JsonReader& frames : json.at("cheaper_hops").items())
    hop.cheaper_hops.push_back(read_at_least(frames, 1));
  for (const JsonReader& note : json.at("notes").items())
    hop.notes.push_back(printable(note.text()));
  return hop;
}

}  // namespace toolkit
