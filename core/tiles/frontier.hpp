// Searches for the runs to tile. Tiles lower the runtime's head, and their records raise its tail.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/base/effort.hpp"
#include "core/tiles/sketch.hpp"

namespace toolkit::tiles {

/// The head is that of the whole model.
struct TileChoice : TileCosts {
  std::vector<TiledRun> runs;

  std::uint64_t bytes() const { return head_bytes + added_tail_bytes; }
};

/// It says whether the target has a kernel for each operator of the run's sketch.
using RunCheck = std::function<bool(const TiledRun& run)>;

/// Lowers a limit on the head step by step, and finds for each the runs that add the least tail.
/// Returns those choices that take fewer bytes than any with fewer operators, the fewest operators
/// first. The first has no runs.
std::vector<TileChoice> find_tile_frontier(const Layers& layers, std::uint64_t most_added_macs,
                                           const RunCheck& can_run, Effort& effort);

}  // namespace toolkit::tiles
