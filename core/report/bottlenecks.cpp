#include "core/report/bottlenecks.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "core/base/text.hpp"
#include "core/graph/group.hpp"
#include "core/plan/occupancy.hpp"
#include "core/report/estimates.hpp"

namespace toolkit {
namespace {

/// Names the kind of operator that takes the most cycles, if several steps are of that kind.
std::string slowest_kind(const Plan& plan) {
  std::map<std::string, std::pair<std::uint64_t, std::size_t>> kinds;
  std::uint64_t all = 0;
  for (std::size_t step = 0; step < plan.timeline.steps.size(); ++step) {
    auto& [cycles, count] = kinds[plan.workload.graph[plan.timeline.steps[step]].name()];
    cycles += plan.totals.steps[step].cost;
    all += plan.totals.steps[step].cost;
    ++count;
  }
  const auto& [name, sum] =
      *std::ranges::max_element(kinds, {}, [](const auto& kind) { return kind.second.first; });
  if (sum.second < 2) return "";
  return cat(" The ", grouped(sum.second), " ", printable(name), " layers take ",
             percent_text(sum.first, std::max(all, plan.totals.cost)), " together.");
}

}  // namespace

std::string shortened(const std::string& name) {
  constexpr std::size_t kLongest = 48;
  if (name.size() <= kLongest) return name;
  std::size_t start = name.size() - kLongest;
  while (start < name.size() && (name[start] & 0xc0) == 0x80) ++start;  // It is inside a character.
  return "..." + name.substr(start);
}

std::vector<StepFlash> flash_by_step(const Plan& plan) {
  const Graph& graph = plan.workload.graph;
  const std::map<OperatorRef, StepFlash>& counted_steps = plan.footprint.steps;
  std::unordered_set<const std::uint8_t*> seen;
  std::vector<StepFlash> steps;
  for (const OperatorRef op : plan.timeline.steps) {
    StepFlash& step = steps.emplace_back();
    if (const auto known = counted_steps.find(op); known != counted_steps.end())
      step = known->second;
    if (!counted_steps.empty()) continue;
    for (const Operator& member : members_or_self(graph[op])) {
      for (const TensorId input : member.inputs) {
        if (input == kNoTensor) continue;
        const Bytes& data = graph[TensorRef{op.subgraph, input}].data;
        if (seen.insert(data.data()).second) step.constant_bytes += data.size();
      }
    }
  }
  return steps;
}

std::optional<Bottleneck> ram_bottleneck(const Plan& plan) {
  constexpr std::size_t kNamed = 3;
  const Peak top = find_peak(plan);
  if (top.alive.empty()) return {};
  std::vector<std::string> held;
  for (const BufferIndex index : std::span(top.alive).first(std::min(top.alive.size(), kNamed))) {
    const Buffer& buffer = plan.program.buffers[index];
    held.push_back(cat(in_quotes(shortened(name_of(plan.workload, buffer.id))), " (",
                       held.empty() ? counted(buffer.size, "byte") : grouped(buffer.size), ")"));
  }
  const std::size_t others = top.alive.size() - held.size();
  return Bottleneck{
      top.step, "The peak is at ",
      cat(", with ", join(held, ", "), others == 0 ? "" : cat(" and ", others, " more"), ".")};
}

std::optional<Bottleneck> time_bottleneck(const Plan& plan) {
  const std::vector<StepWork>& steps = plan.totals.steps;
  const auto slowest = std::ranges::max_element(steps, {}, &StepWork::cost);
  if (!plan.totals.is_timed || slowest == steps.end() || slowest->cost == 0) return {};
  return Bottleneck{
      static_cast<std::size_t>(slowest - steps.begin()), "The slowest layer is ",
      cat(", with ", percent_text(slowest->cost, std::max(slowest->cost, plan.totals.cost)),
          " of the time.", slowest_kind(plan))};
}

std::optional<Bottleneck> flash_bottleneck(const Plan& plan) {
  const std::vector<StepFlash> steps = flash_by_step(plan);
  const auto largest = std::ranges::max_element(steps, {}, &StepFlash::bytes);
  if (largest == steps.end() || largest->bytes() == 0) return {};
  const Footprint& footprint = plan.footprint;
  const std::uint64_t all = footprint.flash_bytes();
  return Bottleneck{
      static_cast<std::size_t>(largest - steps.begin()), "The largest layer is ",
      cat(", with ", counted(largest->bytes(), "byte"), " of flash.",
          footprint.code_bytes
              ? cat(" In all, constants take ", percent_text(footprint.constant_bytes, all),
                    " and code ", percent_text(*footprint.code_bytes, all), ".")
              : "")};
}

std::string bottleneck_line(const Plan& plan, const std::optional<Bottleneck>& bottleneck,
                            std::string_view indent) {
  if (!bottleneck) return "";
  return cat(indent, bottleneck->before,
             describe(plan.workload.graph, plan.timeline.steps[bottleneck->step]),
             bottleneck->after, "\n");
}

}  // namespace toolkit
