// This spreads a plan over several memories.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/effort.hpp"
#include "core/search/packing.hpp"

namespace toolkit {

/// Returns the memories in which every buffer may lie, the cheapest first.
std::vector<std::size_t> memories_for_all(const Workload& workload, const Program& program);

/// Moves a placement, whole, to the first of `candidates` that holds `bytes`; else to the largest.
void move_to_one_memory(const Workload& workload, const std::vector<std::size_t>& candidates,
                        Placement& placement, std::uint64_t bytes);

/// Returns for each planned buffer one of those that are tied or pinned with it, and so lie in the
/// same memory. That is the same for all of them.
std::vector<BufferIndex> tied_groups(const Program& program, const Packing& packing);

/// Fills the memories from the cheapest up, with the buffers that have the most traffic for their
/// size. The costliest in which a buffer may lie takes it, even if that is too much. With `ranks`,
/// each buffer's traffic counts so many times.
Placement spread_over_memories(const Workload& workload, const Lowering& lowering,
                               const Packing& packing, Effort& effort,
                               std::span<const double> ranks = {});

}  // namespace toolkit
