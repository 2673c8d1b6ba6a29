// Chooses the rings of a cascade that keep only their carried rows between turns.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/base/effort.hpp"
#include "core/search/cascade_design.hpp"

namespace toolkit {

/// If that brings the loop's rings, stores, scratch and sums below `to_beat` bytes, it saves rings
/// of the cascade, ties the buffers as it has laid them out, and returns their bytes. The cascade
/// is that of `design`, which was made of `sources`.
std::optional<std::uint64_t> save_rings(const Workload& workload, const CascadeDesign& design,
                                        std::span<const RowSource* const> sources,
                                        std::uint64_t to_beat, Cascade& cascade, Effort& effort);

}  // namespace toolkit
