#include "core/copies/gaps.hpp"

#include <algorithm>
#include <memory>

#include "core/base/checked.hpp"

namespace toolkit {

Gaps::Gaps(const Workload& workload, const Placed& placed, const Banks& banks)
    : workload_(workload), banks_(banks) {
  const Program& program = placed.lowering->program;
  for (BufferIndex index = 0; index < program.planned_count; ++index) {
    const Buffer& buffer = program.buffers[index];
    Lifetime life = placed.lowering->timeline.lifetimes[index];
    if (buffer.permanent) life = {0, INT64_MAX};
    tenants_[buffer.id] = {placed.placement[index], buffer.in_arena ? buffer.size : 0, life};
  }
}

std::vector<std::pair<std::uint64_t, std::uint64_t>> Gaps::free_ranges(const Buffer& buffer,
                                                                       Lifetime life,
                                                                       std::uint64_t room) const {
  const std::uint32_t granule = workload_.granule();
  const std::uint64_t limit =
      excess(std::min(room, banks_.room) / granule * granule, align_up(buffer.over_read, granule));
  std::vector<std::pair<std::uint64_t, std::uint64_t>> taken{{limit, limit}};
  for (const auto& [id, other] : tenants_) {
    if (other.address.memory == banks_.fast && other.size != 0 && id != buffer.id &&
        other.life.lower < life.upper && life.lower < other.life.upper) {
      taken.emplace_back(std::min(other.address.offset, limit), other.address.offset + other.size);
    }
  }
  std::ranges::sort(taken);
  std::vector<std::pair<std::uint64_t, std::uint64_t>> free;
  std::uint64_t top = 0;
  for (const auto& [begin, end] : taken) {
    if (const std::uint64_t start = align_up(top, buffer.alignment); start < begin)
      free.emplace_back(start, begin);
    top = std::max(top, end);
  }
  return free;
}

std::uint64_t Gaps::largest(const Buffer& buffer, Lifetime life) const {
  std::uint64_t bytes = 0;
  for (const auto& [begin, end] : free_ranges(buffer, life, UINT64_MAX))
    bytes = std::max(bytes, end - begin);
  return bytes;
}

bool Gaps::place(const Buffer& buffer, Lifetime life, std::uint64_t room) {
  for (const auto& [begin, end] : free_ranges(buffer, life, room)) {
    if (end - begin < buffer.size) continue;
    tenants_[buffer.id] = {{banks_.fast, begin}, buffer.size, life};
    return true;
  }
  return false;
}

Placed Gaps::with(Schedule schedule) const {
  Placed placed{std::make_shared<const Lowering>(lower(workload_, std::move(schedule)))};
  const Program& program = placed.lowering->program;
  for (const Buffer& buffer : program.planned())
    placed.placement.addresses.push_back(tenants_.at(buffer.id).address);
  close_arena(workload_, program, placed.placement);
  return placed;
}

}  // namespace toolkit
