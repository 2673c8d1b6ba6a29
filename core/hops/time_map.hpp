// This says what an operator does to time. Here a row is one position of a tensor's time axis.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/graph/graph.hpp"

namespace toolkit::hops {

inline constexpr std::int32_t kNoAxis = -1;

/// The operator treats all times alike: output row r reads within `span` rows from
/// r x stride - before.
struct TimeMap {
  std::vector<std::size_t> slots;  // These inputs have time. The others never change.
  std::int32_t axis = kNoAxis;     // The output has none if its one row loses its axis.
  std::int64_t stride = 1;
  std::int64_t span = 1;
  std::int64_t before = 0;
};

/// The operator reduces its input's first `rows` to one, and its result follows exactly from those
/// for any parts of them.
struct Fold {
  std::int32_t rows = 0;
  std::int32_t first_axis = 0;  // It reduces these neighbouring axes.
  std::int32_t last_axis = 0;
  std::optional<OpCode> extreme;  // It is REDUCE_MAX or REDUCE_MIN. Without one, it adds.
};

/// This is how time runs through a subgraph.
struct Timing {
  std::vector<std::int32_t> axes;            // A tensor with a single row has none.
  std::vector<std::optional<TimeMap>> maps;  // These two are indexed by operator.
  std::vector<std::optional<Fold>> folds;
};

/// `input_axes` has the time axis of each of the subgraph's inputs.
Timing trace_time(const Subgraph& subgraph, const std::vector<std::int32_t>& input_axes);

/// Returns the product of the extents of the axes [first, end).
std::int64_t elements_in(const Shape& shape, std::int64_t first, std::int64_t end);

}  // namespace toolkit::hops
