#include "core/plan/first_run.hpp"

#include <algorithm>

namespace toolkit {
namespace {

constexpr const char* kFlagsName = "toolkit/once";

bool needs_first_run(const Job& job, const Target& target, SubgraphId id) {
  for (TensorRef ref{id, 0}; ref.tensor < std::ssize(job.graph.subgraphs[id].tensors);
       ++ref.tensor) {
    const bool in_ram = job.graph[ref].is_variable || job.rules.constants_in_arena;
    if (in_ram && !first_value(job, BufferId::of(ref)).is_zero()) return true;
  }
  return std::ranges::any_of(job.kernels[id], [&](const KernelChoice& kernel) {
    return !kernel.persistent.empty() && target.emitter(kernel.plugin).functions != nullptr;
  });
}

}  // namespace

FirstValue first_value(const Job& job, BufferId id) {
  if (id.kind != BufferId::Kind::tensor) return {};
  const Tensor& tensor = job.graph[id.tensor()];
  if (tensor.is_constant()) {
    const bool dense = !tensor.sparsity && tensor.data.size() > tensor.size();
    return {dense ? tensor.data.slice(0, tensor.size()) : tensor.data};
  }
  const bool is_input = id.subgraph == job.entry && tensor.is_variable &&
                        std::ranges::count(job.graph.subgraphs[job.entry].inputs, id.index) != 0;
  if (!tensor.is_variable || is_input) return {};
  if (tensor.data.size() >= tensor.size()) {
    const Bytes data = tensor.data.slice(0, tensor.size());
    const bool zeros = std::ranges::all_of(data.span(), [](auto byte) { return byte == 0; });
    return {zeros ? Bytes() : data};
  }
  if (tensor.type != ElementType::int8 || tensor.quantization.zero_points.empty()) return {};
  return {.fill = static_cast<std::uint8_t>(tensor.quantization.zero_points.front())};
}

std::vector<SubgraphId> once_subgraphs(const Job& job) {
  std::vector<SubgraphId> called;
  for (const SubgraphId id : job.reachable) {
    for (const Operator& op : job.graph.subgraphs[id].operators) {
      if (op.code != OpCode::CALL_ONCE) continue;
      for (const SubgraphId callee : op.callees()) {
        if (std::ranges::count(called, callee) == 0) called.push_back(callee);
      }
    }
  }
  return called;
}

void add_once_flags(Job& job, const Target& target) {
  const std::size_t subgraphs = once_subgraphs(job).size();
  const auto needs = [&](SubgraphId id) { return needs_first_run(job, target, id); };
  if (subgraphs != 0 || std::ranges::any_of(job.reachable, needs)) {
    job.resources.variables.push_back({.name = kFlagsName, .size = 1 + subgraphs});
  }
}

const Buffer* find_once_flags(const Job& job, const Layout& layout) {
  const auto last = static_cast<std::int32_t>(job.resources.variables.size()) - 1;
  const auto is_last = [&](const auto& handle) { return std::cmp_equal(handle.second, last); };
  // It is the one variable that no handle stands for.
  if (last < 0 || std::ranges::any_of(job.resources.handles, is_last)) return nullptr;
  return layout.find({BufferId::Kind::resource, 0, last});
}

}  // namespace toolkit
