// This is Toolkit's own executor, and emitted C.
#include <algorithm>

#include "core/cost/weight_blocks.hpp"
#include "core/program/first_value.hpp"
#include "core/runtimes/runtime.hpp"

namespace toolkit {
namespace {

constexpr const char* kFlagsName = "toolkit/once";

/// Returns whether a kernel needs one of its constants in RAM.
bool copies_constants(const Workload& workload, OperatorRef op) {
  const std::vector<TensorId>& inputs = workload.graph[op].inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const OperandNeeds& needs = workload.kernel(op).inputs[i];
    if (inputs[i] != kNoTensor && workload.graph[TensorRef{op.subgraph, inputs[i]}].is_constant() &&
        needs.memories != 0 && (needs.flags & TK_OPERAND_COPIED) == 0) {
      return true;
    }
  }
  return false;
}

bool needs_first_run(const Workload& workload, const Target& target, SubgraphId id) {
  const Subgraph& subgraph = workload.graph.subgraphs[id];
  for (TensorRef ref{id, 0}; ref.tensor < std::ssize(subgraph.tensors); ++ref.tensor) {
    const bool in_ram = workload.graph[ref].is_variable || workload.rules.constants_in_arena;
    if (in_ram && !first_value(workload, BufferId::of(ref)).is_zero()) return true;
  }
  for (OperatorRef ref{id, 0}; ref.op < std::ssize(workload.kernels[id]); ++ref.op) {
    if (copies_constants(workload, ref)) return true;
  }
  return std::ranges::any_of(workload.kernels[id], [&](const KernelChoice& kernel) {
    return !kernel.persistent.empty() && target.emitter(kernel.plugin).functions != nullptr;
  });
}

/// Gives the workload's variables the flags, if anything happens only once with these kernels.
/// Emitted C counts hops in the bytes after them, so that each of a caller's arenas has its count.
void add_once_flags(Workload& workload, const Target& target) {
  if (has_once_flags(workload)) workload.resources.variables.pop_back();
  const std::size_t subgraphs = once_subgraphs(workload).size();
  const auto needs = [&](SubgraphId id) { return needs_first_run(workload, target, id); };
  const std::size_t count_bytes = workload.rules.hop != 0 ? sizeof(std::uint32_t) : 0;
  if (subgraphs != 0 || count_bytes != 0 || std::ranges::any_of(workload.reachable, needs)) {
    workload.resources.variables.push_back(
        {.name = kFlagsName, .size = 1 + subgraphs + count_bytes});
  }
}

void fit_to_native(Workload& workload, const Target& target) {
  add_once_flags(workload, target);
  add_stored_weights(workload, target);
}

}  // namespace

constinit const Runtime kNative{{}, {.fit = fit_to_native}};

}  // namespace toolkit
