// Chooses the rings of a cascade that keep only their carried rows between turns.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/effort.hpp"
#include "core/search/cascade_design.hpp"

namespace toolkit {

struct LaidOutCascade {
  Cascade cascade;          // Its ties hold its buffers as they were laid out.
  std::uint64_t bytes = 0;  // Its rings, stores, scratch and sums take so many.
};

/// Returns forms of the cascade with saved rings that take fewer than `to_beat` bytes, the smallest
/// last. The cascade is that of `design`, which was made of `sources`.
std::vector<LaidOutCascade> with_saved_rings(const Workload& workload, const CascadeDesign& design,
                                             std::span<const RowSource* const> sources,
                                             const Cascade& cascade, std::uint64_t to_beat,
                                             Effort& effort);

}  // namespace toolkit
