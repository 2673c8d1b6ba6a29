#include "core/stored/plan_json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/error.hpp"
#include "core/plan/occupancy.hpp"
#include "core/plan/padding.hpp"
#include "core/quant/prepared.hpp"
#include "core/runtimes/record.hpp"
#include "core/stored/cascade_json.hpp"
#include "core/stored/copies_json.hpp"
#include "core/stored/exact_json.hpp"
#include "core/stored/graph_json.hpp"
#include "core/stored/hop_json.hpp"
#include "core/target/core_timing.hpp"

namespace toolkit {
namespace {

using Json = nlohmann::ordered_json;
using Kind = BufferId::Kind;

template <class Number>
Json or_null(std::optional<Number> number) {
  return number ? Json(*number) : Json();
}

Json step_json(const Plan& plan, OperatorRef ref, const StepWork& work) {
  const Workload& workload = plan.workload;
  const Operator& op = workload.graph[ref];
  const KernelChoice& kernel = workload.kernel(ref);
  Json json{{"operator", name_of(op.code)},
            {"plugin", kernel.plugin},
            {"kernel", kernel.kernel},
            {"scratch_bytes", kernel.scratch_bytes(scratch_rows(workload, plan.schedule, ref))},
            {"subgraph", ref.subgraph},
            {"index", ref.op},
            {"inputs", op.inputs},
            {"outputs", op.outputs},
            {"macs", work.macs},
            {"cycles", work.is_timed ? Json(work.cost) : Json()},
            {"fallbacks", Json::array()}};
  if (kernel.goal != workload.profile.goal) json["kernel_goal"] = name_of(kernel.goal);
  describe_copies(plan, ref, json);
  if (kernel.has_variants()) json["variant"] = kernel.variant;
  if (op.code == OpCode::CUSTOM || op.is_group()) json["custom_name"] = op.custom_name;
  for (const Operator& member : op.members) {
    json["members"].push_back({{"operator", name_of(member.code)},
                               {"inputs", member.inputs},
                               {"outputs", member.outputs}});
  }
  for (const Rejection& no : kernel.rejections) {
    json["fallbacks"].push_back({{"plugin", no.plugin}, {"reason", no.reason}});
  }
  return json;
}

Json prepared_json(const Graph& graph, OperatorRef op) {
  Json json = Json::object();
  const Options values = with_context(
      describe(graph, op), [&] { return prepare_values(graph.subgraphs[op.subgraph], graph[op]); });
  for (const Option& value : values.entries) {
    std::visit([&](const auto& content) { json[value.name] = content; }, value.value);
  }
  return json;
}

Json buffer_json(const Plan& plan, BufferIndex index, const std::vector<BufferIndex>& shares) {
  const Buffer& buffer = plan.program.buffers[index];
  const auto [memory, offset] = plan.placement[index];
  const Lifetime life = plan.timeline.lifetimes[index];
  Json json{{"name", name_of(plan.workload, buffer.id)},
            {"role", name_of(buffer.role)},
            {"memory", plan.workload.profile.memories[memory].name},
            {"offset", offset},
            {"size", buffer.size},
            {"lower", life.first_step()},
            {"upper", life.end_step()},
            {"kind", buffer_kind_names()[static_cast<int>(buffer.id.kind)]},
            {"subgraph", buffer.id.subgraph},
            {"index", buffer.id.index}};
  if (buffer.id.slot != 0) json["slot"] = buffer.id.slot;
  if (const std::uint64_t bytes = padding_bytes(plan.workload, buffer))
    json["padding_bytes"] = bytes;
  if (buffer.pinned) json["pinned"] = true;
  if (!shares.empty()) json["shares_with"] = shares;
  return json;
}

void add_estimates(const Plan& plan, Json& json) {
  const Profile& profile = plan.workload.profile;
  const auto add_time = [&](const std::string& prefix, std::uint64_t cycles) {
    const bool known = plan.totals.is_timed;
    json[prefix + "cycles"] = known ? Json(cycles) : Json();
    if (!profile.clock) return;
    json[prefix + "milliseconds"] = known ? or_null(milliseconds_of(cycles, profile)) : Json();
  };
  add_time("", plan.totals.cost);
  add_time("longest_gap_", plan.totals.longest_gap.cost);
  const std::optional<TimedCore> core = timed_core(profile);
  if (core && plan.workload.has_costs) json["timed_core"] = name_of(*core);
  json["flash_bytes"] = plan.footprint.flash_bytes();
  json["code_bytes"] = or_null(plan.footprint.code_bytes);
  json["stack_bytes"] = or_null(plan.footprint.stack_bytes);
  if (plan.footprint.storage_bytes != 0) json["storage_bytes"] = plan.footprint.storage_bytes;
  if (plan.totals.copied_bytes != 0) json["copied_bytes"] = plan.totals.copied_bytes;

  const auto& [flash, latency, gap, hop_rate] = plan.budgets;
  if (flash) json["budgets"]["flash_bytes"] = *flash;
  if (latency) json["budgets"]["latency_seconds"] = *latency;
  if (gap) json["budgets"]["gap_seconds"] = *gap;
  if (!plan.overruns.any()) return;
  json["overruns"] = {{"flash_bytes", plan.overruns.flash_bytes},
                      {"cycles", plan.overruns.cycles},
                      {"gap_cycles", plan.overruns.gap_cycles}};
}

Json figures_json(const Plan& plan, const Graph* model) {
  const Totals& totals = plan.totals;
  Json json{{"format", kPlanFormat},
            {"arena_bytes", totals.arena_bytes},
            {"ram_bytes", totals.ram_bytes},
            {"state_bytes", totals.state_bytes},
            {"kernel_bytes", totals.kernel_bytes},
            {"weights_bytes", totals.weights_bytes},
            {"baseline_bytes", plan.baseline_bytes},
            {"lower_bound_bytes", plan.bound.bytes},
            {"lower_bound_scope", plan.bound.scope},
            {"optimal", plan.optimal()},
            {"fits", plan.fits()},
            {"shortfall_bytes", plan.shortfall_bytes},
            {"macs", totals.macs},
            {"cost", totals.cost}};
  if (const std::uint64_t macs = recomputed_macs(plan)) json["recomputed_macs"] = macs;
  if (const std::uint64_t macs = kernel_repeats(plan)) json["kernel_repeated_macs"] = macs;
  if (const Padding padding = padding_of(plan); padding.exists) {
    json["padding"] = {{"peak_bytes", padding.peak_bytes},
                       {"weights_bytes", padding.weights_bytes}};
  }
  add_estimates(plan, json);
  if (plan.workload.hop) json["hop"] = hop_json(plan);
  if (const std::optional<Bookkeeping>& bookkeeping = plan.workload.bookkeeping) {
    json[plan.workload.runtime.name] = {{"persistent_bytes", bookkeeping->persistent_bytes},
                                        {"temporary_bytes", bookkeeping->temporary_bytes},
                                        {"total_bytes", totals.ram_bytes},
                                        {"estimate", true}};
  }
  for (std::size_t i = 0; i < plan.placement.memories.size(); ++i) {
    json["memories"].push_back({{"name", plan.workload.profile.memories[i].name},
                                {"arena_bytes", plan.placement.memories[i].arena_bytes},
                                {"total_bytes", plan.placement.memories[i].total_bytes},
                                {"traffic_bytes", totals.memories[i].traffic_bytes}});
  }
  json["rewrites"] = Json::array();
  for (const Change& change : plan.workload.changes) {
    json["rewrites"].push_back({{"what", change.what},
                                {"count", change.count},
                                {"activation_bytes_saved", change.activation_bytes_saved},
                                {"weights_bytes_saved", change.weights_bytes_saved}});
    if (change.added_macs != 0) json["rewrites"].back()["added_macs"] = change.added_macs;
  }
  if (!plan.workload.edge_changes.empty()) json["edge_changes"] = plan.workload.edge_changes;
  for (const TradeOff& point : plan.trade_off) {
    json["trade_off"].push_back(
        {{"ram_bytes", point.ram_bytes}, {"cost", point.cost}, {"cascades", point.cascades}});
  }
  json["warnings"] = plan.workload.warnings;
  json["planned_for"] = record_json(plan.workload, model);
  return json;
}

/// An item a line: easy to read and to diff, and a large plan is never held as one JSON value.
template <class Item>
void append_list(std::string& text, const char* key, std::size_t count, Item item) {
  text += cat("  \"", key, "\": [");
  for (std::size_t i = 0; i < count; ++i)
    (text += i == 0 ? "\n    " : ",\n    ") += json_line(item(i));
  text += "\n  ]";
}

std::string plan_text(const Plan& plan, const Graph* model, bool with_prepared_values) {
  std::string text = "{\n";
  const Json figures = figures_json(plan, model);
  for (const auto& member : figures.items()) {
    text += cat("  \"", member.key(), "\": ", json_line(member.value()), ",\n");
  }
  const std::vector<OperatorRef>& steps = plan.timeline.steps;
  append_list(text, "steps", steps.size(), [&](std::size_t i) {
    Json json = step_json(plan, steps[i], plan.totals.steps[i]);
    const auto group = std::ranges::upper_bound(plan.groups, i, {}, &Group::end);
    if (group != plan.groups.end() && group->first <= i)
      json["group"] = group - plan.groups.begin();
    if (plan.workload.kernel(steps[i]).is_asynchronous)
      json["wait_after"] = last_step_before_wait(plan, i);
    if (with_prepared_values) json["prepared"] = prepared_json(plan.workload.graph, steps[i]);
    return json;
  });
  text += ",\n";
  const Json groups = groups_json(plan);
  append_list(text, "groups", groups.size(), [&](std::size_t i) { return groups[i]; });
  text += ",\n";
  const auto shares = overlapping_buffers(plan);
  append_list(text, "buffers", shares.size(),
              [&](std::size_t i) { return buffer_json(plan, i, shares[i]); });
  if (model != nullptr && plan.workload.graph != *model) {
    (text += ",\n  \"graph\": ") += graph_json(plan.workload.graph, *model);
  }
  return text += "\n}\n";
}

}  // namespace

const std::vector<std::string>& buffer_kind_names() {
  static const std::vector<std::string> names{"tensor",      "scratch", "persistent", "resource",
                                              "accumulator", "tiles",   "weights"};
  return names;
}

std::string plan_json(const Plan& plan, const Graph& model, bool with_prepared_values) {
  return plan_text(plan, &model, with_prepared_values);
}

std::string plan_json_to_show(const Plan& plan) { return plan_text(plan, nullptr, false); }

}  // namespace toolkit
