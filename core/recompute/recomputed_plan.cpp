#include "core/recompute/recomputed_plan.hpp"

#include <algorithm>
#include <map>

#include "core/base/error.hpp"
#include "core/graph/group.hpp"
#include "core/recompute/descent.hpp"

namespace toolkit {
namespace {

constexpr std::uint64_t kChoosingWork = 2 * kPlanningWork;
constexpr std::size_t kMostOperatorsToCopy = 2000;
constexpr int kMostPlans = 4;
constexpr const char* kWithTheseCopies = ", given what it recomputes";

/// A group of the plan has the operators of `unfused` as its members.
Rewritten in_order_of(const Plan& plan, const Workload& unfused) {
  Rewritten ordered{unfused.graph, unfused.changes};
  std::vector<Operator>& operators = ordered.graph.subgraphs[unfused.entry].operators;
  operators.clear();
  for (const OperatorId id : plan.schedule.order[unfused.entry]) {
    for (const Operator& op : members_or_self(plan.workload.graph[OperatorRef{unfused.entry, id}]))
      operators.push_back(op);
  }
  return ordered;
}

bool streams_inputs(const Plan& plan) {
  return !std::ranges::all_of(plan.schedule.cascades, &std::vector<Stream>::empty,
                              &Cascade::streams);
}

InputUse use_of_inputs(const Plan& plan) {
  const Rules& rules = plan.workload.rules;
  if (streams_inputs(plan)) return InputUse::streamed;
  return rules.keep_inputs || rules.external_inputs ? InputUse::kept : InputUse::overwritten;
}

/// Outlines the forms in which no copy of an operator falls to a later plugin.
class FormOutliner {
 public:
  FormOutliner(const FormPlanner& planner, bool streams, Effort& effort)
      : planner_(planner), effort_(effort), outliner_(streams, effort) {}

  std::optional<Outline> operator()(const Graph& form, std::uint64_t limit) {
    if (effort_.exhausted()) return {};
    try {
      const Workload workload = planner_.leanest(form);
      if (!is_as_rewritten(workload) || !keeps_plugins(workload)) return {};
      return outliner_.outline(workload, limit);
    } catch (const TargetError&) {
      return {};
    }
  }

 private:
  /// The first form is the given one. A copy that has no weights may go to any plugin.
  bool keeps_plugins(const Workload& workload) {
    const std::vector<Operator>& operators = workload.graph.subgraphs[workload.entry].operators;
    for (OperatorId id = 0; id < std::ssize(operators); ++id) {
      const KernelChoice& kernel = workload.kernel({workload.entry, id});
      const std::int32_t place = operators[id].origin.index;
      if (place < 0) {
        if (!kernel.supported()) return false;
        continue;
      }
      const auto given = plugins_.try_emplace(place, kernel.plugin, kernel.is_dispensable).first;
      const auto& [plugin, is_dispensable] = given->second;
      if (kernel.plugin != plugin && !(is_dispensable && kernel.supported())) return false;
    }
    return true;
  }

  const FormPlanner& planner_;
  Effort& effort_;
  Outliner outliner_;
  std::map<std::int32_t, std::pair<std::string, bool>> plugins_;
};

/// Returns the load of the largest plan that would fit.
std::uint64_t load_that_fits(const Plan& plan) {
  return excess(plan.totals.arena_bytes, plan.shortfall_bytes);
}

}  // namespace

bool is_as_rewritten(const Workload& workload) {
  const auto is_changed = [](const Tensor& tensor) {
    return tensor.layout == TensorLayout::channels_first || tensor.padding_channels != 0;
  };
  return !has_groups(workload.graph) &&
         std::ranges::none_of(workload.graph.subgraphs[workload.entry].tensors, is_changed);
}

Plan with_recomputation(Plan best, const Workload& unfused, const Plan& start,
                        const PlanOptions& options, const FormPlanner& planner) {
  const bool wants_least = best.workload.profile.goal == Goal::size;
  const Subgraph& entry = unfused.graph.subgraphs[unfused.entry];
  if ((!wants_least && best.shortfall_bytes == 0) || !is_as_rewritten(unfused) ||
      entry.operators.size() > kMostOperatorsToCopy) {
    return best;
  }
  const double spare = static_cast<double>(count_macs(entry)) * (unfused.rules.max_recompute - 1);
  Effort effort = options.seconds ? Effort::of_seconds(*options.seconds, options.heartbeat)
                                  : Effort::of_work(kChoosingWork, options.heartbeat);
  Descent descent(in_order_of(start, unfused), unfused.entry, use_of_inputs(start),
                  static_cast<std::uint64_t>(std::min(spare, 0x1p62)),
                  FormOutliner(planner, streams_inputs(start), effort));

  // Buffers may not pack at a form's load, and the lowest form may take too much time or flash.
  const std::uint64_t plain_bytes = best.totals.arena_bytes;
  std::set<std::uint64_t> planned;
  const auto search_from = [&](std::uint64_t load) {
    for (int plans = 0; plans < kMostPlans; ++plans) {
      const std::optional<Descent::Result> found = descent.within(load);
      if (!found || found->load >= plain_bytes || !planned.insert(found->load).second) return;
      Plan plan;
      try {
        plan = planner.plan(found->form);
      } catch (const TargetError&) {  // No memory suits both a new operator and its neighbour.
        return;
      }
      const bool fits = plan.fits();
      const std::uint64_t shortfall = plan.shortfall_bytes;
      if (plan.totals.arena_bytes < plain_bytes && planner.is_better(plan, best)) {
        plan.bound.scope += kWithTheseCopies;
        best = std::move(plan);
      }
      if (fits) return;
      load = shortfall != 0 ? excess(found->load, shortfall) : (found->load + plain_bytes) / 2;
    }
  };
  if (!wants_least) search_from(load_that_fits(best));
  // A load leaves out some RAM, such as weights from storage, so speed may need the lowest form
  // too.
  if (wants_least || best.shortfall_bytes != 0) search_from(0);
  return best;
}

}  // namespace toolkit
