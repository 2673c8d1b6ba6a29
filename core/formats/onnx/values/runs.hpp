// Says in which order a value's elements lie in its tensor.
#pragma once

#include <optional>
#include <vector>

#include "core/edit/permutation.hpp"
#include "core/shapes/shape_query.hpp"

namespace toolkit::onnx {

/// A run is a loop that steps evenly through a tensor's elements.
struct Run {
  std::int64_t extent;
  std::int64_t stride;
  auto operator<=>(const Run&) const = default;
};

/// These nested loops, outermost first, visit the tensor in the value's order. There are none if
/// the orders are the same. A 1x3x4x5 image that is held channels-last has {3, 1}, {20, 3}, and so
/// has that image flattened.
using Runs = std::vector<Run>;

/// Returns the runs of each axis, or nothing if an axis ends inside a run's step.
std::optional<std::vector<Runs>> runs_by_axis(Runs runs, const Extents& shape);

/// Returns the fewest runs that do what those of these axes do.
Runs joined(const std::vector<Runs>& axes);

Extents extents_of(const Runs& runs);

/// Returns the indices of the runs, from the outermost in memory to the innermost.
Permutation order_in_memory(const Runs& runs);

/// Does the same for the axes of `shape`, if each is one run at most. Where it can, it places the
/// axes of extent 1 so that the permuted shape is `stored`.
std::optional<Permutation> order_of_axes(const Runs& runs, const Extents& shape,
                                         const Shape& stored);

/// Orders the axes by their longest strides, which suits scattered ones too. So the channels of a
/// channels-last image stay last once they are shuffled.
Permutation nearest_order(const Runs& runs, const Extents& shape);

/// Returns runs that do the same, and of which none spans two axes. A batch of 1 is one of them.
Runs runs_within_axes(const Runs& runs, const Extents& shape);

}  // namespace toolkit::onnx
