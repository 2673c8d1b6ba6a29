#include "core/plan/totals.hpp"

#include <algorithm>
#include <unordered_set>

#include "core/base/checked.hpp"
#include "core/cost/traffic.hpp"
#include "core/plan/budgets.hpp"

namespace toolkit {

Totals add_up_ram(const Workload& workload, const Program& program, const Placement& placement) {
  Totals totals;
  totals.arena_bytes = placement.arena_bytes();
  for (const MemoryUse& memory : placement.memories) totals.ram_bytes += memory.total_bytes;
  for (const Buffer& buffer : program.planned()) {
    const bool is_copied = buffer.role == Role::constant && buffer.memories;
    if ((buffer.id.kind == BufferId::Kind::persistent || is_copied) && !buffer.in_arena) {
      totals.kernel_bytes += align_up(buffer.size, workload.granule());
    }
  }
  totals.state_bytes = totals.ram_bytes - totals.arena_bytes - totals.kernel_bytes;
  const std::optional<Bookkeeping>& bookkeeping = workload.bookkeeping;
  if (bookkeeping) {
    totals.ram_bytes = align_up(std::max(totals.arena_bytes, bookkeeping->temporary_bytes) +
                                    bookkeeping->persistent_bytes + totals.state_bytes,
                                workload.granule());
  }
  for (const MemoryUse& memory : placement.memories) {
    // A runtime's bookkeeping is in the one memory that it uses.
    totals.memories.push_back(
        {bookkeeping && memory.total_bytes != 0 ? totals.ram_bytes : memory.total_bytes});
  }
  return totals;
}

Totals add_up(const Workload& workload, const Program& program, const Placement& placement) {
  Totals totals = add_up_ram(workload, program, placement);
  totals.weights_bytes = weights_bytes(workload.graph, workload.reachable);
  totals.copied_bytes = copied_bytes(program);
  const std::vector<std::uint64_t> traffic = buffer_traffic(workload, program);
  for (BufferIndex index = 0; index < traffic.size(); ++index) {
    totals.memories[placement[index].memory].traffic_bytes += traffic[index];
  }
  static_cast<Work&>(totals) = work_of(workload, program, &placement);
  return totals;
}

std::uint64_t shortfall_of(const Workload& workload, const Totals& totals,
                           std::optional<std::uint64_t> budget) {
  std::uint64_t overflow = 0;
  for (std::size_t i = 0; i < totals.memories.size(); ++i) {
    overflow += excess(totals.memories[i].ram_bytes, workload.profile.memories[i].capacity());
  }
  return std::max(overflow, excess(totals.ram_bytes, budget));
}

std::uint64_t weights_bytes(const Graph& graph, const std::vector<SubgraphId>& subgraphs) {
  std::uint64_t bytes = 0;
  std::unordered_set<const std::uint8_t*> seen;
  for (const SubgraphId id : subgraphs) {
    for (const Tensor& tensor : graph.subgraphs[id].tensors) {
      if (seen.insert(tensor.data.data()).second) bytes += tensor.data.size();
    }
  }
  return bytes;
}

}  // namespace toolkit
