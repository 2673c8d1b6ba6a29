// This answers the questions of the passes with real plugins.
#include "core/driver/rewrite_settings.hpp"

#include <map>

#include "core/base/error.hpp"
#include "core/cost/cost.hpp"
#include "core/cost/kernel_cost.hpp"
#include "core/driver/make_workload.hpp"
#include "core/run/accuracy.hpp"
#include "core/run/check.hpp"
#include "core/search/ordering.hpp"
#include "core/search/packing.hpp"

namespace toolkit {
namespace {

/// This is enough to order any real model, and a small part of a plan's work.
constexpr std::uint64_t kOrderingWork = 5'000'000;

std::string runner(const Target& target, const Subgraph& subgraph, const Operator& op) {
  try {
    const KernelChoice kernel = target.choose(isolate(subgraph, op), {});
    return kernel.is_dispensable ? target.profile().plugins.back().name : kernel.plugin;
  } catch (const InputError&) {
    return "";  // If it is the model's own operator, planning reports the error.
  }
}

/// An operator that fails here stays in the model, and fails where the user runs it.
std::optional<std::vector<Bytes>> evaluate(const Target& target, const Subgraph& subgraph,
                                           const Operator& op) {
  try {
    const Workload workload = make_workload(isolate(subgraph, op), target, {});
    const Unshared unshared(workload);
    Executor executor(workload, unshared.program, unshared.placement, target);
    executor.invoke();
    std::vector<Bytes> outputs;
    for (std::size_t i = 0; i < op.outputs.size(); ++i) {
      const Span bytes = executor.output(i).first(subgraph.tensors[op.outputs[i]].size());
      outputs.emplace_back(std::vector(bytes.begin(), bytes.end()));
    }
    return outputs;
  } catch (const InputError&) {
    return {};
  } catch (const TargetError&) {
    return {};
  }
}

/// Returns the live bytes of a good order of whole operators, with sharing and the leanest kernels.
std::uint64_t peak(const Target& target, Rules rules, const Graph& graph) {
  rules.allow_unsupported = true;
  const Workload workload = leanest_workload(graph, target, std::move(rules));
  const Lowering stored = lower(workload, stored_schedule(workload));
  Effort effort = Effort::of_work(kOrderingWork);
  return choose_order(workload, stored, find_sharing_options(workload, stored.program), effort)
             .peak +
         permanent_arena_bytes(workload, stored.program);
}

Work work_of_whole_operators(CostBook& book, Workload workload, const Target& target) {
  book.add_costs(workload, target);
  return work_of(workload, lower(workload, stored_schedule(workload)).program);
}

std::uint64_t cost(const std::shared_ptr<CostBook>& book, const Target& target, Rules rules,
                   const Graph& graph) {
  rules.allow_unsupported = true;
  return work_of_whole_operators(*book, make_workload(graph, target, std::move(rules)), target)
      .cost;
}

}  // namespace

Graph isolate(const Subgraph& from, Operator op) {
  Graph graph{{Subgraph{}}};
  Subgraph& alone = graph.subgraphs[0];
  std::map<TensorId, TensorId> copies;
  const auto move_operands = [&](Operator& one) {
    for (auto* ids : {&one.inputs, &one.outputs, &one.intermediates}) {
      for (TensorId& id : *ids) {
        if (id == kNoTensor) continue;
        const auto [copy, is_new] = copies.try_emplace(id, static_cast<TensorId>(copies.size()));
        if (is_new) alone.tensors.push_back(from.tensors[id]);
        id = copy->second;
      }
    }
  };
  move_operands(op);
  for (Operator& member : op.members) move_operands(member);
  alone.outputs = op.outputs;
  alone.operators.push_back(std::move(op));
  return graph;
}

bool is_exact(const Targets& targets, const Subgraph& subgraph, const Operator& op) {
  Workload alone{.graph = isolate(subgraph, op)};
  alone.kernels = {{targets.device.choose(alone.graph, {})}};
  if (alone.kernel({}).plugin == targets.reference.profile().plugins.front().name) return true;
  return targets.plugins != nullptr && alone.kernel({}).supported() &&
         declared_steps(alone, {}, targets.device, *targets.plugins) == 0;
}

std::optional<std::uint64_t> cycles_of_whole_operators(Workload workload, const Target& device) {
  CostBook book;
  const Work work = work_of_whole_operators(book, std::move(workload), device);
  return work.is_timed ? std::optional(work.cost) : std::nullopt;
}

RewriteSettings rewrite_settings(const Graph& graph, const Targets& targets, const Rules& rules) {
  std::vector<std::string> runners;
  for (const PluginUse& use : targets.device.profile().plugins) runners.push_back(use.name);
  RewriteSettings settings{.native = targets.device.runtime().takes_any_graph,
                           .entry = entry_of(graph, rules.signature),
                           .channels_last_edges = rules.channels_last_edges,
                           .logits = rules.logits,
                           .int8_edges = rules.int8_edges,
                           .time_as_rows = rules.time_as_rows,
                           .runner = std::bind_front(runner, std::cref(targets.device)),
                           .runners = std::move(runners),
                           .evaluate = std::bind_front(evaluate, std::cref(targets.reference)),
                           .peak = std::bind_front(peak, std::cref(targets.device), rules)};
  if (settings.native && targets.device.kernel_goal() == Goal::speed)
    settings.cost =
        std::bind_front(cost, std::make_shared<CostBook>(), std::cref(targets.device), rules);
  return settings;
}

}  // namespace toolkit
