#include "core/report/full_int8.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/graph/group.hpp"
#include "core/plan/occupancy.hpp"
#include "core/quant/hybrid.hpp"

namespace toolkit {
namespace {

constexpr double kShareSaved = 0.75;

/// The arena is taken to hold floats in the proportion that it does at its peak.
std::uint64_t arena_saving(const Plan& plan) {
  double all = 0;
  double floats = 0;
  for (const BufferIndex index : find_peak(plan).alive) {
    const Buffer& buffer = plan.program.buffers[index];
    all += static_cast<double>(buffer.size);
    if (buffer.id.kind == BufferId::Kind::tensor &&
        plan.workload.graph[buffer.id.tensor()].type == ElementType::float32) {
      floats += static_cast<double>(buffer.size);
    }
  }
  const auto arena = static_cast<double>(plan.totals.arena_bytes);
  return floats == 0 ? 0 : static_cast<std::uint64_t>(arena * kShareSaved * floats / all);
}

/// A vector is taken for a bias, which keeps its 32 bits.
std::uint64_t weights_saving(const Workload& workload) {
  std::set<const void*> seen;
  double floats = 0;
  for (const SubgraphId id : workload.reachable) {
    for (const Tensor& tensor : workload.graph.subgraphs[id].tensors) {
      if (tensor.is_constant() && tensor.type == ElementType::float32 && tensor.shape.size() > 1 &&
          seen.insert(tensor.data.data()).second) {
        floats += static_cast<double>(tensor.data.size());
      }
    }
  }
  return static_cast<std::uint64_t>(floats * kShareSaved);
}

}  // namespace

std::vector<std::string> full_int8_notes(const Plan& plan) {
  const Workload& workload = plan.workload;
  std::size_t layers = 0;
  for (const SubgraphId id : workload.reachable) {
    const Subgraph& subgraph = workload.graph.subgraphs[id];
    for (const Operator& op : subgraph.operators) {
      layers += std::ranges::count_if(
          members_or_self(op), [&](const Operator& member) { return is_hybrid(subgraph, member); });
    }
  }
  if (layers == 0) return {};
  const std::uint64_t weights = weights_saving(workload);
  return {
      cat("The plan has ", counted(layers, "hybrid layer"),
          ": float32 activations, with integer weights."),
      cat("Full int8 would save an estimated ", counted(arena_saving(plan), "byte"),
          " of the arena", weights == 0 ? "" : cat(" and ", grouped(weights), " of the weights"),
          ". Give the converter a representative_dataset.")};
}

}  // namespace toolkit
