// These facts follow from an operator's shapes and options.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/graph/graph.hpp"

namespace toolkit {

/// These are the values of the option "padding". toolkit/plugin.h defines the last, which no file
/// has.
inline constexpr std::int64_t kSamePadding = 0;
inline constexpr std::int64_t kValidPadding = 1;
inline constexpr std::int64_t kExplicitPadding = 2;

/// Describes one axis of a sliding window. Tap k of output i reads input i*stride - padding +
/// k*dilation.
struct WindowAxis {
  std::int64_t input;
  std::int64_t output;
  std::int64_t taps;
  std::int64_t stride;
  std::int64_t dilation;
  std::int64_t padding;  // It lies before the first input.
};

struct Window {
  WindowAxis rows;
  WindowAxis columns;
};

/// Returns how many places a window has along one axis. Throws if the numbers make no window.
std::int64_t window_outputs(std::int64_t input, std::int64_t taps, std::int64_t stride,
                            std::int64_t dilation, bool same_padding);

/// The operator must have Access::window. Throws if its ranks or options make no window.
Window window_of(const Subgraph& subgraph, const Operator& op);

struct SliceAxis {
  std::int64_t first = 0;  // It holds only if the step is positive.
  std::int64_t step = 1;
};

/// Returns one for each axis of the input of a SLICE or a STRIDED_SLICE. Returns nothing if it
/// starts where a computed tensor says, or has an ellipsis or a new axis.
std::optional<std::vector<SliceAxis>> slice_axes(const Subgraph& subgraph, const Operator& op);

struct Parts {
  TensorId whole;
  /// Each input of a join or output of a split starts at this byte.
  std::vector<std::uint64_t> offsets;
};

/// Returns nothing unless the operator is a join, a split or a slice whose parts are each one
/// contiguous run of the whole.
std::optional<Parts> contiguous_parts(const Subgraph& subgraph, const Operator& op);

/// Counts the multiply-accumulates of one execution, padding included. An operator without weights
/// has none.
std::uint64_t count_macs(const Subgraph& subgraph, const Operator& op);

/// Finds the one contradiction that check_operand_shapes lets through. ONE's exporter gives a
/// FULLY_CONNECTED that flattens its input a row of output for each run of the last axis. Its
/// runtimes work out the shapes again, and so use only the start of that output.
bool has_spare_rows(const Subgraph& subgraph, const Operator& op);

}  // namespace toolkit
