#include "core/stored/read_plan.hpp"

#include <deque>

#include "core/base/limits.hpp"
#include "core/runtimes/record.hpp"
#include "core/stored/cascade_json.hpp"
#include "core/stored/copies_json.hpp"
#include "core/stored/hop_json.hpp"
#include "core/stored/plan_json.hpp"

namespace toolkit {
namespace {

using Kind = BufferId::Kind;

std::int32_t read_index(const JsonReader& json, std::size_t count) {
  return static_cast<std::int32_t>(json.integer(0, static_cast<std::int64_t>(count) - 1));
}

std::vector<TensorId> read_ids(const JsonReader& json) {
  std::vector<TensorId> ids;
  for (const JsonReader& item : json.items()) {
    ids.push_back(static_cast<TensorId>(item.integer(kNoTensor, limits::kTensors)));
  }
  return ids;
}

/// Steps are matched by their operands, since writing a planned model renumbers its operators.
/// Returns the operator that each of the plan's numbers stands for.
std::map<OperatorRef, OperatorId> read_order(const JsonReader& steps, const Graph& graph,
                                             Order& order, std::vector<OperatorRef>& listed) {
  using Key = std::tuple<SubgraphId, std::string, std::vector<TensorId>, std::vector<TensorId>>;
  std::map<Key, std::deque<OperatorId>> unmatched;
  for (SubgraphId id = 0; id < std::ssize(graph.subgraphs); ++id) {
    OperatorId index = 0;
    for (const Operator& op : graph.subgraphs[id].operators) {
      unmatched[{id, name_of(op.code), op.inputs, op.outputs}].push_back(index++);
    }
  }
  std::map<OperatorRef, OperatorId> renumbered;
  order.assign(graph.subgraphs.size(), {});
  for (const JsonReader& step : steps.items()) {
    const SubgraphId id = read_index(step.at("subgraph"), graph.subgraphs.size());
    const OperatorRef stated{id,
                             read_index(step.at("index"), graph.subgraphs[id].operators.size())};
    if (const auto again = renumbered.find(stated); again != renumbered.end()) {
      listed.push_back({id, again->second});  // Its subgraph is called again.
      continue;
    }
    auto& candidates = unmatched[{id, step.at("operator").text(), read_ids(step.at("inputs")),
                                  read_ids(step.at("outputs"))}];
    if (candidates.empty()) step.fail("the model has no such operator");
    order[id].push_back(renumbered[stated] = candidates.front());
    listed.push_back({id, candidates.front()});
    candidates.pop_front();
  }
  return renumbered;
}

}  // namespace

PlanRecord read_plan_record(const JsonReader& plan) {
  plan.check_format(kPlanFormat);
  return read_record(plan.at("planned_for"));
}

StoredPlan read_plan_choices(const JsonReader& json, const PlanRecord& record, const Graph& graph) {
  StoredPlan stored{.runtime = record.runtime, .record = record, .rules = record.rules};
  std::vector<OperatorRef> steps;
  const auto renumbered = read_order(json.at("steps"), graph, stored.schedule.order, steps);

  const std::vector<JsonReader> listed = json.at("steps").items();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    StoredKernel& kernel = stored.kernels[steps[i]];
    kernel.plugin = listed[i].at("plugin").text();
    kernel.kernel = listed[i].at("kernel").text();
    kernel.scratch_bytes = listed[i].at("scratch_bytes").size();
    const auto goal = listed[i].find("kernel_goal");
    kernel.goal = goal
                      ? static_cast<Goal>(goal->choice({name_of(Goal::size), name_of(Goal::speed)}))
                      : record.profile.goal;
    if (const auto wait = listed[i].find("wait_after")) {
      const OperatorRef last =
          steps[wait->integer(static_cast<std::int64_t>(i), std::ssize(steps) - 1)];
      if (last.subgraph != steps[i].subgraph) wait->fail("that step is of another subgraph");
      if (last != steps[i]) stored.schedule.waits[steps[i]] = last.op;
    }
    if (const auto variant = listed[i].find("variant"))
      kernel.variant = read_index(*variant, limits::kVariants);
  }

