// These are the figures of a placed program.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/cost/cost.hpp"

namespace toolkit {

struct MemoryTotals {
  std::uint64_t ram_bytes = 0;
  std::uint64_t traffic_bytes = 0;  // One run reads and writes so many.
};

struct Totals : Work {
  std::uint64_t arena_bytes = 0;
  std::uint64_t state_bytes = 0;   // Variables take these beside the arena.
  std::uint64_t kernel_bytes = 0;  // Kernels keep these, for packed weights and the like.
  std::uint64_t ram_bytes = 0;
  std::uint64_t weights_bytes = 0;
  std::uint64_t copied_bytes = 0;  // One run takes so many through the copy hooks.
  std::vector<MemoryTotals> memories;

  std::optional<std::uint64_t> cycles() const {
    return is_timed ? std::optional(cost) : std::nullopt;
  }
};

Totals add_up(const Workload& workload, const Program& program, const Placement& placement);

/// Returns the figures of RAM alone, which take far less time.
Totals add_up_ram(const Workload& workload, const Program& program, const Placement& placement);

/// Returns the bytes by which it overflows the memories, or the budget if that is more.
std::uint64_t shortfall_of(const Workload& workload, const Totals& totals,
                           std::optional<std::uint64_t> budget);

/// Returns the bytes of constants in these subgraphs. Data that tensors share counts once.
std::uint64_t weights_bytes(const Graph& graph, const std::vector<SubgraphId>& subgraphs);

}  // namespace toolkit
