#include "core/stored/cascade_json.hpp"

#include <nlohmann/json.hpp>

#include "core/base/limits.hpp"
#include "core/graph/rows.hpp"

namespace toolkit {
namespace {

using Json = nlohmann::ordered_json;

Json pace_json(const Pace& pace) {
  Json json{
      {"rows", pace.rows}, {"ticks", pace.ticks}, {"start", pace.start}, {"height", pace.height}};
  if (pace.burst != 1) json.update({{"burst", pace.burst}, {"lead", pace.lead}});
  return json;
}

void describe_loop(const Cascade& cascade, Json& json) {
  json["band"] = cascade.ticks_per_turn;
  json["turns"] = cascade.turns;
  json["streams"] = json["paces"] = json["rings"] = Json::array();
  for (const Stream& stream : cascade.streams) {
    json["streams"].push_back({{"tensor", stream.tensor}, {"pace", pace_json(stream.pace)}});
  }
  for (const Stage& stage : cascade.stages) json["paces"].push_back(pace_json(stage.pace));
  for (const Ring& ring : cascade.rings) {
    json["rings"].push_back({{"tensor", ring.tensor},
                             {"rows", ring.rows},
                             {"kept_rows", ring.kept_rows},
                             {"slides", ring.slides},
                             {"carried", ring.carried}});
    if (ring.is_saved()) json["rings"].back()["saved_until"] = ring.saved_until;
  }
}

std::int32_t read_rows(const JsonReader& json, std::int32_t least) {
  return static_cast<std::int32_t>(json.integer(least, limits::kTiledRows));
}

Pace read_pace(const JsonReader& json) {
  Pace pace{read_rows(json.at("rows"), 1), read_rows(json.at("ticks"), 1),
            json.at("start").integer(-limits::kTicks, limits::kTicks),
            read_rows(json.at("height"), 1)};
  if (const auto burst = json.find("burst")) {
    pace.burst = read_rows(*burst, 1);
    pace.lead = static_cast<std::int32_t>(json.at("lead").integer(0, pace.burst - 1));
  }
  return pace;
}

TensorId read_image(const JsonReader& json, const Subgraph& subgraph) {
  const auto id = static_cast<TensorId>(json.integer(0, std::ssize(subgraph.tensors) - 1));
  if (!has_rows(subgraph.tensors[id])) json.fail("that tensor has no rows");
  return id;
}

Ring read_ring(const JsonReader& json, const Subgraph& subgraph) {
  Ring ring{read_image(json.at("tensor"), subgraph), read_rows(json.at("rows"), 1),
            read_rows(json.at("kept_rows"), 0), json.at("slides").boolean(),
            json.at("carried").boolean()};
  if (const auto until = json.find("saved_until")) {
    ring.saved_until = read_rows(*until, 1);
    if (!ring.slides || !ring.carried || ring.kept_rows == 0)
      until->fail("only a ring that slides and carries rows can be saved");
  }
  return ring;
}

}  // namespace

Json groups_json(const Plan& plan) {
  Json groups = Json::array();
  auto cascade = plan.schedule.cascades.begin();
  for (const Group& group : plan.groups) {
    Json json{{"kind", name_of(group.kind)}, {"lower", group.first}, {"upper", group.end}};
    if (group.kind == Group::Kind::cascade) describe_loop(*cascade++, json);
    groups.push_back(std::move(json));
  }
  return groups;
}

std::vector<Cascade> read_cascades(const JsonReader& groups, const Graph& graph, SubgraphId entry,
                                   const std::vector<OperatorRef>& steps) {
  const Subgraph& subgraph = graph.subgraphs[entry];
  std::vector<Cascade> cascades;
  std::int64_t step = 0;
  for (const JsonReader& json : groups.items()) {
    if (json.at("kind").text() != name_of(Group::Kind::cascade)) continue;
    Cascade cascade{.ticks_per_turn = read_rows(json.at("band"), 1),
                    .turns = json.at("turns").integer(1, limits::kTicks)};
    std::vector<TensorId> written;
    for (const JsonReader& stream : json.at("streams").items()) {
      written.push_back(read_image(stream.at("tensor"), subgraph));
      cascade.streams.push_back({written.back(), read_pace(stream.at("pace"))});
    }
    step = json.at("lower").integer(step, std::ssize(steps) - 1);
    for (const JsonReader& pace : json.at("paces").items()) {
      if (step == std::ssize(steps) || steps[step].subgraph != entry ||
          graph[steps[step]].outputs.empty()) {
        pace.fail("it belongs to no step that can be tiled");
      }
      written.push_back(graph[steps[step]].outputs[0]);
      cascade.stages.push_back({steps[step++].op, read_pace(pace)});
    }
    if (cascade.stages.empty() || json.at("upper").integer(0, limits::kOperators) != step) {
      json.fail("it needs a pace for each of its steps");
    }
    for (const JsonReader& ring : json.at("rings").items()) {
      cascade.rings.push_back(read_ring(ring, subgraph));
      if (std::erase(written, cascade.rings.back().tensor) == 0)
        ring.fail("the cascade does not write that tensor");
    }
    cascades.push_back(std::move(cascade));
  }
  return cascades;
}

}  // namespace toolkit
