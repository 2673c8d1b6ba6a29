#pragma once

#include <span>

#include "core/tiles/sketch.hpp"

namespace toolkit::tiles {

/// Returns the graph with each run's sketch in place of its operators. The runs must be in order,
/// and have sketches. Tensors that only they used are left unused.
Graph write_tiles(const Layers& layers, std::span<const TiledRun> runs);

}  // namespace toolkit::tiles
