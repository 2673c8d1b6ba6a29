#include "core/stored/copies_json.hpp"

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "core/base/limits.hpp"
#include "core/lower/copies.hpp"

namespace toolkit {
namespace {

const std::vector<std::string>& fetch_names() {
  static const std::vector<std::string> names{"at_call", "early"};
  return names;
}

}  // namespace

void describe_copies(const Plan& plan, OperatorRef op, nlohmann::ordered_json& step) {
  const auto found = plan.schedule.tiles.find(op.op);
  if (op.subgraph == plan.workload.entry && found != plan.schedule.tiles.end()) {
    const TileChoice& tiles = found->second;
    step["tiles"] = {{"rows", tiles.rows}, {"columns", tiles.columns}, {"slots", tiles.slots}};
  }
  const auto split = plan.schedule.splits.find(op.op);
  if (op.subgraph == plan.workload.entry && split != plan.schedule.splits.end())
    step["head_rows"] = split->second;
  if (const std::optional<Fetch> fetch = fetch_of(plan.workload, plan.schedule, op))
    step["copies_weights"] = fetch_names()[static_cast<std::size_t>(*fetch)];
}

void read_copies(const JsonReader& step, OperatorId op, Schedule& schedule) {
  if (const auto tiles = step.find("tiles")) {
    const auto count = [&](const char* key, std::int32_t most) {
      return static_cast<std::int32_t>(tiles->at(key).integer(1, most));
    };
    schedule.tiles[op] = {count("rows", limits::kTiledRows), count("columns", limits::kTiledRows),
                          count("slots", 2)};
  }
  if (const auto rows = step.find("head_rows"))
    schedule.splits[op] = static_cast<std::int32_t>(rows->integer(1, limits::kTiledRows));
  if (const auto fetch = step.find("copies_weights"))
    schedule.fetches[op] = static_cast<Fetch>(fetch->choice(fetch_names()));
}

}  // namespace toolkit
