// This says how one operator can be cut along an axis of its output. In this folder, a row is one
// index of the axis that is cut, whichever that is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/graph/geometry.hpp"
#include "core/graph/row_range.hpp"

namespace toolkit::tiles {

inline std::int32_t length_of(RowRange rows) { return rows.end - rows.first; }

struct CutInput {
  std::size_t slot = 0;
  std::size_t axis = 0;
};

struct Cut {
  OpCode code = OpCode::CUSTOM;
  std::size_t axis = 0;
  std::vector<CutInput> inputs;  // It reads the others whole.
  /// It leads from the output's rows to the inputs'. Where `factor` output rows come from each
  /// input row, it counts them as one.
  WindowAxis along{};
  std::int32_t factor = 1;
  std::optional<WindowAxis> across;  // This is the other axis of a convolution or a pool.

  std::int32_t rows() const { return static_cast<std::int32_t>(along.output) * factor; }
};

/// Returns nothing unless the same operator can make a part of that axis, to the bit.
std::optional<Cut> cut_of(const Subgraph& subgraph, const Operator& op, std::size_t axis);

struct Margin {
  std::int32_t before = 0;
  std::int32_t after = 0;
};

/// This is one copy of an operator.
struct Tile {
  RowRange read;
  RowRange written;
  RowRange right;  // The other written rows saw an edge that the whole image does not have.
  std::int64_t padding = kValidPadding;  // A convolution or a pool gets this option.
  /// A PAD has the first itself. A convolution needs a PAD before it that adds both.
  Margin along;
  Margin across;
  bool needs_pad = false;
};

/// Returns a tile whose right rows hold `wanted`, and start with them if they start where another
/// tile's ended. Returns nothing if they lie in the padding alone.
std::optional<Tile> tile_of(const Cut& cut, RowRange wanted);

}  // namespace toolkit::tiles
