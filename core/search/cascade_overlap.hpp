// Lets one whole output of a cascade overlap one whole input that dies there.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "core/search/cascade_design.hpp"

namespace toolkit {

/// These are the tensors that exist whole around a cascade.
struct WholeTensors {
  std::span<const std::uint64_t> output_bytes;  // Each source has an entry, which is 0 for a ring.
  std::span<const TensorId> storage;            // It is as in SharingOptions.
  /// Returns the bytes of an input that nothing needs after the cascade, and otherwise 0.
  std::function<std::uint64_t(TensorId input)> freed_bytes;
};

/// Gives the cascade the overlap that saves most, and returns those bytes. The cascade is that of
/// `design`, which was made of `sources`.
std::uint64_t choose_overlap(const Workload& workload, const CascadeDesign& design,
                             std::span<const RowSource* const> sources, const WholeTensors& whole,
                             Cascade& cascade);

}  // namespace toolkit
