// This says which buffers may share bytes once steps take tiles.
#pragma once

#include <cstdint>
#include <vector>

#include "core/search/packing.hpp"

namespace toolkit {

/// Tiles write their outputs out of order. Returns how far below its input the output of a whole
/// step with these must start.
std::uint64_t overlap_distance_of(const Tiles& tiles);

/// `sharing` is for whole operators without tiles.
Packing packing_with_copies(const Workload& workload, const Lowering& lowering,
                            const std::vector<SharingOptions>& sharing);

}  // namespace toolkit
