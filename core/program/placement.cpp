#include "core/program/placement.hpp"

#include <algorithm>

#include "core/base/checked.hpp"

namespace toolkit {

std::uint64_t Placement::arena_bytes() const {
  std::uint64_t bytes = 0;
  for (const MemoryUse& memory : memories) bytes += memory.arena_bytes;
  return bytes;
}

Placement start_placement(const Program& program) {
  Placement placement;
  placement.addresses.reserve(program.planned_count);
  for (const Buffer& buffer : program.planned()) {
    placement.addresses.push_back({buffer.memory, buffer.pinned.value_or(0)});
  }
  return placement;
}

void close_arena(const Workload& workload, const Program& program, Placement& placement) {
  const auto extent = [&](BufferIndex index) {
    const Buffer& buffer = program.buffers[index];
    const std::uint64_t padding = workload.runtime.holds_over_reads ? buffer.over_read : 0;
    return placement[index].offset + align_up(buffer.size + padding, workload.granule());
  };
  placement.memories.assign(workload.profile.memories.size(), {});
  for (BufferIndex index = 0; index < program.planned_count; ++index) {
    if (!program.buffers[index].in_arena) continue;
    MemoryUse& use = placement.memories[placement[index].memory];
    use.total_bytes = use.arena_bytes = std::max(use.arena_bytes, extent(index));
  }
  for (BufferIndex index = 0; index < program.planned_count; ++index) {
    if (program.buffers[index].in_arena) continue;
    MemoryUse& use = placement.memories[placement[index].memory];
    placement[index].offset = align_up(use.total_bytes, program.buffers[index].alignment);
    use.total_bytes = extent(index);
  }
}

bool is_in_place(const Restore& rows, const Program& program, const Placement& placement) {
  return program.is_planned(rows.store) && program.is_planned(rows.ring.buffer) &&
         placement[rows.store] == placement[rows.ring.buffer];
}

bool is_idle(const Band& band, const Program& program, const Placement& placement) {
  const auto* rows = band.body.size() == 1 ? std::get_if<Restore>(&band.body[0].is) : nullptr;
  return rows != nullptr && is_in_place(*rows, program, placement);
}

}  // namespace toolkit