  const SubgraphId entry = entry_of(graph, record.rules.signature);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].subgraph == entry) read_copies(listed[i], steps[i].op, stored.schedule);
  }
  stored.schedule.cascades = read_cascades(json.at("groups"), graph, entry, steps);
  for (const Cascade& cascade : stored.schedule.cascades) {
    for (const Stage& stage : cascade.stages) {
      stored.kernels[{entry, stage.op}].band_rows = stage.pace.most_rows_in(cascade.ticks_per_turn);
    }
  }

  std::vector<std::string> memory_names;
  std::uint64_t arena_bytes = 0;
  stored.memories.emplace();
  for (const JsonReader& memory : json.at("memories").items()) {
    memory_names.push_back(memory.at("name").text());
    stored.memories->push_back({memory.at("arena_bytes").size(), memory.at("total_bytes").size()});
    arena_bytes += stored.memories->back().arena_bytes;
  }
  if (json.at("arena_bytes").size() != arena_bytes) {
    json.at("arena_bytes").fail("its memories hold " + counted(arena_bytes, "byte"));
  }
  for (const JsonReader& buffer : json.at("buffers").items()) {
    const auto slot = buffer.find("slot");
    BufferId id{static_cast<Kind>(buffer.at("kind").choice(buffer_kind_names())),
                read_index(buffer.at("subgraph"), graph.subgraphs.size()),
                read_index(buffer.at("index"), limits::kTensors),
                slot ? read_index(*slot, limits::kTensors) : 0};
    if (id.kind != Kind::tensor && id.kind != Kind::resource) {
      if (!renumbered.contains(id.op())) buffer.fail("it belongs to no step");
      id.index = renumbered.at(id.op());
    }
    const StoredAddress address{
        {buffer.at("memory").choice(memory_names), buffer.at("offset").size()},
        buffer.at("size").size()};
    if (!stored.addresses.emplace(id, address).second) buffer.fail("it is listed twice");
  }
  return stored;
}

Budgets read_plan_budgets(const JsonReader& json) {
  Budgets budgets;
  const auto positive = [](const std::optional<JsonReader>& value) -> std::optional<double> {
    if (value && value->number() <= 0) value->fail("must be above 0");
    return value ? std::optional(value->number()) : std::nullopt;
  };
  if (const auto hop = json.find("hop")) budgets.hop_rate = positive(hop->find("rate"));
  const auto given = json.find("budgets");
  if (!given) return budgets;
  if (const auto bytes = given->find("flash_bytes")) budgets.flash_bytes = bytes->size();
  budgets.latency = positive(given->find("latency_seconds"));
  budgets.gap = positive(given->find("gap_seconds"));
  return budgets;
}

void read_plan_history(const JsonReader& json, Plan& plan) {
  plan.baseline_bytes = json.at("baseline_bytes").size();
  plan.bound.bytes = json.at("lower_bound_bytes").size();
  plan.bound.scope = printable(json.at("lower_bound_scope").text());
  const auto saved = [](const JsonReader& bytes) { return bytes.integer(-INT64_MAX, INT64_MAX); };
  plan.workload.changes.clear();
  for (const JsonReader& item : json.at("rewrites").items()) {
    Change change{printable(item.at("what").text())};
    change.count = item.at("count").size();
    change.activation_bytes_saved = saved(item.at("activation_bytes_saved"));
    change.weights_bytes_saved = saved(item.at("weights_bytes_saved"));
    if (const auto macs = item.find("added_macs")) change.added_macs = macs->size();
    plan.workload.changes.push_back(std::move(change));
  }
  if (plan.workload.rules.hop != 0 || json.find("hop") || is_graph_of_hop(plan.workload))
    plan.workload.hop = read_hop(json.at("hop"), plan.workload);
  plan.workload.edge_changes.clear();
  if (const auto edges = json.find("edge_changes")) {
    for (const JsonReader& edge : edges->items()) {
      plan.workload.edge_changes.push_back(printable(edge.text()));
    }
  }
}

}  // namespace toolkit
