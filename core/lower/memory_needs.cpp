#include "core/lower/memory_needs.hpp"

#include "core/base/error.hpp"
#include "core/lower/buffer_list.hpp"
#include "core/lower/lower.hpp"

namespace toolkit {
namespace {

bool allows_any_of(const Profile& profile, std::uint32_t mask) {
  for (std::size_t memory = 0; memory < profile.memories.size(); ++memory) {
    if (has_memory(mask, memory)) return true;
  }
  return false;
}

}  // namespace

bool has_memory_needs(const Workload& workload) {
  return std::ranges::any_of(workload.kernels, [](const std::vector<KernelChoice>& kernels) {
    return std::ranges::any_of(kernels, &KernelChoice::needs_memories);
  });
}

std::vector<std::string> memory_needs_of(const Workload& workload, BufferId id) {
  using enum BufferId::Kind;
  std::vector<std::string> clauses;
  const auto add = [&](OperatorRef op, tk_memories mask) {
    if (mask == 0) return;
    clauses.push_back(cat(describe(workload.graph, op), " on ", workload.kernel(op).plugin,
                          " needs it in ", memory_names(workload.profile, mask)));
  };
  if (id.kind == scratch) add(id.op(), workload.kernel(id.op()).scratch[id.slot].memories);
  if (id.kind == persistent) add(id.op(), workload.kernel(id.op()).persistent[id.slot].memories);
  if (id.kind == accumulator) add(id.op(), workload.kernel(id.op()).outputs[0].memories);
  if (id.kind != tensor) return clauses;
  const auto add_pin = [&](const std::vector<TensorId>& edges, const char* key,
                           const std::string& name) {
    if (id.subgraph == workload.entry && !name.empty() && std::ranges::count(edges, id.index) != 0)
      clauses.push_back(cat("the profile's ", key, " is ", in_quotes(name)));
  };
  const Subgraph& entry = workload.graph.subgraphs[workload.entry];
  add_pin(entry.inputs, "input_memory", workload.profile.copies.input_memory);
  add_pin(entry.outputs, "output_memory", workload.profile.copies.output_memory);
  for (OperatorRef ref{id.subgraph, 0}; ref.op < std::ssize(workload.kernels[id.subgraph]);
       ++ref.op) {
    const Operator& op = workload.graph[ref];
    for (std::size_t i = 0; i < op.inputs.size(); ++i) {
      if (op.inputs[i] == id.index) add(ref, workload.kernel(ref).inputs[i].memories);
    }
    for (std::size_t i = 0; i < op.outputs.size(); ++i) {
      if (op.outputs[i] == id.index) add(ref, workload.kernel(ref).outputs[i].memories);
    }
  }
  return clauses;
}

void check_memory_needs(const Workload& workload) {
  const CopySettings& copies = workload.profile.copies;
  if (!has_memory_needs(workload) && !copies.pins_edges()) return;
  if (!workload.runtime.spreads_over_memories && !copies.input_memory.empty() &&
      !copies.output_memory.empty() && copies.input_memory != copies.output_memory) {
    throw TargetError(workload.runtime.name, " has one arena, but the profile's input_memory and ",
                      "output_memory differ");
  }
  const BufferList list = list_buffers(workload, stored_schedule(workload));
  std::uint32_t of_pinned = UINT32_MAX;
  for (BufferIndex index = 0; index < list.buffers.size(); ++index) {
    const Buffer& buffer = list.buffers[index];
    if (!buffer.memories) continue;
    const auto refusal = [&](const std::string& fact, const char* advice) {
      return TargetError(describe(workload, buffer.id), fact,
                         join(memory_needs_of(workload, buffer.id), ", and "), advice);
    };
    if (index >= list.planned_count) {
      throw refusal(" is the caller's, but ", buffer.role == Role::scratch
                                                  ? "; leave out --external-scratch"
                                                  : "; leave out --external-inputs");
    }
    if (!allows_any_of(workload.profile, *buffer.memories))
      throw refusal(" has no memory to lie in: ", "");
    if (buffer.pinned) of_pinned &= *buffer.memories;
    if (!allows_any_of(workload.profile, of_pinned)) {
      throw refusal(" must lie with the other tensors whose offsets the model fixes, but ",
                    ", where one of those may not");
    }
  }
}

void use_one_memory(Workload& workload) {
  workload.profile.memories = Profile().memories;
  workload.profile.copies.unpin_edges();
  const auto lift = [](auto& list) {
    for (auto& one : list) one.memories = one.memories != 0 ? 1 : 0;
  };
  for (std::vector<KernelChoice>& kernels : workload.kernels) {
    for (KernelChoice& kernel : kernels) {
      lift(kernel.inputs);
      lift(kernel.outputs);
      lift(kernel.scratch);
      lift(kernel.persistent);
    }
  }
}

}  // namespace toolkit
